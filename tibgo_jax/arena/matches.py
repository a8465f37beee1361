"""What every match has, wherever it runs: colour-swapped pairs of games from random openings, and their results."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tibgo_jax.arena.results import PlayedGame
from tibgo_jax.base.coordinates import BLACK, WHITE, to_vertex
from tibgo_jax.game.core import Game
from tibgo_jax.game.moves import set_up
from tibgo_jax.game.referee import result_text
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.state import State
from tibgo_jax.players.player import Player
from tibgo_jax.records.counting import count_board
from tibgo_jax.records.record import Counting, Move, Record
from tibgo_jax.search import life
from tibgo_jax.search.evaluators import random_actions


@dataclasses.dataclass(frozen=True)
class Schedule:
    """Games 2k and 2k + 1 are a pair. They share an opening, and the first player is Black in game 2k."""

    games: int
    seed: tuple[int, ...]
    opening_moves: int
    batch: int  # boards that a player searches at once

    @property
    def key(self) -> jax.Array:
        return jax.random.key(int(np.random.default_rng(self.seed).integers(2**31)))


def colour_of(side: int, number: int) -> int:
    """Of the first player (0) or the second (1), in the game of that number."""
    return BLACK if number % 2 == side else WHITE


def openings(game: Game, key: jax.Array, pairs: jax.Array, moves: int) -> tuple[State, jax.Array]:
    """The starts of these pairs, [N], and the actions that lead to them, int32[N, moves].

    A pair's opening depends on the key and its number alone, not on the batch or the devices.
    """

    def move(state: State, key: jax.Array) -> tuple[State, jax.Array]:
        action = random_actions(key, jax.tree.map(lambda field: field[None], state))[0]
        # The players end the game, even one whose opening ran out of points.
        return game.step(state, action).replace(is_over=state.is_over), action

    def opening(pair: jax.Array) -> tuple[State, jax.Array]:
        keys = jax.random.split(jax.random.fold_in(key, pair), min(moves, game.rules.max_moves - 1))
        return lax.scan(move, jax.tree.map(jnp.asarray, game.init()), keys)

    return jax.vmap(opening)(pairs)


def as_moves(rules: Rules, actions: np.ndarray) -> tuple[Move, ...]:
    """From the start of a game."""
    return tuple(_every_move(rules.points, rules.first_colour)[np.arange(len(actions)) % 2, actions])


@functools.cache
def _every_move(points: int, first: int) -> np.ndarray:
    """Records share these, at a pointer a move."""
    return np.array([[Move(colour, action) for action in range(points + 1)] for colour in (first, -first)], object)


@dataclasses.dataclass(frozen=True)
class Ending:
    """A game that has stopped. Each method is one way in which it can have."""

    rules: Rules
    players: tuple[Player, Player]
    number: int
    moves: tuple[Move, ...]

    def counted(self, stones: np.ndarray, lead: float) -> PlayedGame:
        """`stones`, int8[P], are the last position's, and `lead` is Black's as they stand."""
        counting = None
        if (dead := life.left_standing(self.rules, stones)).any():
            end = set_up(stones.tolist(), BLACK)
            count = count_board(self.rules, end, dead)
            lead, counting = count.lead, Counting(marks=count.marks(end))
        margin = lead * colour_of(0, self.number)
        return self._played(result_text(lead), (1 + (margin > 0) - (margin < 0)) / 2, margin, counting=counting)

    def resigned(self, side: int) -> PlayedGame:
        return self._played("W+R" if colour_of(side, self.number) == BLACK else "B+R", float(side))

    def failed(self, side: int, reason: str) -> PlayedGame:
        return self._played("Void", 0.5, failure=f"{self.players[side].name} {reason}")

    def forfeited(self, side: int, action: int) -> PlayedGame:
        move = to_vertex(action, self.rules.size) if 0 <= action <= self.rules.points else f"the action {action}"
        return self.failed(side, f"played {move}, which is illegal")

    def _played(
        self,
        result: str,
        score: float,
        margin: float | None = None,
        counting: Counting | None = None,
        failure: str | None = None,
    ) -> PlayedGame:
        colour = colour_of(0, self.number)
        black, white = (player.name for player in self.players[::colour])
        record = Record(self.rules, self.moves, black, white, result, counting)
        return PlayedGame(self.number, record, colour, score, margin, failure)
