"""Reading and writing a tree's arrays by index.

On an accelerator, small ones compare every index with every entry instead. That fuses into few kernels, and a TPU is
slow at indexing. An index past the end reads something meaningless, and writes nothing. No entry is written twice.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

_MOST_COMPARISONS = 4096  # enough for self-play's trees of 17 nodes, each with 9 moves
_DROPPED: dict[str, Any] = {"mode": "drop", "wrap_negative_indices": False}

Where = jax.Array | tuple[jax.Array, ...]  # arrays of one shape, for the leading axes


def read(array: Any, where: Where) -> Any:
    if isinstance(array, np.ndarray) and isinstance(where, np.ndarray):  # on the host, where JAX would compile
        return array[where]

    def compared(matches: jax.Array, first: int) -> jax.Array:
        return _only(matches, array, range(first, first + len(_parts(where))))

    return _either(array, where, lambda: jnp.asarray(array).at[where].get(mode="clip"), compared)


def write(array: jax.Array, where: Where, values: Any) -> jax.Array:
    def compared(matches: jax.Array, first: int) -> jax.Array:
        spread = jnp.expand_dims(jnp.asarray(values, array.dtype), range(first, first + len(_parts(where))))
        return jnp.where(matches.any(range(first)), _only(matches, spread, range(first)), array)

    return _either(array, where, lambda: array.at[where].set(values, **_DROPPED), compared)


def count(array: jax.Array, where: Where) -> jax.Array:
    """Adds one."""

    def compared(matches: jax.Array, first: int) -> jax.Array:
        return array + matches.any(range(first))

    return _either(array, where, lambda: array.at[where].add(1, **_DROPPED), compared)


def _either(
    array: jax.Array, where: Where, indexed: Callable[[], jax.Array], compared: Callable[[jax.Array, int], jax.Array]
) -> jax.Array:
    """`compared` gets bool[*where, *array], with 1 for the axes that are not indexed, and the array's first axis."""
    parts = _parts(where)
    if array.size * parts[0].size > _MOST_COMPARISONS:
        return indexed()

    def by_comparing() -> jax.Array:
        entries = np.indices(array.shape, np.int32, sparse=True)
        indices = (part.reshape(part.shape + (1,) * array.ndim) for part in parts)
        return compared(functools.reduce(operator.and_, map(operator.eq, indices, entries)), parts[0].ndim)

    return lax.platform_dependent(cpu=indexed, default=by_comparing)


def _parts(where: Where) -> tuple[jax.Array, ...]:
    return where if isinstance(where, tuple) else (where,)


def _only(matches: jax.Array, values: jax.Array, axes: range) -> jax.Array:
    """The one of `values` that matches along `axes`."""
    chosen = jnp.where(matches, values, jnp.zeros((), values.dtype))
    return chosen.any(axes) if values.dtype == bool else chosen.sum(axes, values.dtype)
