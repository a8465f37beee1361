"""A searching player that is asked about positions."""

from collections.abc import Sequence

import jax
import mctx
import numpy as np

from tibgo_jax.base.hardware.devices import board_mesh
from tibgo_jax.game.rules import Rules, without_start
from tibgo_jax.game.state import NO_MOVE, State, stack
from tibgo_jax.players.analysis.config import check_fits
from tibgo_jax.players.analysis.insight import Insight, read_count, read_last_pass, read_search
from tibgo_jax.players.player import DevicePlayer
from tibgo_jax.players.specs import SearchSpec, check_plays
from tibgo_jax.records.counting import count_board
from tibgo_jax.records.record import Counting
from tibgo_jax.search import life, reuse
from tibgo_jax.search.policies import SearchResult

_LEAVES = 8  # of a lone board, evaluated at once: one alone would leave most of the machine idle
_MANY_SIMULATIONS = 256  # a shorter search is quick anyway, and loses too much by choosing leaves blind
_KEPT_NODES = 4096  # at least


class Analyst:
    def __init__(self, spec: SearchSpec, rules: Rules, seed: int = 0) -> None:
        check_plays(spec, rules)
        self.simulations = spec.search.simulations
        self._rules = without_start(rules)
        self._random = np.random.default_rng(seed)
        self._for_many = self._for_one = DevicePlayer.load(spec, self._rules, board_mesh(1))
        if spec.model and spec.search.leaves is None and self.simulations >= _MANY_SIMULATIONS:
            self._for_one = self._for_many.with_search(spec.search.replace(leaves=_LEAVES))
        self._tree: mctx.Tree | None = None
        self._all_open = self._closed = np.zeros((2, rules.points + 1), np.int32)

    @property
    def keeps_tree(self) -> bool:
        """After `look_further`: a policy alone and minimax have none to keep."""
        return self._tree is not None

    def look(self, state: State, simulations: int | None = None, *, counting: Counting | None = None) -> Insight:
        """With the search cut short at `simulations`, which needs no new compilation.

        With `counting` dead stones will be taken off at the end. It then answers a pass only with what may change that
        count, and passes back if nothing can.
        """
        return self._look(state, simulations, counting, self._all_open, goes_on=False)

    def look_further(
        self,
        state: State,
        simulations: int | None = None,
        *,
        counting: Counting | None = None,
        closed: np.ndarray | None = None,
    ) -> Insight:
        """Like `look`, but it goes on from what its earlier calls found of this position.

        `closed`, int32[2, P + 1], is the move count until which Black, and White, may not play each action.
        """
        return self._look(state, simulations, counting, self._all_open if closed is None else closed, goes_on=True)

    def look_at_all(
        self, states: Sequence[State], simulations: int | None = None, *, is_judged: bool = False, least: int = 1
    ) -> list[Insight]:
        """As one batch, of at `least` so many boards. `is_judged`: dead stones will be taken off at the end."""
        boards = check_fits(max(len(states), least), self.simulations, self._rules.points)
        searched = [self._for_search(state) for state in states] if is_judged else states
        found = self._search([*searched, *[searched[-1]] * (boards - len(states))], simulations)
        return [self._read(state, found, row, is_judged) for row, state in enumerate(states)]

    def _look(
        self, state: State, simulations: int | None, counting: Counting | None, closed: np.ndarray, *, goes_on: bool
    ) -> Insight:
        check_fits(1, self.simulations, self._rules.points)
        searched = jax.device_get(self._for_search(state) if counting else state)
        if counting and life.follows_pass(state) and not state.is_over and closed is self._all_open:
            verdict = life.judge(self._rules, state)
            is_open = verdict.worth_playing(counts_dame=counting.method == "area")
            if not is_open[:-1].any():
                return read_last_pass(state, count_board(self._rules, state, verdict.dead))
            closed = keeping_to(is_open, state)
        kept = self._kept_for(searched, closed) if goes_on else None
        found = self._search([searched], simulations, kept and jax.tree.map(lambda field: field[None], kept), closed)
        if kept:
            self._tree = jax.tree.map(lambda field: field[0], found.tree)
        return self._read(state, found, 0, counting is not None)

    def _kept_for(self, state: State, closed: np.ndarray) -> mctx.Tree | None:
        if self._tree is None and (shapes := self._for_one.tree_shapes(stack([state]))) is not None:
            one = jax.tree.map(lambda shape: np.zeros(shape.shape[1:], shape.dtype), shapes)
            self._tree = reuse.blank(one, max(_KEPT_NODES, 2 * self.simulations + 1))
        if self._tree is None:
            return None
        if not np.array_equal(closed, self._closed):  # its nodes list other moves
            self._tree = reuse.blank(self._tree, len(self._tree.parents))
            self._closed = closed
        return reuse.subtree(self._tree, self._for_one.with_komi(state), self.simulations)

    def _search(
        self,
        states: Sequence[State],
        simulations: int | None,
        kept: mctx.Tree | None = None,
        closed: np.ndarray | None = None,
    ) -> SearchResult:
        player = self._for_one if len(states) == 1 else self._for_many
        key = jax.random.key(int(self._random.integers(2**31)))
        budget = max(1, self.simulations if simulations is None else simulations)
        return player.analyze(key, stack(states), budget, kept, closed)

    def _read(self, state: State, found: SearchResult, row: int, is_judged: bool) -> Insight:
        if state.is_over:
            return read_count(state, count_board(self._rules, state, self._dead(state) if is_judged else None))
        return read_search(state, jax.tree.map(lambda field: field[row], found))

    def _for_search(self, state: State) -> State:
        """A search would count the board as it stands after a second pass, so over dead stones it sees no first."""
        return without_pass(state) if life.follows_pass(state) and self._dead(state).any() else state

    def _dead(self, state: State) -> np.ndarray:
        return life.judge(self._rules, state).dead


def keeping_to(actions: np.ndarray, state: State) -> np.ndarray:
    """The `closed` that leaves the mover these actions, bool[P + 1], for this turn."""
    return np.int32(np.outer([state.to_play > 0, state.to_play < 0], ~actions) * (int(state.move_count) + 1))


def without_pass(state: State) -> State:
    """As if the last move, a pass, had not been played, so that another does not end the game."""
    recent = np.asarray(state.recent_moves)
    return state.replace(recent_moves=np.where(np.arange(len(recent)) == 0, NO_MOVE, recent).astype(recent.dtype))
