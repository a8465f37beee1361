"""What a match asks of a player, and the players that run on the device."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import mctx
import numpy as np
from jax import lax
from jax.sharding import Mesh, NamedSharding

from tibgo_jax.base.hardware import compiler
from tibgo_jax.base.hardware.devices import AXIS, BY_BOARD, EVERYWHERE, platform_of
from tibgo_jax.game import moves
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.state import State
from tibgo_jax.players import searchers
from tibgo_jax.players.searchers import Searcher
from tibgo_jax.players.specs import FunctionSpec, RandomSpec, SearchSpec
from tibgo_jax.records.record import Move
from tibgo_jax.search import evaluators
from tibgo_jax.search.config import SearchConfig
from tibgo_jax.search.policies import SearchResult

RESIGN = -1


@dataclasses.dataclass(frozen=True)
class Failure:
    """A player hung, died, moved illegally or was forced to pass. The game is void."""

    reason: str


@dataclasses.dataclass(eq=False)
class LiveGame:
    number: int
    seed: int
    moves: list[Move]


class Player(Protocol):
    name: str
    most_games: int | None  # at once

    def choose(self, key: jax.Array, states: State, games: Sequence[LiveGame]) -> Sequence[int | Failure]:
        """An action, `RESIGN` or a failure for each game. `states` may have padding after the games."""

    def leave(self, game: LiveGame) -> None: ...


class DevicePlayer:
    """A pure function of its weights and the positions. Without a searcher it plays at random."""

    most_games: int | None = None

    def __init__(self, name: str, searcher: Searcher | None, weights: Any, komi: float, mesh: Mesh) -> None:
        self.name = name
        self.searcher = searcher
        self.weights = jax.device_put(weights, NamedSharding(mesh, EVERYWHERE))
        self._komi = komi
        self._mesh = mesh

    @classmethod
    def load(cls, spec: RandomSpec | SearchSpec | FunctionSpec, rules: Rules, mesh: Mesh) -> "DevicePlayer":
        if isinstance(spec, FunctionSpec):
            return cls(spec.name, searchers.FunctionSearcher(spec), None, rules.komi, mesh)
        searcher, weights = searchers.load(spec, rules) if isinstance(spec, SearchSpec) else (None, None)
        return cls(spec.name, searcher, weights, rules.komi, mesh)

    def choose(self, key: jax.Array, states: State, games: Sequence[LiveGame]) -> Sequence[int]:
        actions = _chooser(self.searcher, self._mesh)(self.weights, key, self.with_komi(states))
        return np.asarray(actions)[: len(games)].tolist()

    def with_search(self, config: SearchConfig) -> "DevicePlayer":
        """Over the same weights."""
        searcher: Any = self.searcher
        return DevicePlayer(
            self.name, dataclasses.replace(searcher, config=config), self.weights, self._komi, self._mesh
        )

    def analyze(
        self, key: jax.Array, states: State, simulations: int, kept: mctx.Tree | None = None, closed: Any = None
    ) -> SearchResult:
        """The whole result of a search cut short at `simulations`, on the host. `closed` is as for `_open_moves`."""
        analyze = _analyzer(self.searcher, self._mesh)
        return jax.device_get(analyze(self.weights, key, self.with_komi(states), np.int32(simulations), kept, closed))

    def tree_shapes(self, states: State) -> mctx.Tree | None:
        """None if its search leaves no tree of mctx's."""
        analyze = _analyzer(self.searcher, self._mesh)
        return analyze.eval_shape(self.weights, jax.random.key(0), self.with_komi(states)).tree

    def leave(self, game: LiveGame) -> None:
        pass

    def with_komi(self, states: State) -> State:
        return states.replace(extra_komi=np.full(np.shape(states.to_play), self._komi, np.float32))


def act(searcher: Searcher | None, weights: Any, key: jax.Array, states: State) -> jax.Array:
    """int32[B]: a `DevicePlayer`'s moves. The states carry the whole komi."""
    return searcher(weights, key, states).action if searcher else evaluators.random_actions(key, states)


@functools.lru_cache(maxsize=16)
def _chooser(searcher: Searcher | None, mesh: Mesh) -> Any:
    def choose(weights: Any, key: jax.Array, states: State) -> jax.Array:
        return act(searcher, weights, jax.random.fold_in(key, lax.axis_index(AXIS)), states)

    return compiler.sharded(choose, mesh, platform_of(mesh), (EVERYWHERE, EVERYWHERE, BY_BOARD), BY_BOARD, searcher)


@functools.lru_cache(maxsize=4)
def _analyzer(searcher: Searcher, mesh: Mesh) -> Any:
    def analyze(
        weights: Any, key: jax.Array, states: State, budget: Any = None, kept: Any = None, closed: Any = None
    ) -> SearchResult:
        allowed = None if closed is None else functools.partial(_open_moves, closed)
        return searcher(weights, key, states, budget=budget, kept=kept, allowed=allowed)

    return compiler.jit(analyze, platform_of(mesh), identity=searcher)


def _open_moves(closed: jax.Array, state: State) -> jax.Array:
    """`closed`, int32[2, P + 1], is the move count until which Black, and White, may not play each action."""
    is_open = moves.legal(state) & (state.move_count >= jnp.where(state.to_play > 0, closed[0], closed[1]))
    return is_open.at[-1].set(is_open[-1] | ~is_open.any())
