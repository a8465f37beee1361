"""Self-play: every board plays on, and starts afresh when its game ends."""

import functools

import jax
import jax.numpy as jnp
from flax import struct
from jax import lax

from tibgo_jax.game import Game
from tibgo_jax.rules import moves, scoring
from tibgo_jax.rules.state import State, select
from tibgo_jax.search.config import SearchConfig
from tibgo_jax.search.evaluators import Evaluator
from tibgo_jax.search.policies import search
from tibgo_jax.training import replay as replays
from tibgo_jax.training.config import SelfPlayConfig
from tibgo_jax.training.replay import Replay


class Tally(struct.PyTreeNode):
    """Counts over some stretch of self-play, each int32[]."""

    positions: jax.Array
    passes: jax.Array
    games: jax.Array
    game_moves: jax.Array  # the finished games' lengths, summed
    black_wins: jax.Array
    white_wins: jax.Array

    @classmethod
    def zero(cls) -> "Tally":
        return cls(*[jnp.int32(0)] * 6)


class SelfPlay(struct.PyTreeNode):
    states: State  # [B]: the games in progress
    replay: Replay
    tally: Tally


def guarded_moves(config: SelfPlayConfig, state: State) -> jax.Array:
    """The legal moves, less those that trap a young network: filling its eyes and passing too soon."""
    points = moves.legal(state)[:-1]
    if config.keep_eyes:
        # An eye beside a chain in atari is false, and connecting there is a real move.
        points &= ~moves.eyes(state) | moves.touches(state.in_atari)
    may_pass = state.move_count >= config.earliest_pass * len(points)
    if config.settle_borders:
        # Or it learns to pass with dead stones on the board, and those count as alive.
        may_pass &= ~jnp.any(points & moves.touches(state.stones > 0) & moves.touches(state.stones < 0))
    return jnp.append(points, may_pass | ~points.any())


def play(
    game: Game,
    evaluate: Evaluator,
    key: jax.Array,
    start: SelfPlay,
    *,
    config: SelfPlayConfig,
    search_config: SearchConfig,
) -> SelfPlay:
    """Plays `config.moves` moves on every board."""
    fresh, allowed = game.init(), functools.partial(guarded_moves, config)

    def move(now: SelfPlay, key: jax.Array) -> tuple[SelfPlay, None]:
        found = search(game, evaluate, key, now.states, search_config, explore=True, allowed=allowed)
        after = jax.vmap(game.step)(now.states, found.action)
        ended, score = after.is_over, jax.vmap(functools.partial(scoring.final_score, game.rules))(after)
        counts = Tally(
            positions=jnp.ones_like(ended),
            passes=found.action == game.rules.points,
            games=ended,
            game_moves=ended * after.move_count,
            black_wins=ended & (score.total > 0),
            white_wins=ended & (score.total < 0),
        )
        return SelfPlay(
            states=jax.vmap(select, (0, None, 0))(ended, fresh, after),
            replay=replays.add(now.replay, now.states, found.policy, ended, score),
            tally=jax.tree.map(lambda total, count: total + count.sum(), now.tally, counts),
        ), None

    return lax.scan(move, start, jax.random.split(key, config.moves))[0]
