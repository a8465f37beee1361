"""One optimizer step on one batch."""

from typing import Any

import jax
import optax
from flax import struct
from jax import lax

from tibgo_jax.networks.network import Arrays, Network, Weights
from tibgo_jax.training.config import LearnerConfig
from tibgo_jax.training.examples import Batch
from tibgo_jax.training.losses import losses
from tibgo_jax.training.optimizers import optimizer, pack


class Learner(struct.PyTreeNode):
    weights: Weights
    optimizer: optax.OptState
    average: Weights | None  # of the recent weights, where `averaged_updates` asks for one

    @property
    def playing(self) -> Weights:
        """The weights for self-play, matches and model files."""
        return self.average or self.weights


def start(weights: Weights, config: LearnerConfig) -> Learner:
    optimizer_state = optimizer(config).init(pack(weights.params, config)[0])
    return Learner(weights, optimizer_state, weights if config.averaged_updates > 1 else None)


def gradient(
    network: Network, weights: Weights, batch: Batch, config: LearnerConfig, mesh_axis: str | None = None
) -> tuple[Any, Arrays, Arrays]:
    """The packed gradient, the new batch statistics and the losses, for the batch of the whole mesh."""

    def loss(params: Arrays) -> tuple[jax.Array, tuple[Arrays, Arrays]]:
        prediction, batch_stats = network.predict_training(weights.replace(params=params), batch.planes, mesh_axis)
        terms = losses(prediction, batch, config)
        return terms["loss"], (batch_stats, terms)

    grads, (batch_stats, terms) = jax.grad(loss, has_aux=True)(weights.params)
    packed = pack(grads, config)[0]
    if mesh_axis:
        packed, terms = lax.pmean((packed, terms), mesh_axis)
    return packed, batch_stats, terms


def update(
    network: Network, learner: Learner, batch: Batch, config: LearnerConfig, mesh_axis: str | None = None
) -> tuple[Learner, Arrays]:
    grads, batch_stats, terms = gradient(network, learner.weights, batch, config, mesh_axis)
    return descend(learner, grads, batch_stats, config), terms


def descend(learner: Learner, packed_grads: Any, batch_stats: Arrays, config: LearnerConfig) -> Learner:
    params, unpack = pack(learner.weights.params, config)
    changes, optimizer_state = optimizer(config).update(packed_grads, learner.optimizer, params)
    weights = Weights(unpack(optax.apply_updates(params, changes)), batch_stats)
    average: Any = learner.average and optax.incremental_update(weights, learner.average, 1 / config.averaged_updates)
    return Learner(weights, optimizer_state, average)
