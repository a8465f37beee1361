"""What a search asks about a batch of positions, a network's answer, and the random player's moves."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from flax import struct

from tibgo_jax.base import coordinates
from tibgo_jax.game import moves, scoring
from tibgo_jax.game.core import Game
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.state import State
from tibgo_jax.networks.heads import Prediction

MASKED = -1e9  # the logit of a closed move: finite, so that a softmax stays a number


class Evaluation(struct.PyTreeNode):
    """From the mover's side. `P` is the number of points."""

    logits: jax.Array  # float32[B, P + 1]
    value: jax.Array  # float32[B]: the mover's expected result, in [-1, 1]
    lead: jax.Array | None = None  # float32[B]: expected, in points
    ownership: jax.Array | None = None  # float32[B, P]: from +1, surely the mover's, to -1
    extras: dict[str, jax.Array] = struct.field(default_factory=dict)  # [B, ...]: of the heads that losses bring


Evaluator = Callable[[jax.Array, State], Evaluation]  # (key, states [B])


def network_evaluator(game: Game, predict: Callable[[jax.Array], Prediction]) -> Evaluator:
    """A network as a search sees it.

    Args:
        game: with the network's planes.
        predict: planes, bool[B, size, size, planes] -> the network's prediction.

    Returns:
        An evaluator, whose lead is counted from the predicted owners.
    """

    @jax.jit  # a search calls it at the root and in the tree; this traces the network once
    def evaluate(key: jax.Array, states: State) -> Evaluation:
        prediction = predict(jax.vmap(game.observe)(states))
        ownership = None if prediction.ownership is None else jnp.tanh(prediction.ownership / 2)
        lead = None if ownership is None else expected_lead(game.rules, ownership, states)
        return Evaluation(prediction.logits, prediction.value, lead, ownership, prediction.extras)

    return evaluate


def expected_lead(rules: Rules, ownership: jax.Array, states: State) -> jax.Array:
    """float32[B]: the mover's, by area, bonuses and komi, if the points were independent.

    Ownership has a target for each point of each game, so this is steadier than the score head.
    """
    chances = (1 + jnp.stack([ownership, -ownership])) / 2
    has_corners = math.prod(chances[..., point] for point in coordinates.corners(rules.size))
    has_centre = sum(chances[..., point] for point in coordinates.centre(rules.size))
    own, other = jnp.asarray(has_corners * (rules.corner_bonus + rules.centre_bonus * has_centre))
    return ownership.sum(-1) + own - other - scoring.komi(rules, states) * states.to_play


def random_options(state: State) -> jax.Array:
    """bool[P + 1]: the legal points that are not the mover's own eyes, or else the pass."""
    points = moves.legal(state)[:-1] & ~moves.eyes(state)
    return jnp.append(points, ~points.any())


def random_actions(key: jax.Array, states: State) -> jax.Array:
    """int32[B]: the moves of the `random` player."""
    return choose_uniformly(key, jax.vmap(random_options)(states))


def choose_uniformly(key: jax.Array, options: jax.Array) -> jax.Array:
    """int32[B]: one true entry of each row; an entry of n counts n times. One random number a row, not one an entry."""
    ranks = jnp.cumsum(options, -1, jnp.int32)
    chosen = jax.random.randint(key, (len(options), 1), 0, ranks[:, -1:])
    return jnp.sum(ranks <= chosen, -1, jnp.int32)
