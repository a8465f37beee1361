"""CPU kernels for features laid out [..., channel, row, column, batch].

With the batch innermost every elementwise loop fills the vector registers, however few the
channels, and a shift of the board is a plain offset. Kernels keep Flax's [row, column, in, out].
"""

import functools
import operator
from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

Offsets = tuple[tuple[int, int], ...]  # (rows, columns)
_CHANNEL = -4
_ROW = -3

# Left alone, XLA fuses across reshapes and recomputes a value for each shifted read of it. Both
# give loops that do not vectorize, so the kernels pin their operands in memory.
pin = lax.optimization_barrier


def conv(x: jax.Array, kernel: jax.Array) -> jax.Array:
    """A zero-padded convolution as one matmul."""
    rows, columns, inputs, outputs = kernel.shape
    if rows == columns == 1:
        return _mix(kernel[0, 0].T, x)
    if inputs < 0.75 * outputs:
        patches = _stack_shifts(_stack_shifts(x, _offsets(1, columns)), _offsets(rows, 1))
        return _mix(kernel.reshape(-1, outputs).T, patches)
    # Shifting columns before the matmul and rows after it copies 3 inputs and 3 outputs, not 9 inputs.
    matrix = kernel.transpose(0, 3, 1, 2).reshape(rows * outputs, -1)
    return _add_shifts(_mix(matrix, _stack_shifts(x, _offsets(1, columns))), _offsets(rows, 1)[::-1])


@jax.custom_vjp
def depthwise(x: jax.Array, kernel: jax.Array) -> jax.Array:
    """Shifted multiply-adds. XLA's own grouped convolution is tens of times slower on a CPU."""
    x, weights = pin(x), pin(kernel.reshape(-1, len(x), 1, 1, 1))
    return pin(_add(_shift(x, *by) * w for by, w in zip(_offsets(*kernel.shape[:2]), weights, strict=True)))


def _depthwise_forward(x: jax.Array, kernel: jax.Array) -> tuple[jax.Array, tuple[jax.Array, jax.Array]]:
    x = pin(x)
    return depthwise(x, kernel), (x, kernel)


def _depthwise_backward(saved: tuple[jax.Array, jax.Array], dy: jax.Array) -> tuple[jax.Array, jax.Array]:
    x, kernel = saved
    dy = pin(dy)
    rows, columns = kernel.shape[:2]
    padded = pin(jnp.pad(x, ((0, 0), (rows // 2,) * 2, (columns // 2,) * 2, (0, 0))))
    taps = [padded[:, r : r + x.shape[1], c : c + x.shape[2]] for r in range(rows) for c in range(columns)]
    by_tap = _finish_sums(jnp.concatenate(pin([(tap * dy).sum(_ROW) for tap in taps])))
    return depthwise(dy, kernel[::-1, ::-1]), by_tap.reshape(kernel.shape)


depthwise.defvjp(_depthwise_forward, _depthwise_backward)


def channel_sums(x: jax.Array) -> jax.Array:
    return _sums(x, x.shape)


def per_channel(values: jax.Array, like: jax.Array) -> jax.Array:
    """Broadcasts [channel] to the shape of `like`, with `channel_sums` for a gradient."""
    return _spread(values, like.shape)


def _mix(matrix: jax.Array, x: jax.Array) -> jax.Array:
    leading = x.shape[:_CHANNEL]
    mixed = jnp.broadcast_to(matrix, leading + matrix.shape) @ pin(x).reshape(*x.shape[:_ROW], -1)
    return pin(mixed.reshape(*leading, -1, *x.shape[_ROW:]))


_linear = functools.partial(jax.custom_vjp, nondiff_argnums=(1,))


@_linear
def _sums(x: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    return _finish_sums(x.sum((*range(x.ndim + _CHANNEL), _ROW)))


def _finish_sums(lines: jax.Array) -> jax.Array:
    """[channel, column, batch] to [channel]. XLA does not vectorize a sum along the innermost axis, but a product."""
    lines = pin(lines).reshape(len(lines), -1)
    return lines @ jnp.ones(lines.shape[1], lines.dtype)


@_linear
def _spread(values: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    return jnp.broadcast_to(pin(values)[:, None, None, None], shape)


@_linear
def _stack_shifts(x: jax.Array, offsets: Offsets) -> jax.Array:
    x = pin(x)
    return jnp.concatenate([_shift(x, *by) for by in offsets], _CHANNEL)


@_linear
def _add_shifts(x: jax.Array, offsets: Offsets) -> jax.Array:
    parts = jnp.split(x, len(offsets), _CHANNEL)
    return pin(_add(_shift(part, -r, -c) for part, (r, c) in zip(parts, offsets, strict=True)))


def _set_transpose(linear: Any, transpose: Any) -> None:
    linear.defvjp(lambda x, static: (linear(x, static), None), lambda static, _, dy: (transpose(dy, static),))


_set_transpose(_sums, _spread)
_set_transpose(_spread, _sums)
_set_transpose(_stack_shifts, _add_shifts)
_set_transpose(_add_shifts, _stack_shifts)


def _offsets(rows: int, columns: int) -> Offsets:
    return tuple((r - rows // 2, c - columns // 2) for r in range(rows) for c in range(columns))


def _shift(x: jax.Array, rows: int, columns: int) -> jax.Array:
    """What each point sees `rows` down and `columns` to its right; zero beyond the edge."""
    padding = [(0, 0, 0)] * (x.ndim + _ROW) + [(-rows, rows, 0), (-columns, columns, 0), (0, 0, 0)]
    return lax.pad(x, jnp.zeros((), x.dtype), padding)


def _add(terms: Iterable[jax.Array]) -> jax.Array:
    return functools.reduce(operator.add, terms)
