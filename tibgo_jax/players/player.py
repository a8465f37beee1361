"""What a match asks of a player, and the players that run on the device."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, Protocol

import jax
import numpy as np
from jax import lax
from jax.sharding import Mesh, NamedSharding

from tibgo_jax.base.hardware import compiler
from tibgo_jax.base.hardware.devices import AXIS, BY_BOARD, EVERYWHERE, platform_of
from tibgo_jax.game.core import Game
from tibgo_jax.game.state import State
from tibgo_jax.players import searchers
from tibgo_jax.players.searchers import Searcher
from tibgo_jax.players.specs import SearchSpec
from tibgo_jax.records.record import Move
from tibgo_jax.search import evaluators
from tibgo_jax.search.policies import SearchResult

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


class SearchPlayer(_OnDevice):
    def __init__(self, name: str, searcher: Searcher, weights: Any, mesh: Mesh) -> None:
        self.name = name
        self._searcher = searcher
        self._mesh = mesh
        self.search = searcher.config
        self._weights = jax.device_put(weights, NamedSharding(mesh, EVERYWHERE))

    @classmethod
    def load(cls, spec: SearchSpec, game: Game, mesh: Mesh) -> "SearchPlayer":
        return cls(spec.name, *searchers.load(spec, game, mesh), mesh)

    def choose(self, key: jax.Array, states: State, games: Sequence[LiveGame]) -> Sequence[int]:
        return np.asarray(_chooser(self._searcher, self._mesh)(self._weights, key, states))[: len(games)].tolist()

    def analyze(self, key: jax.Array, states: State, simulations: int) -> SearchResult:
        """The whole result of a search cut short at `simulations`, on the host."""
        return jax.device_get(_analyzer(self._searcher, self._mesh)(self._weights, key, states, simulations))


@functools.lru_cache(maxsize=16)
def _chooser(searcher: Searcher, mesh: Mesh) -> Any:
    def choose(weights: Any, key: jax.Array, states: State) -> jax.Array:
        return searcher(weights, jax.random.fold_in(key, lax.axis_index(AXIS)), states).action

    return compiler.sharded(choose, mesh, platform_of(mesh), (EVERYWHERE, EVERYWHERE, BY_BOARD), BY_BOARD)


@functools.lru_cache(maxsize=4)
def _analyzer(searcher: Searcher, mesh: Mesh) -> Any:
    return compiler.jit(searcher, platform_of(mesh))
