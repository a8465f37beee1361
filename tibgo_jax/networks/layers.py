"""Flax's convolution and batch norm, each with a fast path for CPUs and one for accelerators."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from flax import nnx
from jax import lax

from tibgo_jax.base.plugins import Plugin
from tibgo_jax.networks import batch_last, fused

Tree = TypeVar("Tree")  # of arrays


@dataclasses.dataclass(frozen=True)
class Layout:
    """Where the axes of a feature map lie. Blocks name axes through this, so they fit either layout."""

    batch: int
    row: int
    column: int
    channel: int
    kernels: str  # as `hardware.kernels` names them

    @property
    def board(self) -> tuple[int, int]:
        return self.row, self.column

    def pin(self, x: Tree) -> Tree:
        """Has the CPU compute `x` once, into memory, so that the loops on either side of it vectorize."""
        return batch_last.pin(x) if self == BATCH_LAST else x

    def store(self, x: Tree) -> Tree:
        """Has an accelerator write `x` out as it is. Left alone, XLA writes float32, or works `x` out again."""
        return lax.optimization_barrier(x) if self == FUSED else x

    def join(self, first: jax.Array, second: jax.Array) -> jax.Array:
        """The channels of both."""
        return jnp.concatenate([first, second], self.channel)

    def per_channel(self, values: jax.Array, like: jax.Array) -> jax.Array:
        return batch_last.per_channel(values, like) if self == BATCH_LAST else values

    def sums(self, *features: jax.Array) -> list[jax.Array]:
        """Each [channel]."""
        return list(map(batch_last.channel_sums, features)) if self == BATCH_LAST else fused.channel_sums(*features)

    def with_first_line_twice(self, x: jax.Array, axis: int) -> jax.Array:
        """On an accelerator a concatenation would be a kernel of its own, and paddings are not."""
        first = lax.slice_in_dim(x, 0, 1, axis=axis)
        if self != FUSED:
            return self.pin(jnp.concatenate([first, x], axis))
        before, after = ([(0, 0)] * axis + [ends] + [(0, 0)] * (3 - axis) for ends in ((1, 0), (0, x.shape[axis])))
        return jnp.pad(x, before) + jnp.pad(first, after)

    def pool(self, reduction: Callable[..., jax.Array], x: jax.Array) -> jax.Array:
        """Over the board, as a board of one point. A CPU vectorizes this only an axis at a time."""
        if self != BATCH_LAST:
            return reduction(x, self.board, keepdims=True)
        return self.pin(reduction(self.pin(reduction(x, self.row, keepdims=True)), self.column, keepdims=True))

    def arrange(self, x: jax.Array) -> jax.Array:
        """From [batch, row, column, channel] to this layout."""
        return jnp.moveaxis(x, range(4), (self.batch, *self.board, self.channel))

    def restore(self, x: jax.Array) -> jax.Array:
        """From this layout to [batch, row, column, channel]."""
        return x.transpose(self.batch, *self.board, self.channel)


PLAIN = Layout(batch=0, row=1, column=2, channel=3, kernels="plain")  # Flax's own, which the others are held to
FUSED = Layout(batch=0, row=1, column=2, channel=3, kernels="fused")  # for accelerators
BATCH_LAST = Layout(batch=3, row=1, column=2, channel=0, kernels="batch_last")  # for CPUs
LAYOUTS = {layout.kernels: layout for layout in (PLAIN, FUSED, BATCH_LAST)}


class Freezable(nnx.Module):
    def freeze(self) -> None:
        """For play: does once what depends on the weights alone."""
        raise NotImplementedError


class Conv(nnx.Conv, Freezable):
    def __init__(self, layout: Layout, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.layout = layout

    def __call__(self, x: jax.Array) -> jax.Array:  # type: ignore[override]
        if self.layout == PLAIN:
            return super().__call__(x)
        kernels: Any = fused if self.layout == FUSED else batch_last
        convolve = kernels.conv if self.feature_group_count == 1 else kernels.depthwise
        y = convolve(x.astype(self.dtype), self.kernel[...].astype(self.dtype))
        return y if self.bias is None else y + self.layout.per_channel(self.bias[...].astype(y.dtype), y)

    def freeze(self) -> None:
        self.kernel = nnx.Param(self.kernel[...].astype(self.dtype))
        if self.bias is not None:
            self.bias = nnx.Param(self.bias[...].astype(self.dtype))


class Norm(nnx.BatchNorm):
    def __init__(self, layout: Layout, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.layout = layout
        self.is_folded = False

    def __call__(self, x: jax.Array) -> jax.Array:  # type: ignore[override]
        if self.layout == PLAIN:
            return super().__call__(x)
        if self.is_folded:
            return x
        x = self.layout.store(x)
        if self.use_running_average:
            return _affine(self.layout, x, *self._gain_and_offset()).astype(self.dtype)
        assert self.scale is not None and self.bias is not None
        y, moments = _normalized(self.layout, self.epsilon, x, self.scale[...], self.bias[...])
        for running, measured in zip((self.mean, self.var), lax.stop_gradient(moments), strict=True):
            running[...] = self.momentum * running[...] + (1 - self.momentum) * measured
        return y.astype(self.dtype)

    def fold_into(self, conv: Conv) -> None:
        """With running statistics it is linear, so the convolution before it can do its work."""
        gain, offset = self._gain_and_offset()
        conv.kernel = nnx.Param(conv.kernel[...] * gain)
        conv.bias = nnx.data(nnx.Param(offset if conv.bias is None else conv.bias[...] * gain + offset))
        self.is_folded = True

    def _gain_and_offset(self) -> tuple[jax.Array, jax.Array]:
        assert self.scale is not None and self.bias is not None
        gain = self.scale[...] * lax.rsqrt(self.var[...] + self.epsilon)
        return gain, self.bias[...] - self.mean[...] * gain


def _affine(layout: Layout, x: jax.Array, gain: jax.Array, offset: jax.Array) -> jax.Array:
    return x * layout.per_channel(gain, x) + layout.per_channel(offset, x)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def _normalized(layout: Layout, epsilon: float, x: jax.Array, scale: jax.Array, bias: jax.Array) -> Any:
    """Batch norm, and the mean and variance that it used. Its gradient takes both its sums together."""
    return _normalize(layout, epsilon, x, scale, bias)[0]


def _normalize(layout: Layout, epsilon: float, x: jax.Array, scale: jax.Array, bias: jax.Array) -> Any:
    wide = x.astype(jnp.float32)
    mean, square = (total * (len(scale) / x.size) for total in layout.sums(wide, wide * wide))
    variance = jnp.maximum(square - mean**2, 0)
    gain = scale * lax.rsqrt(variance + epsilon)
    y = _affine(layout, wide, gain, bias - mean * gain).astype(x.dtype)
    return (y, (mean, variance)), (x, mean, variance, gain)


def _normalize_backward(layout: Layout, epsilon: float, saved: Any, gradients: Any) -> tuple[jax.Array, ...]:
    x, mean, variance, gain = saved
    wide, dy = x.astype(jnp.float32), gradients[0].astype(jnp.float32)
    of_bias, with_x = layout.sums(dy, dy * wide)
    inverse = lax.rsqrt(variance + epsilon)
    of_scale = (with_x - mean * of_bias) * inverse
    share = -gain * (len(gain) / x.size)
    slope = share * of_scale * inverse
    of_x = dy * layout.per_channel(gain, x) + _affine(layout, wide, slope, share * of_bias - slope * mean)
    return of_x.astype(x.dtype), of_scale, of_bias


_normalized.defvjp(_normalize, _normalize_backward)


@dataclasses.dataclass(frozen=True)
class Layers:
    """Makes layers that share a layout, a precision, a mode and a source of initial weights."""

    rngs: nnx.Rngs
    kernel_init: Callable[..., jax.Array]
    layout: Layout
    dtype: jnp.dtype
    training: bool = False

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
            dtype=self.dtype,
            rngs=self.rngs,
        )

    def conv_norm(self, inputs: int, outputs: int, extent: int = 1, *, bias: bool = False) -> "ConvNorm":
        return ConvNorm(self.conv(inputs, outputs, extent, bias=bias), self.norm(outputs))

    def depthwise_norm(self, width: int, shape: tuple[int, int] = (3, 3)) -> "ConvNorm":
        conv = self._conv(width, width, shape, feature_group_count=width, use_bias=False)
        return ConvNorm(conv, self.norm(width))

    def users(self, plugin: Plugin, size: int, /, *arguments: int, **options: Any) -> nnx.Module:
        """A user's module, with its batch norm and dropout in our mode."""
        module = plugin(*arguments, rngs=self.rngs, **plugin.wanted(size=size), **options)
        if not isinstance(module, nnx.Module):
            raise plugin.fault("is not a Flax NNX module")
        if others := nnx.to_flat_state(nnx.state(module, nnx.Not(nnx.Any(nnx.Param, nnx.BatchStat, nnx.RngState)))):
            where = ".".join(map(str, others[0][0]))
            raise plugin.fault(f"may hold only parameters, batch statistics and random keys, not '{where}'")
        (module.train if self.training else module.eval)()
        return module

    def _conv(self, *args: Any, **options: Any) -> Conv:
        return Conv(self.layout, *args, **options, dtype=self.dtype, kernel_init=self.kernel_init, rngs=self.rngs)


class ConvNorm(Freezable):
    def __init__(self, conv: Conv, norm: Norm) -> None:
        self.conv = conv
        self.norm = norm

    def __call__(self, x: jax.Array) -> jax.Array:
        return self.norm(self.conv(x))

    def freeze(self) -> None:
        self.norm.fold_into(self.conv)


def shared(block: nnx.Module, x: jax.Array) -> jax.Array:
    """`block(x)`, traced and differentiated once for all the blocks that are like it."""
    y, batch_stats = _called(*nnx.split(block), x)
    if any(isinstance(each, Norm) and not each.use_running_average for _, each in nnx.iter_modules(block)):
        nnx.update(block, batch_stats)
    return y


@functools.partial(jax.jit, static_argnums=0)
def _called(graph: nnx.GraphDef, state: nnx.State, x: jax.Array) -> tuple[jax.Array, nnx.State]:
    block: Any = nnx.merge(graph, state, copy=True)
    return block(x), nnx.state(block, nnx.BatchStat)


def freeze(network: nnx.Module) -> None:
    """A block's `freeze` runs before those of its layers."""
    for _, module in sorted(nnx.iter_modules(network), key=lambda found: len(found[0])):
        if isinstance(module, Freezable):
            module.freeze()
