"""Analysts compiled in the background, so that the page can show the wait."""

import collections
import concurrent.futures
import threading

from tibgo_jax.game import referee
from tibgo_jax.game.core import Game
from tibgo_jax.game.rules import Rules, without_start
from tibgo_jax.players.analysis.analyst import Analyst
from tibgo_jax.players.specs import SearchSpec

_KEPT = 4
_PATIENCE = 0.25  # seconds that a request waits for a compilation


class Analysts:
    """One for each of the rules last asked for."""

    def __init__(self, spec: SearchSpec, seed: int) -> None:
        self._spec = spec
        self._seed = seed
        self._lock = threading.Lock()
        self._compiler = concurrent.futures.ThreadPoolExecutor(1)
        self._made: collections.OrderedDict[Rules, concurrent.futures.Future[Analyst]] = collections.OrderedDict()

    def get(self, rules: Rules) -> Analyst | None:
        """None while it is being compiled."""
        key = without_start(rules)
        with self._lock:
            self._made[key] = future = self._made.pop(key, None) or self._compiler.submit(self._compiled, rules)
            if len(self._made) > _KEPT:
                self._made.popitem(last=False)[1].cancel()
        try:
            return future.result(_PATIENCE)
        except (TimeoutError, concurrent.futures.CancelledError):
            return None

    @property
    def is_compiling(self) -> bool:
        return any(future.running() for future in self._made.values())

    def close(self) -> None:
        """Waits for a compilation that has begun, since none can be stopped."""
        self._compiler.shutdown(cancel_futures=True)

    def _compiled(self, rules: Rules) -> Analyst:
        analyst = Analyst(self._spec, rules, self._seed)
        start = Game(rules).init()
        analyst.look(start, 1)
        referee.score(rules, referee.play(rules, start, rules.first_colour, rules.points))  # these compile too
        return analyst
