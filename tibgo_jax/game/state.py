"""The state of one game. Boards are flat, because 81 points vectorize better than 9 rows of 9."""

import math
from collections.abc import Sequence
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from tibgo_jax.base.errors import UserError
from tibgo_jax.drawing.svg import board_svg

HISTORY = 8  # positions remembered, the present one included: one byte a colour
NO_MOVE = -1
Tree = TypeVar("Tree")


class State(struct.PyTreeNode):
    """`P` is the number of points. Under `vmap` every field gains a leading batch axis."""

    black: jax.Array  # uint8[P]: bit t is set where Black had a stone t moves ago
    white: jax.Array  # uint8[P]
    chains: jax.Array  # int16[P]: a stone's chain, named by one of its points; meaningless if empty
    in_atari: jax.Array  # bool[P]: stones whose chain has exactly one liberty
    banned: jax.Array  # bool[P]: empty points closed to the mover by the ban or by ko
    recent_moves: jax.Array  # int16[HISTORY - 1]: newest first, NO_MOVE before the start
    to_play: jax.Array  # int8[]: +1 Black, -1 White
    move_count: jax.Array  # int32[]
    is_over: jax.Array  # bool[]
    forfeited: jax.Array  # bool[]: `to_play` lost by an illegal action
    extra_komi: jax.Array | None = None  # float32[]: on top of the rules', where one program is to serve any komi

    @property
    def size(self) -> int:
        return math.isqrt(self.black.shape[-1])

    @property
    def stones(self) -> jax.Array:
        """int8[P]: +1 Black, -1 White."""
        return (self.black & 1).astype(jnp.int8) - (self.white & 1).astype(jnp.int8)

    def _repr_svg_(self) -> str | None:
        """How a notebook draws one board. A batch has no picture."""
        return board_svg(self) if getattr(self.black, "ndim", None) == 1 else None


def stack(states: Sequence[State]) -> State:
    """One batch, on the host."""
    return jax.tree.map(lambda *fields: np.stack(fields), *states)


def check_is_batch(states: State, size: int) -> None:
    """For a user's."""
    if not isinstance(states, State) or jnp.ndim(states.to_play) != 1:
        raise UserError("states should be one batch of a game's states, as from jax.vmap(game.init, axis_size=B)()")
    if states.size != size:
        raise UserError(f"the states are of a {states.size}×{states.size} board, and the game's is {size}×{size}")


def select(condition: jax.Array, if_true: Tree, if_false: Tree) -> Tree:
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), if_true, if_false)
