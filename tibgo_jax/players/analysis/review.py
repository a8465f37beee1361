"""A game judged move by move."""

import dataclasses
from typing import Any

from tibgo_jax.base.coordinates import COLOUR_NAMES, to_vertex, to_vertices
from tibgo_jax.base.errors import UserError
from tibgo_jax.players.analysis.analyst import Analyst, caution
from tibgo_jax.players.analysis.config import MISTAKES, MOST_MOVES, check_fits
from tibgo_jax.players.analysis.insight import Insight, read_count
from tibgo_jax.players.specs import SearchSpec
from tibgo_jax.records import counting
from tibgo_jax.records.record import Record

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
        record = self.record
        rows = [self._row(at) for at in range(len(self.record.moves))]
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
        move = self.record.moves[at]
        size = self.record.rules.size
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
    if len(record.moves) > MOST_MOVES:
        raise UserError(f"the game is over the limit of {MOST_MOVES:,} moves")
    check_fits(len(record.moves) + 1, spec.search.simulations, record.rules.points)
    states = list(record.states())
    rules = counting.rules_by_area(record)
    insights = Analyst(spec, rules, seed).look_at_all(states, is_judged=record.counting is not None)
    if states[-1].is_over:
        insights[-1] = end = read_count(states[-1], counting.count(record))
        if record.counting and record.moves[-1].action == rules.points:
            # Between the last two passes the players were agreed on what is dead, whatever a search still doubts.
            insights[-2] = dataclasses.replace(insights[-2], win_rate=end.win_rate, lead=end.lead)
    return Review(record, spec.name, caution(spec, record.rules), insights)
