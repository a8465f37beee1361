"""The blocks of the U-Nets that the paper sets against TibetanGoTinyNet. docs/network.md describes them."""

import jax
from flax import nnx

from tibgo_jax.networks.layers import Layers


class Plain(nnx.Module):
    def __init__(self, layers: Layers, inputs: int, width: int) -> None:
        self.first = layers.conv_norm(inputs, width, 3)
        self.second = layers.conv_norm(width, width, 3)

    def __call__(self, x: jax.Array) -> jax.Array:
        return nnx.relu(self.second(nnx.relu(self.first(x))))


class Residual(nnx.Module):
    """Pre-activated, and its shortcut is a convolution too."""

    def __init__(self, layers: Layers, inputs: int, width: int) -> None:
        self.norm = layers.norm(inputs)
        self.first = layers.conv_norm(inputs, width, 3, bias=True)
        self.second = layers.conv(width, width, 3)
        self.shortcut = layers.conv_norm(inputs, width, 3, bias=True)
        self.layout = layers.layout

    def __call__(self, x: jax.Array) -> jax.Array:
        x = self.layout.pin(x)
        return self.second(nnx.relu(self.first(nnx.relu(self.norm(x))))) + self.shortcut(x)


class AttentionGate(nnx.Module):
    """Scales each point of a skip by what both it and the decoder's features show there."""

    def __init__(self, layers: Layers, width: int) -> None:
        self.skipped, self.running = (layers.conv_norm(width, width // 2, bias=True) for _ in range(2))
        self.scale = layers.conv_norm(width // 2, 1, bias=True)
        self.layout = layers.layout

    def __call__(self, skipped: jax.Array, running: jax.Array) -> jax.Array:
        both = nnx.relu(self.skipped(skipped) + self.running(running))
        return skipped * self.layout.pin(nnx.sigmoid(self.scale(both)))
