"""Capsule layers with routing by agreement, at each point of the board."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from flax import nnx
from jax import lax

from tibgo_jax.networks.config import CapsuleConfig
from tibgo_jax.networks.layers import Layers

_EPSILON = 1e-8
# Votes are [input, before, type, length, after]. The points lie before or after, as the layout has it.
_TYPE = -3
_LENGTH = -2


class CapsuleLayer(nnx.Module):
    """Reads channels as `inputs` capsules, and writes `types` capsules of `length` channels."""

    def __init__(self, layers: Layers, width: int, inputs: int, types: int, length: int, rounds: int) -> None:
        self.vote = layers.conv(width // inputs, types * length, 3)
        self.bias = nnx.Param(jnp.full((types, length), 0.1))
        self.layout = layers.layout
        self.inputs = inputs
        self.rounds = rounds

    def __call__(self, x: jax.Array) -> jax.Array:
        dtype = jnp.float32 if x.dtype == jnp.float16 else x.dtype  # squared lengths leave float16's range
        pin = self.layout.pin
        bias = self.bias[...].astype(dtype)
        before = x.shape[: self.layout.channel]
        after = x.shape[self.layout.channel + 1 :]
        capsules = jnp.moveaxis(x.reshape(*before, self.inputs, -1, *after), len(before), 0)
        votes = pin(self.vote(capsules)).reshape(self.inputs, math.prod(before), *bias.shape, math.prod(after))
        routed = _route(pin(votes).astype(dtype), bias[..., None], self.rounds, pin)
        return pin(_squash(routed).astype(x.dtype)).reshape(*before, -1, *after)


def _route(votes: jax.Array, bias: jax.Array, rounds: int, pin: Callable[[jax.Array], jax.Array]) -> jax.Array:
    def dot(a: jax.Array, b: jax.Array) -> jax.Array:
        return pin(jnp.sum(a * b, _LENGTH, keepdims=True))

    def inverse_norm(a: jax.Array) -> jax.Array:
        return lax.rsqrt(dot(a, a) + _EPSILON)

    vote_scale = inverse_norm(votes)
    logits = jnp.zeros_like(vote_scale)
    total = pin(votes.sum(0) / votes.shape[_TYPE] + bias)  # equal logits share each vote equally
    for _ in range(rounds - 1):
        logits += dot(votes, total) * vote_scale * inverse_norm(total)
        total = pin(jnp.sum(pin(nnx.softmax(logits, _TYPE)) * votes, 0) + bias)
    return total


def _squash(capsules: jax.Array) -> jax.Array:
    norm = jnp.abs(capsules).sum(_LENGTH, keepdims=True)  # L1, as the paper's authors have it
    return capsules * (norm / (1 + norm**2))


def capsule_bridge(layers: Layers, width: int, config: CapsuleConfig) -> nnx.Sequential:
    hidden_width = config.hidden * config.hidden_length
    return nnx.Sequential(
        CapsuleLayer(layers, width, config.inputs, config.hidden, config.hidden_length, config.rounds),
        CapsuleLayer(layers, hidden_width, config.hidden, config.outputs, width // config.outputs, config.rounds),
    )
