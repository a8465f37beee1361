"""Finishing a game properly. Every stone left on the board counts as alive, so dead ones must be taken."""

import jax
import jax.numpy as jnp

from tibgo_jax.rules.state import State
from tibgo_jax.search.policies import SearchResult

_DEAD = 0.5  # the mover's ownership of an opposing stone's point: three chances in four
_DOUBT = 0.15  # how much more a pass may be worth, for being certain, and still be declined


def play_on_over_dead_stones(states: State, found: SearchResult) -> jax.Array:
    """int32[B]: the search's move, or its best point where it would pass with dead stones on the board.

    A pass that ends a won game has an exact value, which no estimate reaches. Left alone, a search
    gives up any number of points for that certainty.
    """
    if (ownership := found.root.ownership) is None:
        return found.action
    passing = ownership.shape[-1]
    has_dead = jnp.any((states.stones == -states.to_play[:, None]) & (ownership > _DEAD), -1)
    is_safe = (found.visits > 0) & (found.action_values >= found.action_values[:, -1:] - _DOUBT)
    ranks = jnp.where(is_safe, found.visits + found.action_values / 4, 0)[:, :-1]  # values break ties
    plays_on = (found.action == passing) & has_dead & is_safe[:, :-1].any(-1)
    return jnp.where(plays_on, ranks.argmax(-1), found.action)
