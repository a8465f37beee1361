"""How far a prediction is from its targets."""

import jax
import jax.numpy as jnp
import optax

from tibgo_jax.base import plugins
from tibgo_jax.base.plugins import Plugin
from tibgo_jax.config import LearnerConfig
from tibgo_jax.networks.heads import Prediction
from tibgo_jax.search.evaluators import MASKED
from tibgo_jax.training.batches import Batch


def losses(prediction: Prediction, batch: Batch, config: LearnerConfig) -> dict[str, jax.Array]:
    """How far a prediction is from its targets.

    Args:
        prediction: [N], from `Network.predict_training`.
        batch: [N].
        config: the weight of each head.

    Returns:
        Each float32[]: each head's mean loss, under "loss" their weighted sum, and the policy's entropy in nats.
    """
    logits = jnp.where(batch.legal, prediction.logits, MASKED)
    terms = {
        "policy_loss": (config.policy_weight, optax.softmax_cross_entropy(logits, batch.policy)),
        "value_loss": (config.value_weight, optax.squared_error(prediction.value, batch.value)),
    }
    is_counted = jnp.ones(()) if batch.is_counted is None else batch.is_counted
    if prediction.score is not None:
        points = batch.ownership.shape[-1]
        terms["score_loss"] = (
            config.score_weight,
            is_counted * optax.huber_loss((prediction.score - batch.score) / points),
        )
    if prediction.ownership is not None:
        owned = (batch.ownership + 1) / 2
        terms["ownership_loss"] = (
            config.ownership_weight,
            is_counted[..., None] * optax.sigmoid_binary_cross_entropy(prediction.ownership, owned),
        )
    if (found := prediction.auxiliary) is not None and (wanted := batch.auxiliary) is not None:
        soft = jnp.where(batch.legal, found.soft, MASKED)
        terms["reply_policy_loss"] = config.reply_policy_weight, optax.softmax_cross_entropy(found.reply, wanted.reply)
        terms["soft_policy_loss"] = config.soft_policy_weight, optax.softmax_cross_entropy(soft, wanted.soft)
        terms["horizons_loss"] = config.horizons_weight, optax.squared_error(found.values, wanted.values)
    for name, weight in config.losses:
        terms[f"{name}_loss"] = weight, users_loss(plugins.find("loss", name), prediction, batch)
    means = {name: jnp.mean(values) for name, (_, values) in terms.items()}
    total = jnp.asarray(sum(weight * means[name] for name, (weight, _) in terms.items()))
    entropy = optax.softmax_cross_entropy(logits, jax.nn.softmax(logits)).mean()
    return {"loss": total, **means, "policy_entropy": entropy}


def users_loss(plugin: Plugin, prediction: Prediction, batch: Batch) -> jax.Array:
    """float32[]."""
    is_counted = jnp.ones(len(batch.value), bool) if batch.is_counted is None else batch.is_counted
    values = plugin(prediction, batch.replace(is_counted=is_counted))
    if not isinstance(values, jax.Array):
        raise plugin.fault(f"should return a JAX array, not {type(values).__name__}")
    if (weights := batch.weights.get(plugin.name)) is not None:
        if values.shape[:1] != weights.shape:
            raise plugin.fault(f"has a target, so it should return a row for each example, not {list(values.shape)}")
        values = weights * values.reshape(len(weights), -1).mean(1)
    return jnp.mean(values, dtype=jnp.float32)
