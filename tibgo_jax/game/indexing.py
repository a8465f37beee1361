"""The rules' few reads and writes by index. A TPU is slow at those, so it compares every index with every other."""

from typing import Literal

import jax
import jax.numpy as jnp
from jax import lax

from tibgo_jax.base.hardware import platforms


def take(values: jax.Array, indices: jax.Array) -> jax.Array:
    """`values[indices]`, for values [N] and indices of any shape that lie within them."""
    if platforms.target() == "tpu":
        return jnp.sum(values * (indices[..., None] == jnp.arange(len(values))), -1).astype(values.dtype)
    return jnp.asarray(values).at[indices].get(mode="promise_in_bounds")


def by_name(reduction: Literal["add", "max"], names: jax.Array, amounts: jax.Array) -> jax.Array:
    """int32[P]: for each name from 0 to P - 1, the sum or the largest of its amounts; 0 if it has none.

    Both are [..., P], and a name of P is nobody's. A GPU has atomic operations for int32, and for nothing narrower.
    """
    # The barrier keeps XLA from fusing what makes them into the scatter's scalar loop.
    names, amounts = lax.optimization_barrier((names, jnp.broadcast_to(amounts, names.shape).astype(jnp.int32)))
    if platforms.target() == "tpu":
        own = amounts.ravel() * (names.ravel() == jnp.arange(names.shape[-1])[:, None])
        return own.sum(-1) if reduction == "add" else own.max(-1)
    slots = jnp.zeros(names.shape[-1], jnp.int32).at[names]
    return getattr(slots, reduction)(amounts, mode="drop", wrap_negative_indices=False)
