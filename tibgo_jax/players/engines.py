"""Outside engines as players. They know neither the starting stones nor the ban, so both are fed to them."""

import concurrent.futures
import dataclasses
from collections.abc import Sequence

import jax
import numpy as np

from tibgo_jax.base.coordinates import COLOUR_NAMES, to_action, to_vertex, to_vertices
from tibgo_jax.base.errors import UserError
from tibgo_jax.base.hardware.devices import cores
from tibgo_jax.game import referee
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.state import State
from tibgo_jax.players.gtp_client import EngineError, GtpClient, RefusedError
from tibgo_jax.players.player import RESIGN, Failure, LiveGame
from tibgo_jax.players.specs import EngineSpec
from tibgo_jax.records.record import Move

FORCED_PASS = "chose a banned point, and without restricted_genmove it could only pass"
_VERTICES_A_LINE = 200  # GNU Go cuts a line at 1,000 characters
_NO_INTERVAL = "100000"  # centiseconds between reports of a search


class EnginePlayer:
    """One process for each game in play, so that a fault spoils one game only."""

    def __init__(self, spec: EngineSpec, rules: Rules) -> None:
        self.name = spec.name
        self._spec = spec
        self._rules = rules
        self.most_games: int | None = spec.processes
        self._seats: dict[LiveGame, _Seat] = {}

    def choose(self, key: jax.Array, states: State, games: Sequence[LiveGame]) -> Sequence[int | Failure]:
        boards = [jax.tree.map(lambda field, row=row: field[row], states) for row in range(len(games))]
        pool = concurrent.futures.ThreadPoolExecutor(cores())
        try:
            return list(pool.map(self._choose, boards, games))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # on Ctrl-C, do not wait for a thinking engine

    def leave(self, game: LiveGame) -> None:
        if seat := self._seats.pop(game, None):
            seat.engine.close()

    def _choose(self, state: State, game: LiveGame) -> int | Failure:
        try:
            if game not in self._seats:
                seed = (word.format(seed=game.seed) for word in self._spec.seed_words)
                engine = GtpClient((*self._spec.command, *seed), self._spec.timeout)
                self._seats[game] = (_KataGoSeat if self._spec.katago_model else _Seat)(engine, self._rules, game)
            return self._seats[game].choose(state)
        except EngineError as error:
            return Failure(str(error))


@dataclasses.dataclass
class _Seat:
    engine: GtpClient
    rules: Rules
    game: LiveGame
    moves_sent: int | None = None  # None: the engine's board is not set up

    def choose(self, state: State) -> int:
        colour = int(state.to_play)
        self._catch_up()
        action = self._read_move(self.engine.send("genmove", COLOUR_NAMES[colour].lower()))
        if 0 <= action < self.rules.points and state.banned[action] and self.rules.recapture == "ban":
            self._take_back()
            return self._choose_again(state, colour)
        self.moves_sent = len(self.game.moves) + 1
        return action

    def _choose_again(self, state: State, colour: int) -> int:
        if not self.engine.knows("restricted_genmove"):
            raise EngineError(FORCED_PASS)
        return self._best_among(np.flatnonzero(referee.legal(state)[:-1]).tolist(), colour)

    def _best_among(self, points: list[int], colour: int) -> int:
        """It names a move without playing it; the next catching up plays it. A long list is a knockout."""
        if len(points) > _VERTICES_A_LINE:
            halves = points[::2], points[1::2]
            winners = [self._best_among(half, colour) for half in halves]
            return self._best_among([each for each in winners if 0 <= each < self.rules.points], colour)
        if not points:
            return self.rules.points
        vertices = to_vertices(points, self.rules.size)
        return self._read_move(self.engine.send("restricted_genmove", COLOUR_NAMES[colour].lower(), *vertices))

    def _take_back(self) -> None:
        try:
            self.engine.send("undo")
        except RefusedError:
            self.moves_sent = None
            self._catch_up()

    def _catch_up(self) -> None:
        if self.moves_sent is None:
            self.engine.send("boardsize", str(self.rules.size))
            self.engine.send("clear_board")
            self.engine.send("komi", f"{self.rules.komi:g}")
            self._set_up([Move(colour, point) for point, colour in enumerate(self.rules.starting_stones) if colour])
        for move in self.game.moves[self.moves_sent or 0 :]:
            self.engine.send("play", *self._words(move))
        self.moves_sent = len(self.game.moves)

    def _set_up(self, stones: list[Move]) -> None:
        for stone in stones:
            self.engine.send("play", *self._words(stone))

    def _words(self, move: Move) -> tuple[str, str]:
        return COLOUR_NAMES[move.colour].lower(), to_vertex(move.action, self.rules.size)

    def _read_move(self, answer: str) -> int:
        try:
            return RESIGN if answer.lower() == "resign" else to_action(answer, self.rules.size)
        except UserError:
            raise EngineError(f"answered {answer[:40]!r}, which is not a move on this board") from None


class _KataGoSeat(_Seat):
    """Its own commands give it the starting stones without a history, and keep its search off banned points."""

    def choose(self, state: State) -> int:
        colour = COLOUR_NAMES[int(state.to_play)].lower()
        self._catch_up()
        banned = ",".join(to_vertices(np.flatnonzero(state.banned).tolist(), self.rules.size))
        avoid = ("avoid", colour, banned, "1") if banned else ()
        answer = self.engine.send("lz-genmove_analyze", colour, _NO_INTERVAL, *avoid)
        self.moves_sent = len(self.game.moves) + 1
        return self._read_move(answer.rpartition("play ")[2])

    def _set_up(self, stones: list[Move]) -> None:
        self.engine.send("set_position", *(word for stone in stones for word in self._words(stone)))
