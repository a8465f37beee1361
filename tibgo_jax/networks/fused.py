"""Accelerator kernels for features laid out [..., row, column, channel].

These networks are bound by memory, not arithmetic. cuDNN's convolutions are closed calls, round which each norm,
activation and gate is another pass over the features. Written out as below, XLA fuses them.
"""

import functools
import operator
import os

import jax
import jax.numpy as jnp
from jax import lax

DW, PW = os.environ.get("DW", "shifts"), os.environ.get("PW", "dot")


def _cudnn(x, kernel, groups=1):
    y = lax.conv_general_dilated(
        x.reshape(-1, *x.shape[-3:]), kernel, (1, 1), "SAME", None, None, ("NHWC", "HWIO", "NHWC"), groups
    )
    return y.reshape(*x.shape[:-1], -1)


def conv(x: jax.Array, kernel: jax.Array) -> jax.Array:
    """Zero-padded."""
    if kernel.shape[:2] == (1, 1) and PW == "dot":
        return x @ kernel[0, 0]
    return _cudnn(x, kernel)


def depthwise(x, kernel):
    if DW == "cudnn":
        return _cudnn(x, kernel, x.shape[-1])
    if DW == "dense" and x.shape[-1] <= 96:
        return _cudnn(x, kernel * jnp.eye(x.shape[-1], dtype=kernel.dtype))
    if DW == "dense":
        return _cudnn(x, kernel, x.shape[-1])
    return _depthwise(lax.optimization_barrier(x), kernel)


@jax.custom_vjp
def _depthwise(x: jax.Array, kernel: jax.Array) -> jax.Array:
    """Shifted multiply-adds, summed in float32."""
    weights = kernel.reshape(-1, x.shape[-1]).astype(jnp.float32)
    return functools.reduce(operator.add, (tap * weights[i] for i, tap in enumerate(_taps(x, kernel)))).astype(x.dtype)


def _depthwise_backward(saved: tuple[jax.Array, jax.Array], dy: jax.Array) -> tuple[jax.Array, jax.Array]:
    x, kernel = saved
    dy = lax.optimization_barrier(dy)
    if DW == "mixed":
        return _depthwise(dy, kernel[::-1, ::-1]), jax.vjp(
            lambda k: _cudnn(x, k * jnp.eye(x.shape[-1], dtype=k.dtype)), kernel
        )[1](dy)[0]
    if DW == "half":
        return _depthwise(dy, kernel[::-1, ::-1]), jax.vjp(lambda k: _cudnn(x, k, x.shape[-1]), kernel)[1](dy)[0]
    by_tap = jnp.stack([jnp.sum(tap * dy, (0, 1, 2)) for tap in _taps(x, kernel)])
    return _depthwise(dy, kernel[::-1, ::-1]), by_tap.reshape(kernel.shape).astype(kernel.dtype)


_depthwise.defvjp(lambda x, kernel: (_depthwise(x, kernel), (x, kernel)), _depthwise_backward)


def _taps(x: jax.Array, kernel: jax.Array) -> list[jax.Array]:
    """What each point sees under each of the kernel's entries, in float32."""
    rows, columns = (range(-(extent // 2), extent // 2 + 1) for extent in kernel.shape[:2])
    paddings = ([(0, 0, 0), (-r, r, 0), (-c, c, 0), (0, 0, 0)] for r in rows for c in columns)
    return [lax.pad(x, jnp.zeros((), x.dtype), padding).astype(jnp.float32) for padding in paddings]
