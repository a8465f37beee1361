"""The GTP commands. docs/formats.md lists them, with what each does under Tibetan rules."""

import dataclasses
import functools
import math
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tibgo_jax.base.coordinates import BLACK, COLOUR_WORDS, WHITE, to_action, to_vertex, to_vertices
from tibgo_jax.base.errors import OffBoardError, UserError
from tibgo_jax.base.version import VERSION
from tibgo_jax.game import referee
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.state import State
from tibgo_jax.players.specs import RandomSpec, SearchSpec, check_plays
from tibgo_jax.records import sgf, sgf_text
from tibgo_jax.records.counting import Count, count
from tibgo_jax.records.judge import judge
from tibgo_jax.records.record import Counting, Move, Record
from tibgo_jax.ui.boards import board_text
from tibgo_jax.ui.gtp.clock import Clock
from tibgo_jax.ui.gtp.protocol import Handler
from tibgo_jax.ui.gtp.thinker import Thinker

_COMMANDS = (
    *("protocol_version", "name", "version", "known_command", "list_commands", "quit"),
    *("boardsize", "clear_board", "komi", "play", "genmove", "undo", "loadsgf"),
    *("showboard", "final_score", "final_status_list", "time_settings", "time_left", "lz-analyze"),
)


class Engine:
    """Each public method is the command of that name, and takes its words."""

    _record: Record
    _history: list[State]  # the position before each move that `undo` can take back, and the present one
    _sent: list[Move]  # starting stones that the controller has laid out too
    _unsent: set[Move]

    def __init__(
        self, spec: RandomSpec | SearchSpec, rules: Rules, seed: int = 0, *, as_it_stands: bool = False
    ) -> None:
        self._spec = spec
        self._rules = rules
        self._usual_counting = None if as_it_stands else Counting()
        self._thinker = functools.lru_cache(maxsize=2)(lambda rules: Thinker(spec, rules, seed))
        self._thinker(rules)  # so that weights that do not fit are refused at the start
        self._new_clock = Clock()
        self.handlers: dict[str, Handler] = {name: getattr(self, name.replace("-", "_")) for name in _COMMANDS}
        self.clear_board()

    def protocol_version(self) -> str:
        return "2"

    def name(self) -> str:
        return "tibgo-jax"

    def version(self) -> str:
        return VERSION

    def known_command(self, name: str) -> str:
        return str(name in _COMMANDS).lower()

    def list_commands(self) -> str:
        return "\n".join(_COMMANDS)

    def quit(self, *ignored: str) -> None:
        pass

    def boardsize(self, size: str) -> None:
        points_a_side = _whole_number(size)
        try:
            rules = self._rules.resized(points_a_side)
            check_plays(self._spec, rules)
        except UserError:
            raise UserError("unacceptable size") from None
        self._rules = rules
        self.clear_board()

    def clear_board(self) -> None:
        self._start_from(Record(self._rules, counting=self._usual_counting))
        self._unsent = {Move(colour, point) for point, colour in enumerate(self._rules.starting_stones) if colour}

    def komi(self, komi: str) -> None:
        self._rules = self._rules.replace(komi=_number(komi))

    def play(self, colour: str, vertex: str) -> None:
        mover = _colour(colour)
        try:
            move = Move(mover, to_action(vertex, self._rules.size))
        except OffBoardError as error:
            raise UserError(f"illegal move: {error}") from None
        except UserError as error:
            raise UserError(f"syntax error: {error}") from None
        if move in self._unsent and all(state is self._history[0] for state in self._history):
            # The controller is laying out a starting stone that is there already. It may `undo` that too.
            self._history.append(self._history[0])
            self._sent.append(move)
            self._unsent.remove(move)
        else:
            self._play(move)

    def genmove(self, colour: str) -> str:
        mover = _colour(colour)
        began = time.monotonic()
        state = referee.turn_of(self._history[-1], mover)
        seconds = self._clocks[mover].allowance(int(np.sum(state.stones == 0)))
        action = self._thinker(self._rules).choose(state, seconds, is_judged=self._record.counting is not None)
        self._play(Move(mover, action))
        self._clocks[mover] = self._clocks[mover].after_move(time.monotonic() - began)
        return to_vertex(action, self._rules.size)

    def undo(self) -> None:
        if len(self._history) == 1:
            raise UserError("cannot undo")
        if self._history.pop() is self._history[0]:
            self._unsent.add(self._sent.pop())
        else:
            self._record = self._record.cut(len(self._record.moves) - 1)

    def loadsgf(self, *words: str) -> str:
        """GTP cannot quote, so the words are one path with spaces, and then perhaps a move number."""
        has_number = len(words) > 1 and words[-1].isdecimal()
        path = Path(" ".join(words[:-1] if has_number else words))
        try:
            game = sgf_text.Collection.read(path).game(1)
            record = sgf.parse_game(game, self._rules)
            own = sgf.parse_game(game)
            check_plays(self._spec, record.rules)
            # An engine of ordinary Go counts as the file's rules do.
            counting = self._usual_counting and (own if own.rules.base == record.rules.base else record).counting
            record = dataclasses.replace(record, counting=counting)
            self._start_from(record.cut(max(_whole_number(words[-1]), 1) - 1) if has_number else record)
            self._rules = self._rules.resized(record.rules.size).replace(komi=record.rules.komi)
        except UserError as error:
            raise UserError(f"cannot load file: {error}") from None
        return "black" if self._history[-1].to_play == BLACK else "white"

    def showboard(self) -> str:
        return "\n" + board_text(self._history[-1])

    def final_score(self) -> str:
        return referee.result_text(self._count().lead)

    def final_status_list(self, status: str) -> str:
        if status.lower() not in ("alive", "dead", "seki"):
            raise UserError("syntax error: the status is alive, dead or seki")
        state = self._history[-1]
        dead = self._count().dead
        seki = judge(self._rules, state).seki & ~dead if self._record.counting else np.zeros_like(dead)
        by_status = {"dead": dead, "seki": seki, "alive": (np.asarray(state.stones) != 0) & ~dead & ~seki}
        stones = np.flatnonzero(by_status[status.lower()])
        names = np.asarray(state.chains)
        chains = [stones[names[stones] == name] for name in dict.fromkeys(names[stones])]
        return "\n".join(" ".join(to_vertices(chain, self._rules.size)) for chain in chains)

    def time_settings(self, main: str, period: str, stones: str) -> None:
        self._new_clock = Clock.start(max(_number(main), 0), max(_number(period), 0), _whole_number(stones))
        self._clocks = dict.fromkeys((BLACK, WHITE), self._new_clock)
        if self._new_clock != Clock():
            _ = self._thinker(self._rules).seconds_a_simulation

    def time_left(self, colour: str, seconds: str, stones: str) -> None:
        player = _colour(colour)
        left = max(_number(seconds), 0)
        self._clocks[player] = dataclasses.replace(self._clocks[player], seconds=left, stones=_whole_number(stones))

    def lz_analyze(self, *words: str) -> Iterator[str]:
        rest = [word for word in words if word != "interval"]
        colour = int(self._history[-1].to_play)
        if rest and rest[0].lower() in COLOUR_WORDS:
            colour = _colour(rest.pop(0))
        if len(rest) > 1:
            raise UserError("syntax error: lz-analyze takes a colour and an interval")
        centiseconds = _whole_number(rest[0]) if rest else 100
        state = referee.turn_of(self._history[-1], colour)
        is_judged = self._record.counting is not None
        return self._thinker(self._rules).analyze(state, centiseconds / 100, is_judged=is_judged)

    def _count(self) -> Count:
        return count(dataclasses.replace(self._record, rules=self._record.rules.replace(komi=self._rules.komi)))

    def _start_from(self, record: Record) -> None:
        self._history = list(record.states())
        self._record = record
        self._sent = []
        self._unsent = set()
        self._clocks = dict.fromkeys((BLACK, WHITE), self._new_clock)

    def _play(self, move: Move) -> None:
        try:
            self._history.append(referee.play(self._rules, self._history[-1], move.colour, move.action))
        except referee.IllegalMoveError as error:
            raise UserError(f"illegal move: {error}") from None
        self._record = self._record.with_events((*self._record.events, move))


def _colour(word: str) -> int:
    if word.lower() not in COLOUR_WORDS:
        raise UserError(f"syntax error: {word!r} is not a colour")
    return COLOUR_WORDS[word.lower()]


def _number(word: str) -> float:
    try:
        if math.isfinite(number := float(word)) and abs(number) < 2**31:
            return number
    except ValueError:
        pass
    raise UserError(f"syntax error: {word!r} is not a number in range")


def _whole_number(word: str) -> int:
    if not word.isdecimal():
        raise UserError(f"syntax error: {word!r} is not a whole number")
    return int(_number(word))
