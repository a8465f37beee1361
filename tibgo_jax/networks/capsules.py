"""Capsule layers with routing by agreement, at each point of the board."""

import functools
import itertools
import math
import operator
from collections.abc import Iterable

import jax
import jax.numpy as jnp
from flax import nnx
from jax import lax

from tibgo_jax.networks.config import CapsuleConfig
from tibgo_jax.networks.layers import PLAIN, Layers, Layout

_EPSILON = 1e-8
# Votes are [input, before, type, length, after]. The points lie before or after, as the layout has it.
_TYPE = -3
_LENGTH = -2
_FEW_INPUTS = 3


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
        is_few = self.layout != PLAIN and self.inputs <= _FEW_INPUTS
        route = _route_by_products if is_few else _route
        routed = route(self.layout.store(pin(votes).astype(dtype)), bias[..., None], self.rounds, self.layout)
        return pin(_squash(routed).astype(x.dtype)).reshape(*before, -1, *after)


def _route(votes: jax.Array, bias: jax.Array, rounds: int, layout: Layout) -> jax.Array:
    def kept(x: jax.Array) -> jax.Array:
        return layout.store(layout.pin(x))

    def dot(a: jax.Array, b: jax.Array) -> jax.Array:
        return layout.pin(jnp.sum(a * b, _LENGTH, keepdims=True))

    def inverse_norm(a: jax.Array) -> jax.Array:
        return lax.rsqrt(dot(a, a) + _EPSILON)

    vote_scale = inverse_norm(votes)
    logits = jnp.zeros_like(vote_scale)
    total = kept(votes.sum(0) / votes.shape[_TYPE] + bias)  # equal logits share each vote equally
    for _ in range(rounds - 1):
        logits = layout.store(logits + dot(votes, total) * vote_scale * inverse_norm(total))
        total = kept(jnp.sum(kept(nnx.softmax(logits, _TYPE)) * votes, 0) + bias)
    return total


def _route_by_products(votes: jax.Array, bias: jax.Array, rounds: int, layout: Layout) -> jax.Array:
    """The same in two passes over the votes, however many the rounds.

    A total is a weighted sum of the votes and the bias, so routing needs only their products with each other.
    """
    terms = [*(votes[i].astype(jnp.float32) for i in range(len(votes))), bias.astype(jnp.float32)]
    pairs = list(itertools.combinations_with_replacement(range(len(terms)), 2))
    sums = layout.store(layout.pin([jnp.sum(terms[i] * terms[j], _LENGTH, keepdims=True) for i, j in pairs]))
    products = {order: each for (i, j), each in zip(pairs, sums, strict=True) for order in ((i, j), (j, i))}

    def weighted(shares: list[jax.Array], values: Iterable[jax.Array]) -> jax.Array:
        *of_votes, of_bias = values
        return sum(map(operator.mul, shares, of_votes), of_bias)

    logits = [jnp.zeros_like(sums[0])] * len(votes)
    shares = [jnp.float32(1 / votes.shape[_TYPE])] * len(votes)
    for _ in range(rounds - 1):
        with_total = [weighted(shares, (products[i, j] for j in range(len(terms)))) for i in range(len(terms))]
        scale = lax.rsqrt(jnp.maximum(weighted(shares, with_total), 0) + _EPSILON)
        logits = [each + with_total[i] * lax.rsqrt(products[i, i] + _EPSILON) * scale for i, each in enumerate(logits)]
        shares = layout.store(layout.pin([_softmax_over_types(each) for each in logits]))
    return layout.store(layout.pin(weighted(shares, terms).astype(votes.dtype)))


def _softmax_over_types(logits: jax.Array) -> jax.Array:
    """Without a reduction, which would be a kernel of its own. Each round adds a cosine, so nothing overflows."""
    odds = jnp.exp(logits)
    return odds / functools.reduce(operator.add, (odds[:, i : i + 1] for i in range(odds.shape[_TYPE])))


def _squash(capsules: jax.Array) -> jax.Array:
    norm = jnp.abs(capsules).sum(_LENGTH, keepdims=True)  # L1, as the paper's authors have it
    return capsules * (norm / (1 + norm**2))


def capsule_bridge(layers: Layers, width: int, config: CapsuleConfig) -> nnx.Sequential:
    hidden_width = config.hidden * config.hidden_length
    return nnx.Sequential(
        CapsuleLayer(layers, width, config.inputs, config.hidden, config.hidden_length, config.rounds),
        CapsuleLayer(layers, hidden_width, config.hidden, config.outputs, width // config.outputs, config.rounds),
    )
