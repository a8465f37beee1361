"""TibetanGoTinyNet: a U-Net that keeps the board's resolution, with capsules for its bridge."""

import jax
import jax.numpy as jnp
from flax import nnx

from tibgo_jax.networks import blocks
from tibgo_jax.networks.capsules import capsule_bridge
from tibgo_jax.networks.config import NetworkConfig
from tibgo_jax.networks.heads import Prediction, make_heads
from tibgo_jax.networks.layers import Layers


class TibetanGoTinyNet(nnx.Module):
    def __init__(self, make: Layers, config: NetworkConfig, size: int, planes: int) -> None:
        width, levels = config.width, range(config.depth)
        self.stem = blocks.Stem(make, planes, width)
        self.encoder = nnx.List(blocks.GhostBottleneck(make, width, width, attention=True) for _ in levels)
        self.bottom = blocks.GhostBottleneck(make, width, width, attention=True)
        self.capsules = capsule_bridge(make, width, config.capsules)
        self.skips = nnx.List(blocks.SqueezeExcitation(make, width) for _ in levels)
        self.decoder = nnx.List(blocks.GhostBottleneck(make, 2 * width, width, attention=False) for _ in levels)
        self.heads = make_heads(make, config, size)
        self.layout, self.dtype = make.layout, make.dtype

    def __call__(self, planes: jax.Array) -> Prediction:
        x = self.stem(self.layout.arrange(planes).astype(self.dtype))
        encoded = []
        for block in self.encoder:
            x = block(x)
            encoded.append(x)
        x = self.capsules(self.bottom(x))
        for skip, block in zip(self.skips, self.decoder, strict=True):
            x = block(jnp.concatenate([x, skip(encoded.pop())], self.layout.channel))
        return self.heads(x)
