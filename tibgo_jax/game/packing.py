"""Planes as the bits of a few words for each point, which is faster than stacking them."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.typing import ArrayLike

_BITS = 32


def to_planes(size: int, fields: Sequence[tuple[ArrayLike, int]]) -> jax.Array:
    """bool[size, size, planes]. A field is a value, for each point or for all, and how many planes its bits fill."""
    planes = np.arange(sum(width for _, width in fields), dtype=np.uint32)
    words = [jnp.zeros(size**2, jnp.uint32) for _ in planes[::_BITS]]
    plane = 0
    for value, width in fields:
        assert plane % _BITS + width <= _BITS, "a field lies within one word"
        words[plane // _BITS] |= jnp.asarray(value, jnp.uint32) << plane % _BITS
        plane += width
    word, *later = (each.reshape(size, size, 1) for each in lax.optimization_barrier(words))
    for index, each in enumerate(later, 1):
        word = jnp.where(planes < index * _BITS, word, each)
    return word & 1 << planes % _BITS != 0
