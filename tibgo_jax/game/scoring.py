"""The score of a position, with its breakdown and who owns each point."""

import functools
import math
import operator

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from tibgo_jax.base import coordinates
from tibgo_jax.game import bitboards, sparse
from tibgo_jax.game.rules import Rules, Symbol
from tibgo_jax.game.state import State


class Score(struct.PyTreeNode):
    """Pairs are (Black, White), and all but `groups` are in points."""

    total: jax.Array  # float32[]: Black minus White, komi included
    area: jax.Array  # int32[2]
    corners: jax.Array  # float32[2]
    centre: jax.Array  # float32[2]
    symbols: jax.Array  # float32[2]
    groups: jax.Array  # int32[2]
    group_tax: jax.Array  # float32[2]: zero or negative
    komi: jax.Array  # float32[]: given to White
    ownership: jax.Array  # int8[size, size]: +1 Black's area, -1 White's, 0 neither's


@functools.partial(jax.jit, static_argnums=0)  # traced once for its many uses
def score(rules: Rules, stones: jax.Array) -> Score:
    """Scores `stones`, int8[P], as they stand: none is taken for dead."""
    own, area_rows = _stones_and_areas(stones)
    owned = bitboards.unpack(area_rows).reshape(2, -1)
    has_corners = owns_corners(rules, owned)
    corners = jnp.float32(rules.corner_bonus) * has_corners
    centre = jnp.float32(rules.centre_bonus) * (has_corners & _owns_all(owned, coordinates.centre(rules.size)))
    formed = sum((_forms(symbol, own) for symbol in rules.symbols), jnp.zeros(2, jnp.int32))
    symbols = jnp.float32(rules.symbol_bonus) * formed
    groups = bitboards.count_parts(area_rows)
    group_tax = jnp.float32(rules.group_tax) * jnp.minimum(groups[::-1] - groups, 0)
    area = bitboards.count(area_rows)
    black, white = area + corners + centre + symbols + group_tax
    return Score(
        total=black - white - rules.komi,
        area=area,
        corners=corners,
        centre=centre,
        symbols=symbols,
        groups=groups,
        group_tax=group_tax,
        komi=jnp.float32(rules.komi),
        ownership=_colours(area_rows),
    )


def owns_corners(rules: Rules, owned: jax.Array) -> jax.Array:
    """bool[2]: whether each player's area, bool[2, P], holds all four."""
    return _owns_all(owned, coordinates.corners(rules.size))


def komi(rules: Rules, state: State) -> jax.Array:
    """float32[], or [B] for a batch: what White is given in this game."""
    return jnp.full(jnp.shape(state.to_play), rules.komi, jnp.float32) + _extra_komi(state)


def with_extra_komi(found: Score, state: State) -> Score:
    """`found` is from `score`, which knows only the rules' komi."""
    return found.replace(total=found.total - _extra_komi(state), komi=found.komi + _extra_komi(state))


def ownership(stones: jax.Array) -> jax.Array:
    """A score's `ownership`, without the rest."""
    return _colours(_stones_and_areas(stones)[1])


def final_score(rules: Rules, state: State) -> Score:
    """The score of a finished game; meaningless, and nearly free, for one in progress."""
    return with_extra_komi(sparse.only_if(state.is_over, functools.partial(score, rules), state.stones), state)


def outcome(rules: Rules, state: State) -> jax.Array:
    """float32[]: +1 Black won, -1 White won, 0 drawn or unfinished."""
    on_points = jnp.sign(final_score(rules, state).total)
    return jnp.where(state.is_over, jnp.where(state.forfeited, -state.to_play, on_points), 0)


def _owns_all(owned: jax.Array, points: list[int]) -> jax.Array:
    return owned.all(-1, where=np.isin(np.arange(owned.shape[-1]), points)) & bool(points)


def _extra_komi(state: State) -> jax.Array | float:
    return 0.0 if state.extra_komi is None else state.extra_komi


@jax.jit
def _stones_and_areas(stones: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Each uint32[2, size]: Black's rows, then White's."""
    size = math.isqrt(len(stones))
    board = stones.reshape(size, size)
    own = bitboards.pack(jnp.stack([board > 0, board < 0]))
    reach = bitboards.flood(own, within=~own[::-1] & jnp.uint32(2**size - 1))
    return own, reach & ~reach[::-1]


def _colours(rows: jax.Array) -> jax.Array:
    black, white = bitboards.unpack(rows).astype(jnp.int8)
    return black - white


def _forms(symbol: Symbol, own: jax.Array) -> jax.Array:
    """bool[2]: whether each player's stones, uint32[2, size], show the symbol wholly on the board."""
    size = own.shape[-1]
    found = []
    for shape in symbol.orientations:
        rows, columns = size - len(shape) + 1, size - len(shape[0]) + 1
        places = jnp.full((2, rows), 2**columns - 1, jnp.uint32)  # for the shape's top left corner
        for row, marks in enumerate(shape):
            for column, mark in enumerate(marks):
                if mark != "?":
                    places &= (own if mark == "X" else ~own)[:, row : row + rows] >> column
        found.append(jnp.any(places != 0, -1))
    return functools.reduce(operator.or_, found)
