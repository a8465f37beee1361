"""A game judged move by move."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from tibgo_jax.base.coordinates import COLOUR_NAMES, to_vertex, to_vertices
from tibgo_jax.players.analysis.config import MISTAKES
from tibgo_jax.players.analysis.insight import Insight
from tibgo_jax.players.analysis.reasons import Reason
from tibgo_jax.records.record import Move, Record

_POINT = 0.005  # what a point counts for beside the win rate, which stops moving in a decided game
LEAST_MISTAKE = 0.02


@dataclasses.dataclass(frozen=True)
class Review:
    record: Record = dataclasses.field(repr=False)
    player: str
    caution: str
    insights: list[Insight] = dataclasses.field(repr=False)  # of the position after each number of moves, from 0
    reasons: Mapping[int, Sequence[Reason]] = dataclasses.field(default_factory=dict, repr=False)  # by move number
    # By the moves before it: what a move is judged by, where only one of the positions round it could be counted.
    compared: Mapping[int, Sequence[Insight]] = dataclasses.field(default_factory=dict, repr=False)

    def around(self, at: int) -> Sequence[Insight]:
        """The positions before and after a move, both searched or both counted."""
        return self.compared.get(at) or self.insights[at : at + 2]

    def summary(self, mistakes: int = MISTAKES) -> dict[str, Any]:
        """Plain data: what `tibgo analyze --json` prints."""
        record = self.record
        moves = record.moves
        costs = {at + 1: cost(move, *self.around(at)) for at, move in enumerate(moves)}
        largest = sorted(costs, key=lambda number: -costs[number])[:mistakes]
        return {
            "player": self.player,
            "rules": record.rules.model_dump(mode="json"),
            "black": record.black,
            "white": record.white,
            "recorded_result": record.result,
            "caution": self.caution,
            "start": {"win_rate": self.insights[0].win_rate, "lead": self.insights[0].lead},
            "moves": [self._row(at, move) for at, move in enumerate(moves)],
            "mistakes": [number for number in largest if costs[number] >= LEAST_MISTAKE],
        }

    def _row(self, at: int, move: Move) -> dict[str, Any]:
        size = self.record.rules.size
        before, after = self.insights[at : at + 2]
        win_rate_lost, points_lost = losses(move, *self.around(at))
        return {
            "number": at + 1,
            "colour": COLOUR_NAMES[move.colour].lower(),
            "move": to_vertex(move.action, size),
            "win_rate": after.win_rate,
            "lead": after.lead,
            "best_line": to_vertices(before.candidates[0].line, size),
            "win_rate_lost": win_rate_lost,
            "points_lost": points_lost,
            "reasons": [
                {"kind": reason.kind, "text": reason.text, "points": to_vertices(reason.points, size)}
                for reason in self.reasons.get(at + 1, ())
            ],
        }


def worth(insight: Insight) -> float:
    """To Black, on the scale of a mistake's cost."""
    return insight.win_rate + _POINT * (insight.lead or 0)


def cost(move: Move, before: Insight, after: Insight) -> float:
    win_rate, points = losses(move, before, after)
    return win_rate + _POINT * (points or 0)


def losses(move: Move, before: Insight, after: Insight) -> tuple[float, float | None]:
    """The mover's, in win rate and in points."""

    def lost(expected: float, found: float) -> float:
        # After the search's own choice, a fall only shows that it had been too hopeful.
        return 0.0 if move.action == before.candidates[0].action else max(0.0, move.colour * (expected - found))

    points = None if before.lead is None or after.lead is None else lost(before.lead, after.lead)
    # A game that changes hands changes by a point at least. Beyond that a fall is the search's doubt, not the move's.
    return min(lost(before.win_rate, after.win_rate), 1 if points is None else points), points
