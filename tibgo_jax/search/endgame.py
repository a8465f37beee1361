"""Where the rules know better than the prior: a move that wins at once, and the pass in a seki."""

import functools

import jax
import jax.numpy as jnp

from tibgo_jax.game import knowledge, scoring
from tibgo_jax.game.core import Game
from tibgo_jax.game.state import State
from tibgo_jax.search.evaluators import MASKED

_DOUBT = 0.15  # how much more a proved win may be worth, for being certain, and still be put off


def with_pass_heard(game: Game, states: State, logits: jax.Array) -> jax.Array:
    """float32[B, P + 1]: the pass is as likely as any move where it wins, or where only self-ataris remain at borders.

    Then the search tries it, and values decide.
    """
    ends = (states.recent_moves[:, 0] == game.rules.points) | (states.move_count + 1 >= game.rules.max_moves)
    wins = jax.vmap(functools.partial(scoring.outcome, game.rules))(states.replace(is_over=ends)) == states.to_play
    safe, costly = jax.vmap(knowledge.borders)(states)
    is_heard = (wins | (costly.any(-1) & ~safe.any(-1))) & (logits[:, -1] > MASKED / 2)
    return logits.at[:, -1].set(jnp.where(is_heard, logits.max(-1), logits[:, -1]))


def keep_proved_win(states: State, action: jax.Array, values: jax.Array, is_proved: jax.Array) -> jax.Array:
    """int32[B]: a move that ends the game with a win, unless `action` may gain points and is worth about as much.

    `values` and `is_proved` are [B, P + 1].
    """
    proved = jnp.where(is_proved, values, -jnp.inf)
    rows = jnp.arange(len(action))
    is_idle = jnp.pad(jax.vmap(_idle_points)(states), ((0, 0), (0, 1)))[rows, action]
    is_worse = is_idle | (values[rows, action] < proved.max(-1) - _DOUBT)
    return jnp.where(is_proved.any(-1) & is_worse, proved.argmax(-1), action)


def _idle_points(state: State) -> jax.Array:
    """bool[P]: where a stone gains nothing, whatever a network hopes: in the mover's own area, or as a gift."""
    return (scoring.ownership(state.stones).ravel() == state.to_play) | knowledge.gives_stones_away(state)
