"""One of our players across the board from a person."""

import dataclasses

import numpy as np

from tibgo_jax.base.coordinates import BLACK
from tibgo_jax.game.rules import Rules
from tibgo_jax.players.analysis.insight import Insight
from tibgo_jax.players.specs import RandomSpec, SearchSpec, parse_searcher, split_options
from tibgo_jax.records.game_tree import GameTree
from tibgo_jax.records.record import Counting, Record
from tibgo_jax.records.sgf_rules import PERSON

_LEAST_SHARE = 0.02  # of the likeliest move's chance, for a move that is drawn


@dataclasses.dataclass(frozen=True)
class Opponent:
    name: str
    spec: SearchSpec  # gives the hints and the graph too
    simulations: int  # the most that it plays with

    @classmethod
    def of(cls, spec: RandomSpec | SearchSpec) -> "Opponent":
        if isinstance(spec, RandomSpec):
            return cls(spec.name, parse_searcher("rollouts"), 0)  # whose policy is the random player's
        return cls(split_options(spec.name)[0], spec, spec.search.simulations)

    def new_game(self, rules: Rules, person: int) -> GameTree:
        black, white = (PERSON, self.name) if person == BLACK else (self.name, PERSON)
        return GameTree.of(Record(rules, black=black, white=white, counting=Counting()))


def choose(insight: Insight, simulations: int, random: np.random.Generator) -> int:
    """The search's move. Without simulations it draws a point from the policy, so that gentle games vary."""
    passing = len(insight.policy) - 1
    if simulations or insight.policy.argmax() == passing:
        return insight.candidates[0].action
    points = insight.policy[:-1].astype(float)
    points *= points >= _LEAST_SHARE * points.max()
    return int(random.choice(passing, p=points / points.sum()))
