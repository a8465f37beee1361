"""A match between two players: many boards at once, in colour-swapped pairs from random openings."""

import dataclasses
import functools
from collections.abc import Generator, Iterator, Sequence

import jax
import numpy as np

from tibgo_jax.arena.results import PlayedGame
from tibgo_jax.base.coordinates import BLACK, WHITE, to_vertex
from tibgo_jax.game.core import Game
from tibgo_jax.game.referee import result_text
from tibgo_jax.game.state import State
from tibgo_jax.players.player import RESIGN, Failure, LiveGame, Player
from tibgo_jax.records.counting import count_board
from tibgo_jax.records.judge import dead_stones
from tibgo_jax.records.record import Counting, Move, Record
from tibgo_jax.search.evaluators import random_actions

_OPENINGS_AT_ONCE = 4096
_move = functools.cache(Move)  # records share their moves, at a pointer each


@dataclasses.dataclass(frozen=True)
class Schedule:
    """Games 2k and 2k + 1 are a pair. They share an opening, and the first player is Black in game 2k."""

    games: int
    seed: Sequence[int]
    opening_moves: int
    batch: int  # boards that a player searches at once; twice as many are in play


def play_match(game: Game, players: tuple[Player, Player], schedule: Schedule) -> Generator[PlayedGame, None, None]:
    """Yields games as they end. Close the iterator to stop early."""
    table = _Table(game, players, schedule)
    try:
        while table.refill():
            for side in (0, 1):
                yield from table.play_turn(side)
    finally:
        for seat in list(table.live):
            table.clear(seat)


class _Table:
    """The boards in play. They live on the host, so that each side is handed only its own turns."""

    def __init__(self, game: Game, players: tuple[Player, Player], schedule: Schedule) -> None:
        self.game = game
        self.players = players
        self.schedule = schedule
        self.random = np.random.default_rng(schedule.seed)
        self.seats = min(2 * schedule.batch, *(player.most_games or schedule.games for player in players))
        self.starts, self.openings = _draw_openings(game, self._key(), schedule)  # of the next pairs
        self.states = _take(self.starts, np.zeros(self.seats, int))
        self.live: dict[int, LiveGame] = {}  # by seat, oldest first
        self.started = 0

    def refill(self) -> bool:
        for seat in range(self.seats):
            if seat not in self.live and self.started < self.schedule.games:
                pair = self.started // 2 % _OPENINGS_AT_ONCE
                if self.started and self.started % (2 * _OPENINGS_AT_ONCE) == 0:
                    self.starts, self.openings = _draw_openings(self.game, self._key(), self.schedule)
                _put(self.states, seat, _take(self.starts, pair))
                self.live[seat] = LiveGame(self.started, int(self.random.integers(1, 2**31)), list(self.openings[pair]))
                self.started += 1
        return bool(self.live)

    def play_turn(self, side: int) -> Iterator[PlayedGame]:
        to_play = self.states.to_play
        seats = [seat for seat, live in self.live.items() if to_play[seat] == _colour(live, side)]
        seats = seats[: self.schedule.batch]
        if not seats:
            return
        padded = np.resize(seats, self.schedule.batch)  # one shape, so one compilation
        before = _take(self.states, padded)
        games = [self.live[seat] for seat in seats]
        choices = self.players[side].choose(self._key(), before, games)
        actions = [RESIGN if isinstance(choice, Failure) else choice for choice in choices]
        after, leads = jax.device_get(_advance(self.game, before, np.resize(actions, len(padded))))
        _put(self.states, seats, _take(after, slice(len(seats))))
        for row, (seat, live, choice) in enumerate(zip(seats, games, choices, strict=True)):
            if isinstance(choice, Failure):
                yield self._finish(seat, "Void", failure=f"{self.players[side].name} {choice.reason}")
            elif choice == RESIGN:
                winner = -_colour(live, side)
                yield self._finish(seat, "B+R" if winner == BLACK else "W+R", winner=winner)
            elif after.forfeited[row]:
                vertex = to_vertex(choice, self.game.rules.size)
                yield self._finish(seat, "Void", failure=f"{self.players[side].name} played {vertex}, which is illegal")
            else:
                live.moves.append(_move(_colour(live, side), choice))
                if after.is_over[row]:
                    yield self._count(seat, _take(after, row), float(leads[row]))

    def clear(self, seat: int) -> LiveGame:
        live = self.live.pop(seat)
        for player in self.players:
            player.leave(live)
        return live

    def _count(self, seat: int, end: State, lead: float) -> PlayedGame:
        """`lead` is Black's as the board stands."""
        rules = self.game.rules
        counting = None
        if any(player.leaves_dead_stones for player in self.players):
            count = count_board(rules, end, dead_stones(rules, end, has_ended=True))
            lead = count.lead
            counting = Counting(marks=count.marks(end))
        return self._finish(seat, result_text(lead), winner=int(np.sign(lead)), lead=lead, counting=counting)

    def _finish(
        self,
        seat: int,
        result: str,
        winner: int = 0,
        lead: float | None = None,
        counting: Counting | None = None,
        failure: str | None = None,
    ) -> PlayedGame:
        live = self.clear(seat)
        colour = _colour(live, 0)
        black, white = (player.name for player in self.players[::colour])
        record = Record(self.game.rules, tuple(live.moves), black, white, result, counting)
        margin = None if lead is None else lead * colour
        return PlayedGame(live.number, record, colour, (1 + winner * colour) / 2, margin, failure, live.forced_passes)

    def _key(self) -> jax.Array:
        return jax.random.key(int(self.random.integers(2**31)))


def _colour(live: LiveGame, side: int) -> int:
    return BLACK if live.number % 2 == side else WHITE


def _take(states: State, rows: np.ndarray | slice | int) -> State:
    return jax.tree.map(lambda field: field[rows], states)


def _put(states: State, rows: list[int] | int, values: State) -> None:
    for field, value in zip(jax.tree.leaves(states), jax.tree.leaves(values), strict=True):
        field[rows] = value


@functools.partial(jax.jit, static_argnums=0)
def _advance(game: Game, states: State, actions: jax.Array) -> tuple[State, jax.Array]:
    after = jax.vmap(game.step)(states, actions)
    return after, jax.vmap(game.score)(after)


def _draw_openings(game: Game, key: jax.Array, schedule: Schedule) -> tuple[State, list[list[Move]]]:
    """A start for each of many pairs, and the moves that lead to it."""
    pairs = min((schedule.games + 1) // 2, _OPENINGS_AT_ONCE)
    moves = min(schedule.opening_moves, game.rules.max_moves - 1)
    states, actions = jax.device_get(_random_openings(game, key, pairs, moves))
    first = game.rules.first_colour
    return states, [[_move(first * (-1) ** i, action) for i, action in enumerate(row)] for row in actions.T.tolist()]


@functools.partial(jax.jit, static_argnums=(0, 2, 3))
def _random_openings(game: Game, key: jax.Array, count: int, moves: int) -> tuple[State, jax.Array]:
    def move(states: State, key: jax.Array) -> tuple[State, jax.Array]:
        actions = random_actions(key, states)
        # The players end the game, even one whose opening ran out of points.
        return jax.vmap(game.step)(states, actions).replace(is_over=states.is_over), actions

    return jax.lax.scan(move, jax.vmap(game.init, axis_size=count)(), jax.random.split(key, moves))
