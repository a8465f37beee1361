"""Self-play's komi. It varies round the fair one, so games are close and the network learns what a point is worth."""

import jax
import jax.numpy as jnp

from tibgo_jax.config import SelfPlayConfig
from tibgo_jax.game.core import Game
from tibgo_jax.game.state import State
from tibgo_jax.training.selfplay.replay import Replay


def first_state(game: Game, config: SelfPlayConfig) -> State:
    """Of a board's first game, at the rules' own komi."""
    return game.init().replace(extra_komi=jnp.float32(0) if config.komi_spread else None)


def draw(key: jax.Array, replay: Replay, spread: float) -> jax.Array:
    """float32[B]: an `extra_komi` for each board's next game, in half points.

    They centre on the komi of the boards' last finished games, moved against the colour that won more of those. So
    the centre drifts to where the colours win equally, and needs no state of its own.
    """
    assert replay.states.extra_komi is not None
    boards = jnp.arange(len(replay.games))
    komi = replay.states.extra_komi[boards, (replay.moves - replay.waiting - 1) % replay.slots]
    winner = jnp.sign(replay.score[boards, (replay.games - 1) % replay.slots])
    # Before the players can count, results say nothing of the komi, and the centre would wander off.
    limit = replay.states.size
    fair = jnp.clip(jnp.mean((komi + spread * winner) * (replay.games > 0)), -limit, limit)
    # Laplace's distribution: most games are close, and a few are far enough out to teach the extremes.
    return jnp.round(2 * (fair + spread * jax.random.laplace(key, boards.shape))) / 2
