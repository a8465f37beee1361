"""Reading and writing a tree's arrays by index.

On an accelerator, small ones compare every index with every entry instead. That fuses into few kernels, and a TPU is
slow at indexing. An index past the end reads something meaningless, and writes nothing. No entry is written twice.
"""

import functools
import operator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tibgo_jax.base.hardware import platforms

_MOST_COMPARISONS = 4096  # enough for self-play's trees of 17 nodes, each with 9 moves
_DROPPED: dict[str, Any] = {"mode": "drop", "wrap_negative_indices": False}

Where = jax.Array | tuple[jax.Array, ...]  # arrays of one shape, for the leading axes


def read(array: Any, where: Where) -> Any:
    if isinstance(array, np.ndarray) and isinstance(where, np.ndarray):  # on the host, where JAX would compile
        return array[where]
    if (matches := _matches(array, where)) is None:
        return jnp.asarray(array).at[where].get(mode="clip")
    return _only(matches, array, _indexed_axes(where))


def write(array: jax.Array, where: Where, values: Any) -> jax.Array:
    if (matches := _matches(array, where)) is None:
        return array.at[where].set(values, **_DROPPED)
    spread = jnp.expand_dims(jnp.asarray(values, array.dtype), _indexed_axes(where))
    places = range(matches.ndim - array.ndim)
    return jnp.where(matches.any(places), _only(matches, spread, places), array)


def count(array: jax.Array, where: Where) -> jax.Array:
    """Adds one."""
    if (matches := _matches(array, where)) is None:
        return array.at[where].add(1, **_DROPPED)
    return array + matches.any(range(matches.ndim - array.ndim))


def _matches(array: jax.Array, where: Where) -> jax.Array | None:
    """bool[*where, *array], with 1 for the axes that are not indexed. None where indexing is faster."""
    parts = _parts(where)
    if platforms.target() == "cpu" or array.size * parts[0].size > _MOST_COMPARISONS:
        return None
    indices = (part.reshape(part.shape + (1,) * array.ndim) for part in parts)
    return functools.reduce(operator.and_, map(operator.eq, indices, np.indices(array.shape, np.int32, sparse=True)))


def _indexed_axes(where: Where) -> range:
    """The axes of `_matches` that are the array's indexed ones."""
    parts = _parts(where)
    return range(parts[0].ndim, parts[0].ndim + len(parts))


def _parts(where: Where) -> tuple[jax.Array, ...]:
    return where if isinstance(where, tuple) else (where,)


def _only(matches: jax.Array, values: jax.Array, axes: range) -> jax.Array:
    """The one of `values` that matches along `axes`."""
    chosen = jnp.where(matches, values, jnp.zeros((), values.dtype))
    return chosen.any(axes) if values.dtype == bool else chosen.sum(axes, values.dtype)
