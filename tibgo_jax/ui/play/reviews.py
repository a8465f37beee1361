"""Reviews for the page. Each request does one batch, so progress shows, and a review that is left costs no more."""

import functools
import threading
from collections.abc import Iterator
from typing import Any

from tibgo_jax.base.coordinates import to_action, to_vertices
from tibgo_jax.drawing import markup, svg, text
from tibgo_jax.game.rules import without_start
from tibgo_jax.players.analysis.insight import Insight
from tibgo_jax.players.analysis.review import Review
from tibgo_jax.players.analysis.reviewer import Progress, Reviewer
from tibgo_jax.players.specs import SearchSpec
from tibgo_jax.records import counting
from tibgo_jax.records.record import Record
from tibgo_jax.ui.review import cost_text

_UNDER_WAY = 8


class Reviews:
    def __init__(self, spec: SearchSpec, seed: int) -> None:
        self._lock = threading.Lock()
        self._reviewer = functools.lru_cache(maxsize=2)(lambda rules: Reviewer(spec, rules, seed))
        self._under_way: dict[Record, Iterator[Progress]] = {}

    def advance(self, record: Record) -> dict[str, Any]:
        """A finished review begins again, and then finds all its searches remembered."""
        with self._lock:
            rules = without_start(counting.rules_by_area(record))
            steps = self._under_way.pop(record, None) or self._reviewer(rules).steps(record)
            progress = next(steps)
            if progress.share < 1:
                self._under_way = dict([*self._under_way.items(), (record, steps)][-_UNDER_WAY:])
        return {
            "share": progress.share,
            "positions": list(map(outlook, progress.insights)),
            "mistakes": _mistakes(progress.review) if progress.review else None,
        }


def outlook(insight: Insight) -> dict[str, Any]:
    """What the graph and a hint show of a position."""
    size = insight.state.size
    found: dict[str, Any] = {
        "win_rate": insight.win_rate,
        "lead": insight.lead,
        "outlook": text.outlook(insight.win_rate, insight.lead),
    }
    for best in insight.candidates[:1]:
        found |= {"line": to_vertices(best.line, size), "hint": svg.hint_overlay(best.action, size)}
    return found


def _mistakes(review: Review) -> list[dict[str, Any]]:
    summary = review.summary()
    size = review.record.rules.size
    found = []
    for row in (summary["moves"][number - 1] for number in summary["mistakes"]):
        before = review.insights[row["number"] - 1]
        named = {point for reason in review.reasons.get(row["number"], ()) for point in reason.points}
        overlay = markup.mistake_overlay(
            before.state, to_action(row["move"], size), before.candidates[0].line, sorted(named)
        )
        found.append(row | {"cost": cost_text(row), "overlay": overlay})
    return found
