"""Flood fills on boards held as one `uint32` a row, with column c in bit c."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax


def pack(points: jax.Array) -> jax.Array:
    """bool[..., size, size] to uint32[..., size]."""
    return jnp.sum(points.astype(jnp.uint32) << np.arange(points.shape[-1], dtype=np.uint32), -1)


def unpack(rows: jax.Array) -> jax.Array:
    return (rows[..., None] >> np.arange(rows.shape[-1], dtype=np.uint32) & 1).astype(bool)


def count(rows: jax.Array) -> jax.Array:
    return lax.population_count(rows).sum(-1).astype(jnp.int32)


def flood(seeds: jax.Array, within: jax.Array) -> jax.Array:
    """The points of `within` that are connected to `seeds`, a subset of it."""
    return lax.while_loop(
        lambda pair: jnp.any(pair[0] != pair[1]),
        lambda pair: (_grow(pair[0], within), pair[0]),
        (seeds, jnp.zeros_like(seeds)),
    )[0]


def count_parts(rows: jax.Array) -> jax.Array:
    """int32[...]: the number of connected parts.

    One loop both floods a part and moves on to the next. Nested loops under `vmap` would make
    every board wait for the slowest flood of every round.
    """

    def advance(carry: tuple[jax.Array, jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array, jax.Array]:
        left, part, parts = carry
        grown = _grow(part, left)
        is_whole = jnp.all(grown == part, -1, keepdims=True)
        left = jnp.where(is_whole, left & ~part, left)
        found = is_whole[..., 0] & jnp.any(part != 0, -1)
        return left, jnp.where(is_whole, _first_point(left), grown), parts + found

    start = (rows, _first_point(rows), jnp.zeros_like(rows[..., 0], jnp.int32))
    return lax.while_loop(lambda carry: jnp.any(carry[0] != 0), advance, start)[2]


def _grow(rows: jax.Array, within: jax.Array) -> jax.Array:
    untouched = [(0, 0, 0)] * (rows.ndim - 1)
    above, below = (lax.pad(rows, jnp.uint32(0), [*untouched, (by, -by, 0)]) for by in (1, -1))
    rows = (rows | rows >> 1 | above | below) & within
    # Adding a bit to a run of ones carries to the run's end, which fills rightwards in one step.
    return rows | ((within + rows) ^ within) & within


def _first_point(rows: jax.Array) -> jax.Array:
    index = np.arange(rows.shape[-1])
    first_row = jnp.min(jnp.where(rows != 0, index, len(index)), -1, keepdims=True)
    return jnp.where(index == first_row, rows & -rows, 0)
