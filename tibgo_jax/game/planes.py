"""The 36 input planes, which hold only what the rules give. docs/rules.md lists them."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from tibgo_jax.base import coordinates
from tibgo_jax.game.packing import to_planes
from tibgo_jax.game.state import HISTORY, State

PLANE_NAMES = (
    *(f"own_stones_{age}" for age in range(HISTORY)),
    *(f"opponent_stones_{age}" for age in range(HISTORY)),
    *(f"move_{age}" for age in range(1, HISTORY)),
    *(f"pass_{age}" for age in range(1, HISTORY)),
    "banned",
    "black_to_play",
    "white_to_play",
    "board",
    "corners",
    "centre",
)


def observe(state: State) -> jax.Array:
    """bool[size, size, 36], from the mover's side."""
    size = state.size
    points = np.arange(state.size**2)
    is_black = state.to_play > 0
    fields: list[tuple[ArrayLike, int]] = [  # (value, how many planes its bits fill)
        (jnp.where(is_black, state.black, state.white), HISTORY),
        (jnp.where(is_black, state.white, state.black), HISTORY),
        *((points == move, 1) for move in state.recent_moves),
        *((move == size**2, 1) for move in state.recent_moves),
        (state.banned, 1),
        (is_black, 1),
        (~is_black, 1),
        *((np.isin(points, part), 1) for part in (points, coordinates.corners(size), coordinates.centre(size))),
    ]
    return to_planes(size, fields)
