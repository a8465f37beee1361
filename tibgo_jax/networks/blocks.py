"""The blocks of TibetanGoTinyNet. docs/network.md describes them."""

import jax
import jax.numpy as jnp
from flax import nnx
from jax import lax

from tibgo_jax.networks.layers import Freezable, Layers

ATTENTION_WIDTH = 8
EXCITATION_WIDTH = 20


class Stem(Freezable):
    def __init__(self, layers: Layers, planes: int, width: int) -> None:
        self.first = layers.conv(planes, width, 3)
        self.norm = layers.norm(width)
        self.second = layers.conv(width, width, 3)
        self.shortcut = layers.conv(planes, width, 3)

    def __call__(self, x: jax.Array) -> jax.Array:
        return self.second(nnx.relu(self.norm(self.first(x)))) + self.shortcut(x)

    def freeze(self) -> None:
        self.norm.fold_into(self.first)


class Ghost(nnx.Module):
    """Half the features come from a 1×1 convolution, and the other half cheaply from those."""

    def __init__(self, layers: Layers, inputs: int, width: int, *, relu: bool) -> None:
        self.primary = layers.conv_norm(inputs, width // 2)
        self.cheap = layers.depthwise_norm(width // 2)
        self.layout = layers.layout
        self.relu = relu

    def __call__(self, x: jax.Array) -> jax.Array:
        activate = nnx.relu if self.relu else jax.nn.identity
        primary = self.layout.store(activate(self.primary(x)))
        return self.layout.pin(self.layout.join(primary, activate(self.cheap(primary))))


class Gate(nnx.Module):
    """GhostNetV2's long-range attention, worked out at half resolution."""

    def __init__(self, layers: Layers, inputs: int, width: int) -> None:
        self.mix = layers.conv_norm(inputs, width, 3)
        self.across = layers.depthwise_norm(width, (1, 5))
        self.down = layers.depthwise_norm(width, (5, 1))
        self.layout = layers.layout

    def __call__(self, x: jax.Array) -> jax.Array:
        size = x.shape[self.layout.row]
        half = size // 2
        for axis in self.layout.board:
            pairs = self.layout.pin(lax.slice_in_dim(x, 0, 2 * half, axis=axis))
            x = self.layout.pin(pairs.reshape(*x.shape[:axis], half, 2, *x.shape[axis + 1 :]).mean(axis + 1))
        gate = self.layout.pin(nnx.sigmoid(self.down(self.across(self.mix(self.layout.store(x))))))
        # Nearest-neighbour resizing: on an odd board the first line is used three times.
        for axis in self.layout.board * (size % 2):
            gate = self.layout.with_first_line_twice(gate, axis)
        gate = self.layout.store(gate)
        for axis in self.layout.board:
            gate = lax.slice_in_dim(self.layout.pin(jnp.repeat(gate, 2, axis)), size % 2, None, axis=axis)
        return gate


class CoordinateAttention(Freezable):
    def __init__(self, layers: Layers, width: int) -> None:
        self.squeeze = layers.conv(width, ATTENTION_WIDTH)
        self.norm = layers.norm(ATTENTION_WIDTH)
        self.rows = layers.conv(ATTENTION_WIDTH, width)
        self.columns = layers.conv(ATTENTION_WIDTH, width)
        self.layout = layers.layout

    def __call__(self, x: jax.Array) -> jax.Array:
        row, column = self.layout.board
        x = self.layout.store(x)
        means = [x.mean(column, keepdims=True), x.mean(row, keepdims=True).swapaxes(row, column)]
        lines = nnx.hard_swish(self.norm(self.squeeze(jnp.concatenate(means, row))))
        rows, columns = jnp.split(lines, 2, row)
        rows, columns = nnx.sigmoid(self.rows(rows)), nnx.sigmoid(self.columns(columns)).swapaxes(row, column)
        rows, columns = self.layout.store(self.layout.pin((rows, columns)))
        return x * rows * columns

    def freeze(self) -> None:
        self.norm.fold_into(self.squeeze)


class SqueezeExcitation(nnx.Module):
    def __init__(self, layers: Layers, width: int) -> None:
        self.squeeze = layers.conv(width, EXCITATION_WIDTH)
        self.excite = layers.conv(EXCITATION_WIDTH, width)
        self.layout = layers.layout

    def __call__(self, skipped: jax.Array, running: jax.Array) -> jax.Array:
        """Like every skip it is offered the decoder's features, and it makes no use of them."""
        skipped = self.layout.store(skipped)
        summary = self.layout.pool(jnp.mean, skipped)
        return skipped * nnx.hard_sigmoid(self.excite(nnx.relu(self.squeeze(summary))))


class GhostBottleneck(nnx.Module):
    def __init__(self, layers: Layers, inputs: int, width: int, *, gate: bool, attention: bool) -> None:
        self.first = Ghost(layers, inputs, width, relu=True)
        self.gate = Gate(layers, inputs, width) if gate else None
        self.attention = CoordinateAttention(layers, width) if attention else jax.nn.identity
        self.second = Ghost(layers, width, width, relu=False)
        self.layout = layers.layout
        self.shortcut = (
            jax.nn.identity
            if inputs == width
            else nnx.Sequential(layers.depthwise_norm(inputs), layers.conv_norm(inputs, width))
        )

    def __call__(self, x: jax.Array) -> jax.Array:
        x = self.layout.store(self.layout.pin(x))
        gated = self.first(x) if self.gate is None else self.layout.pin(self.first(x) * self.gate(x))
        return self.second(self.attention(gated)) + self.shortcut(x)
