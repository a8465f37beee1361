"""Who will own each point of a position that people have stopped playing, by playing it out many times."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tibgo_jax.game import knowledge, moves, scoring
from tibgo_jax.game.core import Game, bare_game
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.state import NO_MOVE, State
from tibgo_jax.networks.network import Arrays
from tibgo_jax.search import patterns
from tibgo_jax.search.evaluators import choose_uniformly

PLAYOUTS = 64  # at once


def final_owners(rules: Rules, key: jax.Array, states: State) -> np.ndarray:
    """int8[B, P]: who owns each point after one playout from each position, finished or not.

    Moves are drawn by the pattern ranker. A player fills no eye and gives no stones away, so a seki stays.
    """
    return np.asarray(_final_owners(bare_game(rules.size, rules.recapture), patterns.shipped(), key, states))


@functools.partial(jax.jit, static_argnums=0)
def _final_owners(game: Game, params: Arrays, key: jax.Array, states: State) -> jax.Array:
    rank = patterns.ranker(params)

    def weights(state: State) -> jax.Array:
        """int32[P + 1]."""
        is_open = moves.legal(state)[:-1] & ~moves.safe_eyes(state) & ~knowledge.gives_stones_away(state)
        logits = rank(state)
        chances = jnp.exp(logits - jnp.max(logits, where=is_open, initial=-1e9))
        return jnp.append(jnp.where(is_open, 1 + 2**16 * chances, 0).astype(jnp.int32), ~is_open.any())

    def play_on(carry: tuple[jax.Array, State]) -> tuple[jax.Array, State]:
        key, move_key = jax.random.split(carry[0])
        return key, jax.vmap(game.step)(carry[1], choose_uniformly(move_key, jax.vmap(weights)(carry[1])))

    fresh = states.replace(
        is_over=jnp.zeros_like(states.is_over),
        move_count=jnp.zeros_like(states.move_count),
        recent_moves=jnp.full_like(states.recent_moves, NO_MOVE),
    )
    ends = lax.while_loop(lambda carry: ~carry[1].is_over.all(), play_on, (key, fresh))[1]
    return jax.vmap(lambda stones: scoring.ownership(stones).ravel())(ends.stones)
