"""Convolutions for a GPU, on features laid out [..., row, column, channel].

These networks are bound by memory, not arithmetic. cuDNN's convolutions are closed calls, round which each norm,
activation and gate is another pass over the features. Written out as below, XLA fuses them.
"""

import functools
import operator

import jax
import jax.numpy as jnp
from jax import lax


def conv(x: jax.Array, kernel: jax.Array) -> jax.Array:
    """Zero-padded."""
    return x @ kernel[0, 0] if kernel.shape[:2] == (1, 1) else _by_library(x, kernel)


@jax.custom_vjp
def depthwise(x: jax.Array, kernel: jax.Array) -> jax.Array:
    """Shifted multiply-adds, summed in float32."""
    x = lax.optimization_barrier(x)  # or XLA works it out again for each shift
    rows, columns = (range(-(extent // 2), extent // 2 + 1) for extent in kernel.shape[:2])
    paddings = ([(0, 0, 0), (-r, r, 0), (-c, c, 0), (0, 0, 0)] for r in rows for c in columns)
    shifted = (lax.pad(x, jnp.zeros((), x.dtype), padding).astype(jnp.float32) for padding in paddings)
    weights = kernel.reshape(-1, x.shape[-1]).astype(jnp.float32)
    return functools.reduce(operator.add, map(operator.mul, shifted, weights)).astype(x.dtype)


def _depthwise_backward(saved: tuple[jax.Array, jax.Array], dy: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The kernel's gradient is cuDNN's: by shifts it would take several passes."""
    x, kernel = saved
    (of_kernel,) = jax.linear_transpose(functools.partial(_by_library, x), kernel)(dy)
    return depthwise(dy, kernel[::-1, ::-1]), of_kernel


depthwise.defvjp(lambda x, kernel: (depthwise(x, kernel), (x, kernel)), _depthwise_backward)


def channel_sums(*features: jax.Array) -> list[jax.Array]:
    """Each float32[channel], in one reduction. Give only a few: each takes 8 of a kernel's 48 KB of shared memory."""
    zeros = [jnp.float32(0)] * len(features)
    return lax.reduce(list(features), zeros, lambda a, b: list(map(operator.add, a, b)), (0, 1, 2))


def _by_library(x: jax.Array, kernel: jax.Array) -> jax.Array:
    boards = x.reshape(-1, *x.shape[-3:])
    groups = x.shape[-1] // kernel.shape[-2]
    y = lax.conv_general_dilated(boards, kernel, (1, 1), "SAME", None, None, ("NHWC", "HWIO", "NHWC"), groups)
    return y.reshape(*x.shape[:-1], -1)
