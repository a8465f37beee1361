"""The game that a controller has laid out. It knows nothing of our starting stones, and may send them as moves."""

import dataclasses
import functools
from collections.abc import Sequence

import jax
import numpy as np

from tibgo_jax.base.coordinates import BLACK, WHITE
from tibgo_jax.base.errors import UserError
from tibgo_jax.game import referee
from tibgo_jax.game.core import Game
from tibgo_jax.game.point_sets import Points, each, grid_of
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.state import State
from tibgo_jax.records.record import Counting, Move, Record, played_handicap
from tibgo_jax.ui.gtp.kata_rules import Scoring


@dataclasses.dataclass(frozen=True)
class _Moment:
    record: Record  # which may go on beyond it
    moves: int
    state: State
    unsent: frozenset[Move] = frozenset()  # starting stones that the controller has not laid out

    @functools.cached_property
    def stones(self) -> tuple[Points, ...]:
        """Black's, and White's."""
        stones = np.asarray(self.state.stones)
        return tuple(grid_of(self.state.size).pack(stones == colour) for colour in (BLACK, WHITE))


class Table:
    def __init__(self, rules: Rules, scoring: Scoring) -> None:
        self.rules = rules  # of the next game. Their komi holds for this one too.
        self.scoring = scoring
        self.clear()

    @property
    def state(self) -> State:
        return self._history[-1].state

    @property
    def record(self) -> Record:
        now = self._history[-1]
        record = dataclasses.replace(now.record.cut(now.moves), rules=now.record.rules.replace(komi=self.rules.komi))
        if self._is_loaded:
            return record
        # Some controllers send a handicap as Black's first moves.
        handicap = self._handicap or (not _stones(record.rules) and played_handicap(record.moves, record.rules.size))
        return dataclasses.replace(record, counting=self.scoring.counting(handicap))

    @property
    def judged_by(self) -> Counting | None:
        """None where every stone counts as alive."""
        return self.record.counting if self.scoring.is_judged else None

    def turn_of(self, colour: int) -> State:
        """The position for a move of our own. Where superko may hold, a point that would repeat one is banned.

        Under area scoring that is assumed whatever the controller says, since most such rules have it.
        """
        state = jax.device_get(referee.turn_of(self.state, colour))
        counting = self.record.counting
        if self.scoring.ko == "SIMPLE" and (self.rules.base != "chinese" or (counting and counting.method != "area")):
            return state
        grid = grid_of(self.rules.size)
        earlier = {moment.stones[::colour] for moment in self._history}
        own, other = self._history[-1].stones[::colour]
        moves = ((point, grid.play(own, other, point, "ko")) for point in each(grid.all & ~(own | other)))
        repeats = sum(point for point, after in moves if after and after[:2] in earlier)
        return state.replace(banned=state.banned | grid.unpack(repeats))

    @property
    def is_empty(self) -> bool:
        """As far as the controller knows."""
        now = self._history[-1]
        return not now.moves and now.unsent >= _stones(now.record.rules)

    def clear(self) -> None:
        self._handicap = 0
        self._is_loaded = False  # then it is counted as its file says
        self._history = [self._start(self.rules, _stones(self.rules))]

    def load(self, record: Record) -> None:
        self._history = [_Moment(record, moves, state) for moves, state in enumerate(record.states())]
        stones = 0 if record.rules.white_stones else len(record.rules.black_stones)
        self._handicap = stones if stones > 1 else 0
        self._is_loaded = True
        self.rules = self.rules.resized(record.rules.size).replace(komi=record.rules.komi)

    def place_handicap(self, points: Sequence[int], *, may_be_our_start: bool) -> None:
        """The board then holds these alone, as the controller's does. Sabaki sends Black's starting stones so."""
        rules = self.rules.replace(black_stones=(), white_stones=(), first_player="white").with_stones(BLACK, points)
        missing = _stones(self.rules) - _stones(rules)
        is_our_start = may_be_our_start and all(move.colour == WHITE for move in missing)
        self._handicap = len(points)
        self._is_loaded = False
        self._history = [self._start(rules, missing if is_our_start else frozenset())]

    def change_rules(self, rules: Rules, scoring: Scoring) -> None:
        """The position stays, unless the controller has yet to lay out any of it."""
        was_empty = self.is_empty
        if not was_empty:
            record = self.record
            start = {name: getattr(record.rules, name) for name in ("black_stones", "white_stones", "first_player")}
            changed = dataclasses.replace(record, rules=rules.replace(**start))
            unsent = self._history[-1].unsent
            self._history = [_Moment(changed, moves, state, unsent) for moves, state in enumerate(changed.states())]
        self.rules = rules
        self.scoring = scoring
        self._is_loaded = False
        if was_empty:
            self.clear()

    def play(self, move: Move, *, is_own: bool = False) -> None:
        """A move of our own is never a starting stone."""
        now = self._history[-1]
        unsent = now.unsent - {move}
        there = now.state.stones[move.action] if move in now.unsent and not is_own else None
        if there == move.colour:
            self._history.append(dataclasses.replace(now, unsent=unsent))
        elif there == 0 and not now.moves:
            self._history.append(self._start(now.record.rules.with_stones(move.colour, [move.action]), unsent))
        else:
            state = referee.play(self.rules, now.state, move.colour, move.action)
            record = now.record.cut(now.moves)
            self._history.append(_Moment(record.with_events((*record.events, move)), now.moves + 1, state, unsent))

    def undo(self) -> None:
        if len(self._history) == 1:
            raise UserError("no move has been played")
        self._history.pop()

    def _start(self, rules: Rules, unsent: frozenset[Move]) -> _Moment:
        return _Moment(Record(rules), 0, Game(rules).init(), unsent)


def _stones(rules: Rules) -> frozenset[Move]:
    return frozenset(Move(colour, point) for point, colour in enumerate(rules.starting_stones) if colour)
