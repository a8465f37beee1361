"""The eight rotations and reflections of the board."""

import jax
import jax.numpy as jnp
import numpy as np

SYMMETRIES = 8


def turned(board: jax.Array, symmetry: jax.Array) -> jax.Array:
    """[size, size, ...] under one of them. It only selects, since a TPU is slow at gathering."""
    board = jnp.where(symmetry & 4, board.swapaxes(0, 1), board)
    board = jnp.where(symmetry & 2, jnp.rot90(board, 2), board)
    return jnp.where(symmetry & 1, jnp.rot90(board), board)


def permutations(size: int) -> jax.Array:
    """int32[8, P + 1]: `values[permutations(size)[k]]` is a board under symmetry k. The pass stays put."""
    return jnp.asarray(table(size))


def table(size: int) -> np.ndarray:
    """The same, on the host."""
    grid = np.arange(size**2).reshape(size, size)
    views = [np.rot90(side, turns) for side in (grid, grid.T) for turns in range(4)]
    return np.array([[*view.ravel(), size**2] for view in views], np.int32)
