"""A match as one compiled loop. The boards, moves, refills and results stay on the device.

The two sides take turns, and at each turn the same side is to move on every board. That works because in one game of
each pair the first player moves first, and in the other the second: a free seat takes a game that begins with the side
whose turn it is. The weights, the kinds of player and the komi are data, so a whole tournament is one program.
"""

import dataclasses
import functools
import time
from collections.abc import Generator, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import lax
from jax.sharding import Mesh, NamedSharding

from tibgo_jax.arena.matches import Ending, Schedule, as_moves, openings
from tibgo_jax.arena.results import PlayedGame
from tibgo_jax.base.coordinates import BLACK
from tibgo_jax.base.hardware import compiler
from tibgo_jax.base.hardware.devices import AXIS, BY_BOARD, EVERYWHERE, platform_of
from tibgo_jax.game import scoring
from tibgo_jax.game.core import Game
from tibgo_jax.game.rules import Rules, without_komi
from tibgo_jax.game.state import State, select
from tibgo_jax.players.player import DevicePlayer, act
from tibgo_jax.players.searchers import Searcher

_FREE = -1
_RESULTS_A_SEAT = 4  # that a device can hold until the host reads them
_SECONDS = 0.5  # between the host's readings, for the progress bar and Ctrl-C


class _Setup(struct.PyTreeNode):
    """All that tells one match from another."""

    weights: tuple[Any, ...]  # for each kind of player, [2]: by side
    kinds: jax.Array  # int32[2]
    key: jax.Array
    komi: jax.Array  # float32[]
    games: jax.Array  # int32[]


class _Games(struct.PyTreeNode):
    states: State  # [N]
    number: jax.Array  # int32[N], or _FREE
    actions: jax.Array  # int16[N, max_moves]


class _Progress(struct.PyTreeNode):
    """On one device, which plays every nth pair."""

    seats: _Games  # [B]
    started: jax.Array  # int32[2]: of the games in which that side moves first
    turn: jax.Array  # int32[1]


class _Results(struct.PyTreeNode):
    """Of the R games that one call can end."""

    number: jax.Array  # int32[R], or _FREE
    actions: jax.Array  # int16[R, max_moves]
    length: jax.Array  # int32[R]
    stones: jax.Array  # int8[R, P]
    lead: jax.Array  # float32[R]: Black's, as they stand
    forfeited: jax.Array  # bool[R]: the action after the last was illegal
    side: jax.Array  # int32[R]: that acted last


