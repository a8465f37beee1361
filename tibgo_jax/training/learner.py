"""One optimizer step on one batch."""

import jax
import optax
from flax import struct
from jax import lax
from jax.flatten_util import ravel_pytree

from tibgo_jax.networks.network import Arrays, Network, Weights
from tibgo_jax.training.config import LearnerConfig
from tibgo_jax.training.losses import losses
from tibgo_jax.training.replay import Batch


class Learner(struct.PyTreeNode):
    weights: Weights
    # Over all parameters as one vector: by array, its hundreds of tiny kernels are slow to compile and run.
    optimizer: optax.OptState


def schedule(config: LearnerConfig) -> optax.Schedule:
    """The rate by update. Its horizon is its own, so a longer or resumed run follows the same curve."""
    peak, warmup = config.learning_rate, config.warmup_updates
    rising = optax.linear_schedule(peak / (warmup + 1), peak, warmup)
    if config.decay_updates is None:
        return optax.join_schedules([rising, optax.constant_schedule(peak)], [warmup])
    falling = optax.cosine_decay_schedule(peak, config.decay_updates, config.final_rate_share)
    return optax.join_schedules([rising, falling], [warmup])


def optimizer(config: LearnerConfig) -> optax.GradientTransformation:
    return optax.chain(
        optax.clip_by_global_norm(config.gradient_clip),
        optax.adamw(schedule(config), eps=config.adam_epsilon, weight_decay=config.weight_decay),
    )


def start(weights: Weights, config: LearnerConfig) -> Learner:
    return Learner(weights, optimizer(config).init(ravel_pytree(weights.params)[0]))


def gradient(
    network: Network, weights: Weights, batch: Batch, config: LearnerConfig, mesh_axis: str | None = None
) -> tuple[jax.Array, Arrays, Arrays]:
    """The flat gradient, the new batch statistics and the losses, for the batch of the whole mesh."""

    def loss(params: Arrays) -> tuple[jax.Array, tuple[Arrays, Arrays]]:
        prediction, batch_stats = network.predict_training(weights.replace(params=params), batch.planes, mesh_axis)
        terms = losses(prediction, batch, config)
        return terms["loss"], (batch_stats, terms)

    grads, (batch_stats, terms) = jax.grad(loss, has_aux=True)(weights.params)
    flat = ravel_pytree(grads)[0]
    if mesh_axis:
        flat, terms = lax.pmean((flat, terms), mesh_axis)
    return flat, batch_stats, terms


def update(
    network: Network, learner: Learner, batch: Batch, config: LearnerConfig, mesh_axis: str | None = None
) -> tuple[Learner, Arrays]:
    params, unravel = ravel_pytree(learner.weights.params)
    flat, batch_stats, terms = gradient(network, learner.weights, batch, config, mesh_axis)
    changes, optimizer_state = optimizer(config).update(flat, learner.optimizer, params)
    return Learner(Weights(unravel(optax.apply_updates(params, changes)), batch_stats), optimizer_state), terms
