"""The eight rotations and reflections of the board."""

import math

import jax
import jax.numpy as jnp
import numpy as np

from tibgo_jax.game.state import State

SYMMETRIES = 8


def turned(board: jax.Array, symmetry: jax.Array) -> jax.Array:
    """[size, size, ...] under one of them. It only selects, since a TPU is slow at gathering."""
    board = jnp.where(symmetry & 4, board.swapaxes(0, 1), board)
    board = jnp.where(symmetry & 2, jnp.rot90(board, 2), board)
    return jnp.where(symmetry & 1, jnp.rot90(board), board)


def turned_points(values: jax.Array, symmetry: jax.Array) -> jax.Array:
    """[P] or [P + 1] under one of them. The pass, if there is one, stays last."""
    size = math.isqrt(len(values))
    return jnp.append(turned(values[: size**2].reshape(size, size), symmetry), values[size**2 :])


def turned_actions(actions: jax.Array, size: int, symmetry: jax.Array) -> jax.Array:
    """Where `turned` takes those points. Any other number stays, as the pass must."""
    row, column = jnp.divmod(actions, size)
    row, column = jnp.where(symmetry & 4, column, row), jnp.where(symmetry & 4, row, column)
    row, column = (jnp.where(symmetry & 2, size - 1 - line, line) for line in (row, column))
    row, column = jnp.where(symmetry & 1, size - 1 - column, row), jnp.where(symmetry & 1, row, column)
    return jnp.where((actions >= 0) & (actions < size**2), row * size + column, actions)


def turned_state(state: State, symmetry: jax.Array) -> State:
    """The position that the same game would have reached on a turned board."""
    chains, recent_moves = (turned_actions(each, state.size, symmetry) for each in (state.chains, state.recent_moves))
    state = state.replace(chains=chains, recent_moves=recent_moves)
    by_point = ("black", "white", "chains", "in_atari", "banned")
    return state.replace(**{name: turned_points(getattr(state, name), symmetry) for name in by_point})


def table(size: int) -> np.ndarray:
    """int32[8, P + 1]: `values[table(size)[k]]` is a board under symmetry k. The pass stays put."""
    grid = np.arange(size**2).reshape(size, size)
    views = [np.rot90(side, turns) for side in (grid, grid.T) for turns in range(4)]
    return np.array([[*view.ravel(), size**2] for view in views], np.int32)
