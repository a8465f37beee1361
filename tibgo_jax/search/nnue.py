"""A sparse value network, as in NNUE engines. Its one hidden layer is a sum of rows, which a move hardly changes.

An input is a stone, told apart by its line and its four neighbours. Each colour sees the board as
its own, so there are two sums: the accumulator, float32[2, HIDDEN], with Black's first.
"""

import functools
import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tibgo_jax.base.coordinates import BLACK, WHITE
from tibgo_jax.game import moves
from tibgo_jax.game.core import Game
from tibgo_jax.game.state import State
from tibgo_jax.networks.network import Arrays
from tibgo_jax.search import shapes

HIDDEN = 32
_COLOUR = 4**4  # an input's number is its line, its colour and its neighbours, as digits; plus 1, for 0 is no stone
_INPUTS = 1 + shapes.LINES * 2 * _COLOUR
_SEEN_FROM = np.array([4**2, 4**3, 4**0, 4**1])  # a point's digit in the input above, below, left and right of it
_VIEWS = np.array([BLACK, WHITE])
_TELLING_LEAD = 1.9  # in board widths: it wins 88% of games. `benchmarks/calibration.py` checks that.


def init(seed: int) -> Arrays:
    random = np.random.default_rng(seed)
    return {
        "rows": jnp.float32(random.normal(0, 0.01, (_INPUTS, HIDDEN))),
        "bias": jnp.full(HIDDEN, 0.5),  # in the middle of the activation's slope
        "output": jnp.float32(random.normal(0, HIDDEN**-0.5, (2, HIDDEN))),  # for the mover's sum, and the other's
        "tempo": jnp.zeros(2),  # with Black to play, and with White
    }


def accumulate(params: Arrays, stones: jax.Array) -> jax.Array:
    return params["bias"] + _rows(params, _inputs(stones)).sum(1)


def value(params: Arrays, accumulator: jax.Array, to_play: jax.Array) -> jax.Array:
    """float32[]: for the mover."""
    hidden = jnp.clip(jnp.where(to_play > 0, accumulator, accumulator[::-1]), 0, 1) ** 2
    return jnp.tanh(jnp.sum(hidden * params["output"]) + params["tempo"][(1 - to_play) // 2])


def squashed(margin: jax.Array, size: int) -> jax.Array:
    """A margin as the value that is learned."""
    return jnp.tanh(2 * margin / size**2)


def expected_result(value: jax.Array, size: int) -> jax.Array:
    """In [-1, 1], for a squashed margin. A value of ±1 is a game's own result."""
    margin = jnp.arctanh(jnp.clip(value, -1, 1)) * size**2 / 2
    return jnp.tanh(margin / (_TELLING_LEAD * size))


def child_values(game: Game, params: Arrays, state: State) -> jax.Array:
    """float32[P + 1]: each legal move's value to the mover, by updating this position's accumulator."""
    points = np.arange(game.rules.points)
    before = _inputs(state.stones)
    parent = accumulate(params, state.stones)
    is_other = state.to_play != _VIEWS

    def change(old: jax.Array, new: jax.Array) -> jax.Array:
        return (_rows(params, new) - _rows(params, old)).sum(1)

    # A quiet move adds its own input, and changes one digit in each of its neighbours'.
    beside = jax.vmap(lambda inputs: jnp.stack(moves.around(inputs)))(before)  # [2, 4, P]
    digits = (jnp.where(is_other, shapes.OTHER, shapes.OWN) - shapes.EMPTY)[:, None] * _SEEN_FROM
    placed = _numbers(state.stones) + _COLOUR * is_other[:, None]
    quiet = parent[:, None] + _rows(params, placed) + change(beside, (beside + digits[..., None]) * (beside > 0))

    # A capture may change any input, but few moves capture.
    def redo_one(carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        left, values = carry
        point = left.argmax()
        after = value(params, parent + change(before, _inputs(game.step(state, point).stones)), -state.to_play)
        return left & (points != point), jnp.where(points == point, after, values)

    captures = moves.legal(state)[:-1] & moves.touches(state.in_atari & (state.stones == -state.to_play))
    values = jax.vmap(value, (None, 1, None))(params, quiet, -state.to_play)
    _, values = lax.while_loop(lambda carry: carry[0].any(), redo_one, (captures, values))
    return -jnp.append(values, value(params, parent, -state.to_play))


def _inputs(stones: jax.Array) -> jax.Array:
    """int32[2, P]: each point's input, as Black sees it and as White does."""
    return _numbers(stones) * (stones != 0)


def _numbers(stones: jax.Array) -> jax.Array:
    """The same, but an empty point has the input that the viewer's own stone would have there."""

    def seen_by(colour: int) -> jax.Array:
        cells = shapes.cells(stones, colour)
        kind = (cells == shapes.OTHER) + 2 * shapes.lines(math.isqrt(len(stones)))
        return 1 + functools.reduce(lambda total, neighbour: 4 * total + neighbour, moves.around(cells), kind)

    return jnp.stack([seen_by(colour) for colour in _VIEWS.tolist()])


def _rows(params: Arrays, inputs: jax.Array) -> jax.Array:
    return params["rows"].at[inputs].get(mode="clip") * (inputs > 0)[..., None]
