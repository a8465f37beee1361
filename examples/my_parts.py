"""Planes, a network, losses with their heads and a target, and an optimizer, all from outside the package.

export TIBGO_PLUGINS=examples/my_parts.py
tibgo train examples/my_parts.yaml --set network.options.dropout=0.2
"""

from typing import Any

import jax
import jax.numpy as jnp
import optax
from flax import nnx

import tibgo_jax


def bare_planes(game: tibgo_jax.Game, state: Any) -> jax.Array:
    """The mover's stones, the opponent's, the legal points and the mover's komi."""
    side = game.stones(state) * game.to_play(state)
    komi = jnp.full(side.shape, -game.komi(state) * game.to_play(state) / 8)
    return jnp.stack([side > 0, side < 0, game.legal(state)[:-1].reshape(side.shape), komi], -1)


class Placed(nnx.Module):
    """Convolutions, over a learned vector for each point of the board."""

    def __init__(self, planes: int, width: int, depth: int, *, size: int, rngs: nnx.Rngs, dropout: float = 0.0) -> None:
        self.stem = nnx.Conv(planes, width, (3, 3), rngs=rngs)
        self.places = nnx.Param(jnp.zeros((size, size, width)))
        self.convs = nnx.List(nnx.Conv(width, width, (3, 3), rngs=rngs) for _ in range(depth))
        self.dropout = nnx.Dropout(dropout, rngs=rngs)

    def __call__(self, planes: jax.Array) -> jax.Array:
        x = self.stem(planes) + self.places[...]
        for conv in self.convs:
            x += conv(self.dropout(nnx.relu(x)))
        return x


class Survival(nnx.Module):
    """For each point, the logit that a stone there lives."""

    def __init__(self, width: int, *, rngs: nnx.Rngs) -> None:
        self.linear = nnx.Linear(width, 1, rngs=rngs)

    def __call__(self, features: jax.Array) -> jax.Array:
        return self.linear(nnx.relu(features)).reshape(len(features), -1)


def survival_loss(prediction: Any, batch: Any) -> jax.Array:
    side = (batch.planes[..., 0] - batch.planes[..., 1]).reshape(batch.ownership.shape)
    errors = optax.sigmoid_binary_cross_entropy(prediction.extras["survival"], side * batch.ownership > 0)
    return errors * (side != 0) * batch.is_counted[:, None]


class Reply(nnx.Module):
    """For each point, the logit that the opponent answers there."""

    def __init__(self, width: int, *, rngs: nnx.Rngs) -> None:
        self.conv = nnx.Conv(width, 1, (3, 3), rngs=rngs)

    def __call__(self, x: jax.Array) -> jax.Array:
        return self.conv(jax.nn.relu(x)).reshape(len(x), -1)


def reply_target(game: tibgo_jax.Game, line: Any) -> tuple[jax.Array, jax.Array]:
    """The next search's policy, where the game went on from the best move."""
    return line.move(1).policy[:-1], line.is_true(1)


def reply_loss(prediction: Any, batch: Any) -> jax.Array:
    return optax.softmax_cross_entropy(prediction.extras["reply"], batch.targets["reply"])


tibgo_jax.register_planes("bare", bare_planes)
tibgo_jax.register_network("placed", Placed)
tibgo_jax.register_loss("survival", survival_loss, head=Survival)
tibgo_jax.register_loss("reply", reply_loss, head=Reply, target=reply_target)
tibgo_jax.register_optimizer("lion", optax.lion)
