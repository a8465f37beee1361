"""The end of a review. Where nothing is left to fight for, a position is counted, whatever a search makes of it."""

import dataclasses
import functools

import numpy as np

from tibgo_jax.players.analysis.insight import Insight
from tibgo_jax.players.analysis.review import LEAST_MISTAKE, Review, cost
from tibgo_jax.records import counting
from tibgo_jax.search import life

_PATIENCE = 3  # doubtful moves in contested positions, after which the earlier ones are taken to be contested too


def counted(review: Review) -> Review:
    """With the count before and after each closing pass, and each doubtful move, that has nothing contested."""
    record, searched = review.record, review.insights
    if record.counting is None:
        return review
    moves = record.moves
    lead = functools.cache(functools.partial(_lead, review))
    has_ended = bool(searched[-1].state.is_over)
    # The record's own marks, prisoners and button hold for the positions before its end too.
    offset = (searched[-1].lead or 0) - lead(len(moves))[0] if has_ended else 0
    exact: dict[int, Insight] = {}
    misses = 0
    for at in reversed(range(len(moves))):
        is_closing = has_ended and at >= len(moves) - 2
        if not is_closing and cost(moves[at], *searched[at : at + 2]) < LEAST_MISTAKE:
            continue
        if misses == _PATIENCE or not life.is_well_filled(np.asarray(searched[at].state.stones)):
            break
        if lead(at)[1] or lead(at + 1)[1]:
            misses += 1
            continue
        for each in (at, at + 1):
            total = round(lead(each)[0] + offset, 4)
            exact[each] = dataclasses.replace(searched[each], win_rate=float(1 + np.sign(total)) / 2, lead=total)
    mixed = {at: searched[at : at + 2] for at in range(len(moves)) if (at in exact) != (at + 1 in exact)}
    return dataclasses.replace(review, insights=[exact.get(*each) for each in enumerate(searched)], compared=mixed)


def _lead(review: Review, at: int) -> tuple[float, bool]:
    """Black's after that many moves, once the dame are filled; and whether anything else is contested."""
    record, state = review.record, review.insights[at].state
    assert record.counting
    verdict = life.judge(record.rules, state)
    lead = counting.count_board(counting.rules_by_area(record), state, verdict.dead).lead
    if record.counting.method == "territory":  # which is the area, less a point for each stone played
        lead -= sum(move.colour for move in record.moves[:at] if move.action < record.rules.points)
    elif not state.is_over:
        lead += verdict.dame_lead
    return lead, bool(verdict.contested.any())
