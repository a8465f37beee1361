"""The game that a controller has laid out. It knows nothing of our starting stones, and may send them as moves."""

import dataclasses
from collections.abc import Sequence

from tibgo_jax.base.coordinates import BLACK, WHITE
from tibgo_jax.base.errors import UserError
from tibgo_jax.game import referee
from tibgo_jax.game.core import Game
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.state import State
from tibgo_jax.records.record import Move, Record
from tibgo_jax.ui.gtp.kata_rules import Scoring


@dataclasses.dataclass(frozen=True)
class _Moment:
    record: Record  # which may go on beyond it
    moves: int
    state: State
    unsent: frozenset[Move] = frozenset()  # starting stones that the controller has not laid out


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
        return dataclasses.replace(now.record.cut(now.moves), rules=now.record.rules.replace(komi=self.rules.komi))

    @property
    def is_empty(self) -> bool:
        """As far as the controller knows."""
        now = self._history[-1]
        return not now.moves and now.unsent >= _stones(now.record.rules)

    def clear(self) -> None:
        self._handicap = 0
        self._history = [self._start(self.rules, _stones(self.rules))]

    def load(self, record: Record) -> None:
        self._history = [_Moment(record, moves, state) for moves, state in enumerate(record.states())]
        stones = 0 if record.rules.white_stones else len(record.rules.black_stones)
        self._handicap = stones if stones > 1 else 0
        self.rules = self.rules.resized(record.rules.size).replace(komi=record.rules.komi)

    def place_handicap(self, points: Sequence[int], *, may_be_our_start: bool) -> None:
        """The board then holds these alone, as the controller's does. Sabaki sends Black's starting stones so."""
        rules = self.rules.replace(black_stones=(), white_stones=(), first_player="white").with_stones(BLACK, points)
        missing = _stones(self.rules) - _stones(rules)
        is_our_start = may_be_our_start and all(move.colour == WHITE for move in missing)
        self._handicap = len(points)
        self._history = [self._start(rules, missing if is_our_start else frozenset())]

    def change_rules(self, rules: Rules, scoring: Scoring) -> None:
        """The position stays, unless the controller has yet to lay out any of it."""
        was_empty = self.is_empty
        if not was_empty:
            record = self.record
            start = {name: getattr(record.rules, name) for name in ("black_stones", "white_stones", "first_player")}
            changed = dataclasses.replace(
                record, rules=rules.replace(**start), counting=scoring.counting(self._handicap)
            )
            unsent = self._history[-1].unsent
            self._history = [_Moment(changed, moves, state, unsent) for moves, state in enumerate(changed.states())]
        self.rules = rules
        self.scoring = scoring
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
        return _Moment(Record(rules, counting=self.scoring.counting(self._handicap)), 0, Game(rules).init(), unsent)


def _stones(rules: Rules) -> frozenset[Move]:
    return frozenset(Move(colour, point) for point, colour in enumerate(rules.starting_stones) if colour)
