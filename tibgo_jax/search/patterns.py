"""A move ranker on 3×3 patterns and simple features, as a factorization machine.

Each feature of a move has a weight and a short vector. A move's logit is the sum of its weights,
and of the dot products of each pair of its vectors.
"""

import functools
from collections.abc import Callable
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import safetensors.numpy

from tibgo_jax.game import moves, symmetries
from tibgo_jax.game.knowledge import read_tactics
from tibgo_jax.game.state import State
from tibgo_jax.networks.network import Arrays
from tibgo_jax.search import shapes

FACTORS = 6
# A move's context: all its features but the pattern, and how many values each takes.
CONTEXT = {
    "capture": 3,
    "escape": 2,
    "self_atari": 2,
    "atari": 2,
    "line": shapes.LINES,
    "last_move": 8,
    "move_before": 4,
}
_RING = np.array([0, 1, 2, 3, 5, 6, 7, 8])  # a 3×3 square's points but its centre, in the order of a code's digits


def init(seed: int) -> Arrays:
    """A row for each value of each feature: its weight, then its vector."""
    random = np.random.default_rng(seed)
    rows = {"pattern": _classes().max() + 1} | CONTEXT
    return {name: jnp.float32(random.normal(0, 0.05, (count, 1 + FACTORS))) for name, count in rows.items()}


@functools.cache
def shipped() -> Arrays:
    """The weights of the player `patterns`."""
    tensors = safetensors.numpy.load_file(Path(__file__).parent.parent / "models" / "patterns.safetensors")
    return {name.removeprefix("params/"): jax.device_put(array) for name, array in tensors.items()}


def ranker(params: Arrays) -> Callable[[State], jax.Array]:
    """A function that gives float32[P] logits. Every context is summed here, once, so that a move costs two rows."""
    values = np.indices(tuple(CONTEXT.values())).reshape(len(CONTEXT), -1)
    rows = jnp.stack([params[name][value] for name, value in zip(CONTEXT, values, strict=True)])
    weights = rows[..., 0]
    vectors = rows[..., 1:]
    pairs = (vectors.sum(0) ** 2 - (vectors**2).sum(0)).sum(-1) / 2
    contexts = jnp.column_stack([weights.sum(0) + pairs, vectors.sum(0)])

    def rank(state: State) -> jax.Array:
        found = features(state)
        number = functools.reduce(lambda total, name: total * CONTEXT[name] + found[name], CONTEXT, jnp.int32(0))
        pattern = params["pattern"].at[found["pattern"]]
        context = contexts.at[number]
        one, other = (row.get(mode="promise_in_bounds") for row in (pattern, context))
        return one[:, 0] + other[:, 0] + jnp.sum(one[:, 1:] * other[:, 1:], -1)

    return rank


def features(state: State) -> dict[str, jax.Array]:
    """int32[P] each, for the mover."""
    tactics = read_tactics(state)
    distances = jnp.asarray(_distances(state.size))
    found = {
        "pattern": jnp.asarray(_classes()).at[_codes(state)].get(mode="promise_in_bounds"),
        "capture": tactics.captures,
        "escape": tactics.is_escape,
        "self_atari": tactics.is_self_atari,
        "atari": tactics.is_atari,
        "line": shapes.lines(state.size),
        "last_move": distances[state.recent_moves[0]],
        "move_before": distances[state.recent_moves[1]] // 2,
    }
    # A feature's last value stands for all beyond it.
    capped = {name: jnp.minimum(jnp.asarray(found[name], jnp.int32), count - 1) for name, count in CONTEXT.items()}
    return capped | {"pattern": jnp.asarray(found["pattern"])}


def _codes(state: State) -> jax.Array:
    """int32[P]: the eight points around each, as the digits of a number in base 4."""
    cells = shapes.cells(state.stones, state.to_play)
    left, right = moves.around(cells)[2:]
    above, below = moves.around(left + 4 * cells + 4**2 * right)[:2]
    return above + 4**3 * left + 4**4 * right + 4**5 * below


@functools.cache
def _classes() -> np.ndarray:
    """int32[4**8]: a number for each code, which it shares with its rotations and reflections."""
    squares = np.zeros((4 ** len(_RING), 9), int)
    places = 4 ** np.arange(len(_RING))
    squares[:, _RING] = np.arange(len(squares))[:, None] // places % 4
    least = np.min([squares[:, order[_RING]] @ places for order in symmetries.table(3)], 0)
    return np.unique(least, return_inverse=True)[1].astype(np.int32)


@functools.cache
def _distances(size: int) -> np.ndarray:
    """int8[P + 1, P]: from a move to each point. Adjacent is 0, diagonal 1, a jump 2, a knight's move 3.

    The last row is for a pass, and for no move.
    """
    places = np.indices((size, size)).reshape(2, -1)
    apart = np.abs(places[:, :, None] - places[:, None])
    steps = np.clip(apart.sum(0) + apart.max(0) - 2, 0, None)
    return np.pad(steps, ((0, 1), (0, 0)), constant_values=3 * size).astype(np.int8)