def play(
    game: Game,
    players: tuple[DevicePlayer, DevicePlayer],
    schedule: Schedule,
    mesh: Mesh,
    others: Sequence[DevicePlayer] = (),
) -> Generator[PlayedGame, None, None]:
    """Compiles, and then yields games as they end. Matches among `others`, and the two, share this one's program."""
    weights = {player.searcher: player.weights for player in (*others, *players)}
    program = _Program(without_komi(game.rules), tuple(weights), schedule.opening_moves, schedule.batch // mesh.size)
    by_side = [tuple((weights | {player.searcher: player.weights}).values()) for player in players]
    setup = _Setup(
        weights=jax.tree.map(lambda *both: np.stack(both), *jax.device_get(by_side)),
        kinds=jax.device_put(np.array([program.kinds.index(player.searcher) for player in players], np.int32)),
        key=schedule.key,
        komi=jax.device_put(np.float32(game.rules.komi)),
        games=jax.device_put(np.int32(schedule.games)),
    )
    setup = jax.device_put(setup, NamedSharding(mesh, EVERYWHERE))
    progress = jax.device_put(program.blank(mesh.size), NamedSharding(mesh, BY_BOARD))
    one_turn = jax.ShapeDtypeStruct((), np.int32, sharding=NamedSharding(mesh, EVERYWHERE))
    (advance,) = compiler.side_by_side((_jitted(program, mesh), (setup, one_turn, progress)))

    def games(progress: _Progress) -> Generator[PlayedGame, None, None]:
        left = schedule.games
        turns = 1
        while left:
            began = time.monotonic()
            progress, results = advance(setup, np.int32(turns), progress)
            results = jax.device_get(results)
            turns = int(np.clip(turns * _SECONDS / max(time.monotonic() - began, 1e-6), 1, min(4 * turns, 2**20)))
            left -= int(np.sum(results.number != _FREE))
            yield from _read(game.rules, players, results)

    return games(progress)


def _read(rules: Rules, players: tuple[DevicePlayer, DevicePlayer], results: _Results) -> Iterator[PlayedGame]:
    for row in np.flatnonzero(results.number != _FREE):
        length = results.length[row]
        ending = Ending(
            rules, players, int(results.number[row]), as_moves(rules, np.asarray(results.actions[row, :length]))
        )
        if results.forfeited[row]:
            yield ending.forfeited(int(results.side[row]), int(results.actions[row, length]))
        else:
            yield ending.counted(np.asarray(results.stones[row]), float(results.lead[row]))


@functools.lru_cache(maxsize=8)
def _jitted(program: "_Program", mesh: Mesh) -> Any:
    specs = (EVERYWHERE, EVERYWHERE, BY_BOARD), BY_BOARD
    return compiler.sharded(program.advance, mesh, platform_of(mesh), *specs, program, donate_argnums=2)


@dataclasses.dataclass(frozen=True)
class _Program:
    rules: Rules
    kinds: tuple[Searcher | None, ...]
    opening_moves: int
    seats: int  # on one device

    def blank(self, devices: int) -> _Progress:
        count = devices * self.seats
        start = jax.device_get(Game(self.rules).init()).replace(extra_komi=np.float32(0))
        states = jax.tree.map(lambda field: np.repeat(np.asarray(field)[None], count, 0), start)
        counters = np.full(count, _FREE, np.int32), np.zeros(2 * devices, np.int32), np.zeros(devices, np.int32)
        number, started, turn = jax.device_put(counters)
        actions = jax.device_put(np.zeros((count, self.rules.max_moves), np.int16))
        return _Progress(_Games(states, number, actions), started, turn)

    def advance(self, setup: _Setup, turns: jax.Array, start: _Progress) -> tuple[_Progress, _Results]:
        """Plays until `turns` are over, the games are, or the results might not fit. When it stops changes no game."""
        room = _RESULTS_A_SEAT * self.seats
        queues = self._next_games(setup, start.started, room)
        ends = start.started + jnp.sum(queues.number < setup.games, 1)

        def goes_on(now: tuple[_Progress, _Results]) -> jax.Array:
            progress, results = now
            has_games = jnp.any(progress.seats.number != _FREE) | jnp.any(progress.started < ends)
            has_room = jnp.sum(results.number == _FREE) >= self.seats
            return has_games & has_room & (progress.turn[0] < start.turn[0] + turns)

        def play_turn(now: tuple[_Progress, _Results]) -> tuple[_Progress, _Results]:
            progress, results = now
            side = progress.turn[0] % 2
            # Neither side's games run far ahead of the other's, so that whole pairs end early for a sequential test.
            most = jnp.minimum(ends[side], progress.started[1 - side] + (self.seats + 1) // 2)
            is_free = progress.seats.number == _FREE
            places = progress.started[side] + jnp.cumsum(is_free) - 1
            begins = is_free & (places < most)
            new = jax.tree.map(lambda field: field[side, places - start.started[side]], queues)
            seats = self._move(setup, progress.turn[0], jax.vmap(select)(begins, new, progress.seats))
            seats, results = self._collect(seats, side, results)
            return _Progress(seats, progress.started.at[side].add(begins.sum()), progress.turn + 1), results

        nothing = jax.tree.map(lambda a: jnp.zeros((room, *a.shape[1:]), a.dtype), self._results_of(start.seats, 0))
        return lax.while_loop(goes_on, play_turn, (start, nothing.replace(number=jnp.full(room, _FREE))))

    def _next_games(self, setup: _Setup, started: jax.Array, count: int) -> _Games:
        """[2, count]: for each side, the next games in which it moves first. Their numbers may pass the match's end."""
        pairs = (started[:, None] + jnp.arange(count)) * lax.axis_size(AXIS) + lax.axis_index(AXIS)
        states, actions = jax.vmap(lambda row: openings(Game(self.rules), setup.key, row, self.opening_moves))(pairs)
        return _Games(
            states=states.replace(extra_komi=jnp.full(pairs.shape, setup.komi)),
            number=2 * pairs + (jnp.arange(2)[:, None] + (states.to_play != BLACK)) % 2,
            actions=jnp.pad(actions.astype(jnp.int16), [(0, 0), (0, 0), (0, self.rules.max_moves - actions.shape[-1])]),
        )

    def _move(self, setup: _Setup, turn: jax.Array, seats: _Games) -> _Games:
        side = turn % 2
        key = jax.random.fold_in(jax.random.split(setup.key)[0], turn * lax.axis_size(AXIS) + lax.axis_index(AXIS))

        def choose(kind: int) -> jax.Array:
            return act(self.kinds[kind], jax.tree.map(lambda both: both[side], setup.weights[kind]), key, seats.states)

        action = lax.switch(setup.kinds[side], [functools.partial(choose, kind) for kind in range(len(self.kinds))])
        return seats.replace(
            states=jax.vmap(Game(self.rules).step)(seats.states, action),
            actions=seats.actions.at[jnp.arange(self.seats), seats.states.move_count].set(action.astype(jnp.int16)),
        )

    def _collect(self, seats: _Games, side: jax.Array, results: _Results) -> tuple[_Games, _Results]:
        has_ended = seats.states.is_over & (seats.number != _FREE)
        rows = jnp.where(has_ended, jnp.sum(results.number != _FREE) + jnp.cumsum(has_ended) - 1, len(results.number))
        ended = self._results_of(seats.replace(states=seats.states.replace(is_over=has_ended)), side)
        results = jax.tree.map(lambda kept, new: kept.at[rows].set(new, mode="drop"), results, ended)
        return seats.replace(number=jnp.where(has_ended, _FREE, seats.number)), results

    def _results_of(self, seats: _Games, side: jax.Array | int) -> _Results:
        states = seats.states
        lead = jax.vmap(functools.partial(scoring.final_score, self.rules))(states).total
        sides = jnp.full(self.seats, side, jnp.int32)
        return _Results(seats.number, seats.actions, states.move_count, states.stones, lead, states.forfeited, sides)
