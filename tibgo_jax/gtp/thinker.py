"""One player on one board: choosing a move in time, and showing its search."""

import functools
import time
from collections.abc import Iterator

import jax
import numpy as np

from tibgo_jax.arena.players import SearchPlayer
from tibgo_jax.arena.specs import RandomSpec, SearchSpec
from tibgo_jax.errors import UserError
from tibgo_jax.game import Game
from tibgo_jax.hardware.devices import board_mesh
from tibgo_jax.rules.config import Rules
from tibgo_jax.rules.coordinates import to_vertex
from tibgo_jax.rules.state import State
from tibgo_jax.search.evaluators import random_actions
from tibgo_jax.search.policies import SearchResult
from tibgo_jax.search.tree import best_line

_PROBE = 8  # simulations that time the search, and that analysis begins with
_POLICY_MOVES = 10  # shown by a player without simulations
_IDLE_SECONDS = 0.05


class Thinker:
    def __init__(self, spec: RandomSpec | SearchSpec, rules: Rules, seed: int) -> None:
        self._game, self._random = Game(rules), np.random.default_rng(seed)
        self._player = SearchPlayer.load(spec, self._game, board_mesh(1)) if isinstance(spec, SearchSpec) else None
        self._simulations = self._player.searcher.config.simulations if self._player else 0

    @functools.cached_property
    def seconds_a_simulation(self) -> float:
        """Asking for it compiles the search, which is best done before the clock runs."""
        self._move(self._game.init(), 1)
        began = time.monotonic()
        self._move(self._game.init(), _PROBE)
        return (time.monotonic() - began) / _PROBE

    def choose(self, state: State, seconds: float) -> int:
        affordable = self._simulations if seconds == float("inf") else int(seconds / self.seconds_a_simulation)
        return self._move(state, min(self._simulations, affordable))

    def analyze(self, state: State, interval: float) -> Iterator[str]:
        """Leela Zero's `info` lines from ever longer searches, and empty strings while it waits."""
        if self._player is None:
            raise UserError("the random player has no analysis")
        return self._lines(state, interval)

    def _lines(self, state: State, interval: float) -> Iterator[str]:
        simulations = min(_PROBE, self._simulations)
        line, due = self._describe(self._search(state, simulations)), 0.0
        while True:
            is_due = time.monotonic() >= due
            due = time.monotonic() + interval if is_due else due
            yield line if is_due else ""
            if simulations < self._simulations:
                simulations = min(2 * simulations, self._simulations)
                line = self._describe(self._search(state, simulations))
            else:
                time.sleep(_IDLE_SECONDS)

    def _move(self, state: State, simulations: int) -> int:
        if self._player is None:
            return int(random_actions(self._key(), _batch_of_one(state))[0])
        return int(self._search(state, simulations).action)

    def _search(self, state: State, simulations: int) -> SearchResult:
        assert self._player
        found = self._player.analyze(self._key(), _batch_of_one(state), max(simulations, 1))
        return jax.tree.map(lambda field: field[0], found)

    def _describe(self, found: SearchResult) -> str:
        actions = np.arange(len(found.prior))
        ranked = np.lexsort((-found.prior, -found.visits, actions != found.action))
        count = int(np.count_nonzero(found.visits)) or min(_POLICY_MOVES, int(np.count_nonzero(found.prior)))
        entries = []
        for order, action in enumerate(ranked[:count].tolist()):
            value = found.action_values[action] if found.visits[action] else found.value
            line = best_line(found.tree, action) if found.tree else [action]
            vertices = [to_vertex(each, self._game.rules.size) for each in line]
            entries.append(
                f"info move {vertices[0]} visits {found.visits[action]} winrate {round(5000 * (1 + float(value)))} "
                f"prior {round(10000 * float(found.prior[action]))} order {order} pv {' '.join(vertices)}"
            )
        return " ".join(entries)

    def _key(self) -> jax.Array:
        return jax.random.key(int(self._random.integers(2**31)))


def _batch_of_one(state: State) -> State:
    return jax.tree.map(lambda field: np.asarray(field)[None], state)
