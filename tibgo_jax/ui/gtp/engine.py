"""The GTP commands. docs/gtp.md lists them, with what each does under Tibetan rules."""

import dataclasses
import functools
import json
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from tibgo_jax.base.coordinates import BLACK, WHITE, to_vertex, to_vertices
from tibgo_jax.base.version import VERSION
from tibgo_jax.game import layouts, referee
from tibgo_jax.game.rules import Rules, without_start
from tibgo_jax.players.analysis.insight import Insight
from tibgo_jax.players.specs import RandomSpec, SearchSpec, caution, check_plays
from tibgo_jax.records import counting, sgf, sgf_text
from tibgo_jax.records.record import Move
from tibgo_jax.search.life import judge
from tibgo_jax.ui.boards import board_text
from tibgo_jax.ui.gtp import endings, kata_rules, words
from tibgo_jax.ui.gtp.analysis import Request
from tibgo_jax.ui.gtp.clock import Clock
from tibgo_jax.ui.gtp.kata_rules import Scoring
from tibgo_jax.ui.gtp.protocol import Handler, Stream, say
from tibgo_jax.ui.gtp.table import Table
from tibgo_jax.ui.gtp.thinker import Thinker, keeps_to_moves
from tibgo_jax.ui.gtp.words import SYNTAX, Refusal, refused_as

_COMMANDS = (
    *("protocol_version", "name", "version", "known_command", "list_commands", "quit"),
    *("boardsize", "clear_board", "komi", "play", "genmove", "undo", "loadsgf"),
    *("fixed_handicap", "place_free_handicap", "set_free_handicap"),
    *("showboard", "final_score", "final_status_list", "time_settings", "time_left"),
    *("kgs-time_settings", "kgs-genmove_cleanup", "kgs-rules", "kata-get-rules", "kata-set-rules", "stop"),
    *("lz-analyze", "lz-genmove_analyze", "kata-analyze", "kata-genmove_analyze"),
)
_TIME_SYSTEMS = {"none": 0, "absolute": 1, "byoyomi": 3, "canadian": 3}  # KGS's, with how many numbers each takes


