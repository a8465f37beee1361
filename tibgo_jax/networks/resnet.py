"""A residual tower with global pooling, after AlphaZero and KataGo."""

import jax
from flax import nnx

from tibgo_jax.networks.config import NetworkConfig
from tibgo_jax.networks.heads import Prediction, make_heads
from tibgo_jax.networks.layers import Layers, shared
from tibgo_jax.networks.pooling import mean_and_peak


class TowerBlock(nnx.Module):
    """Pre-activated. With `pooling`, a summary of the whole board shifts the features between its convolutions."""

    def __init__(self, layers: Layers, width: int, *, pooling: bool) -> None:
        self.norm = layers.norm(width)
        self.first = layers.conv_norm(width, width, 3)
        self.summary = layers.conv(2 * width, width, bias=False) if pooling else None
        self.second = layers.conv(width, width, 3, bias=False)
        self.layout = layers.layout

    def __call__(self, x: jax.Array) -> jax.Array:
        x = self.layout.pin(x)
        active = self.layout.pin(nnx.relu(self.norm(x)))
        hidden = self.first(active)
        if self.summary is not None:
            hidden += self.summary(mean_and_peak(active, self.layout))
        return x + self.second(nnx.relu(hidden))


class ResNet(nnx.Module):
    def __init__(self, layers: Layers, config: NetworkConfig, size: int, planes: int) -> None:
        self.stem = layers.conv(planes, config.width, 3, bias=False)
        self.tower = nnx.List(TowerBlock(layers, config.width, pooling=i % 2 == 1) for i in range(config.depth))
        self.heads = make_heads(layers, config, size)
        self.layout = layers.layout
        self.dtype = layers.dtype

    def __call__(self, planes: jax.Array) -> Prediction:
        x = self.stem(self.layout.arrange(planes).astype(self.dtype))
        for block in self.tower:
            x = shared(block, x)
        return self.heads(x, planes)
