"""What a match asks of a player, and the players that run on the device."""

import dataclasses
import functools
from collections.abc import Hashable, Sequence
from typing import Any, Protocol

import jax
import numpy as np
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from tibgo_jax.arena.specs import SearchSpec
from tibgo_jax.assembly import network_for
from tibgo_jax.formats.record import Move
from tibgo_jax.game import Game
from tibgo_jax.hardware import compiler
from tibgo_jax.hardware.config import HardwareConfig
from tibgo_jax.hardware.devices import AXIS, platform_of
from tibgo_jax.networks.loading import checked_weights
from tibgo_jax.networks.network import Network, Weights
from tibgo_jax.rules.config import Rules
from tibgo_jax.rules.state import State
from tibgo_jax.runs.models import Model
from tibgo_jax.search import evaluators
from tibgo_jax.search.config import SearchConfig
from tibgo_jax.search.finishing import play_on_over_dead_stones
from tibgo_jax.search.policies import SearchResult, search

RESIGN = -1


@dataclasses.dataclass(frozen=True)
class Failure:
    """A player hung, died or moved illegally. The game is void."""

    reason: str


@dataclasses.dataclass(eq=False)
class LiveGame:
    number: int
    seed: int
    moves: list[Move]
    forced_passes: int = 0  # by engines that chose a banned point and could not choose again


class Player(Protocol):
    name: str
    most_games: int | None  # at once
    leaves_dead_stones: bool  # as people do, so that its games have to be judged

    def choose(self, key: jax.Array, states: State, games: Sequence[LiveGame]) -> Sequence[int | Failure]:
        """An action, `RESIGN` or a failure for each game. `states` may have padding after the games."""

    def leave(self, game: LiveGame) -> None: ...


class _OnDevice:
    """Keeps nothing from one move to the next."""

    most_games: int | None = None
    leaves_dead_stones = False

    def leave(self, game: LiveGame) -> None:
        pass


class RandomPlayer(_OnDevice):
    def __init__(self, name: str) -> None:
        self.name = name

    def choose(self, key: jax.Array, states: State, games: Sequence[LiveGame]) -> Sequence[int]:
        return np.asarray(_random_actions(key, states))[: len(games)].tolist()


_random_actions = jax.jit(evaluators.random_actions)


class Searcher(Hashable, Protocol):
    """The static half of a searching player. It is hashable, so players that differ only in weights compile once."""

    @property
    def config(self) -> SearchConfig: ...

    def __call__(
        self, weights: Any, key: jax.Array, states: State, budget: jax.Array | None = None
    ) -> SearchResult: ...


@dataclasses.dataclass(frozen=True)
class NetworkSearcher:
    game: Game  # with the network's planes
    network: Network
    config: SearchConfig

    @classmethod
    def load(cls, model: Model, rules: Rules, config: SearchConfig, mesh: Mesh) -> tuple["NetworkSearcher", Weights]:
        network = network_for(model.network, rules, HardwareConfig(), platform_of(mesh))
        weights = checked_weights(network, model.params, model.batch_stats)
        return cls(Game(rules, model.network.planes), network, config), weights

    def evaluator(self, weights: Weights) -> evaluators.Evaluator:
        return evaluators.network_evaluator(self.game, functools.partial(self.network.predict, weights))

    def __call__(self, weights: Any, key: jax.Array, states: State, budget: jax.Array | None = None) -> SearchResult:
        found = search(self.game, self.evaluator(weights), key, states, self.config, budget=budget)
        return found.replace(action=play_on_over_dead_stones(states, found))


class SearchPlayer(_OnDevice):
    def __init__(self, name: str, searcher: Searcher, weights: Any, mesh: Mesh) -> None:
        self.name, self._searcher, self._mesh = name, searcher, mesh
        self.search = searcher.config
        self._weights = jax.device_put(weights, NamedSharding(mesh, PartitionSpec()))

    @classmethod
    def load(cls, spec: SearchSpec, game: Game, mesh: Mesh) -> "SearchPlayer":
        if spec.knowledge:
            from tibgo_jax.classic import searchers  # only now, so that training does without it

            return cls(spec.name, *searchers.load(spec, game, mesh), mesh)
        model = spec.model_for(game.rules.size)
        assert model
        return cls(spec.name, *NetworkSearcher.load(model, game.rules, spec.search, mesh), mesh)

    def choose(self, key: jax.Array, states: State, games: Sequence[LiveGame]) -> Sequence[int]:
        return np.asarray(_chooser(self._searcher, self._mesh)(self._weights, key, states))[: len(games)].tolist()

    def analyze(self, key: jax.Array, states: State, simulations: int) -> SearchResult:
        """The whole result of a search cut short at `simulations`, on the host."""
        return jax.device_get(_analyzer(self._searcher, self._mesh)(self._weights, key, states, simulations))


@functools.lru_cache(maxsize=16)
def _chooser(searcher: Searcher, mesh: Mesh) -> Any:
    def choose(weights: Any, key: jax.Array, states: State) -> jax.Array:
        return searcher(weights, jax.random.fold_in(key, lax.axis_index(AXIS)), states).action

    everywhere, by_board = PartitionSpec(), PartitionSpec(AXIS)
    sharded = jax.shard_map(
        choose,
        mesh=mesh,
        in_specs=(everywhere, everywhere, by_board),
        out_specs=by_board,
        check_vma=False,
    )
    return compiler.jit(sharded, platform_of(mesh), mesh.size)


@functools.lru_cache(maxsize=4)
def _analyzer(searcher: Searcher, mesh: Mesh) -> Any:
    return compiler.jit(searcher, platform_of(mesh))
