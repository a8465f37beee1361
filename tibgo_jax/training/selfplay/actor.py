"""Self-play: every board plays on, and starts afresh when its game ends."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
from flax import struct
from jax import lax

from tibgo_jax.config import SelfPlayConfig
from tibgo_jax.game import indexing, knowledge, moves
from tibgo_jax.game.core import Game
from tibgo_jax.game.state import State, select
from tibgo_jax.search.config import SearchConfig
from tibgo_jax.search.evaluators import MASKED, Evaluator, choose_uniformly
from tibgo_jax.search.policies import SearchResult, search
from tibgo_jax.search.reading import mean_result
from tibgo_jax.training.selfplay import adjudication, komi, restarts
from tibgo_jax.training.selfplay import replay as replays
from tibgo_jax.training.selfplay.replay import Replay, Searched, Turn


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


def guarded_moves(config: SelfPlayConfig, state: State) -> jax.Array:
    """The legal moves, less those that trap a young network: filling its eyes, losing a seki, passing too soon."""
    points = moves.legal(state)[:-1]
    if config.keep_eyes:
        kept = moves.safe_eyes(state)
        # A capture may need a false eye filled first. Forbid that, and the dead group is learned as a seki.
        points &= ~(kept & ~moves.false_eyes(state) if config.keep_sekis else kept)
    if config.keep_sekis:
        # Sekis are rare, but dead groups have the same choice, so the network often meets a pass that is right.
        points &= ~knowledge.gives_stones_away(state)
    may_pass = state.move_count >= config.earliest_pass * len(points)
    if config.settle_borders:
        # Or it learns to pass with dead stones on the board, and those count as alive.
        may_pass &= ~knowledge.borders(state)[0].any()
    # No guard forces a self-atari, which would throw a seki away.
    return jnp.append(points, may_pass | ~jnp.any(points & ~knowledge.read_tactics(state).is_self_atari))


def play(
    game: Game,
    evaluate: Evaluator,
    key: jax.Array,
    start: SelfPlay,
    *,
    config: SelfPlayConfig,
    search_config: SearchConfig,
) -> SelfPlay:
    """Plays `config.moves` moves on every board, and stores them.

    Args:
        game: with the network's planes.
        evaluate: the network, for the search.
        key: for all the moves.
        start: the games in progress, [B], with their replay buffer and tally.
        config: the guards, and when a game is adjudicated.
        search_config: for each move.

    Returns:
        The same after those moves. A board whose game ended has begun another.
    """
    allowed = functools.partial(guarded_moves, config)

    def move(number: jax.Array, now: SelfPlay) -> SelfPlay:
        search_key, opening_key, start_key = jax.random.split(jax.random.fold_in(key, number), 3)
        found = search(game, evaluate, search_key, now.states, search_config, explore=True, allowed=allowed)
        turn = _turn(opening_key, now.states, found, config)
        action = turn.action
        after = jax.vmap(game.step)(now.states, action)
        end = adjudication.adjudicate(game.rules, after, found.root.ownership, now.replay, config)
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


def _turn(key: jax.Array, states: State, found: SearchResult, config: SelfPlayConfig) -> Turn:
    """What to play, which in the opening may be random, with all that targets need to tell that from best play."""
    coin_key, move_key = jax.random.split(key)
    is_random = (states.move_count < config.opening_moves) & jax.random.bernoulli(coin_key, shape=found.action.shape)
    action = jnp.where(is_random, choose_uniformly(move_key, found.root.logits > MASKED / 2), found.action)
    of_best, of_action = (jax.vmap(indexing.take)(found.action_values, each) for each in (found.best, action))
    return Turn(
        states=states,
        action=action,
        policy=found.policy,
        searched=jax.vmap(Searched.of)(found.visits, found.action_values),
        # Not the utility: targets feed on later values, so a lead's share would compound and blur early win rates.
        value=jax.vmap(mean_result)(found.tree, found.best),
        regret=jnp.where(is_random & (action != found.best), jnp.inf, of_best - of_action),
    )
