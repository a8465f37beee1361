"""The U-Net that TibetanGoTinyNet and the paper's other networks share. It keeps the board's resolution."""

import functools

import jax
from flax import nnx

from tibgo_jax.networks import blocks, dense_blocks
from tibgo_jax.networks.capsules import capsule_bridge
from tibgo_jax.networks.config import NetworkConfig
from tibgo_jax.networks.heads import Prediction, make_heads
from tibgo_jax.networks.layers import Layers, shared


class UNet(nnx.Module):
    """`config.parts` says what it is made of. `depth` counts the skips, and the decoder's blocks."""

    def __init__(self, layers: Layers, config: NetworkConfig, size: int, planes: int) -> None:
        width = config.width
        levels = range(config.depth)
        parts = config.parts
        block = functools.partial(_block, layers, parts, width)
        # The networks of dense blocks take their first skip from the stem, and so have one block fewer.
        encoder_levels = levels if "ghost_blocks" in parts else levels[1:]
        self.stem = blocks.Stem(layers, planes, width)
        self.encoder = nnx.List(block(is_decoder=False) for _ in encoder_levels)
        self.bottom = block(is_decoder=False)
        self.capsules = capsule_bridge(layers, width, config.capsules) if "capsules" in parts else jax.nn.identity
        self.skips = nnx.List(_skip(layers, parts, width) for _ in levels)
        self.decoder = nnx.List(block(is_decoder=True) for _ in levels)
        self.heads = make_heads(layers, config, size)
        self.layout = layers.layout
        self.dtype = layers.dtype

    def __call__(self, planes: jax.Array) -> Prediction:
        encoded = [self.stem(self.layout.arrange(planes).astype(self.dtype))]
        for block in self.encoder:
            encoded.append(shared(block, encoded[-1]))
        x = self.capsules(shared(self.bottom, encoded[-1]))
        for skip, block in zip(self.skips, self.decoder, strict=True):
            x = shared(block, self.layout.join(x, skip(encoded.pop(), x)))
        return self.heads(x, planes)


def _block(layers: Layers, parts: frozenset[str], width: int, *, is_decoder: bool) -> nnx.Module:
    inputs = 2 * width if is_decoder else width
    if "ghost_blocks" in parts:
        attention = "coordinate_attention" in parts and not is_decoder
        return blocks.GhostBottleneck(layers, inputs, width, gate="gate" in parts, attention=attention)
    return (dense_blocks.Residual if "residual_blocks" in parts else dense_blocks.Plain)(layers, inputs, width)


def _skip(layers: Layers, parts: frozenset[str], width: int) -> nnx.Module:
    if "squeeze_excitation" in parts:
        return blocks.SqueezeExcitation(layers, width)
    return dense_blocks.AttentionGate(layers, width) if "attention_gates" in parts else _PlainSkip()


class _PlainSkip(nnx.Module):
    def __call__(self, skipped: jax.Array, running: jax.Array) -> jax.Array:
        return skipped
