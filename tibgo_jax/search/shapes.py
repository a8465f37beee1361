"""How patterns and the sparse network see a point: what is on it, and how far it lies from the edge."""

import jax
import jax.numpy as jnp
import numpy as np

EDGE, EMPTY, OWN, OTHER = range(4)  # the edge is 0 because `moves.around` finds 0 there
LINES = 4  # the last stands for all further in


def cells(stones: jax.Array, colour: jax.Array | int) -> jax.Array:
    """int32[P]: each point as `colour` sees it."""
    side = stones * colour
    return jnp.where(side == 0, EMPTY, jnp.where(side > 0, OWN, OTHER)).astype(jnp.int32)


def lines(size: int) -> np.ndarray:
    """int32[P]: 0 on the edge."""
    inwards = np.minimum(np.arange(size), np.arange(size)[::-1])
    return np.minimum(np.minimum.outer(inwards, inwards), LINES - 1).ravel().astype(np.int32)
