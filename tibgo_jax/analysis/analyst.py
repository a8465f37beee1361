"""A searching player that is asked about positions."""

import math
from collections.abc import Sequence

import jax
import numpy as np

from tibgo_jax.analysis.insight import Insight, read_score, read_search
from tibgo_jax.arena.players import SearchPlayer
from tibgo_jax.arena.specs import SearchSpec, check_plays
from tibgo_jax.errors import UserError
from tibgo_jax.formats import referee
from tibgo_jax.game import Game
from tibgo_jax.hardware.devices import board_mesh
from tibgo_jax.rules.config import Rules, without_start
from tibgo_jax.rules.state import State, stack

_BATCH_STEP = 64  # games of about one length share a compiled program
_MOST_CELLS = 200_000_000  # nodes × points in all trees at once: some gigabytes


class Analyst:
    def __init__(self, spec: SearchSpec, rules: Rules, seed: int = 0) -> None:
        check_plays(spec, rules)
        self.simulations = spec.search.simulations
        self._rules, self._random = without_start(rules), np.random.default_rng(seed)
        self._player = SearchPlayer.load(spec, Game(self._rules), board_mesh(1))

    def look(self, state: State, simulations: int | None = None) -> Insight:
        """With the search cut short at `simulations`, which needs no new compilation."""
        return self.look_at_all([state], simulations)[0]

    def look_at_all(self, states: Sequence[State], simulations: int | None = None) -> list[Insight]:
        """As one batch."""
        boards = len(states) if len(states) == 1 else _BATCH_STEP * math.ceil(len(states) / _BATCH_STEP)
        if self.simulations > (most := _MOST_CELLS // (boards * self._rules.points)):
            raise UserError(f"{len(states)} positions at once leave memory for sims={most} at most")
        batch = stack([*states, *[states[-1]] * (boards - len(states))])
        key = jax.random.key(int(self._random.integers(2**31)))
        found = self._player.analyze(key, batch, max(1, self.simulations if simulations is None else simulations))
        return [
            read_score(state, referee.score(self._rules, state))
            if state.is_over
            else read_search(state, jax.tree.map(lambda field, row=row: field[row], found))
            for row, state in enumerate(states)
        ]


def caution(spec: SearchSpec, rules: Rules) -> str:
    """A warning where the player's model learned another game than this."""
    model = spec.model_for(rules.size) or spec.table
    if model is None or without_start(model.rules) == without_start(rules):
        return ""
    return f"The model learned {model.rules}, so its judgement of this game is rough."
