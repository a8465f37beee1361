"""The `knowledge` planes: what a player reads off the board, in place of its history. docs/rules.md lists them."""

import functools
import operator

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax.typing import ArrayLike

from tibgo_jax.base import coordinates
from tibgo_jax.game import indexing, moves, scoring
from tibgo_jax.game.packing import to_planes
from tibgo_jax.game.state import State

_LIBERTIES = ("1", "2", "3", "more")
_CAPTURES = ("1", "2", "more")
_FIELD = 10  # bits: enough for the sum of two points' numbers
PLANE_NAMES = (
    *(f"own_liberties_{count}" for count in _LIBERTIES),
    *(f"opponent_liberties_{count}" for count in _LIBERTIES),
    *(f"captures_{count}" for count in _CAPTURES),
    "self_atari",
    "own_eyes",
    "opponent_eyes",
    "own_corners",
    "opponent_corners",
    "move_1",
    "move_2",
    "pass_1",
    "banned",
    "black_to_play",
    "board",
    "corners",
    "centre",
)
# The colour to play matters only through the komi, which takes its plane.
KOMI_PLANE = PLANE_NAMES.index("black_to_play")
KOMI_PLANE_NAMES = (*PLANE_NAMES[:KOMI_PLANE], "komi", *PLANE_NAMES[KOMI_PLANE + 1 :])
_KOMI_UNIT = 8  # points
_MOST_KOMI_UNITS = 4  # self-play seldom goes further


class _Chains(struct.PyTreeNode):
    """Each int16[P], for the chain of the stone at a point; 0 at an empty one."""

    stones: jax.Array
    liberties: jax.Array
    liberty_sum: jax.Array  # of the liberties' numbers: where there are two, it and one of them name the other


class Tactics(struct.PyTreeNode):
    liberties: jax.Array  # int16[P]: of the chain of the stone at a point
    captures: jax.Array  # int16[P]: the stones that a move there would take
    is_self_atari: jax.Array  # bool[P]: a move there would take none, and leave its chain one liberty
    is_atari: jax.Array  # bool[P]: it would leave an opposing chain one liberty
    is_escape: jax.Array  # bool[P]: it would extend a chain of the mover's that is in atari


@jax.jit  # traced once for its many uses
def read_tactics(state: State) -> Tactics:
    """What it says of a move holds only where that move is legal."""
    side = state.stones * state.to_play
    chains = _measure_chains(state)
    captures = _captures(state, chains)
    return Tactics(
        liberties=chains.liberties,
        captures=captures,
        is_self_atari=(captures == 0) & _leaves_one_liberty(state, chains),
        is_atari=moves.touches((chains.liberties == 2) & (side < 0)),
        is_escape=moves.touches(state.in_atari & (side > 0)),
    )


def gives_stones_away(state: State) -> jax.Array:
    """bool[P]: a self-atari that is too large, or of the wrong shape, to be a sacrifice that kills."""
    return read_tactics(state).is_self_atari & ~_is_killing_shape(state)


@jax.jit
def borders(state: State) -> tuple[jax.Array, jax.Array]:
    """Each bool[P]: the legal points beside both colours that are safe to fill, and those that are self-atari.

    The shared liberties of a seki are of the second kind.
    """
    beside_both = moves.legal(state)[:-1] & moves.touches(state.stones > 0) & moves.touches(state.stones < 0)
    is_self_atari = read_tactics(state).is_self_atari
    return beside_both & ~is_self_atari, beside_both & is_self_atari


def shared_liberties(state: State) -> jax.Array:
    """bool[P]: the points beside both colours that are self-atari for either, which is the mark of a seki."""
    return borders(state)[1] & borders(state.replace(to_play=-state.to_play))[1]


def observe(state: State) -> jax.Array:
    """bool[size, size, 24], from the mover's side."""
    size = state.size
    points = np.arange(state.size**2)
    side = state.stones * state.to_play
    tactics = read_tactics(state)
    is_legal = moves.legal(state)[:-1]
    is_corner = np.isin(points, coordinates.corners(size))
    owner = scoring.ownership(state.stones).ravel() * state.to_play
    planes: list[ArrayLike] = [
        *(plane & (side > 0) for plane in _one_hot(tactics.liberties, len(_LIBERTIES))),
        *(plane & (side < 0) for plane in _one_hot(tactics.liberties, len(_LIBERTIES))),
        *(plane & is_legal for plane in _one_hot(tactics.captures, len(_CAPTURES))),
        is_legal & tactics.is_self_atari,
        moves.eyes(state),
        moves.eyes(state.replace(to_play=-state.to_play)),
        is_corner & (owner > 0),
        is_corner & (owner < 0),
        points == state.recent_moves[0],
        points == state.recent_moves[1],
        state.recent_moves[0] == size**2,
        state.banned,
        state.to_play > 0,
        True,
        is_corner,
        np.isin(points, coordinates.centre(size)),
    ]
    return to_planes(size, [(plane, 1) for plane in planes])