class Engine:
    """Each public method is the command of that name, and takes its words."""

    def __init__(
        self,
        spec: RandomSpec | SearchSpec,
        rules: Rules,
        seed: int = 0,
        *,
        as_it_stands: bool = False,
        may_resign: bool = True,
    ) -> None:
        self._spec = spec
        self._table = Table(rules, Scoring.usual(rules, is_judged=not as_it_stands))
        self._may_resign = may_resign
        self._seed = seed
        self._thinkers = functools.lru_cache(maxsize=2)(self._new_thinker)
        _ = self._thinker  # so that weights that do not fit are refused at the start
        self._new_clock = Clock()
        known = [name for name in _COMMANDS if name != "kgs-genmove_cleanup" or keeps_to_moves(spec)]
        self.handlers: dict[str, Handler] = {name: getattr(self, name.replace("-", "_")) for name in known}
        self._begin()

    def protocol_version(self) -> str:
        return "2"

    def name(self) -> str:
        return "tibgo-jax"

    def version(self) -> str:
        return VERSION

    def known_command(self, name: str) -> str:
        return str(name in self.handlers).lower()

    def list_commands(self) -> str:
        return "\n".join(self.handlers)

    def quit(self, *ignored: str) -> None:
        pass

    def stop(self) -> None:
        """Like any command, it has ended an analysis by coming."""

    def boardsize(self, size: str) -> None:
        with refused_as("unacceptable size"):
            check_plays(self._spec, rules := self._table.rules.resized(words.whole_number(size)))
        self._table.rules = rules
        self.clear_board()

    def clear_board(self) -> None:
        self._table.clear()
        self._begin()

    def komi(self, komi: str) -> None:
        self._table.rules = self._table.rules.replace(komi=words.number(komi))

    def play(self, colour: str, vertex: str) -> None:
        with refused_as("illegal move"):
            self._table.play(Move(words.colour(colour), words.action(vertex, self._size, off_board="illegal move")))

    def undo(self) -> None:
        with refused_as("cannot undo"):
            self._table.undo()
        self._despair.clear()

    def loadsgf(self, *arguments: str) -> str:
        """GTP cannot quote, so the words are one path with spaces, and then perhaps a move number."""
        has_number = len(arguments) > 1 and arguments[-1].isdecimal()
        with refused_as("cannot load file"):
            game = sgf_text.Collection.read(Path(" ".join(arguments[:-1] if has_number else arguments))).game(1)
            record = sgf.parse_game(game, self._table.rules)
            own = sgf.parse_game(game)
            if "chinese" not in (own.rules.base, record.rules.base):  # such a record knows its own game best
                is_alike = own.rules.base == record.rules.base
                rules = record.rules.replace(komi=own.rules.komi) if is_alike else own.rules
                record = dataclasses.replace(own, rules=rules)
            check_plays(self._spec, record.rules)
            # An engine of ordinary Go counts as the file's rules do.
            its_counting = (own if own.rules.base == record.rules.base else record).counting
            record = dataclasses.replace(record, counting=its_counting if self._table.scoring.is_judged else None)
            self._table.load(record.cut(max(words.whole_number(arguments[-1]), 1) - 1) if has_number else record)
        say(*record.assumptions)
        self._begin()
        return "black" if self._table.state.to_play == BLACK else "white"

    def fixed_handicap(self, count: str) -> str:
        with refused_as("invalid number of stones"):
            points = layouts.handicap_stones(self._handicap(count), self._size)
        return self._place_handicap(points)

    def place_free_handicap(self, count: str) -> str:
        """On the fixed points, and then wherever there is most room. It may place fewer than are asked for."""
        stones = self._handicap(count)
        points = layouts.handicap_stones(min(stones, layouts.most_handicap(self._size)), self._size)
        board = [point in points for point in range(self._size**2)]
        return self._place_handicap(points + layouts.spare_points(board, stones - len(points), self._size))

    def set_free_handicap(self, *vertices: str) -> None:
        points = [words.action(vertex, self._size, off_board="bad vertex list") for vertex in vertices]
        if len(points) < 2:
            raise Refusal("bad vertex list", "a handicap is at least two stones")
        with refused_as("bad vertex list"):
            self._place_handicap(points, may_be_our_start=True)

    def showboard(self) -> str:
        return "\n" + board_text(self._table.state)

    def final_score(self) -> str:
        return referee.result_text(counting.count(self._table.record).lead)

    def final_status_list(self, status: str) -> str:
        if status.lower() not in ("alive", "dead", "seki"):
            raise Refusal(SYNTAX, "the status is alive, dead or seki")
        state = self._table.state
        dead = counting.count(self._table.record).dead
        seki = judge(self._table.rules, state).seki & ~dead if self._table.judged_by else np.zeros_like(dead)
        by_status = {"dead": dead, "seki": seki, "alive": (np.asarray(state.stones) != 0) & ~dead & ~seki}
        stones = np.flatnonzero(by_status[status.lower()])
        names = np.asarray(state.chains)
        chains = [stones[names[stones] == name] for name in dict.fromkeys(names[stones])]
        return "\n".join(" ".join(to_vertices(chain, self._size)) for chain in chains)

    def time_settings(self, main: str, period: str, stones: str) -> None:
        self._set_clock(Clock.start(words.seconds(main), words.seconds(period), words.whole_number(stones)))

    def kgs_time_settings(self, system: str, *numbers: str) -> None:
        if _TIME_SYSTEMS.get(system := system.lower()) != len(numbers):
            raise Refusal(
                SYNTAX, "it takes none, absolute MAIN, byoyomi MAIN PERIOD PERIODS or canadian MAIN PERIOD STONES"
            )
        main, period, count = (*numbers, "0", "0", "0")[:3]
        stones = min(words.whole_number(count), 1) if system == "byoyomi" else words.whole_number(count)
        clock = Clock.start(words.seconds(main), words.seconds(period) if stones else 0, stones)
        self._set_clock(dataclasses.replace(clock, counts_periods=system == "byoyomi"))

    def time_left(self, colour: str, seconds: str, stones: str) -> None:
        player = words.colour(colour)
        self._clocks[player] = self._clocks[player].told(words.seconds(seconds), words.whole_number(stones))
        self._prepare()

    def kata_get_rules(self) -> str:
        return json.dumps(kata_rules.described(self._table.rules, self._table.scoring), separators=(",", ":"))

    def kata_set_rules(self, *text: str) -> None:
        self._table.change_rules(*kata_rules.parsed(" ".join(text), self._table.rules, self._table.scoring))
        self._prepare()

    def kgs_rules(self, name: str) -> None:
        if name.lower() not in kata_rules.KGS_RULES:
            raise Refusal(SYNTAX, f"the rules are one of {', '.join(kata_rules.KGS_RULES)}")
        self.kata_set_rules(kata_rules.KGS_RULES[name.lower()])

    def genmove(self, colour: str) -> str:
        *_, answer = self._move(words.colour(colour))
        return str(answer)

    def kgs_genmove_cleanup(self, colour: str) -> str:
        *_, answer = self._move(words.colour(colour), cleans_up=True)
        return str(answer)

    def lz_analyze(self, *arguments: str) -> Stream:
        return self._analysis(self._request(arguments, is_kata=False))

    def kata_analyze(self, *arguments: str) -> Stream:
        return self._analysis(self._request(arguments, is_kata=True))

    def lz_genmove_analyze(self, *arguments: str) -> Stream:
        return self._analyzed_move(self._request(arguments, is_kata=False))

    def kata_genmove_analyze(self, *arguments: str) -> Stream:
        return self._analyzed_move(self._request(arguments, is_kata=True))

    @property
    def _size(self) -> int:
        return self._table.rules.size

    @property
    def _thinker(self) -> Thinker:
        return self._thinkers(without_start(counting.rules_by_area(self._table.record)))

    def _new_thinker(self, rules: Rules) -> Thinker:
        say(caution(self._spec, rules))
        return Thinker(self._spec, rules, self._seed)

    def _begin(self) -> None:
        self._despair = endings.Despair()
        self._set_clock(self._new_clock)

    def _set_clock(self, clock: Clock) -> None:
        self._new_clock = clock
        self._clocks = dict.fromkeys((BLACK, WHITE), clock)
        self._prepare()

    def _prepare(self) -> None:
        """With a clock, compiling must not wait for a move."""
        if any(clock.is_running for clock in self._clocks.values()):
            _ = self._thinker.seconds_a_simulation, self._thinker.judging_seconds

    def _handicap(self, count: str) -> int:
        if not 2 <= (stones := words.whole_number(count)) < self._size**2:
            raise Refusal("invalid number of stones", f"a handicap is 2 to {self._size**2 - 1} stones")
        return stones

    def _place_handicap(self, points: Sequence[int], *, may_be_our_start: bool = False) -> str:
        if not self._table.is_empty:
            raise Refusal("board not empty", "a handicap comes first, after clear_board")
        self._table.place_handicap(points, may_be_our_start=may_be_our_start)
        return " ".join(to_vertices(points, self._size))

    def _request(self, arguments: Sequence[str], *, is_kata: bool) -> Request:
        return Request.parse(arguments, self._table.state, is_kata=is_kata)

    def _analysis(self, request: Request) -> Stream:
        self._thinker.check_can_analyze(request.closed)
        state = self._table.turn_of(request.colour)
        insights = self._thinker.ponder(state, counting=self._table.judged_by, closed=request.closed)
        return Stream(_lines(request, insights), is_endless=True)

    def _analyzed_move(self, request: Request) -> Stream:
        thinker = self._thinker  # now, while an error can still be the reply
        if request.closed is not None:
            thinker.check_can_analyze(request.closed)
        return Stream(_lines(request, self._move(request.colour, request.closed)), is_endless=False)

    def _move(
        self, colour: int, closed: np.ndarray | None = None, *, cleans_up: bool = False
    ) -> Iterator[Insight | str]:
        """Each stretch of the search, and then the answer, which has been played."""
        began = time.monotonic()
        thinker = self._thinker
        state = self._table.turn_of(colour)
        allowance = self._clocks[colour].allowance(int(np.sum(state.stones == 0)))
        if cleans_up:
            closed = thinker.closed_in_cleanup(state, allowance)
        seconds = allowance - (time.monotonic() - began)
        insight = None
        for insight in thinker.think(
            state, seconds, counting=None if cleans_up else self._table.judged_by, closed=closed
        ):
            yield insight
        if insight and self._may_resign and not cleans_up and thinker.simulations and self._despair.grows(insight):
            yield "resign"
            return
        action = insight.candidates[0].action if insight else thinker.at_random(state)
        self._table.play(Move(colour, action), is_own=True)
        self._clocks[colour] = self._clocks[colour].after_move(time.monotonic() - began)
        yield to_vertex(action, self._size)


def _lines(request: Request, steps: Iterable[Insight | str]) -> Iterator[str]:
    """A line in each interval, and between them empty ones. A move comes after the search's last word."""
    due = 0.0
    unsaid = None
    for step in steps:
        if isinstance(step, str):
            yield from ([request.line(unsaid)] if unsaid else []) + [f"play {step}"]
        elif time.monotonic() >= due:
            due, unsaid = time.monotonic() + request.seconds, None
            yield request.line(step)
        else:
            unsaid = step
            yield ""
