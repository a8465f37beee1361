"""Finishing a game properly. Every stone left on the board counts as alive, so dead ones must be taken."""

import jax
import jax.numpy as jnp

from tibgo_jax.game.state import State
from tibgo_jax.search.endgame import DOUBT, idle_points
from tibgo_jax.search.policies import SearchResult

_DEAD = 0.5  # the mover's ownership of an opposing stone's point: three chances in four


def play_on_over_dead_stones(states: State, found: SearchResult) -> jax.Array:
    """int32[B]: the search's move, or its best point where it would pass with dead stones on the board.

    A pass that ends a won game has an exact value, which no estimate reaches. Left alone, a search
    gives up any number of points for that certainty.
    """
    if (ownership := found.root.ownership) is None:
        return found.action
    passing = ownership.shape[-1]
    has_dead = jnp.any((states.stones == -states.to_play[:, None]) & (ownership > _DEAD), -1)
    is_safe = ((found.visits > 0) & (found.action_values >= found.action_values[:, -1:] - DOUBT))[:, :-1]
    is_safe &= ~jax.vmap(idle_points)(states)  # the stones that it takes for dead may live in seki
    ranks = jnp.where(is_safe, (found.visits + found.action_values / 4)[:, :-1], 0)  # values break ties
    plays_on = (found.action == passing) & has_dead & is_safe.any(-1)
    return jnp.where(plays_on, ranks.argmax(-1), found.action)
