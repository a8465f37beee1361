"""Flax's convolution and batch norm, each with a fast path for the batch-last layout."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from jax import lax

from tibgo_jax.networks import batch_last


@dataclasses.dataclass(frozen=True)
class Layout:
    """Where the axes of a feature map lie. Blocks name axes through this, so they fit either layout."""

    batch: int
    row: int
    column: int
    channel: int

    @property
    def board(self) -> tuple[int, int]:
        return self.row, self.column

    def pin(self, x: jax.Array) -> jax.Array:
        """Has the CPU compute `x` once, into memory. Accelerators' compilers choose well by themselves."""
        return batch_last.pin(x) if self == BATCH_LAST else x

    def arrange(self, x: jax.Array) -> jax.Array:
        """From [batch, row, column, channel] to this layout."""
        return jnp.moveaxis(x, range(4), dataclasses.astuple(self))

    def restore(self, x: jax.Array) -> jax.Array:
        """From this layout to [batch, row, column, channel]."""
        return x.transpose(dataclasses.astuple(self))


CHANNELS_LAST = Layout(batch=0, row=1, column=2, channel=3)  # plain Flax, for accelerators
BATCH_LAST = Layout(batch=3, row=1, column=2, channel=0)  # the kernels of `batch_last`, for CPUs


class Conv(nnx.Conv):
    def __init__(self, layout: Layout, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.layout = layout

    def __call__(self, x: jax.Array) -> jax.Array:  # type: ignore[override]
        if self.layout == CHANNELS_LAST:
            return super().__call__(x)
        convolve = batch_last.conv if self.feature_group_count == 1 else batch_last.depthwise
        y = convolve(x.astype(self.dtype), self.kernel[...].astype(self.dtype))
        return y if self.bias is None else y + batch_last.per_channel(self.bias[...].astype(y.dtype), y)


class Norm(nnx.BatchNorm):
    def __init__(self, layout: Layout, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.layout = layout

    def __call__(self, x: jax.Array) -> jax.Array:  # type: ignore[override]
        if self.layout == CHANNELS_LAST:
            return super().__call__(x)
        assert self.scale is not None and self.bias is not None
        x = x.astype(jnp.float32)
        mean, variance = (self.mean[...], self.var[...]) if self.use_running_average else self._measure(x)
        gain = self.scale[...] * lax.rsqrt(variance + self.epsilon)
        offset = self.bias[...] - mean * gain
        return (x * batch_last.per_channel(gain, x) + batch_last.per_channel(offset, x)).astype(self.dtype)

    def _measure(self, x: jax.Array) -> tuple[jax.Array, jax.Array]:
        moments = jnp.stack([batch_last.channel_sums(x), batch_last.channel_sums(x * x)]) / x[0].size
        mean, square = lax.pmean(moments, self.axis_name) if self.axis_name else moments
        variance = jnp.maximum(square - mean**2, 0)
        for running, measured in ((self.mean, mean), (self.var, variance)):
            running[...] = lax.stop_gradient(self.momentum * running[...] + (1 - self.momentum) * measured)
        return mean, variance


@dataclasses.dataclass(frozen=True)
class Layers:
    """Makes layers that share a layout, a precision, a mode and a source of initial weights."""

    rngs: nnx.Rngs
    kernel_init: Callable[..., jax.Array]
    layout: Layout
    dtype: jnp.dtype
    training: bool = False
    mesh_axis: str | None = None  # batch statistics are averaged over it

    def conv(self, inputs: int, outputs: int, extent: int = 1, *, bias: bool = True) -> Conv:
        return self._conv(inputs, outputs, (extent, extent), use_bias=bias)

    def linear(self, inputs: int, outputs: int) -> nnx.Linear:
        """Always in float32: only the heads use it."""
        return nnx.Linear(inputs, outputs, kernel_init=self.kernel_init, rngs=self.rngs)

    def norm(self, width: int) -> Norm:
        return Norm(
            self.layout,
            width,
            use_running_average=not self.training,
            momentum=0.9,
            axis_name=self.mesh_axis,
            dtype=self.dtype,
            rngs=self.rngs,
        )

    def conv_norm(self, inputs: int, outputs: int, extent: int = 1, *, bias: bool = False) -> "ConvNorm":
        return ConvNorm(self.conv(inputs, outputs, extent, bias=bias), self.norm(outputs))

    def depthwise_norm(self, width: int, shape: tuple[int, int] = (3, 3)) -> "ConvNorm":
        conv = self._conv(width, width, shape, feature_group_count=width, use_bias=False)
        return ConvNorm(conv, self.norm(width))

    def _conv(self, *args: Any, **options: Any) -> Conv:
        return Conv(self.layout, *args, **options, dtype=self.dtype, kernel_init=self.kernel_init, rngs=self.rngs)


class ConvNorm(nnx.Module):
    def __init__(self, conv: Conv, norm: Norm) -> None:
        self.conv = conv
        self.norm = norm

    def __call__(self, x: jax.Array) -> jax.Array:
        return self.norm(self.conv(x))
