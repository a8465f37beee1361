"""From trunk features to predictions."""

import jax
import jax.numpy as jnp
from flax import nnx, struct
from jax import lax

from tibgo_jax.game import knowledge
from tibgo_jax.networks.config import NetworkConfig
from tibgo_jax.networks.layers import Layers
from tibgo_jax.networks.pooling import mean_and_peak

POOLED_WIDTH = 64
TRACES = (0.0, 0.7, 0.98)  # the λ of each auxiliary value: horizons of 1, 3 and 50 moves


class Auxiliary(struct.PyTreeNode):
    """What is predicted only so that each position teaches more, after KataGo."""

    reply: jax.Array  # [B, P + 1]: the opponent's next policy
    soft: jax.Array  # [B, P + 1]: the policy at a high temperature, which ranks the lesser moves too
    values: jax.Array  # [B, len(TRACES)]: the value at each horizon


class Prediction(struct.PyTreeNode):
    """From the mover's side, in float32. The `paper` heads predict no score and no ownership."""

    logits: jax.Array  # [B, P + 1], not masked
    value: jax.Array  # [B], in (-1, 1)
    score: jax.Array | None = None  # [B], the final lead in points
    ownership: jax.Array | None = None  # [B, P], logits that the mover will own a point
    extras: dict[str, jax.Array] = struct.field(default_factory=dict)  # [B, ...]: of the heads that losses bring
    auxiliary: Auxiliary | None = None  # of `dense` heads


class Heads(nnx.Module):
    """One of the usual sets, and after it any that users' losses bring."""

    def __init__(self, layers: Layers, config: NetworkConfig, size: int) -> None:
        self.plugins = config.head_plugins
        self.extra = nnx.Dict({each.name: layers.users(each, size, config.width) for each in self.plugins})
        self.layout = layers.layout

    def __call__(self, x: jax.Array, planes: jax.Array) -> Prediction:
        extras = {}
        for plugin in self.plugins:
            features = self.layout.restore(x).astype(jnp.float32)
            with plugin.blamed():
                extras[plugin.name] = self.extra[plugin.name](features)
            if getattr(extras[plugin.name], "shape", ())[:1] != (len(features),):
                raise plugin.fault("should return one array, with a row for each board")
        return self.usual(x, planes).replace(extras=extras)

    def usual(self, x: jax.Array, planes: jax.Array) -> Prediction:
        raise NotImplementedError


class PaperHeads(Heads):
    def __init__(self, layers: Layers, config: NetworkConfig, size: int) -> None:
        self.policy = layers.conv(config.width, 2, 3)
        self.value = layers.linear(size**2 * config.width, 1)
        super().__init__(layers, config, size)

    def usual(self, x: jax.Array, planes: jax.Array) -> Prediction:
        x = nnx.relu(x)
        points, passing = _flat_planes(self.layout.restore(self.policy(x)))
        features = self.layout.restore(x).reshape(len(points), -1)
        return Prediction(
            logits=jnp.concatenate([points, passing.mean(-1, keepdims=True)], -1),
            value=jnp.tanh(self.value(features)[:, 0]),
        )


class PooledHeads(Heads):
    """Convolutions and global pooling only, so the same weights fit every board."""

    POINTS, NUMBERS = 2, 3  # outputs for each point, and for the whole board

    def __init__(self, layers: Layers, config: NetworkConfig, size: int) -> None:
        width = config.width
        self.norm = layers.norm(width)
        self.points = layers.conv(width, self.POINTS, 3)
        self.hidden = layers.linear(2 * width, POOLED_WIDTH)
        self.summary = layers.linear(POOLED_WIDTH, self.NUMBERS)
        super().__init__(layers, config, size)

    def usual(self, x: jax.Array, planes: jax.Array) -> Prediction:
        (points, ownership), hidden = self._read(x)
        passing, value, lead = self.summary(nnx.relu(hidden)).T
        return _pooled_prediction(points, passing, value, lead, ownership)

    def _read(self, x: jax.Array) -> tuple[tuple[jax.Array, ...], jax.Array]:
        """The outputs for each point, each [B, P], and the hidden layer of the board's, before its activation."""
        layout = self.layout
        x = layout.store(layout.pin(nnx.relu(self.norm(x))))
        pooled = layout.restore(mean_and_peak(x, layout))[:, 0, 0]
        return _flat_planes(layout.restore(self.points(x))), self.hidden(pooled)


class DenseHeads(PooledHeads):
    """With auxiliary predictions, and a value that starts from a count of the predicted owners."""

    POINTS, NUMBERS = 4, 5 + len(TRACES)

    def __init__(self, layers: Layers, config: NetworkConfig, size: int) -> None:
        super().__init__(layers, config, size)
        self.count = layers.linear(3, POOLED_WIDTH)
        self.sees_komi = config.planes == "komi"

    def usual(self, x: jax.Array, planes: jax.Array) -> Prediction:
        (points, ownership, reply, soft), hidden = self._read(x)
        owners = jnp.tanh(ownership / 2)
        counted = owners.sum(-1) + (knowledge.movers_komi(planes) if self.sees_komi else 0)
        doubt = jnp.sum(1 - owners**2, -1)  # the count's variance, if the points were independent
        # They are not, so the spread is wider. Pooling alone is slow to learn to count, or what a point is worth.
        margin = counted * lax.rsqrt(4 + 3 * doubt)
        count = jnp.column_stack([jnp.tanh(margin), counted / owners.shape[-1], doubt / owners.shape[-1]])
        passing, value, lead, reply_pass, soft_pass, *values = self.summary(nnx.relu(hidden + self.count(count))).T
        auxiliary = Auxiliary(
            reply=jnp.column_stack([reply, reply_pass]),
            soft=jnp.column_stack([soft, soft_pass]),
            values=jnp.tanh(jnp.column_stack(values)),
        )
        return _pooled_prediction(points, passing, margin + 0.3 * value, lead, ownership).replace(auxiliary=auxiliary)


def make_heads(layers: Layers, config: NetworkConfig, size: int) -> Heads:
    return {"paper": PaperHeads, "pooled": PooledHeads, "dense": DenseHeads}[config.heads](layers, config, size)


def _pooled_prediction(
    points: jax.Array, passing: jax.Array, value: jax.Array, lead: jax.Array, ownership: jax.Array
) -> Prediction:
    """The lead is learned as a share of the board."""
    return Prediction(jnp.column_stack([points, passing]), jnp.tanh(value), lead * points.shape[-1], ownership)


def _flat_planes(x: jax.Array) -> tuple[jax.Array, ...]:
    return jnp.unstack(x.reshape(len(x), -1, x.shape[-1]).astype(jnp.float32), axis=-1)
