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
    weights = kernel.reshape(-1, x.shape[-1]).astype(jnp.float32)
    return functools.reduce(operator.add, map(operator.mul, _shifts(x, kernel), weights)).astype(x.dtype)


def channel_sums(*features: jax.Array) -> list[jax.Array]:
    """Each float32[channel]. As one reduction they take two kernels in all, not one and then one each."""
    zeros = [jnp.float32(0)] * len(features)
    return lax.reduce(list(features), zeros, lambda a, b: list(map(operator.add, a, b)), (0, 1, 2))


def _depthwise_backward(saved: tuple[jax.Array, jax.Array], dy: jax.Array) -> tuple[jax.Array, jax.Array]:
    x, kernel = saved
    x, dy = lax.optimization_barrier((x, dy))
    by_tap = jnp.stack(channel_sums(*(shifted * dy for shifted in _shifts(x, kernel))))
    return depthwise(dy, kernel[::-1, ::-1]), by_tap.reshape(kernel.shape).astype(kernel.dtype)


def _shifts(x: jax.Array, kernel: jax.Array) -> list[jax.Array]:
    """In float32: what each of the kernel's taps sees."""
    rows, columns = (range(-(extent // 2), extent // 2 + 1) for extent in kernel.shape[:2])
    paddings = ([(0, 0, 0), (-r, r, 0), (-c, c, 0), (0, 0, 0)] for r in rows for c in columns)
    return [lax.pad(x, jnp.zeros((), x.dtype), padding).astype(jnp.float32) for padding in paddings]


depthwise.defvjp(lambda x, kernel: (depthwise(x, kernel), (x, kernel)), _depthwise_backward)


def _by_library(x: jax.Array, kernel: jax.Array) -> jax.Array:
    boards = x.reshape(-1, *x.shape[-3:])
    groups = x.shape[-1] // kernel.shape[-2]
    y = lax.conv_general_dilated(boards, kernel, (1, 1), "SAME", None, None, ("NHWC", "HWIO", "NHWC"), groups)
    return y.reshape(*x.shape[:-1], -1)
