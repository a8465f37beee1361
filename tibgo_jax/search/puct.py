"""PUCT on the values as they are.

mctx's rule is MuZero's, for rewards of any size: it stretches a node's values to 0..1 and takes an untried move for the
worst. A game's values have a scale already, and stretching them makes noise look like a difference between moves.
"""

import jax
import jax.numpy as jnp
import mctx

from tibgo_jax.search.config import SearchConfig
from tibgo_jax.search.evaluators import MASKED

_ROOT_SOFTENING = 1.3  # times the temperature: a move that the root overlooks is not played at all
_TRUST = 20.0  # a move with half the visits is chosen if it is worth log(2) / _TRUST more


def select(config: SearchConfig, key: jax.Array, tree: mctx.Tree, node: jax.Array, depth: jax.Array) -> jax.Array:
    """int32[]: the move that a simulation takes from a node of one board's tree."""
    assert config.untried_penalty is not None
    logits, visits = tree.children_prior_logits[node], tree.children_visits[node]
    prior = jax.nn.softmax(logits / (config.temperature * jnp.where(depth == 0, _ROOT_SOFTENING, 1)))
    # The more of the prior has been tried, the less is expected of the rest, as in Leela Zero.
    untried = tree.node_values[node] - config.untried_penalty * jnp.sqrt(jnp.sum(prior, where=visits > 0))
    values = jnp.where(visits > 0, tree.qvalues(node), untried)
    bounds = values + config.exploration * prior * jnp.sqrt(tree.node_visits[node]) / (1 + visits)
    return jnp.argmax(jnp.where(logits > MASKED / 2, bounds, -jnp.inf)).astype(jnp.int32)


def best(visits: jax.Array, values: jax.Array) -> jax.Array:
    """int32[B], from [B, A]. Visits lag behind values, so a good move that was found late has too few."""
    return jnp.argmax(jnp.log(visits) + _TRUST * values, -1)
