"""One player on one board: searching for as long as there is time, or until it is told to stop."""

import functools
import math
import time
from collections.abc import Iterator

import jax
import numpy as np

from tibgo_jax.base.errors import UserError
from tibgo_jax.game import referee
from tibgo_jax.game.core import Game
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.state import State, stack
from tibgo_jax.players.analysis.analyst import Analyst, keeping_to, without_pass
from tibgo_jax.players.analysis.config import check_fits
from tibgo_jax.players.analysis.insight import Insight
from tibgo_jax.players.specs import RandomSpec, SearchSpec, split_options
from tibgo_jax.records.record import Counting
from tibgo_jax.search import finishing, life
from tibgo_jax.search.evaluators import random_actions

_PROBE = 8  # simulations that time the search, and that analysis begins with
_MARGIN = 1.5  # a stretch of search begins only if this many times its usual length is left
_IDLE_SECONDS = 0.05
_READING_SECONDS = 1.5  # that the judge may take beside its playouts


class Thinker:
    def __init__(self, spec: RandomSpec | SearchSpec, rules: Rules, seed: int) -> None:
        self._game = Game(rules)
        self._random = np.random.default_rng(seed)
        self._spec = spec
        self._analyst = Analyst(spec, rules, seed) if isinstance(spec, SearchSpec) else None
        self.simulations = self._analyst.simulations if self._analyst else 0
        self._is_bounded = "sims" in split_options(spec.name)[1]  # then the user has said how far it may search
        check_fits(1, self.simulations, rules.points)

    @functools.cached_property
    def seconds_a_simulation(self) -> float:
        """Asking for it compiles the search and the referee, which is best done before the clock runs."""
        start = self._game.init()
        referee.play(self._game.rules, referee.turn_of(start, int(start.to_play)), int(start.to_play), start.size**2)
        if self._analyst is None:
            self.at_random(start)
            return _IDLE_SECONDS
        self._analyst.look_further(start, 1)
        began = time.monotonic()
        self._analyst.look_further(start, _PROBE)
        return (time.monotonic() - began) / _PROBE

    @functools.cached_property
    def judging_seconds(self) -> float:
        """At most: playouts are longest from the start. Asking for it compiles the judge."""
        if self._analyst is None:
            return 0
        rules = self._game.rules
        start = jax.device_get(self._game.init())
        play_out = functools.partial(
            finishing.final_owners, rules, jax.random.key(0), stack([start] * finishing.PLAYOUTS)
        )
        play_out()
        referee.score(rules, start)
        began = time.monotonic()
        play_out()
        return time.monotonic() - began + _READING_SECONDS

    def check_can_analyze(self, closed: np.ndarray | None) -> None:
        if not isinstance(self._spec, SearchSpec):
            raise UserError("the random player has no analysis")
        if closed is not None and not keeps_to_moves(self._spec):
            raise UserError("minimax cannot be kept from moves")

    def at_random(self, state: State) -> int:
        return int(random_actions(jax.random.key(int(self._random.integers(2**31))), stack([state]))[0])

    def can_judge(self, seconds: float) -> bool:
        return math.isinf(seconds) or seconds >= self.judging_seconds

    def closed_in_cleanup(self, state: State, seconds: float) -> np.ndarray:
        """As for `Analyst.look_further`."""
        verdict = (life.judge if self.can_judge(seconds) else life.in_haste)(self._game.rules, state)
        return keeping_to(verdict.for_capturing(), state)

    def think(
        self, state: State, seconds: float, *, counting: Counting | None, closed: np.ndarray | None
    ) -> Iterator[Insight]:
        """After each stretch of a search for a move. The random player has none."""
        if self._analyst is None:
            return
        deadline = time.monotonic() + seconds
        if counting and life.follows_pass(state):
            if not self.can_judge(seconds):
                state = without_pass(state)  # there may be dead stones
            elif (
                not life.judge(self._game.rules, state).worth_playing(counts_dame=counting.method == "area")[:-1].any()
            ):
                seconds = math.inf  # one look says all that there is
        look = functools.partial(self._analyst.look_further, state, counting=counting, closed=closed)
        if math.isinf(seconds):
            yield look()
            return
        simulations = max(1, min(self.simulations, int((deadline - time.monotonic()) / self.seconds_a_simulation)))
        while True:
            began = time.monotonic()
            yield look(simulations)
            now = time.monotonic()
            needed = _MARGIN * (now - began) * self.simulations / simulations
            if self._is_bounded or not self._analyst.keeps_tree or now + needed > deadline:
                return
            simulations = self.simulations

    def ponder(self, state: State, *, counting: Counting | None, closed: np.ndarray | None) -> Iterator[Insight]:
        """Without end. The stretches double up to `sims`, so that the first comes at once."""
        assert self._analyst
        look = functools.partial(self._analyst.look_further, state, counting=counting, closed=closed)
        simulations = min(_PROBE, self.simulations)
        yield (insight := look(simulations))
        while simulations < self.simulations or self._analyst.keeps_tree:
            simulations = min(2 * simulations, self.simulations)
            yield (insight := look(simulations))
        while True:
            time.sleep(_IDLE_SECONDS)
            yield insight


def keeps_to_moves(spec: RandomSpec | SearchSpec) -> bool:
    """Whether some can be closed to it: not to the random player, nor to minimax."""
    return isinstance(spec, SearchSpec) and not (spec.knowledge and spec.knowledge.policy is None)
