"""This package's players, as the arena takes them."""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax.sharding import Mesh

from tibgo_jax.arena.options import Knowledge
from tibgo_jax.arena.players import NetworkSearcher, Searcher
from tibgo_jax.arena.specs import SearchSpec
from tibgo_jax.classic import ladders, minimax, nnue
from tibgo_jax.game import Game
from tibgo_jax.networks.loading import check_arrays
from tibgo_jax.networks.network import Arrays
from tibgo_jax.rules.state import State
from tibgo_jax.runs.models import Table
from tibgo_jax.search import patterns, playouts
from tibgo_jax.search.config import SearchConfig
from tibgo_jax.search.evaluators import Evaluation, Evaluator
from tibgo_jax.search.finishing import play_on_over_dead_stones
from tibgo_jax.search.policies import SearchResult, search

NEW_TABLE = {"patterns": patterns.init, "minimax": nnue.init}
_PLAYOUTS_FOR_A_RATE = 32
_LADDER_BIAS = 3.0  # in logits
_AMAF_BIAS = 8.0  # for a whole win more than usual


def load(spec: SearchSpec, game: Game, mesh: Mesh) -> tuple[Searcher, Any]:
    """The searcher, and the weights to call it with."""
    assert spec.knowledge
    table = checked_table(spec.table) if spec.table else None
    if spec.knowledge.policy is None:
        return _MinimaxSearcher(game, spec.search), table
    model = (spec.guide or spec).model_for(game.rules.size)
    network, weights = NetworkSearcher.load(model, game.rules, spec.search, mesh) if model else (None, None)
    return _PlayoutSearcher(game, spec.search, spec.knowledge, network, bool(spec.guide)), (table, weights)


def checked_table(table: Table) -> Arrays:
    check_arrays(NEW_TABLE[table.kind](0), table.params)
    return jax.tree.map(jnp.asarray, table.params)


@dataclasses.dataclass(frozen=True)
class _MinimaxSearcher:
    game: Game
    config: SearchConfig

    def __call__(self, weights: Any, key: jax.Array, states: State, budget: jax.Array | None = None) -> SearchResult:
        child_values = functools.partial(nnue.child_values, self.game, weights)
        found = jax.vmap(lambda state: minimax.search(self.game, child_values, state, self.config, budget))(states)
        # Its values are margins, and whoever reads a search expects results.
        as_result = functools.partial(nnue.expected_result, size=self.game.rules.size)
        root = found.root.replace(value=as_result(found.root.value))
        return found.replace(value=as_result(found.value), action_values=as_result(found.action_values), root=root)


@dataclasses.dataclass(frozen=True)
class _PlayoutSearcher:
    game: Game
    config: SearchConfig
    knowledge: Knowledge
    network: NetworkSearcher | None
    is_guided: bool  # the network biases the root; otherwise it shares in the value of every leaf

    def __call__(self, weights: Any, key: jax.Array, states: State, budget: jax.Array | None = None) -> SearchResult:
        (table, network_weights), (root_key, key) = weights, jax.random.split(key)
        policy, bias = self._policy(table), jnp.zeros(states.stones.shape)
        if self.knowledge.ladders:
            bias += _LADDER_BIAS * jax.vmap(functools.partial(ladders.read_ladders, self.game))(states)
        if self.knowledge.amaf:
            bias += _AMAF_BIAS * playouts.all_moves_as_first(self.game, policy, root_key, states, self.knowledge.amaf)
        bias = jnp.pad(bias, ((0, 0), (0, 1)))

        searches = self.config.simulations > 0
        # Without a search only an analysis reads the value, and one playout's result is no win rate.
        count = 1 if searches else _PLAYOUTS_FOR_A_RATE
        evaluate = playouts.playout_evaluator(self.game, policy, answers_passes=searches, playouts=count)
        if self.network and self.is_guided:
            advice = self.network.evaluator(network_weights)(root_key, states).logits
            bias += advice - jnp.max(advice, -1, keepdims=True, where=jax.vmap(self.game.legal)(states), initial=-1e9)
        elif self.network:
            evaluate = mixed(self.network.evaluator(network_weights), evaluate, self.knowledge.playout_share)
        found = search(self.game, evaluate, key, states, self.config, budget=budget, root_bias=bias)
        return found.replace(action=play_on_over_dead_stones(states, found))

    def _policy(self, table: Arrays) -> playouts.Policy:
        if self.knowledge.policy == "patterns":
            return playouts.pattern_policy(table)
        return playouts.rule_policy() if self.knowledge.policy == "rules" else playouts.random_policy()


def mixed(network: Evaluator, playout: Evaluator, share: float) -> Evaluator:
    """The network's opinion, but with (1 - share) × its value + share × a playout's result."""

    def evaluate(key: jax.Array, states: State) -> Evaluation:
        opinion = network(key, states)
        return opinion.replace(value=(1 - share) * opinion.value + share * playout(key, states).value)

    return evaluate
