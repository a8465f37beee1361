"""A ladder reader for one board. It moves by the real rules, so a banned point is closed to it too."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax

from tibgo_jax.game import moves
from tibgo_jax.game.core import Game
from tibgo_jax.game.knowledge import read_tactics
from tibgo_jax.game.state import State, select

_MOST_MOVES = 8  # that are read from one position
_FREE = 3  # liberties at which a chain has got away


def read_ladders(game: Game, state: State) -> jax.Array:
    """int32[P]: +1 for an atari that wins a ladder, and -1 for running from one in vain."""
    tactics = read_tactics(state)
    is_legal = moves.legal(state)[:-1]
    names = jnp.arange(game.rules.points)

    def read(wanted: jax.Array, judge: Callable[[jax.Array], jax.Array]) -> jax.Array:
        _, points = lax.top_k(wanted.astype(jnp.float32), _MOST_MOVES)
        return jnp.any((names == points[:, None]) & wanted & jax.vmap(judge)(points)[:, None], 0)

    def largest_in_atari(now: State, point: jax.Array) -> tuple[jax.Array, jax.Array]:
        """A stone of the mover's largest chain in atari beside the point, and whether there is one."""
        is_prey = moves.touches(names == point) & now.in_atari & (now.stones == now.to_play)
        sizes = jnp.zeros_like(names).at[now.chains].add(now.stones != 0)[now.chains]
        return jnp.argmax(sizes * is_prey), is_prey.any()

    def attack_wins(point: jax.Array) -> jax.Array:
        return flight_fails(game.step(state, point), point)

    def flight_fails(now: State, point: jax.Array) -> jax.Array:
        prey, is_hunted = largest_in_atari(now, point)
        return is_hunted & is_caught(game, now, prey)

    attacks = read(is_legal & tactics.is_atari, attack_wins)
    return attacks.astype(jnp.int32) - read(is_legal & tactics.is_escape, functools.partial(flight_fails, state))


def is_caught(game: Game, state: State, prey: jax.Array) -> jax.Array:
    """bool[]: whether the mover's chain at `prey`, which is in atari, dies however it runs.

    The hunter ataris from the side that leaves fewer liberties. A chain that can take one of its
    hunters counts as free, and so does one that outlasts a ladder across the whole board.
    """

    def chase(carry: tuple[State, jax.Array, jax.Array]) -> tuple[State, jax.Array, jax.Array]:
        now, _, ataris = carry
        _, sides = lax.top_k(_liberties(now, prey).astype(jnp.float32), 2)
        after, left = jax.vmap(lambda point: _flee(game, game.step(now, point), prey))(sides)
        first, second = (jax.tree.map(lambda field, side=side: field[side], after) for side in (0, 1))
        return select(left[0] <= left[1], first, second), left.min(), ataris + 1

    start = *_flee(game, state, prey), jnp.int32(0)
    _, left, _ = lax.while_loop(lambda carry: (carry[1] == 2) & (carry[2] < 2 * state.size), chase, start)
    return left < 2


def _flee(game: Game, state: State, prey: jax.Array) -> tuple[State, jax.Array]:
    """The position after the prey has extended, and its liberties: 0 if it cannot, `_FREE` if it need not."""
    hunters = moves.touches(_chain(state, prey)) & state.in_atari & (state.stones == -state.to_play)
    is_weak = jnp.zeros_like(hunters).at[state.chains].max(hunters)[state.chains] & (state.stones != 0)
    can_capture = jnp.any(moves.touches(is_weak) & moves.legal(state)[:-1])
    after = game.step(state, jnp.argmax(_liberties(state, prey)))
    # An extension that captures wins a liberty on which the ban keeps the hunter from playing.
    is_shielded = jnp.any(_liberties(after, prey) & after.banned) & ~after.forfeited
    left = jnp.where(after.forfeited, 0, jnp.minimum(_liberties(after, prey).sum(), _FREE))
    is_free = state.is_over | ~state.in_atari[prey] | can_capture | is_shielded
    return after, jnp.where(is_free, _FREE, left)


def _chain(state: State, stone: jax.Array) -> jax.Array:
    return (state.chains == state.chains[stone]) & (state.stones != 0)


def _liberties(state: State, stone: jax.Array) -> jax.Array:
    return moves.touches(_chain(state, stone)) & (state.stones == 0)
