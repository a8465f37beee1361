"""A match with an outside engine. The boards live on the host, so that each side is handed only its own turns."""

import functools
from collections.abc import Generator, Iterator

import jax
import numpy as np

from tibgo_jax.arena.matches import Ending, Schedule, as_moves, colour_of, openings
from tibgo_jax.arena.results import PlayedGame
from tibgo_jax.game.core import Game
from tibgo_jax.game.state import State
from tibgo_jax.players.player import RESIGN, Failure, LiveGame, Player
from tibgo_jax.records.record import Move

_openings = jax.jit(openings, static_argnums=(0, 3))


def play(game: Game, players: tuple[Player, Player], schedule: Schedule) -> Generator[PlayedGame, None, None]:
    """Yields games as they end. Close the iterator to stop early."""
    seats = _Seats(game, players, schedule)
    try:
        while seats.refill():
            for side in (0, 1):
                yield from seats.play_turn(side)
    finally:
        for seat in list(seats.live):
            seats.clear(seat)


class _Seats:
    """The games in play: up to twice the batch, since half of them wait for each side."""

    def __init__(self, game: Game, players: tuple[Player, Player], schedule: Schedule) -> None:
        self.game = game
        self.players = players
        self.schedule = schedule
        self.random = np.random.default_rng(schedule.seed)
        self.count = min(2 * schedule.batch, *(player.most_games or schedule.games for player in players))
        self.states = _take(self._opening(0)[0], np.zeros(self.count, int))
        self.live: dict[int, LiveGame] = {}  # by seat, oldest first
        self.started = 0

    def refill(self) -> bool:
        for seat in range(self.count):
            if seat not in self.live and self.started < self.schedule.games:
                start, actions = self._opening(self.started // 2)
                _put(self.states, [seat], start)
                moves = list(as_moves(self.game.rules, actions[0]))
                self.live[seat] = LiveGame(self.started, self._seed(), moves)
                self.started += 1
        return bool(self.live)

    def play_turn(self, side: int) -> Iterator[PlayedGame]:
        to_play = self.states.to_play
        seats = [seat for seat, live in self.live.items() if to_play[seat] == colour_of(side, live.number)]
        seats = seats[: self.schedule.batch]
        if not seats:
            return
        padded = np.resize(seats, self.schedule.batch)  # one shape, so one compilation
        before = _take(self.states, padded)
        games = [self.live[seat] for seat in seats]
        choices = self.players[side].choose(jax.random.key(self._seed()), before, games)
        actions = [RESIGN if isinstance(choice, Failure) else choice for choice in choices]
        after, leads = jax.device_get(_advance(self.game, before, np.resize(actions, len(padded))))
        _put(self.states, seats, _take(after, slice(len(seats))))
        for row, (seat, live, choice) in enumerate(zip(seats, games, choices, strict=True)):
            if isinstance(choice, Failure):
                yield self.clear(seat).failed(side, choice.reason)
            elif choice == RESIGN:
                yield self.clear(seat).resigned(side)
            elif after.forfeited[row]:
                yield self.clear(seat).forfeited(side, choice)
            else:
                live.moves.append(Move(colour_of(side, live.number), choice))
                if after.is_over[row]:
                    yield self.clear(seat).counted(np.asarray(_take(after, row).stones), float(leads[row]))

    def clear(self, seat: int) -> Ending:
        live = self.live.pop(seat)
        for player in self.players:
            player.leave(live)
        return Ending(self.game.rules, self.players, live.number, tuple(live.moves))

    def _opening(self, pair: int) -> tuple[State, np.ndarray]:
        return jax.device_get(_openings(self.game, self.schedule.key, np.array([pair]), self.schedule.opening_moves))

    def _seed(self) -> int:
        return int(self.random.integers(1, 2**31))


def _take(states: State, rows: np.ndarray | slice | int) -> State:
    return jax.tree.map(lambda field: field[rows], states)


def _put(states: State, rows: list[int], values: State) -> None:
    for field, value in zip(jax.tree.leaves(states), jax.tree.leaves(values), strict=True):
        field[rows] = value


@functools.partial(jax.jit, static_argnums=0)
def _advance(game: Game, states: State, actions: jax.Array) -> tuple[State, jax.Array]:
    after = jax.vmap(game.step)(states, actions)
    return after, jax.vmap(game.score)(after)
