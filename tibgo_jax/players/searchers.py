"""A search with its weights: over a network, over playouts, or minimax."""

import dataclasses
import functools
from collections.abc import Hashable
from typing import Any, Protocol

import jax
import jax.numpy as jnp

from tibgo_jax.game.core import Game
from tibgo_jax.game.rules import Rules, without_komi
from tibgo_jax.game.state import State
from tibgo_jax.networks.loading import check_arrays, fastest_network
from tibgo_jax.networks.network import Arrays, Network, Weights
from tibgo_jax.players.options import Knowledge
from tibgo_jax.players.specs import FunctionSpec, SearchSpec
from tibgo_jax.runs.models import ClassicModel, Model
from tibgo_jax.runs.weights import playing_weights
from tibgo_jax.search import evaluators, ladders, minimax, nnue, patterns, playouts
from tibgo_jax.search.config import SearchConfig
from tibgo_jax.search.evaluators import Evaluation, Evaluator
from tibgo_jax.search.policies import SearchResult, search

NEW_CLASSIC = {"patterns": patterns.init, "minimax": nnue.init}
_PLAYOUTS_FOR_A_RATE = 32
_LADDER_BIAS = 3.0  # in logits
_AMAF_BIAS = 8.0  # for a whole win more than usual


class Searcher(Hashable, Protocol):
    """The static half of a searching player. It is hashable, so players that differ only in weights compile once.

    Its rules have no komi, which comes with the states. So a change of komi compiles nothing either.
    """

    @property
    def config(self) -> SearchConfig: ...

    def __call__(self, weights: Any, key: jax.Array, states: State, **options: Any) -> SearchResult:
        """`options` are `search`'s `explore`, `budget`, `kept` and `allowed`."""


@dataclasses.dataclass(frozen=True)
class NetworkSearcher:
    game: Game  # with the network's planes
    network: Network
    config: SearchConfig

    @classmethod
    def of(cls, rules: Rules, network: Network, config: SearchConfig) -> "NetworkSearcher":
        return cls(Game(without_komi(rules), network.config.planes), network, config)

    @classmethod
    def load(cls, model: Model, rules: Rules, config: SearchConfig) -> tuple["NetworkSearcher", Weights]:
        network = fastest_network(model.network, rules)
        return cls.of(rules, network, config), playing_weights(network, model)

    def evaluator(self, weights: Weights) -> evaluators.Evaluator:
        return evaluators.network_evaluator(self.game, self.network.predictor(weights))

    def __call__(self, weights: Any, key: jax.Array, states: State, **options: Any) -> SearchResult:
        found = search(self.game, self.evaluator(weights), key, states, self.config, **options)
        return found


def load(spec: SearchSpec, rules: Rules) -> tuple[Searcher, Any]:
    """The searcher, and the weights to call it with."""
    game = Game(without_komi(rules))
    params = checked_classic(spec.classic) if spec.classic else None
    model = (spec.guide or spec).model_for(game.rules.size)
    network, weights = NetworkSearcher.load(model, game.rules, spec.search) if model else (None, None)
    if spec.knowledge is None:
        assert network
        return network, weights
    if spec.knowledge.policy is None:
        return _MinimaxSearcher(game, spec.search), params
    return _PlayoutSearcher(game, spec.search, spec.knowledge, network, bool(spec.guide)), (params, weights)


def checked_classic(model: ClassicModel) -> Arrays:
    check_arrays(NEW_CLASSIC[model.kind](0), model.params)
    return jax.tree.map(jnp.asarray, model.params)


@dataclasses.dataclass(frozen=True)
class _MinimaxSearcher:
    game: Game
    config: SearchConfig

    def __call__(self, weights: Any, key: jax.Array, states: State, **options: Any) -> SearchResult:
        child_values = functools.partial(nnue.child_values, self.game, weights)
        budget = options.get("budget")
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

    def __call__(self, weights: Any, key: jax.Array, states: State, **options: Any) -> SearchResult:
        params, network_weights = weights
        root_key, key = jax.random.split(key)
        policy = self._policy(params)
        bias = jnp.zeros(states.stones.shape)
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
        found = search(self.game, evaluate, key, states, self.config, root_bias=bias, **options)
        return found

    def _policy(self, params: Arrays) -> playouts.Policy:
        if self.knowledge.policy == "patterns":
            return playouts.pattern_policy(params)
        return playouts.rule_policy() if self.knowledge.policy == "rules" else playouts.random_policy()


@dataclasses.dataclass(frozen=True)
class FunctionSearcher:
    """A user's function, as a search without simulations."""

    spec: FunctionSpec
    config = SearchConfig(simulations=0)

    def __call__(self, weights: Any, key: jax.Array, states: State, **options: Any) -> SearchResult:
        # The user's own game has the komi in its rules.
        action = self.spec.function(*[key][: self.spec.takes_key], states.replace(extra_komi=None))
        boards = len(states.to_play)
        if getattr(action, "shape", None) != (boards,) or not jnp.issubdtype(action.dtype, jnp.integer):
            found = f"{action.dtype}{list(action.shape)}" if hasattr(action, "dtype") else type(action).__name__
            raise self.spec.function.fault(f"should return an action for each board, int[{boards}], not {found}")
        policy = jax.nn.one_hot(action, states.size**2 + 1)
        root = Evaluation(policy, jnp.zeros(boards))
        return SearchResult(
            jnp.int32(action), policy, root.value, jnp.int32(0 * policy), 0 * policy, policy, root, None
        )


def mixed(network: Evaluator, playout: Evaluator, share: float) -> Evaluator:
    """The network's opinion, but with (1 - share) × its value + share × a playout's result."""

    def evaluate(key: jax.Array, states: State) -> Evaluation:
        opinion = network(key, states)
        return opinion.replace(value=(1 - share) * opinion.value + share * playout(key, states).value)

    return evaluate
