"""Self-play: every board plays on, and starts afresh when its game ends."""

import dataclasses

import jax
import jax.numpy as jnp
from flax import struct
from jax import lax

from tibgo_jax.config import SelfPlayConfig
from tibgo_jax.game.core import Game
from tibgo_jax.game.state import State, select
from tibgo_jax.search.evaluators import Evaluator
from tibgo_jax.training.selfplay import adjudication, komi, restarts, turns
from tibgo_jax.training.selfplay import replay as replays
from tibgo_jax.training.selfplay.replay import Replay
from tibgo_jax.training.settings import PlaySettings


class Tally(struct.PyTreeNode):
    """Counts over some stretch of self-play, each int32[]."""

    positions: jax.Array
    passes: jax.Array
    games: jax.Array
    game_moves: jax.Array  # the finished games' lengths, summed
    black_wins: jax.Array
    white_wins: jax.Array
    checked_adjudications: jax.Array  # games that seemed settled and were played out
    wrong_adjudications: jax.Array

    @classmethod
    def zero(cls) -> "Tally":
        return cls(*(jnp.int32(0) for _ in dataclasses.fields(cls)))


class SelfPlay(struct.PyTreeNode):
    states: State  # [B]: the games in progress
    replay: Replay
    tally: Tally


def play(game: Game, evaluate: Evaluator, key: jax.Array, start: SelfPlay, settings: PlaySettings) -> SelfPlay:
    """Plays `selfplay.moves` moves on every board, and stores them.

    Args:
        game: with the network's planes.
        evaluate: the network, for the search.
        key: for all the moves.
        start: the games in progress, [B], with their replay buffer and tally.
        settings: the search, the guards, and when a game is adjudicated.

    Returns:
        The same after those moves. A board whose game ended has begun another.
    """
    config = settings.selfplay

    def move(number: jax.Array, now: SelfPlay) -> SelfPlay:
        root_key, turn_key, start_key = jax.random.split(jax.random.fold_in(key, number), 3)
        root = evaluate(root_key, now.states)
        # The coin is the same on every device, so that none waits for another's search.
        is_searched = jax.random.bernoulli(jax.random.key(now.replay.stored), config.searched_share)
        turn = turns.take(game, evaluate, turn_key, now.states, root, is_searched, settings)
        action = turn.action
        after = jax.vmap(game.step)(now.states, action)
        end = adjudication.adjudicate(game.rules, after, root.ownership, now.replay, config)
        counts = Tally(
            positions=jnp.ones_like(end.has_ended),
            passes=action == game.rules.points,
            games=end.has_ended,
            game_moves=end.has_ended * after.move_count,
            black_wins=end.has_ended & (end.score.total > 0),
            white_wins=end.has_ended & (end.score.total < 0),
            checked_adjudications=end.is_checked,
            wrong_adjudications=end.is_wrong,
        )
        replay = replays.add(now.replay, turn, end.has_ended, end.score)
        if replay.komi_votes is not None:
            votes = komi.voted(replay.komi_votes, now.states, turn.value, config.komi_spread)
            replay = replay.replace(komi_votes=votes)
        return SelfPlay(
            states=jax.vmap(select)(end.has_ended, _next_starts(game, start_key, replay, config), after),
            replay=replay.replace(adjudicated=end.adjudicated),
            tally=jax.tree.map(lambda total, count: total + count.sum(), now.tally, counts),
        )

    return lax.fori_loop(0, config.moves, move, start)


def _next_starts(game: Game, key: jax.Array, replay: Replay, config: SelfPlayConfig) -> State:
    """[B]: for the boards whose game has just ended."""
    komi_key, coin_key, position_key = jax.random.split(key, 3)
    fresh = jax.vmap(game.init, axis_size=len(replay.games))()
    if replay.komi_votes is not None:
        fresh = fresh.replace(extra_komi=komi.draw(komi_key, replay.komi_votes, config.komi_spread))
    earlier = restarts.surprising_positions(position_key, replay, game.rules.max_moves)
    restart = jax.random.bernoulli(coin_key, restarts.chances(game.rules, replay, config))
    return jax.vmap(select)(restart, earlier, fresh)
