"""Self-play's komi. It varies round the fair one, so games are close and the network learns what a point is worth."""

import jax
import jax.numpy as jnp

from tibgo_jax.config import SelfPlayConfig
from tibgo_jax.game.core import Game
from tibgo_jax.game.state import State


def first_state(game: Game, config: SelfPlayConfig) -> State:
    """Of a board's first game, at the rules' own komi."""
    return game.init().replace(extra_komi=jnp.float32(0) if config.komi_spread else None)


def draw(key: jax.Array, votes: jax.Array, spread: float) -> jax.Array:
    """float32[B]: an `extra_komi` for each board's next game, in half points, round the mean of the boards' votes."""
    # Laplace's distribution: most games are close, and a few are far enough out to teach the extremes.
    return jnp.round(2 * (votes.mean() + spread * jax.random.laplace(key, votes.shape))) / 2


def voted(votes: jax.Array, states: State, values: jax.Array, spread: float) -> jax.Array:
    """float32[B]: a board at a game's first move votes anew, against the colour that Black's `values` favour.

    So the mean drifts to where the start is even under best play. Results would not do: they follow random openings.
    """
    points = states.size**2
    vote = jnp.clip(votes.mean() + spread * values, -points, points)
    return jnp.where(states.move_count == 0, vote, votes)
