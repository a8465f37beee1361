"""Flood fills and counts of parts, on boards held as one `uint32` a row, with column c in bit c."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tibgo_jax.base.hardware import platforms

_STEPS_A_TRIP = 4


def pack(points: jax.Array) -> jax.Array:
    """bool[..., size, size] to uint32[..., size]."""
    return jnp.sum(points.astype(jnp.uint32) << np.arange(points.shape[-1], dtype=np.uint32), -1)


def unpack(rows: jax.Array) -> jax.Array:
    return (rows[..., None] >> np.arange(rows.shape[-1], dtype=np.uint32) & 1).astype(bool)


def count(rows: jax.Array) -> jax.Array:
    return lax.population_count(rows).sum(-1).astype(jnp.int32)


def flood(seeds: jax.Array, within: jax.Array) -> jax.Array:
    """The points of `within` that are connected to `seeds`, a subset of it.

    On an accelerator each trip of a loop of unknown length waits for the host, so there the steps are fixed.
    """
    return (flood_by_growing if platforms.target() == "cpu" else flood_by_shrinking)(seeds, within)


def flood_by_growing(seeds: jax.Array, within: jax.Array) -> jax.Array:
    def grow(pair: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        rows = pair[0]
        for _ in range(_STEPS_A_TRIP):
            before, rows = rows, lax.optimization_barrier(_grow(rows, within))
        return rows, before

    return lax.while_loop(lambda pair: jnp.any(pair[0] != pair[1]), grow, (seeds, jnp.zeros_like(seeds)))[0]


def flood_by_shrinking(seeds: jax.Array, within: jax.Array) -> jax.Array:
    """Each part shrinks to a point, and sweeps its seeds along. It then grows back the same way, and spreads them."""

    def sweep(now: tuple[jax.Array, jax.Array], _: None) -> Any:
        rows, marks = now
        smaller = _shrink(rows)
        return (smaller, smaller & (marks | marks >> 1 | _above_and_below(marks)[1])), now

    def spread(reached: jax.Array, then: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, None]:
        rows, marks = then
        return rows & (marks | reached | reached << 1 | _above_and_below(reached)[0]), None

    history = lax.scan(sweep, (within, seeds), length=_diagonals(within), unroll=True)[1]
    return lax.scan(spread, jnp.zeros_like(seeds), history, reverse=True, unroll=True)[0]


def count_parts(rows: jax.Array) -> jax.Array:
    """int32[...]: the number of connected parts. Each is counted when it has shrunk to one point."""

    def shrink(_: int, carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        rows, parts = carry
        above, below = _above_and_below(rows)
        is_alone = rows & ~(rows >> 1 | rows << 1 | above | below)
        return _shrink(rows), parts + lax.population_count(is_alone)

    parts = lax.fori_loop(0, _diagonals(rows), shrink, (rows, jnp.zeros_like(rows)), unroll=_STEPS_A_TRIP)[1]
    return parts.sum(-1).astype(jnp.int32)


def _shrink(rows: jax.Array) -> jax.Array:
    """Every part, towards its top left. It neither joins nor splits any, and a lone point vanishes (Beyer 1969)."""
    below = _above_and_below(rows)[1]
    right = rows >> 1
    return rows & (right | below) | right & below & below >> 1


def _diagonals(rows: jax.Array) -> int:
    """The farthest one empties at every step of shrinking, so no part outlasts them."""
    return 2 * rows.shape[-1] - 1


def _grow(rows: jax.Array, within: jax.Array) -> jax.Array:
    above, below = _above_and_below(rows)
    rows = (rows | rows >> 1 | above | below) & within
    # Adding a bit to a run of ones carries to the run's end, which fills rightwards in one step.
    return rows | ((within + rows) ^ within) & within


def _above_and_below(rows: jax.Array) -> list[jax.Array]:
    untouched = [(0, 0, 0)] * (rows.ndim - 1)
    return [lax.pad(rows, jnp.uint32(0), [*untouched, (by, -by, 0)]) for by in (1, -1)]
