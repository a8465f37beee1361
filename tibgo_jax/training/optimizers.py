"""The learning rate, and the optimizers with the form in which each sees the parameters."""

import collections
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax.flatten_util import ravel_pytree

from tibgo_jax.base import plugins
from tibgo_jax.base.plugins import Plugin
from tibgo_jax.config import OPTIMIZERS, LearnerConfig
from tibgo_jax.networks.network import Arrays

_NARROWEST_MATRIX = 8  # depthwise kernels, and those that write a prediction, stay with AdamW
_ADAM_STEP = 0.2  # AdamW's usual step, as a share of the rate. Muon's is scaled to it, so one rate suits both.


def schedule(config: LearnerConfig) -> optax.Schedule:
    """The rate by update. Its horizon is its own, so a longer or resumed run follows the same curve."""
    peak = config.learning_rate
    warmup = config.warmup_updates
    rising = optax.linear_schedule(peak / (warmup + 1), peak, warmup)
    if config.decay_updates is None:
        return optax.join_schedules([rising, optax.constant_schedule(peak)], [warmup])
    falling = optax.cosine_decay_schedule(peak, config.decay_updates, config.final_rate_share)
    return optax.join_schedules([rising, falling], [warmup])


def optimizer(config: LearnerConfig) -> optax.GradientTransformation:
    """For parameters as `pack` gives them."""
    rate = schedule(config)
    decay = config.weight_decay
    if config.optimizer not in OPTIMIZERS:
        rule = _users_rule(plugins.find("optimizer", config.optimizer), rate, decay)
    elif config.optimizer == "adamw":
        rule = optax.adamw(rate, eps=config.adam_epsilon, weight_decay=decay)
    else:
        stacked = optax.contrib.MuonDimensionNumbers(reduction_axis=1, output_axis=2)
        rule = optax.contrib.muon(
            rate,
            eps=config.adam_epsilon,
            weight_decay=decay,
            adam_weight_decay=decay,
            muon_weight_dimension_numbers=lambda packed: [None] + [stacked] * (len(packed) - 1),
            consistent_rms=_ADAM_STEP,
        )
    return optax.chain(optax.clip_by_global_norm(config.gradient_clip), rule)


def pack(params: Arrays, config: LearnerConfig) -> tuple[Any, Callable[[Any], Arrays]]:
    """The parameters as a few arrays, and the way back. One by one, their tiny kernels are slow to compile and run.

    AdamW gets one vector. Muon gets a vector, then for each shape of matrix a stack [count, inputs, outputs]. A user's
    optimizer gets them as they are, since it may treat each layer apart.
    """
    if config.optimizer not in OPTIMIZERS:
        return params, dict
    if config.optimizer == "adamw":
        return ravel_pytree(params)
    names_by_shape = collections.defaultdict(list)
    for name, array in sorted(params.items()):
        if array.ndim > 1 and min(array.shape[-2:]) >= _NARROWEST_MATRIX and name.endswith(".kernel"):
            names_by_shape[math.prod(array.shape[:-1]), array.shape[-1]].append(name)
    matrices = {name for names in names_by_shape.values() for name in names}
    vector, unravel = ravel_pytree({name: array for name, array in params.items() if name not in matrices})
    stacks = [jnp.stack([params[name].reshape(shape) for name in names]) for shape, names in names_by_shape.items()]

    def unpack(packed: list[jax.Array]) -> Arrays:
        return unravel(packed[0]) | {
            name: stack[index].reshape(params[name].shape)
            for names, stack in zip(names_by_shape.values(), packed[1:], strict=True)
            for index, name in enumerate(names)
        }

    return [vector, *stacks], unpack


def _users_rule(plugin: Plugin, rate: optax.Schedule, decay: float) -> optax.GradientTransformation:
    """Any random key in its state is kept as plain numbers, which a checkpoint can hold."""
    rule = plugin(rate, **plugin.wanted(weight_decay=decay))
    if not isinstance(rule, optax.GradientTransformation):
        raise plugin.fault(f"should return an optax.GradientTransformation, not {type(rule).__name__}")

    def at_keys(change: Callable[[jax.Array], jax.Array], params: Any, state: Any) -> Any:
        def changed(like: Any, leaf: jax.Array) -> jax.Array:
            return change(leaf) if jnp.issubdtype(like.dtype, jax.dtypes.prng_key) else leaf

        return jax.tree.map(changed, jax.eval_shape(rule.init, params), state)

    def init(params: Any) -> Any:
        with plugin.blamed():
            return at_keys(jax.random.key_data, params, rule.init(params))

    def update(grads: Any, state: Any, params: Any = None) -> Any:
        with plugin.blamed():
            changes, state = rule.update(grads, at_keys(jax.random.wrap_key_data, params, state), params)
            return changes, at_keys(jax.random.key_data, params, state)

    return optax.GradientTransformation(init, update)