def observe_with_komi(state: State, komi: jax.Array) -> jax.Array:
    """float32[size, size, 24]. `komi` is White's, and its plane holds the mover's."""
    own = jnp.clip(-komi * state.to_play / _KOMI_UNIT, -_MOST_KOMI_UNITS, _MOST_KOMI_UNITS)
    return jnp.where(np.arange(len(PLANE_NAMES)) == KOMI_PLANE, own, observe(state))


def movers_komi(planes: jax.Array) -> jax.Array:
    """float32[...]: in points, as `observe_with_komi` shows it."""
    return _KOMI_UNIT * planes[..., 0, 0, KOMI_PLANE].astype(jnp.float32)


def _one_hot(counts: jax.Array, planes: int) -> list[jax.Array]:
    return [*(counts == count for count in range(1, planes)), counts >= planes]


def _chains_around(state: State) -> list[jax.Array]:
    """Four int16[P]: one more than the name of each chain beside a point, and 0 for none or a repeat."""
    names = moves.around(jnp.where(state.stones != 0, state.chains + 1, 0))
    return [
        functools.reduce(lambda name, earlier: jnp.where(name == earlier, 0, name), names[:i], name)
        for i, name in enumerate(names)
    ]


def _measure_chains(state: State) -> _Chains:
    count = len(state.stones)
    is_empty = state.stones == 0
    # One sum does for all three, in fields of one word. A stone counts for its own chain, and an empty point for
    # each chain beside it. Only the highest field can overflow, and then nothing reads it.
    amounts = jnp.where(is_empty, np.arange(count, dtype=np.int32) << 2 * _FIELD | 1 << _FIELD, 1)
    first, *others = (name * is_empty for name in _chains_around(state))
    names = jnp.stack([jnp.where(is_empty, first, state.chains + 1), *others])
    sums = indexing.by_name("add", jnp.where(names > 0, names - 1, count), amounts)
    own = indexing.take(sums, state.chains) * ~is_empty
    return _Chains(*((own >> field * _FIELD & 2**_FIELD - 1).astype(jnp.int16) for field in range(3)))


def _captures(state: State, chains: _Chains) -> jax.Array:
    """int16[P]: the stones that a move on each point would take."""
    doomed = moves.around(chains.stones * (state.in_atari & (state.stones == -state.to_play)))
    counts = [stones * (name > 0) for stones, name in zip(doomed, _chains_around(state), strict=True)]
    return functools.reduce(operator.add, counts)


def _leaves_one_liberty(state: State, chains: _Chains) -> jax.Array:
    """bool[P]: whether the chain of a stone played there would have one liberty, if it captures nothing."""
    points = np.arange(len(state.stones), dtype=np.int16)
    is_own = state.stones == state.to_play
    # Each neighbour brings at most one liberty worth naming: itself, or the other of its chain's two.
    empty = moves.around(jnp.where(state.stones == 0, points + 1, 0))
    pairs = moves.around(jnp.where(is_own & (chains.liberties == 2), chains.liberty_sum + 1, 0))
    brought = [jnp.where(pair > 0, pair - points, point) for point, pair in zip(empty, pairs, strict=True)]
    highest = functools.reduce(jnp.maximum, brought)
    are_the_same = functools.reduce(operator.and_, [(each == 0) | (each == highest) for each in brought])
    return (highest > 0) & are_the_same & ~moves.touches(is_own & (chains.liberties > 2))


def _is_killing_shape(state: State) -> jax.Array:
    """bool[P]: whether a stone there would make a chain whose capture leaves room for one eye only.

    Up to three stones always do. Of larger chains it is the most compact, which their moments of inertia tell.
    A chain with an eye of its own fills no eye of the opponent's, so it is never one.
    """
    points = np.arange(len(state.stones))
    is_own = state.stones == state.to_play
    rows, columns = np.divmod(points, state.size)
    weight = jnp.where(moves.touches(moves.eyes(state)) & is_own, len(points), 1)
    names = jnp.where(is_own, state.chains, len(points))

    def joined(moment: jax.Array) -> jax.Array:
        of_chain = indexing.take(indexing.by_name("add", names, moment), state.chains) * is_own
        beside = zip(moves.around(of_chain), _chains_around(state), strict=True)
        return sum((each * (name > 0) for each, name in beside), moment)

    moments = weight, rows, columns, rows**2 + columns**2
    stones, row_sum, column_sum, squares = (joined(jnp.asarray(each, jnp.int32)) for each in moments)
    spread = stones * squares - row_sum**2 - column_sum**2  # the moment of inertia, times the stones
    return (stones <= 3) | ((stones == 4) & (spread <= 11)) | ((stones == 5) & (spread <= 20))
