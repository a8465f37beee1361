"""One player on one board: choosing a move in time, and showing its search."""

import functools
import time
from collections.abc import Callable, Iterator

import jax
import numpy as np

from tibgo_jax.base.coordinates import to_vertices
from tibgo_jax.base.errors import UserError
from tibgo_jax.game.core import Game
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.state import State, stack
from tibgo_jax.players.analysis.analyst import Analyst
from tibgo_jax.players.analysis.insight import Insight, for_mover
from tibgo_jax.players.specs import RandomSpec, SearchSpec
from tibgo_jax.records.judge import judge
from tibgo_jax.search.evaluators import random_actions

_PROBE = 8  # simulations that time the search, and that analysis begins with
_IDLE_SECONDS = 0.05


class Thinker:
    def __init__(self, spec: RandomSpec | SearchSpec, rules: Rules, seed: int) -> None:
        self._game = Game(rules)
        self._random = np.random.default_rng(seed)
        self._analyst = Analyst(spec, rules, seed) if isinstance(spec, SearchSpec) else None
        self._simulations = self._analyst.simulations if self._analyst else 0

    @functools.cached_property
    def seconds_a_simulation(self) -> float:
        """Asking for it compiles the search and the judge, which is best done before the clock runs."""
        self._move(self._game.init(), 1)
        if self._analyst:
            judge(self._game.rules, self._game.init())
        began = time.monotonic()
        self._move(self._game.init(), _PROBE)
        return (time.monotonic() - began) / _PROBE

    def choose(self, state: State, seconds: float, *, is_judged: bool) -> int:
        affordable = self._simulations if seconds == float("inf") else int(seconds / self.seconds_a_simulation)
        return self._move(state, min(self._simulations, affordable), is_judged)

    def analyze(self, state: State, interval: float, *, is_judged: bool) -> Iterator[str]:
        """Leela Zero's `info` lines from a search that goes on, and empty strings while it waits."""
        if self._analyst is None:
            raise UserError("the random player has no analysis")
        return self._lines(functools.partial(self._analyst.look_further, state, is_judged=is_judged), interval)

    def _lines(self, look: Callable[[int], Insight], interval: float) -> Iterator[str]:
        """The stretches of search double up to `sims`, so that the first line comes at once."""
        simulations = min(_PROBE, self._simulations)
        insight = look(simulations)
        is_growing = True
        due = 0.0
        while True:
            is_due = time.monotonic() >= due
            due = time.monotonic() + interval if is_due else due
            yield _describe(insight) if is_due else ""
            if is_growing:
                simulations = min(2 * simulations, self._simulations)
                insight = look(simulations)
                is_growing = simulations < self._simulations or bool(self._analyst and self._analyst.keeps_tree)
            else:
                time.sleep(_IDLE_SECONDS)

    def _move(self, state: State, simulations: int, is_judged: bool = False) -> int:
        if self._analyst is None:
            return int(random_actions(jax.random.key(int(self._random.integers(2**31))), stack([state]))[0])
        return self._analyst.look_further(state, simulations, is_judged=is_judged).candidates[0].action


def _describe(insight: Insight) -> str:
    entries = []
    for order, move in enumerate(insight.candidates):
        line = to_vertices(move.line, insight.state.size)
        win_rate = for_mover(move.win_rate, int(insight.state.to_play))
        entries.append(
            f"info move {line[0]} visits {move.visits} winrate {round(10000 * win_rate)} "
            f"prior {round(10000 * move.prior)} order {order} pv {' '.join(line)}"
        )
    return " ".join(entries)
