"""One search of one position, in plain numbers. Win rates and leads are Black's, and a draw is half a win."""

import dataclasses
import itertools

import numpy as np

from tibgo_jax.base.coordinates import BLACK, COLOUR_NAMES, to_vertices
from tibgo_jax.drawing import svg, text
from tibgo_jax.drawing.cards import figure, side_by_side, table
from tibgo_jax.game.state import State
from tibgo_jax.records.counting import Count
from tibgo_jax.search import reading
from tibgo_jax.search.policies import SearchResult

_POLICY_MOVES = 10  # shown by a player without simulations


@dataclasses.dataclass(frozen=True)
class Candidate:
    action: int
    visits: int
    prior: float
    win_rate: float
    lead: float | None  # None from a player that predicts no owners
    line: list[int]  # this action, then the most visited answers


@dataclasses.dataclass(frozen=True, eq=False)
class Insight:
    state: State = dataclasses.field(repr=False)
    win_rate: float  # after the best move
    lead: float | None
    candidates: list[Candidate]  # best first; none once the game is over
    policy: np.ndarray = dataclasses.field(repr=False)  # float32[P + 1], before the search
    visits: np.ndarray = dataclasses.field(repr=False)  # int32[P + 1]
    ownership: np.ndarray | None = dataclasses.field(repr=False)  # float32[P]: from +1, surely Black's, to -1

    def with_candidates(self, least: int) -> list[Candidate]:
        """The candidates, and then the likeliest moves that were not searched, which get the position's own outlook."""
        searched = {each.action for each in self.candidates}
        others = [a for a in np.argsort(-self.policy).tolist() if self.policy[a] > 0 and a not in searched]
        unsearched = (Candidate(a, 0, float(self.policy[a]), self.win_rate, self.lead, [a]) for a in others)
        return [*self.candidates, *itertools.islice(unsearched, max(0, least - len(searched)))]

    def _repr_html_(self) -> str:
        return _card(self)


def for_mover(win_rate: float, colour: int) -> float:
    return win_rate if colour == BLACK else 1 - win_rate


def read_search(state: State, found: SearchResult) -> Insight:
    """`found` is for this one board, on the host."""
    mover = int(state.to_play)
    root = found.root
    tree = found.tree
    unsearched = mover * float(root.value), None if root.lead is None else mover * float(root.lead)
    visited = {int(action): (mover * float(found.action_values[action]), None) for action in found.visits.nonzero()[0]}
    outlooks = reading.outlooks(tree) if tree else visited
    ranked = np.lexsort((-found.prior, -found.visits, np.arange(len(found.prior)) != found.action))
    candidates = []
    for action in ranked[: len(outlooks) or min(_POLICY_MOVES, np.count_nonzero(found.prior))].tolist():
        result, lead = outlooks.get(action, unsearched)
        line = reading.best_line(tree, action) if tree else [action]
        visits = int(found.visits[action])
        prior = float(found.prior[action])
        candidates.append(Candidate(action, visits, prior, (1 + result) / 2, lead, line))
    best = candidates[0]
    ownership = None if root.ownership is None else mover * np.asarray(root.ownership)
    return Insight(
        state, best.win_rate, best.lead, candidates, np.array(found.prior), np.array(found.visits), ownership
    )


def read_count(state: State, count: Count) -> Insight:
    """Of a finished game, where nothing is left to estimate."""
    nothing = np.zeros(state.size**2 + 1, np.int32)
    return Insight(state, float(1 + np.sign(count.lead)) / 2, count.lead, [], 0.0 * nothing, nothing, count.owners)


def read_last_pass(state: State, count: Count) -> Insight:
    """Of a position in which the opponent has passed, and nothing is left to play for."""
    counted = read_count(state, count)
    passing = state.size**2
    best = Candidate(passing, 1, 1.0, counted.win_rate, counted.lead, [passing])
    only = np.arange(passing + 1) == passing
    return dataclasses.replace(counted, candidates=[best], policy=np.float32(only), visits=np.int32(only))


def _card(insight: Insight, width: int = 290) -> str:
    """The policy, the visits and the owners side by side, over the moves that were compared."""
    state = insight.state
    size = insight.state.size
    overlays = {
        "The policy, in percent": svg.policy_overlay(insight.policy, size),
        "The search's visits": svg.visits_overlay(insight.visits, size),
    }
    if insight.ownership is not None:
        overlays["The expected owners"] = svg.ownership_overlay(insight.ownership, state)
    rows = [
        [line[0], str(move.visits), f"{move.prior:.1%}", f"{move.win_rate:.0%}", text.lead(move.lead), " ".join(line)]
        for move in insight.candidates
        for line in [to_vertices(move.line, size)]
    ]
    turn = "The game is over" if state.is_over else f"{COLOUR_NAMES[int(state.to_play)]} to play"
    return (
        f"<p><b>{turn}.</b> {text.outlook(insight.win_rate, insight.lead)}</p>"
        + side_by_side(figure(svg.board_svg(state, each, width=width), name, width) for name, each in overlays.items())
        + (table(["Move", "Visits", "Policy", "Black's win rate", "Lead", "Line"], rows) if rows else "")
    )
