"""One optimizer step on one batch."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import struct
from jax import lax
from jax.flatten_util import ravel_pytree

from tibgo_jax.config import LearnerConfig
from tibgo_jax.networks.network import Arrays, Network, Weights
from tibgo_jax.networks.packing import Packed, Packing
from tibgo_jax.training.batches import Batch
from tibgo_jax.training.losses import losses
from tibgo_jax.training.optimizers import form_for, optimizer

Loss = Callable[[Weights], tuple[Arrays, Arrays]]  # gives figures with "loss" among them, and new batch statistics
_LOSS_SCALE = 2.0**12
_SCALE_STEP = 2.0**4


class Learner(struct.PyTreeNode):
    weights: Packed
    optimizer: optax.OptState
    average: Packed | None  # of the recent weights, where `averaged_updates` asks for one

    @property
    def playing(self) -> Packed:
        """The weights for self-play, matches and model files."""
        return self.average or self.weights


def start(weights: Weights, config: LearnerConfig) -> Learner:
    packed = Packing.of(weights, form_for(config)).pack(weights)
    optimizer_state = jax.jit(optimizer(config).init)(packed.params)
    return Learner(packed, optimizer_state, packed if config.averaged_updates > 1 else None)


def blank(shapes: Weights, config: LearnerConfig) -> Learner:
    """The shape and type of each array of a learner."""
    return jax.eval_shape(lambda: start(jax.tree.map(lambda like: np.zeros(like.shape, like.dtype), shapes), config))


def is_finite(learner: Learner, figures: Arrays) -> jax.Array:
    """bool[]: whether the weights, the optimizer's state and the losses hold numbers only."""
    return jnp.isfinite(ravel_pytree((learner, figures))[0]).all()


def network_loss(network: Network, batch: Batch, config: LearnerConfig, key: jax.Array | None = None) -> Loss:
    def loss(weights: Weights) -> tuple[Arrays, Arrays]:
        prediction, batch_stats = network.predict_training(weights, batch.planes, key)
        return losses(prediction, batch, config), batch_stats

    return loss


def gradient(
    loss: Loss, packed: Packed, mesh_axis: str | None = None, precision: str = "float32"
) -> tuple[Any, jax.Array, Arrays]:
    """The packed gradient, the new batch statistics and the figures, each the mean over the mesh's devices.

    Each device normalizes by the statistics of its own examples, so they all meet only once.
    """
    weights = packed.unpack()

    def at_scale(scale: jax.Array | float) -> tuple[Any, jax.Array, Arrays]:
        def total(params: Arrays) -> tuple[jax.Array, tuple[Arrays, Arrays]]:
            figures, batch_stats = loss(weights.replace(params=params))
            return scale * figures["loss"], (figures, batch_stats)

        grads, (figures, batch_stats) = jax.grad(total, has_aux=True)(weights.params)
        found = packed.packing.pack(Weights(grads, batch_stats))
        if mesh_axis:
            found, figures = _mean_over(mesh_axis, (found, figures))
        grads = jax.tree.map(lambda part: part / scale, found.params)
        return grads, found.batch_stats, figures | {"gradient_norm": optax.tree.norm(grads)}

    return _at_largest_scale(at_scale) if precision == "float16" else at_scale(1.0)


def _mean_over(mesh_axis: str, arrays: Any) -> Any:
    """In one all-reduce."""
    vector, unravel = ravel_pytree(arrays)
    return unravel(lax.pmean(vector, mesh_axis))


def _at_largest_scale(at_scale: Callable[[jax.Array], tuple[Any, jax.Array, Arrays]]) -> Any:
    """float16 flushes small gradients to zero unless the loss is scaled up, and overflows if that goes too far.

    An overflow is tried again at a smaller scale. So no update is skipped, and no scale needs saving.
    """

    def has_overflowed(now: Any) -> jax.Array:
        scale, (_, _, figures) = now
        return ~jnp.isfinite(figures["gradient_norm"]) & (scale >= 1 / _SCALE_STEP)

    first = jnp.float32(_LOSS_SCALE)
    # Starting from an overflow keeps the network in the program once.
    untried = jax.tree.map(lambda a: jnp.full(a.shape, jnp.inf, a.dtype), jax.eval_shape(at_scale, first))
    return lax.while_loop(has_overflowed, lambda now: (now[0] / _SCALE_STEP, at_scale(now[0])), (first, untried))[1]


def update(
    network: Network,
    learner: Learner,
    batch: Batch,
    config: LearnerConfig,
    mesh_axis: str | None = None,
    key: jax.Array | None = None,
) -> tuple[Learner, Arrays]:
    """One optimizer step on one batch.

    Args:
        network: whose weights the learner holds.
        learner: the weights, their average, and the optimizer's state.
        batch: [N], this device's share.
        config: the optimizer, and the weights of the losses.
        mesh_axis: over which gradients and batch statistics are averaged, if there are several devices.
        key: for dropout, in a user's network. The one that drew the batch will do, since each layer folds its path in.

    Returns:
        The learner after the step, and the losses with the gradient's norm, each float32[].
    """
    loss = network_loss(network, batch, config, key)
    return descend(loss, learner, config, mesh_axis, network.precision)


def descend(
    loss: Loss, learner: Learner, config: LearnerConfig, mesh_axis: str | None = None, precision: str = "float32"
) -> tuple[Learner, Arrays]:
    grads, batch_stats, figures = gradient(loss, learner.weights, mesh_axis, precision)
    changes, optimizer_state = optimizer(config).update(grads, learner.optimizer, learner.weights.params)
    weights = learner.weights.replace(
        params=optax.apply_updates(learner.weights.params, changes), batch_stats=batch_stats
    )
    average: Any = learner.average and optax.incremental_update(weights, learner.average, 1 / config.averaged_updates)
    return Learner(weights, optimizer_state, average), figures
