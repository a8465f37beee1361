"""Legal moves and their effects, for one board. No loops, and work linear in the points."""

import functools
import math
import operator
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.typing import ArrayLike

from tibgo_jax.game import indexing, layouts
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.state import HISTORY, NO_MOVE, State, select


def set_up(stones: Sequence[int], to_play: int) -> State:
    """A position with no past. `stones` holds a colour for each point and cannot be traced."""
    board = np.asarray(stones, np.int8)
    chains = np.asarray(layouts.label_chains(stones, math.isqrt(len(board))), np.int16)
    return _new_state(board, chains, np.int8(to_play))


@jax.jit
def _new_state(stones: jax.Array, chains: jax.Array, to_play: jax.Array) -> State:
    return State(
        black=(stones > 0).astype(jnp.uint8),
        white=(stones < 0).astype(jnp.uint8),
        chains=chains,
        in_atari=_find_atari(stones, chains),
        banned=jnp.zeros(stones.shape, bool),
        recent_moves=jnp.full(HISTORY - 1, NO_MOVE, jnp.int16),
        to_play=to_play,
        move_count=jnp.int32(0),
        is_over=jnp.bool_(False),
        forfeited=jnp.bool_(False),
    )


@jax.jit  # traced once for its many uses
def legal(state: State) -> jax.Array:
    """bool[P + 1]. A finished game offers only the pass, so that a policy over it is still defined."""
    open_points = (state.stones == 0) & ~state.banned & ~state.is_over
    return jnp.append(open_points & touches(_gives_liberty(state)), True)


@functools.partial(jax.jit, static_argnums=0)
def step(rules: Rules, state: State, action: ArrayLike) -> State:
    action = jnp.asarray(action, jnp.int32)
    is_legal = (action == rules.points) | jnp.any(legal(state)[:-1] & (np.arange(rules.points) == action))
    stopped = state.replace(is_over=jnp.bool_(True), forfeited=state.forfeited | ~state.is_over)
    return select(is_legal & ~state.is_over, _play(rules, state, action), stopped)


def eyes(state: State) -> jax.Array:
    """bool[P]: empty points whose neighbours are all the mover's stones."""
    return (state.stones == 0) & ~touches(state.stones != state.to_play)


def safe_eyes(state: State) -> jax.Array:
    """bool[P]: those worth keeping. An eye beside a chain in atari is false, and connecting there is a real move."""
    return eyes(state) & ~touches(state.in_atari)


def false_eyes(state: State) -> jax.Array:
    """bool[P]: the mover's eyes with the opponent on two diagonals, or on one at the edge."""
    theirs = (state.stones == -state.to_play).reshape(state.size, state.size)
    padded = jnp.pad(theirs.astype(jnp.int8), 1)
    diagonals = padded[:-2, :-2] + padded[:-2, 2:] + padded[2:, :-2] + padded[2:, 2:]
    is_inner = np.pad(np.ones((state.size - 2,) * 2, bool), 1)
    return eyes(state) & (diagonals > is_inner).ravel()


def touches(points: jax.Array) -> jax.Array:
    """bool[P]: the points next to any of the given ones."""
    return functools.reduce(operator.or_, around(points))


@jax.jit
def around(values: jax.Array) -> list[jax.Array]:
    """The values of the points above, below, left and right of each. Beyond the edge they are 0, or false."""
    size = math.isqrt(len(values))
    column = np.arange(size**2) % size
    # The barrier has XLA pad once; fused into each read, the padding is a branch at every point.
    padded = lax.optimization_barrier(jnp.pad(values, size))
    up, down, left, right = (padded[size + by : size + by + size**2] for by in (-size, size, -1, 1))
    return [up, down, left * (column > 0), right * (column < size - 1)]


def _gives_liberty(state: State) -> jax.Array:
    """A new stone breathes through an empty point, a friend with liberties to spare, or a capture."""
    side = state.stones * state.to_play
    return (side == 0) | ((side > 0) != state.in_atari)


def _play(rules: Rules, state: State, action: jax.Array) -> State:
    size = rules.size
    colour = state.to_play
    is_pass = action == rules.points
    row, column = action // size, action % size
    on_board = jnp.stack([row > 0, row < size - 1, column > 0, column < size - 1]) & ~is_pass
    beside = jnp.clip(action + np.array([-size, size, -1, 1]), 0, rules.points - 1)
    side_beside = indexing.take(state.stones, beside) * colour

    def chains_beside(wanted: jax.Array) -> jax.Array:
        names = jnp.where(wanted & on_board, indexing.take(state.chains, beside), -1)
        return functools.reduce(operator.or_, [state.chains == name for name in names]) & (state.stones != 0)

    placed = np.arange(rules.points) == action
    captured = chains_beside((side_beside < 0) & indexing.take(state.in_atari, beside))
    stones = jnp.where(placed, colour, jnp.where(captured, 0, state.stones))
    chains = jnp.where(placed | chains_beside(side_beside > 0), action.astype(jnp.int16), state.chains)

    banned = captured
    if rules.recapture == "ko":
        banned &= (captured.sum() == 1) & jnp.all((side_beside < 0) | ~on_board)

    move_count = state.move_count + 1
    return state.replace(
        black=state.black << 1 | (stones > 0),
        white=state.white << 1 | (stones < 0),
        chains=chains,
        in_atari=_find_atari(stones, chains),
        banned=banned,
        recent_moves=jnp.append(action.astype(jnp.int16), state.recent_moves[:-1]),
        to_play=-colour,
        move_count=move_count,
        is_over=(is_pass & (state.recent_moves[0] == rules.points)) | (move_count >= rules.max_moves),
    )


def _find_atari(stones: jax.Array, chains: jax.Array) -> jax.Array:
    """A chain is in atari when its first liberty is also its last."""
    points = len(stones)
    size = math.isqrt(len(stones))
    empty_around = around(stones == 0)

    def highest_liberty(numbers: np.ndarray) -> jax.Array:
        numbers_around = (np.roll(numbers, by) for by in (size, -size, 1, -1))
        of_stone = functools.reduce(jnp.maximum, map(operator.mul, empty_around, numbers_around)) * (stones != 0)
        return indexing.by_name("max", chains, of_stone)

    counted_up = np.arange(1, points + 1, dtype=np.int16)
    has_one_liberty = highest_liberty(counted_up) + highest_liberty(counted_up[::-1]) == points + 1
    return indexing.take(has_one_liberty, chains) & (stones != 0)
