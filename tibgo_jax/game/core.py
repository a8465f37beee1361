"""`Game`: the public face of the rules and the planes."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from tibgo_jax.base import plugins
from tibgo_jax.base.coordinates import BLACK, WHITE
from tibgo_jax.base.errors import UserError
from tibgo_jax.base.plugins import Plugin
from tibgo_jax.game import knowledge, moves, planes, scoring
from tibgo_jax.game.rules import Rules, without_komi, without_start
from tibgo_jax.game.state import State

_PLANE_SETS = {"rules": planes.PLANE_NAMES, "knowledge": knowledge.PLANE_NAMES, "komi": knowledge.KOMI_PLANE_NAMES}


@dataclasses.dataclass(frozen=True)
class Game:
    """Pure functions of one board, for `jax.jit` and `jax.vmap`. Colours are +1 Black, -1 White.

    Attributes:
        rules: every number of the game.
        planes: the set that `observe` gives: "rules", "knowledge", "komi", or one from `register_planes`.
    """

    rules: Rules
    planes: str = "rules"
    plugin: Plugin | None = dataclasses.field(init=False, repr=False)  # of a user's planes

    def __post_init__(self) -> None:
        own = None if self.planes in _PLANE_SETS else plugins.find("set of planes", str(self.planes), _PLANE_SETS)
        object.__setattr__(self, "plugin", own)

    @functools.cached_property
    def plane_names(self) -> tuple[str, ...]:
        if self.plugin is None:
            return _PLANE_SETS[self.planes]
        count = jax.eval_shape(lambda: self.observe(self.init())).shape[-1]
        return tuple(f"{self.planes}_{number}" for number in range(count))

    def init(self) -> State:
        """The starting position, with the rules' stones on it. For a batch: `jax.vmap(game.init, axis_size=B)()`."""
        return moves.set_up(self.rules.starting_stones, self.rules.first_colour)

    def set_up(self, stones: ArrayLike, to_play: int) -> State:
        """Any position. It checks its input, so it cannot be traced.

        Args:
            stones: [size, size] of +1, -1 and 0, with row 0 on top. Every chain needs a liberty.
            to_play: +1 or -1.

        Returns:
            A state with no past.
        """
        grid = np.asarray(stones)
        size = self.rules.size
        if grid.shape != (size, size) or not np.isin(grid, (BLACK, 0, WHITE)).all():
            raise UserError(f"stones must be a {size}×{size} grid of +1 (Black), -1 (White) and 0")
        if to_play not in (BLACK, WHITE):
            raise UserError(f"to_play must be +1 (Black) or -1 (White), not {to_play}")
        return moves.set_up(grid.ravel().tolist(), to_play)

    def step(self, state: State, action: ArrayLike) -> State:
        """Plays one move.

        Args:
            state: of one board. A finished game absorbs any action.
            action: int[]: `row * size + column`, or `size**2` to pass. An illegal one loses the game for the mover.

        Returns:
            The next state.
        """
        return moves.step(self.rules, state, action)

    def legal(self, state: State) -> jax.Array:
        """bool[size**2 + 1]: the actions open in `state`. Once the game is over, only the pass."""
        return moves.legal(state)

    def stones(self, state: State) -> jax.Array:
        """int8[size, size]: the colour on each point of `state`, or 0."""
        return state.stones.reshape(*state.stones.shape[:-1], self.rules.size, self.rules.size)

    def chains(self, state: State) -> jax.Array:
        """int32[size, size]: for each stone of `state`, the number of one point of its chain; -1 on an empty point."""
        names = jnp.where(state.stones != 0, state.chains.astype(jnp.int32), -1)
        return names.reshape(self.rules.size, self.rules.size)

    def liberties(self, state: State) -> jax.Array:
        """int32[size, size]: for each stone of `state`, the liberties of its chain; 0 on an empty point."""
        return knowledge.read_tactics(state).liberties.astype(jnp.int32).reshape(self.rules.size, self.rules.size)

    def observe(self, state: State) -> jax.Array:
        """[size, size, len(plane_names)]: what a network sees of `state`, from the mover's side.

        The planes are bool, but for the set "komi", whose are float32.
        """
        if self.plugin:
            return _users_planes(self.plugin, self.rules, state)
        if self.planes == "komi":
            return knowledge.observe_with_komi(state, self.komi(state))
        return (planes if self.planes == "rules" else knowledge).observe(state)

    def komi(self, state: State) -> jax.Array:
        """float32[]: what White is given in the game of `state`. Self-play may vary it."""
        return scoring.komi(self.rules, state)

    def to_play(self, state: State) -> jax.Array:
        """int8[]: the colour that moves next in `state`."""
        return state.to_play

    def is_over(self, state: State) -> jax.Array:
        """bool[]: whether two passes, the move limit or an illegal action has ended the game of `state`."""
        return state.is_over

    def score(self, state: State) -> jax.Array:
        """float32[]: Black minus White in any `state`, komi included, with every stone alive."""
        return self.breakdown(state).total

    def breakdown(self, state: State) -> scoring.Score:
        """The score of `state` with its parts, each [2] as (Black, White), and `ownership`, int8[size, size]."""
        return scoring.with_extra_komi(scoring.score(self.rules, state.stones), state)

    def outcome(self, state: State) -> jax.Array:
        """float32[]: +1 if Black has won in `state`, -1 if White has, and 0 if it is drawn or unfinished."""
        return scoring.outcome(self.rules, state)


@functools.cache
def bare_game(size: int, recapture: str) -> Game:
    """All that a playout or a ladder depends on, so that other games share its compilation."""
    return Game(Rules.chinese(size, recapture=recapture))


def _users_planes(plugin: Plugin, rules: Rules, state: State) -> jax.Array:
    """Training, matches and analysis hold the komi and the start in different places, and must all show the same."""
    found = plugin(Game(without_komi(without_start(rules))), state.replace(extra_komi=scoring.komi(rules, state)))
    shape: tuple[int, ...] = getattr(found, "shape", ())
    if len(shape) != 3 or shape[:2] != (rules.size, rules.size) or not shape[2]:
        raise plugin.fault(f"should return [{rules.size}, {rules.size}, planes], not {shape or type(found).__name__}")
    return jnp.asarray(found)
