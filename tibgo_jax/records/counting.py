"""The count at the end of a record: without its dead stones, by area or by territory. docs/formats.md has the rules."""

import dataclasses
import itertools
import math

import numpy as np
from scipy import ndimage

from tibgo_jax.base.coordinates import BLACK, WHITE
from tibgo_jax.game import moves, referee
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.scoring import Score
from tibgo_jax.game.state import State
from tibgo_jax.records.record import Move, Record, played_handicap
from tibgo_jax.records.results import is_uncounted, stated_ending
from tibgo_jax.search import life

Pair = tuple[float, float]  # Black's, and White's


@dataclasses.dataclass(frozen=True, eq=False)
class Count:
    method: str  # "area", "territory" or "as it stands"
    score: Score  # of the board without its dead stones, by area
    dead: np.ndarray  # bool[P]
    owners: np.ndarray  # int8[P]: of the points that count, and of the living stones
    parts: dict[str, Pair]  # those that give any points; the first always

    @property
    def totals(self) -> Pair:
        black, white = np.sum(list(self.parts.values()), 0).tolist()
        return black, white

    @property
    def lead(self) -> float:
        """Black's."""
        return round(self.totals[0] - self.totals[1], 4)

    def marks(self, state: State) -> tuple[tuple[int, int], ...]:
        """As `Counting` holds them: the territories, and the dead stones as their captor's."""
        stones = np.asarray(state.stones)
        owners = np.where(self.dead, -stones, np.where(stones == 0, self.owners, 0))
        return tuple((point, int(owners[point])) for point in np.flatnonzero(owners).tolist())


def has_ended(record: Record, state: State) -> bool:
    """Whether it was played until `state`, its last position, could be counted.

    A margin alone does not say so, since records often leave the later moves out.
    """
    if state.is_over or (record.counting is not None and record.counting.marks is not None):
        return True
    ends_with_pass = [move.action for move in record.moves[-1:]] == [record.rules.points]
    if not record.result:
        return ends_with_pass
    states_margin = not math.isnan(stated_ending(record.result)[1])
    return states_margin and (ends_with_pass or life.looks_finished(record.rules, state))


def count(record: Record, dead: np.ndarray | None = None) -> Count:
    """Of its last position, as its `counting` says. `dead`, bool[P], overrules the marks and the judge."""
    counting = record.counting
    rules = record.rules
    if counting is None:
        return count_board(rules, record.state())
    state = record.state()
    stones = np.asarray(state.stones)
    marked = np.zeros(rules.points, np.int8)
    is_agreed = dead is None and counting.marks is not None
    for point, owner in counting.marks or ():
        marked[point] = owner
    if is_agreed:
        dead = life.chains_of(state, marked * stones < 0)
    elif dead is None and record.moves:  # a diagram is no game
        dead = life.dead_stones(rules, state, has_ended=has_ended(record, state))
    by_area = count_board(rules, state, np.zeros(rules.points, bool) if dead is None else dead)
    if counting.method == "area":
        passers = [move.colour for move in record.moves if move.action == rules.points and counting.has_button]
        others = {"Handicap": (0.0, float(counting.handicap_points)), "Button": _tally(np.array(passers[:1]), 0.5)}
        return dataclasses.replace(
            by_area, parts=by_area.parts | {key: each for key, each in others.items() if any(each)}
        )
    living = np.where(by_area.dead, 0, stones)
    territory = marked * (living == 0) if is_agreed and marked.any() else _territory(rules, state, by_area)
    captives = np.concatenate([_captured(record), stones[by_area.dead]])
    parts = {"Territory": _tally(territory), "Prisoners": _tally(-captives)}
    parts |= {name: pair for name, pair in by_area.parts.items() if name != "Area"}
    return Count("territory", by_area.score, by_area.dead, (living + territory).astype(np.int8), parts)


