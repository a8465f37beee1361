"""Reviewing a game, a batch at a time: every position alike, and then a closer look wherever the graph jumps.

A jump is a mistake, or something that the search saw too late. To tell which, the positions after the move and after
its best rivals get the same, longer search. The position before is then worth what the best of them is.
"""

import dataclasses
import itertools
from collections.abc import Generator, Iterator, Mapping, Sequence
from typing import NamedTuple

import jax
import numpy as np

from tibgo_jax.base.errors import UserError
from tibgo_jax.game import referee
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.state import State
from tibgo_jax.players.analysis import endings, reasons
from tibgo_jax.players.analysis.analyst import Analyst
from tibgo_jax.players.analysis.config import MOST_MOVES, check_fits
from tibgo_jax.players.analysis.insight import Candidate, Insight, read_count
from tibgo_jax.players.analysis.review import LEAST_MISTAKE, Review, cost, losses, worth
from tibgo_jax.players.specs import SearchSpec, caution
from tibgo_jax.records import counting
from tibgo_jax.records.record import Move, Record

_CPU_BOARDS, _ACCELERATOR_BOARDS = 16, 128  # searched at once, so that games of any length share one program
_DEEPER, _DEEPEST = 4, 1600  # times the player's simulations; but no more than this, unless the player's own are
_JUMP = 0.05  # in `worth`
_RIVALS = 2
_JUMPS_A_ROUND = 5  # with their rivals, a batch
_LEAST_ROUNDS = 4  # a closer look can move a jump to the move before or after
_MOVES_A_ROUND = 50  # in a longer game
_REMEMBERED = 4096  # positions
_NEARLY_DONE = 0.99

Rivals = Mapping[int, Insight]  # by action: the position after it


@dataclasses.dataclass(frozen=True)
class Progress:
    share: float  # of the work, roughly; 1 only at the end
    insights: list[Insight]  # of the first positions
    review: Review | None = None  # once there is one of each


class _Depth(NamedTuple):
    analyst: Analyst
    simulations: int


