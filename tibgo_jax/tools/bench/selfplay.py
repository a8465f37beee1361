"""Search alone, and whole self-play."""

from typing import Any

import jax
import jax.numpy as jnp
import mctx

from tibgo_jax.config import ReplayConfig, SelfPlayConfig
from tibgo_jax.game.core import Game
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.state import State
from tibgo_jax.networks.network import Network
from tibgo_jax.search.config import SearchConfig
from tibgo_jax.search.evaluators import MASKED, Evaluation, network_evaluator
from tibgo_jax.search.policies import search
from tibgo_jax.tools.bench.rules import keys, repeat, restart
from tibgo_jax.tools.bench.timing import Bench, Workload
from tibgo_jax.training.selfplay import actor, replay
from tibgo_jax.training.settings import PlaySettings


def free_search(bench: Bench, size: int, boards: int, config: SearchConfig, stock: bool = False) -> Workload:
    """Simulations with an evaluator that only looks up random numbers by the last move."""
    game = Game(Rules.tibetan(size))

    def run(table: jax.Array, by_board: Any) -> Any:
        def evaluate(key: jax.Array, states: State) -> Evaluation:
            row = table[states.recent_moves[:, 0]]
            return Evaluation(2 * row[:, :-1], jnp.tanh(row[:, -1] / 4))

        (key,), states = by_board
        return by_board, search(game, evaluate, key, states, config, explore=True, stock=stock).policy

    table = jax.random.normal(jax.random.key(0), (size**2 + 1, size**2 + 2))
    name = f"{'stock mctx' if stock else 'tibgo-jax'}, {config.moves_per_node or 'all'} moves a node"
    by_board = keys(bench), repeat(game.init(), boards)
    return bench.workload(name, boards * config.simulations, run, table, by_board)


def ours(bench: Bench, network: Network, boards: int, config: SearchConfig) -> Workload:
    """Network evaluations inside self-play, with the rules, the search and the replay buffer round them."""
    game = Game(Rules.tibetan(network.size), network.config.planes)
    moves = SelfPlayConfig(boards=boards, moves=1)
    window = ReplayConfig(moves_per_board=32)

    def run(weights: Any, by_board: Any) -> Any:
        key, play_key = jax.random.split(by_board[0][0])
        evaluate = network_evaluator(game, network.predictor(weights))
        start = actor.SelfPlay(by_board[1], by_board[2], actor.Tally.zero())
        after = actor.play(game, evaluate, play_key, start, PlaySettings(config, moves, window))
        return (key[None], after.states, after.replay), None

    buffer = replay.empty(game.rules, game.init(), moves, window)
    by_board = keys(bench), repeat(game.init(), boards), buffer
    units = boards * (config.simulations + 1)
    return bench.workload("tibgo-jax", units, run, network.init(0), by_board)


def pgx(bench: Bench, network: Network, boards: int, config: SearchConfig) -> Workload:
    """The usual way to do the same: Pgx's Go, mctx over all moves, and plain Flax layers on Pgx's planes."""
    import pgx.go

    env = pgx.go.Go(size=network.size)
    fresh = env.init(jax.random.key(0))
    plain = Network(network.config, network.size, fresh.observation.shape[-1], "plain", network.precision)

    def expand(weights: Any, key: jax.Array, actions: jax.Array, parents: Any) -> Any:
        states = jax.vmap(env.step)(parents, actions)
        prediction = plain.predict(weights, states.observation)
        return mctx.RecurrentFnOutput(
            reward=jnp.take_along_axis(states.rewards, parents.current_player[:, None], -1)[:, 0],
            discount=jnp.where(states.terminated, 0.0, -1.0),
            prior_logits=jnp.where(states.legal_action_mask, prediction.logits, MASKED),
            value=jnp.where(states.terminated, 0.0, prediction.value),
        ), states

    def run(weights: Any, by_board: Any) -> Any:
        key, search_key = jax.random.split(by_board[0][0])
        states = by_board[1]
        prediction = plain.predict(weights, states.observation)
        found = mctx.gumbel_muzero_policy(
            weights,
            search_key,
            mctx.RootFnOutput(prior_logits=prediction.logits, value=prediction.value, embedding=states),
            expand,
            config.simulations,
            invalid_actions=~states.legal_action_mask,
            max_num_considered_actions=config.root_candidates,
        )
        states = jax.vmap(env.step)(states, found.action)
        return (key[None], restart(states.terminated, fresh, states)), found.action_weights

    by_board = (keys(bench), repeat(fresh, boards))
    units = boards * (config.simulations + 1)
    return bench.workload("Pgx + mctx + plain Flax", units, run, plain.init(0), by_board)
