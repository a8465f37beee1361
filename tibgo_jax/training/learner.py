"""One optimizer step on one batch."""

from collections.abc import Callable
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

Loss = Callable[[Weights], tuple[Arrays, Arrays]]  # gives figures with "loss" among them, and new batch statistics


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


def network_loss(network: Network, batch: Batch, config: LearnerConfig, mesh_axis: str | None = None) -> Loss:
    def loss(weights: Weights) -> tuple[Arrays, Arrays]:
        prediction, batch_stats = network.predict_training(weights, batch.planes, mesh_axis)
        return losses(prediction, batch, config), batch_stats

    return loss


def gradient(
    loss: Loss, weights: Weights, config: LearnerConfig, mesh_axis: str | None = None
) -> tuple[Any, Arrays, Arrays]:
    """The packed gradient, the new batch statistics and the figures, for the batch of the whole mesh."""

    def total(params: Arrays) -> tuple[jax.Array, tuple[Arrays, Arrays]]:
        figures, batch_stats = loss(weights.replace(params=params))
        return figures["loss"], (figures, batch_stats)

    grads, (figures, batch_stats) = jax.grad(total, has_aux=True)(weights.params)
    packed = pack(grads, config)[0]
    if mesh_axis:
        packed, figures = lax.pmean((packed, figures), mesh_axis)
    return packed, batch_stats, figures


def update(
    network: Network, learner: Learner, batch: Batch, config: LearnerConfig, mesh_axis: str | None = None
) -> tuple[Learner, Arrays]:
    return descend(network_loss(network, batch, config, mesh_axis), learner, config, mesh_axis)


def descend(
    loss: Loss, learner: Learner, config: LearnerConfig, mesh_axis: str | None = None
) -> tuple[Learner, Arrays]:
    grads, batch_stats, figures = gradient(loss, learner.weights, config, mesh_axis)
    params, unpack = pack(learner.weights.params, config)
    changes, optimizer_state = optimizer(config).update(grads, learner.optimizer, params)
    weights = Weights(unpack(optax.apply_updates(params, changes)), batch_stats)
    average: Any = learner.average and optax.incremental_update(weights, learner.average, 1 / config.averaged_updates)
    return Learner(weights, optimizer_state, average), figures
