"""The 36 input planes, which hold only what the rules give. docs/rules.md lists them."""

import jax
import jax.numpy as jnp
import numpy as np

from tibgo_jax.rules import coordinates
from tibgo_jax.rules.state import HISTORY, State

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
    size, points = state.size, np.arange(state.size**2)
    is_black = state.to_play > 0
    ages = np.arange(HISTORY, dtype=np.uint8)
    moves = state.recent_moves
    groups = [
        jnp.where(is_black, state.black, state.white)[:, None] >> ages & 1,
        jnp.where(is_black, state.white, state.black)[:, None] >> ages & 1,
        points[:, None] == moves,
        moves == size**2,
        state.banned[:, None],
        jnp.stack([is_black, ~is_black]),
        np.stack(
            [np.isin(points, part) for part in (points, coordinates.corners(size), coordinates.centre(size))],
            -1,
        ),
    ]
    planes = [jnp.broadcast_to(group.astype(bool), (size**2, group.shape[-1])) for group in groups]
    return jnp.concatenate(planes, -1).reshape(size, size, len(PLANE_NAMES))
