"""Global pooling: a summary of the board whose size does not depend on the board's."""

import functools

import jax
import jax.numpy as jnp
from jax import lax

from tibgo_jax.networks.layers import Layout


def mean_and_peak(x: jax.Array, layout: Layout) -> jax.Array:
    """Each channel's mean, then each one's maximum, as a board of one point."""
    return jnp.concatenate([layout.pool(jnp.mean, x), _peak(x, layout)], layout.channel)


@functools.partial(jax.custom_jvp, nondiff_argnums=(1,))
def _peak(x: jax.Array, layout: Layout) -> jax.Array:
    return layout.pool(jnp.max, x)


@_peak.defjvp
def _peak_jvp(layout: Layout, primals: tuple[jax.Array], tangents: tuple[jax.Array]) -> tuple[jax.Array, jax.Array]:
    # JAX's own rule divides by the number of entries equal to the maximum. Where XLA computes `x`
    # twice and rounds differently, that number is 0. An index does not depend on equality.
    (x,) = primals
    (dx,) = tangents
    row, column = layout.board
    points = lax.collapse(x, row, column + 1)
    is_peak = jax.nn.one_hot(points.argmax(row), points.shape[row], axis=row, dtype=x.dtype).reshape(x.shape)
    return _peak(x, layout), jnp.sum(dx * is_peak, layout.board, keepdims=True)
