"""Flood fills and counts of parts, on boards held as one `uint32` a row, with column c in bit c."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

_STEPS_A_TRIP = 4  # on a GPU, each trip of a loop of unknown length waits for the host


def pack(points: jax.Array) -> jax.Array:
    """bool[..., size, size] to uint32[..., size]."""
    return jnp.sum(points.astype(jnp.uint32) << np.arange(points.shape[-1], dtype=np.uint32), -1)


def unpack(rows: jax.Array) -> jax.Array:
    return (rows[..., None] >> np.arange(rows.shape[-1], dtype=np.uint32) & 1).astype(bool)


def count(rows: jax.Array) -> jax.Array:
    return lax.population_count(rows).sum(-1).astype(jnp.int32)


def flood(seeds: jax.Array, within: jax.Array) -> jax.Array:
    """The points of `within` that are connected to `seeds`, a subset of it."""

    def grow(pair: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        rows = pair[0]
        for _ in range(_STEPS_A_TRIP):
            before, rows = rows, lax.optimization_barrier(_grow(rows, within))
        return rows, before

    return lax.while_loop(lambda pair: jnp.any(pair[0] != pair[1]), grow, (seeds, jnp.zeros_like(seeds)))[0]


def count_parts(rows: jax.Array) -> jax.Array:
    """int32[...]: the number of connected parts, in a fixed number of steps.

    Each step shrinks every part towards its top left, and neither joins nor splits any (Beyer 1969). A part is counted
    when it is down to one point. The farthest diagonal empties at every step, so none outlasts the board's diagonals.
    """

    def shrink(_: int, carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        rows, parts = carry
        above, below = _above_and_below(rows)
        right = rows >> 1
        is_alone = rows & ~(right | rows << 1 | above | below)
        return rows & (right | below) | right & below & below >> 1, parts + lax.population_count(is_alone)

    parts = lax.fori_loop(0, 2 * rows.shape[-1] - 1, shrink, (rows, jnp.zeros_like(rows)), unroll=_STEPS_A_TRIP)[1]
    return parts.sum(-1).astype(jnp.int32)


def _grow(rows: jax.Array, within: jax.Array) -> jax.Array:
    above, below = _above_and_below(rows)
    rows = (rows | rows >> 1 | above | below) & within
    # Adding a bit to a run of ones carries to the run's end, which fills rightwards in one step.
    return rows | ((within + rows) ^ within) & within


def _above_and_below(rows: jax.Array) -> list[jax.Array]:
    untouched = [(0, 0, 0)] * (rows.ndim - 1)
    return [lax.pad(rows, jnp.uint32(0), [*untouched, (by, -by, 0)]) for by in (1, -1)]
