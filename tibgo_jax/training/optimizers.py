"""The learning rate, and the optimizers, which see the parameters as `Packing` lays them out."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import lax

from tibgo_jax.base import plugins
from tibgo_jax.base.hardware import platforms
from tibgo_jax.base.plugins import Plugin
from tibgo_jax.config import OPTIMIZERS, LearnerConfig
from tibgo_jax.networks.packing import Form

_ADAM_STEP = 0.2  # AdamW's usual step, as a share of the rate. Muon's is scaled to it, so one rate suits both.
_NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315  # Muon's polynomial
_NEWTON_SCHULZ_STEPS = 5


def schedule(config: LearnerConfig) -> optax.Schedule:
    """The rate by update. Its horizon is its own, so a longer or resumed run follows the same curve.

    optax's schedules would need their lengths while they are traced.
    """

    def rate(update: Any) -> jax.Array:
        rise = jnp.minimum((update + 1.0) / (config.warmup_updates + 1.0), 1)
        past = 0 if config.decay_updates is None else (update - config.warmup_updates) / config.decay_updates
        fall = (1 - config.final_rate_share) * (1 - jnp.cos(jnp.pi * jnp.clip(past, 0, 1))) / 2
        return config.learning_rate * rise * (1 - fall)

    return rate


def form_for(config: LearnerConfig) -> Form:
    """A user's optimizer gets the parameters by name, since it may treat each layer apart."""
    return "vector" if config.optimizer == "adamw" else "stacks" if config.optimizer == "muon" else "names"


def optimizer(config: LearnerConfig) -> optax.GradientTransformation:
    rate = schedule(config)
    if config.optimizer not in OPTIMIZERS:
        rule = _users_rule(plugins.find("optimizer", config.optimizer), rate, config.weight_decay)
    elif config.optimizer == "adamw":
        rule = optax.adamw(rate, eps=config.adam_epsilon, weight_decay=config.weight_decay)
    else:
        rule = _muon(rate, config.adam_epsilon, config.weight_decay)
    return optax.chain(optax.clip_by_global_norm(config.gradient_clip), rule)


def _muon(rate: optax.Schedule, epsilon: float, decay: float) -> optax.GradientTransformation:
    """`optax.contrib.muon`, but for its loop for each shape of matrix, whose launches would outlast their work."""
    stacked = optax.contrib.MuonDimensionNumbers(reduction_axis=1, output_axis=2)
    matrices = optax.chain(
        optax.contrib.scale_by_muon(
            ns_steps=0, eps=epsilon, weight_dimension_numbers=lambda stacks: jax.tree.map(lambda _: stacked, stacks)
        ),
        optax.stateless(lambda stacks, _: [stacks[0], *orthogonal_steps(stacks[1:])]),
        optax.add_decayed_weights(decay),
        optax.scale_by_learning_rate(rate),
    )
    vector = optax.adamw(rate, eps=epsilon, weight_decay=decay, nesterov=True)
    return optax.partition({"adam": vector, "muon": matrices}, lambda packed: ["adam"] + ["muon"] * len(packed[1:]))


def orthogonal_steps(stacks: list[jax.Array]) -> list[jax.Array]:
    """Stacks of matrices of norm 1, each made nearly orthogonal and scaled to AdamW's step."""
    if not stacks:
        return []
    is_tall = [stack.shape[1] > stack.shape[2] for stack in stacks]
    wide = [stack.mT if turned else stack for stack, turned in zip(stacks, is_tall, strict=True)]
    found = list(map(_newton_schulz, wide)) if platforms.target() == "cpu" else _as_one_stack(wide)
    return [
        _ADAM_STEP * math.sqrt(stack.shape[2]) * (stack.mT if turned else stack)
        for stack, turned in zip(found, is_tall, strict=True)
    ]


def _as_one_stack(stacks: list[jax.Array]) -> list[jax.Array]:
    """Rows and columns of zeros change nothing, and an accelerator has arithmetic to spare."""
    rows, columns = (max(stack.shape[axis] for stack in stacks) for axis in (1, 2))
    padded = [jnp.pad(stack, ((0, 0), (0, rows - stack.shape[1]), (0, columns - stack.shape[2]))) for stack in stacks]
    parts = lax.split(_newton_schulz(jnp.concatenate(padded)), [len(stack) for stack in stacks])
    return [part[:, : stack.shape[1], : stack.shape[2]] for part, stack in zip(parts, stacks, strict=True)]


def _newton_schulz(stack: jax.Array) -> jax.Array:
    a, b, c = _NEWTON_SCHULZ

    def step(_: int, x: jax.Array) -> jax.Array:
        gram = x @ x.mT
        return (a * jnp.eye(x.shape[1]) + b * gram + c * gram @ gram) @ x

    return lax.fori_loop(0, _NEWTON_SCHULZ_STEPS, step, stack)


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