def count_board(rules: Rules, state: State, dead: np.ndarray | None = None) -> Count:
    """By area: without the `dead` stones, bool[P], or else as it stands."""
    method, dead = ("as it stands", np.zeros(rules.points, bool)) if dead is None else ("area", dead)
    living = moves.set_up(np.where(dead, 0, state.stones).tolist(), BLACK) if dead.any() else state
    score = referee.score(rules, living)
    bonuses = {
        "Corners": score.corners,
        "Centre": score.centre,
        "Symbols": score.symbols,
        f"Group tax ({score.groups[0]} to {score.groups[1]})": score.group_tax,
    }
    earned = {"Area": score.area} | {name: pair for name, pair in bonuses.items() if np.any(pair)}
    parts = {name: (float(black) + 0.0, float(white) + 0.0) for name, (black, white) in earned.items()}
    return Count(method, score, dead, np.ravel(score.ownership), parts | _komi(rules))


def result(record: Record, found: Count) -> str:
    """As SGF writes it. A resignation that the record states is the result, whatever the board shows."""
    return record.result if is_uncounted(record.result) else referee.result_text(found.lead)


def doubts(record: Record, found: Count, *, is_finished: bool) -> list[str]:
    """Sentences: what was assumed in the count, and where it is not the record's own result."""
    winner, margin = stated_ending(record.result)
    if not is_finished or is_uncounted(record.result):
        return [*record.assumptions, "The game was not played to its end, so this count decides nothing."]
    if math.isnan(winner) or (found.lead == margin if not math.isnan(margin) else np.sign(found.lead) == winner):
        return [*record.assumptions]
    unfilled = int(np.sum(found.owners == 0)) * (found.method != "territory")
    if abs(found.lead - margin) <= unfilled:
        return [
            *record.assumptions,
            f"The record's result differs, but {unfilled} neutral points are left unfilled.",
        ]
    komi = "" if math.isnan(margin) else f" It would with a komi of {record.rules.komi + found.lead - margin:g}."
    return [*record.assumptions, f"The record's result, {record.result[:40]}, does not follow from this count.{komi}"]


def rules_by_area(record: Record) -> Rules:
    """For a search, which counts area alone: the komi holds what handicap stones would add to Black's area.

    By territory the two counts may still differ by the point of the last move.
    """
    counting = record.counting
    rules = record.rules
    if counting is None:
        return rules
    handicap = len(rules.black_stones) - len(rules.white_stones) + played_handicap(record.moves, rules.size)
    extra_stones = max(0, handicap - 1)
    return rules.replace(
        komi=rules.komi + (extra_stones if counting.method == "territory" else counting.handicap_points)
    )


def _territory(rules: Rules, state: State, by_area: Count) -> np.ndarray:
    """int8[P]: the owner of each point without a living stone. The eyes of a seki are nobody's."""
    is_free = (np.asarray(state.stones) == 0) | by_area.dead
    seki = (life.judge(rules, state).seki & ~by_area.dead).reshape(rules.size, rules.size)
    in_seki = ndimage.binary_propagation(seki, mask=seki | is_free.reshape(seki.shape)).ravel()
    return by_area.owners * (is_free & ~in_seki)


def _captured(record: Record) -> np.ndarray:
    """The colour of each stone that a move took."""
    steps = zip(record.events, itertools.pairwise(record.positions()), strict=True)
    boards = [
        (np.asarray(old.stones), np.asarray(new.stones)) for event, (old, new) in steps if isinstance(event, Move)
    ]
    return np.concatenate([np.zeros(0, np.int8), *(old[(old != 0) & (new == 0)] for old, new in boards)])


def _tally(colours: np.ndarray, each: float = 1) -> Pair:
    return each * float(np.sum(colours == BLACK)), each * float(np.sum(colours == WHITE))


def _komi(rules: Rules) -> dict[str, Pair]:
    return {"Komi": (max(-rules.komi, 0.0) + 0.0, max(rules.komi, 0.0) + 0.0)} if rules.komi else {}
