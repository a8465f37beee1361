"""Reading and writing a tree's arrays by index.

Small ones compare every index with every entry instead. That fuses into few kernels, and a TPU is slow at indexing.
An index past the end reads something meaningless, and writes nothing. No entry is written twice.
"""

import functools
import operator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

_MOST_COMPARISONS = 4096  # enough for self-play's trees of 17 nodes, each with 9 moves

Where = jax.Array | tuple[jax.Array, ...]  # arrays of one shape, for the leading axes


def read(array: Any, where: Where) -> Any:
    if isinstance(array, np.ndarray) and isinstance(where, np.ndarray):  # on the host, where JAX would compile
        return array[where]
    if (matches := _matches(array, where)) is None:
        return jnp.asarray(array).at[where].get(mode="clip")
    first = matches.ndim - array.ndim
    return _only(matches, array, tuple(range(first, first + len(_parts(where)))))


def write(array: jax.Array, where: Where, values: Any) -> jax.Array:
    if (matches := _matches(array, where)) is None:
        return array.at[where].set(values, mode="drop", wrap_negative_indices=False)
    axes = tuple(range(matches.ndim - array.ndim))
    values = jnp.expand_dims(jnp.asarray(values, array.dtype), range(len(axes), len(axes) + len(_parts(where))))
    return jnp.where(matches.any(axes), _only(matches, values, axes), array)


def count(array: jax.Array, where: Where) -> jax.Array:
    """Adds one."""
    if (matches := _matches(array, where)) is None:
        return array.at[where].add(1, mode="drop", wrap_negative_indices=False)
    return array + matches.any(range(matches.ndim - array.ndim))


def _parts(where: Where) -> tuple[jax.Array, ...]:
    return where if isinstance(where, tuple) else (where,)


def _matches(array: jax.Array, where: Where) -> jax.Array | None:
    """bool[*where, *array], with 1 for the axes that are not indexed. None if that would be too large."""
    parts = _parts(where)
    if array.size * parts[0].size > _MOST_COMPARISONS:
        return None
    entries = np.indices(array.shape, np.int32, sparse=True)
    tests = (part.reshape(part.shape + (1,) * array.ndim) == entry for part, entry in zip(parts, entries, strict=False))
    return functools.reduce(operator.and_, tests)


def _only(matches: jax.Array, values: jax.Array, axes: tuple[int, ...]) -> jax.Array:
    """The one of `values` that matches along `axes`."""
    chosen = jnp.where(matches, values, jnp.zeros((), values.dtype))
    return chosen.any(axes) if values.dtype == bool else chosen.sum(axes, values.dtype)
