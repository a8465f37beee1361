"""`Game`: the public face of the rules and the planes."""

import dataclasses

import jax
import numpy as np
from jax.typing import ArrayLike

from tibgo_jax.errors import UserError, suggest
from tibgo_jax.features import knowledge, planes
from tibgo_jax.rules import moves, scoring
from tibgo_jax.rules.config import Rules
from tibgo_jax.rules.coordinates import BLACK, WHITE
from tibgo_jax.rules.state import State

_PLANE_SETS = {"rules": planes, "knowledge": knowledge}


@dataclasses.dataclass(frozen=True)
class Game:
    """Pure functions of one board, for `jax.jit` and `jax.vmap`. Colours are +1 Black, -1 White."""

    rules: Rules
    planes: str = "rules"  # the set that `observe` gives: "rules" or "knowledge"

    def __post_init__(self) -> None:
        if self.planes not in _PLANE_SETS:
            raise UserError(f"no set of planes named {self.planes!r}: {suggest(str(self.planes), _PLANE_SETS)}")

    @property
    def plane_names(self) -> tuple[str, ...]:
        return _PLANE_SETS[self.planes].PLANE_NAMES

    def init(self) -> State:
        return moves.set_up(self.rules.starting_stones, self.rules.first_colour)

    def set_up(self, stones: ArrayLike, to_play: int) -> State:
        """Any position, from a [size, size] grid of colours. It checks its input, so it cannot be traced."""
        grid, size = np.asarray(stones), self.rules.size
        if grid.shape != (size, size) or not np.isin(grid, (BLACK, 0, WHITE)).all():
            raise UserError(f"stones must be a {size}×{size} grid of +1 (Black), -1 (White) and 0")
        if to_play not in (BLACK, WHITE):
            raise UserError(f"to_play must be +1 (Black) or -1 (White), not {to_play}")
        return moves.set_up(grid.ravel().tolist(), to_play)

    def step(self, state: State, action: ArrayLike) -> State:
        """Plays `row * size + column`, or passes with `size**2`.

        An illegal action loses the game for the mover. A finished game absorbs any action.
        """
        return moves.step(self.rules, state, action)

    def legal(self, state: State) -> jax.Array:
        """bool[size**2 + 1]."""
        return moves.legal(state)

    def stones(self, state: State) -> jax.Array:
        """int8[size, size]."""
        return state.stones.reshape(*state.stones.shape[:-1], self.rules.size, self.rules.size)

    def observe(self, state: State) -> jax.Array:
        """bool[size, size, len(plane_names)], from the mover's side."""
        return _PLANE_SETS[self.planes].observe(state)

    def to_play(self, state: State) -> jax.Array:
        return state.to_play

    def is_over(self, state: State) -> jax.Array:
        return state.is_over

    def score(self, state: State) -> jax.Array:
        """Black minus White, komi included, for any position."""
        return self.breakdown(state).total

    def breakdown(self, state: State) -> scoring.Score:
        """The score with its parts and the ownership map."""
        return scoring.score(self.rules, state.stones)

    def outcome(self, state: State) -> jax.Array:
        """+1 Black won, -1 White won, 0 drawn or unfinished."""
        return scoring.outcome(self.rules, state)
