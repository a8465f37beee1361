"""From trunk features to predictions."""

import jax
import jax.numpy as jnp
from flax import nnx, struct

from tibgo_jax.networks.config import NetworkConfig
from tibgo_jax.networks.layers import Layers
from tibgo_jax.networks.pooling import mean_and_peak

POOLED_WIDTH = 64


class Prediction(struct.PyTreeNode):
    """From the mover's side, in float32. The `paper` heads predict no score and no ownership."""

    logits: jax.Array  # [B, P + 1], not masked
    value: jax.Array  # [B], in (-1, 1)
    score: jax.Array | None = None  # [B], the final lead in points
    ownership: jax.Array | None = None  # [B, P], logits that the mover will own a point
    extras: dict[str, jax.Array] = struct.field(default_factory=dict)  # [B, ...]: of the heads that losses bring


class Heads(nnx.Module):
    """One of the two usual sets, and after it any that users' losses bring."""

    def __init__(self, layers: Layers, config: NetworkConfig, size: int) -> None:
        self.plugins = config.head_plugins
        self.extra = nnx.Dict({each.name: layers.users(each, size, config.width) for each in self.plugins})
        self.layout = layers.layout

    def __call__(self, x: jax.Array) -> Prediction:
        extras = {}
        for plugin in self.plugins:
            features = self.layout.restore(x).astype(jnp.float32)
            with plugin.blamed():
                extras[plugin.name] = self.extra[plugin.name](features)
            if getattr(extras[plugin.name], "shape", ())[:1] != (len(features),):
                raise plugin.fault("should return one array, with a row for each board")
        return self.usual(x).replace(extras=extras)

    def usual(self, x: jax.Array) -> Prediction:
        raise NotImplementedError


class PaperHeads(Heads):
    def __init__(self, layers: Layers, config: NetworkConfig, size: int) -> None:
        self.policy = layers.conv(config.width, 2, 3)
        self.value = layers.linear(size**2 * config.width, 1)
        super().__init__(layers, config, size)

    def usual(self, x: jax.Array) -> Prediction:
        x = nnx.relu(x)
        points, passing = _flat_planes(self.layout.restore(self.policy(x)))
        features = self.layout.restore(x).reshape(len(points), -1)
        return Prediction(
            logits=jnp.concatenate([points, passing.mean(-1, keepdims=True)], -1),
            value=jnp.tanh(self.value(features)[:, 0]),
        )


class PooledHeads(Heads):
    """Convolutions and global pooling only, so the same weights fit every board."""

    def __init__(self, layers: Layers, config: NetworkConfig, size: int) -> None:
        width = config.width
        self.norm = layers.norm(width)
        self.points = layers.conv(width, 2, 3)
        self.hidden = layers.linear(2 * width, POOLED_WIDTH)
        self.summary = layers.linear(POOLED_WIDTH, 3)
        super().__init__(layers, config, size)

    def usual(self, x: jax.Array) -> Prediction:
        layout = self.layout
        x = layout.store(layout.pin(nnx.relu(self.norm(x))))
        points, ownership = _flat_planes(layout.restore(self.points(x)))
        pooled = layout.restore(mean_and_peak(x, layout))[:, 0, 0]
        passing, value, lead = self.summary(nnx.relu(self.hidden(pooled))).T
        return Prediction(
            logits=jnp.column_stack([points, passing]),
            value=jnp.tanh(value),
            score=lead * points.shape[-1],  # learned as a share of the board
            ownership=ownership,
        )


def make_heads(layers: Layers, config: NetworkConfig, size: int) -> Heads:
    return (PaperHeads if config.heads == "paper" else PooledHeads)(layers, config, size)


def _flat_planes(x: jax.Array) -> tuple[jax.Array, ...]:
    return jnp.unstack(x.reshape(len(x), -1, x.shape[-1]).astype(jnp.float32), axis=-1)