class Reviewer:
    """It remembers its searches, so a variation of a game costs only its new positions."""

    def __init__(self, spec: SearchSpec, rules: Rules, seed: int = 0) -> None:
        self._spec = spec
        self._rules = rules
        self._boards = _CPU_BOARDS if jax.default_backend() == "cpu" else _ACCELERATOR_BOARDS
        usual = spec.search.simulations
        deep = spec.search.replace(simulations=max(usual, min(_DEEPER * usual, _DEEPEST)))
        check_fits(self._boards, deep.simulations, rules.points)
        deeper = Analyst(dataclasses.replace(spec, search=deep), rules, seed)
        # PUCT finds the same when a longer search is cut short, which saves a compilation. Gumbel plans by its length.
        is_shared = deep.algorithm == "puct" or deep == spec.search
        self._usual = _Depth(deeper if is_shared else Analyst(spec, rules, seed), usual)
        self._deep = _Depth(deeper, deep.simulations)
        self._seen: dict[tuple[_Depth, bool, bytes], Insight] = {}

    def steps(self, record: Record) -> Iterator[Progress]:
        """One after each batch. The last has the finished review."""
        if len(record.moves) > MOST_MOVES:
            raise UserError(f"the game is over the limit of {MOST_MOVES:,} moves")
        states = jax.device_get(list(record.states()))
        moves = record.moves
        rounds = max(_LEAST_ROUNDS, len(moves) // _MOVES_A_ROUND)
        first_share = len(states) / (len(states) + _DEEPER * rounds * self._boards)
        looked = yield from self._first_look(record, states, first_share)
        if states[-1].is_over:
            looked[-1] = read_count(states[-1], counting.count(record))
        notes = " ".join(filter(None, [caution(self._spec, record.rules), *record.assumptions]))
        rivals: dict[int, Rivals] = {}
        for done in itertools.count():
            insights = settled(looked, moves, rivals)
            review = Review(record, self._spec.name, notes, insights)
            if done == rounds or not (jumps := _largest_jumps(insights, rivals)):
                break
            yield Progress(first_share + (1 - first_share) * done / rounds, insights, review)
            edges = [(at, action) for at in jumps for action in _rival_actions(looked[at], moves[at])]
            after = [referee.play(self._rules, states[at], moves[at].colour, action) for at, action in edges]
            found = self._look(self._deep, [*(states[at + 1] for at in jumps), *after], record)
            for at, insight in zip(jumps, found, strict=False):
                looked[at + 1] = looked[at + 1] if states[at + 1].is_over else insight
                rivals[at] = {a: each for (of, a), each in zip(edges, found[len(jumps) :], strict=True) if of == at}
        review = endings.counted(review)
        found_reasons = yield from self._reasons(review, rivals)
        yield Progress(1, review.insights, dataclasses.replace(review, reasons=found_reasons))

    def _first_look(
        self, record: Record, states: list[State], share: float
    ) -> Generator[Progress, None, list[Insight]]:
        looked: list[Insight] = []
        while rest := states[len(looked) :]:
            new = [at for at, state in enumerate(rest) if self._key(self._usual, state, record) not in self._seen]
            looked += self._look(self._usual, rest[: min(new[self._boards :], default=len(rest))], record)
            if len(looked) < len(states):
                yield Progress(share * len(looked) / len(states), list(looked))
        return looked

    def _look(self, depth: _Depth, states: Sequence[State], record: Record) -> list[Insight]:
        """No more of them than a batch holds may be new."""
        keys = [self._key(depth, state, record) for state in states]
        known = {key: self._seen[key] for key in keys if key in self._seen}
        if new := {key: jax.device_get(state) for key, state in zip(keys, states, strict=True) if key not in known}:
            analyst, simulations = depth
            found = analyst.look_at_all(
                [*new.values()], simulations, is_judged=bool(record.counting), least=self._boards
            )
            known |= zip(new, found, strict=True)
        self._seen = dict(list((self._seen | known).items())[-_REMEMBERED:])
        return [known[key] for key in keys]

    @staticmethod
    def _key(depth: _Depth, state: State, record: Record) -> tuple[_Depth, bool, bytes]:
        return depth, record.counting is None, b"".join(np.asarray(each).tobytes() for each in jax.tree.leaves(state))

    def _reasons(
        self, review: Review, rivals: Mapping[int, Rivals]
    ) -> Generator[Progress, None, dict[int, list[reasons.Reason]]]:
        """Each speaks of the position after the better move, so that is searched too, unless it was a rival."""
        insights = review.insights
        moves = review.record.moves
        costs = (cost(move, *review.around(at)) for at, move in enumerate(moves))
        best = {at: insights[at].candidates[0] for at, each in enumerate(costs) if each >= LEAST_MISTAKE}
        better = {at: rivals[at][each.action] for at, each in best.items() if each.action in rivals.get(at, {})}
        while unseen := [at for at in best if at not in better][: self._boards]:
            yield Progress(_NEARLY_DONE, insights, review)
            after = [referee.play(self._rules, insights[at].state, moves[at].colour, best[at].action) for at in unseen]
            better |= zip(unseen, self._look(self._usual, after, review.record), strict=True)

        def why(at: int) -> list[reasons.Reason]:
            after = insights[at + 1]
            played = [moves[at].action, *(each.action for each in after.candidates[:1])]
            lines = (played, after.ownership), (best[at].line, better[at].ownership)
            return reasons.why(self._rules, insights[at].state, *lines, losses(moves[at], *review.around(at))[1])

        return {at + 1: why(at) for at in best}


def review(record: Record, spec: SearchSpec, seed: int = 0) -> Review:
    *_, last = Reviewer(spec, counting.rules_by_area(record), seed).steps(record)
    assert last.review
    return last.review


def settled(looked: Sequence[Insight], moves: Sequence[Move], rivals: Mapping[int, Rivals]) -> list[Insight]:
    """Each position that has `rivals` is worth the best of them and of the move played. The last go first."""
    insights = list(looked)
    for at in sorted(rivals, reverse=True):
        colour = moves[at].colour
        before = insights[at]
        after = {moves[at].action: insights[at + 1], **rivals[at]}
        ranked = [
            Candidate(
                action,
                int(before.visits[action]),
                float(before.policy[action]),
                found.win_rate,
                found.lead,
                [action, *(found.candidates[0].line if found.candidates else [])],
            )
            for action, found in sorted(after.items(), key=lambda item: -colour * worth(item[1]))
        ]
        others = [each for each in before.candidates if each.action not in after]
        insights[at] = dataclasses.replace(
            before, win_rate=ranked[0].win_rate, lead=ranked[0].lead, candidates=ranked + others
        )
    return insights


def _largest_jumps(insights: Sequence[Insight], examined: Mapping[int, Rivals]) -> list[int]:
    """Either way: a move that gains shows that the position before it was misjudged."""
    jumps = np.abs(np.diff([worth(each) for each in insights]))
    return [at for at in np.argsort(-jumps).tolist() if jumps[at] >= _JUMP and at not in examined][:_JUMPS_A_ROUND]


def _rival_actions(before: Insight, played: Move) -> list[int]:
    return [each.action for each in before.candidates if each.action != played.action][:_RIVALS]
