"""A game judged move by move."""

import dataclasses
from typing import Any

from tibgo_jax.analysis.analyst import Analyst, caution
from tibgo_jax.analysis.config import MISTAKES
from tibgo_jax.analysis.insight import Insight
from tibgo_jax.arena.specs import SearchSpec
from tibgo_jax.formats.record import Record
from tibgo_jax.rules.coordinates import COLOUR_NAMES, to_vertex, to_vertices

_POINT = 0.005  # what a point counts for beside the win rate, which stops moving in a decided game
_LEAST_MISTAKE = 0.02


@dataclasses.dataclass(frozen=True)
class Review:
    record: Record = dataclasses.field(repr=False)
    player: str
    caution: str
    insights: list[Insight] = dataclasses.field(repr=False)  # of the position after each number of moves, from 0

    def summary(self, mistakes: int = MISTAKES) -> dict[str, Any]:
        """Plain data: what `tibgo analyze --json` prints."""
        record, rows = self.record, [self._row(at) for at in range(len(self.record.moves))]
        costs = {row["number"]: row["win_rate_lost"] + _POINT * (row["points_lost"] or 0) for row in rows}
        largest = sorted(costs, key=lambda number: -costs[number])[:mistakes]
        return {
            "player": self.player,
            "rules": record.rules.model_dump(mode="json"),
            "black": record.black,
            "white": record.white,
            "recorded_result": record.result,
            "caution": self.caution,
            "start": {"win_rate": self.insights[0].win_rate, "lead": self.insights[0].lead},
            "moves": rows,
            "mistakes": [number for number in largest if costs[number] >= _LEAST_MISTAKE],
        }

    def _row(self, at: int) -> dict[str, Any]:
        move, size = self.record.moves[at], self.record.rules.size
        before, after = self.insights[at : at + 2]
        best = before.candidates[0]

        def lost(expected: float, found: float) -> float:
            # After the search's own choice, a fall only shows that it had been too hopeful.
            return 0.0 if move.action == best.action else max(0.0, move.colour * (expected - found))

        return {
            "number": at + 1,
            "colour": COLOUR_NAMES[move.colour].lower(),
            "move": to_vertex(move.action, size),
            "win_rate": after.win_rate,
            "lead": after.lead,
            "best_line": to_vertices(best.line, size),
            "win_rate_lost": lost(before.win_rate, after.win_rate),
            "points_lost": None if before.lead is None or after.lead is None else lost(before.lead, after.lead),
        }


def review(record: Record, spec: SearchSpec, seed: int = 0) -> Review:
    states = list(record.states())
    return Review(record, spec.name, caution(spec, record.rules), Analyst(spec, record.rules, seed).look_at_all(states))
