"""Learning from records: a network, the pattern ranker, or the sparse value network."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import struct
from jax import lax

from tibgo_jax.classic import nnue
from tibgo_jax.classic.fitting import Method, Progress, network_and_weights
from tibgo_jax.classic.games import Examples, Games, network_batch
from tibgo_jax.classic.records import Collection
from tibgo_jax.classic.searchers import NEW_TABLE, checked_table
from tibgo_jax.config import Config
from tibgo_jax.game import Game
from tibgo_jax.hardware import devices, memory
from tibgo_jax.networks.network import Arrays, Network, Weights
from tibgo_jax.rules import moves, symmetries
from tibgo_jax.runs.models import Model, Table, checksum_of
from tibgo_jax.search import patterns
from tibgo_jax.search.evaluators import MASKED
from tibgo_jax.training import learner as learning
from tibgo_jax.training.examples import turned
from tibgo_jax.training.learner import Learner
from tibgo_jax.training.losses import losses

# (weights, key, examples, is_training) -> the figures, with "loss" among them, and the new batch statistics
Judge = Callable[[Weights, jax.Array, Examples, bool], tuple[Arrays, Arrays]]

_MOST_HELD_OUT = 4096  # positions that are judged, spread evenly over the held-out games


class _Data(struct.PyTreeNode):
    games: Games
    training_rows: jax.Array
    held_out_rows: jax.Array


def method(kind: str, config: Config, collection: Collection, source: str, start: Model | Table | None) -> Method:
    """`kind` is "network", or that of a table."""
    judge: Judge
    if kind == "network":
        network, weights = network_and_weights(config, start if isinstance(start, Model) else None)
        judge = functools.partial(_judge_network, config, network)
    else:
        weights = Weights(checked_table(start) if isinstance(start, Table) else NEW_TABLE[kind](config.seed), {})
        judge = _judge_patterns if kind == "patterns" else _judge_nnue
    settings, games = config.learner, len(collection.games.endings.result) - collection.held_out

    def iterate(progress: Progress, key: jax.Array, data: _Data) -> tuple[Progress, Arrays]:
        def update(learner: Learner, key: jax.Array) -> tuple[Learner, Arrays]:
            row_key, key = jax.random.split(key)
            examples = data.games.take(jax.random.choice(row_key, data.training_rows, (settings.batch_size,)))
            precision = config.hardware.precision
            return learning.descend(
                lambda weights: judge(weights, key, examples, True), learner, settings, None, precision
            )

        learner, figures = lax.scan(update, progress.learner, jax.random.split(key, settings.updates))
        held_out, _ = judge(learner.playing, jax.random.key(0), data.games.take(data.held_out_rows), False)
        figures = jax.tree.map(jnp.mean, figures) | {f"held_out_{name}": value for name, value in held_out.items()}
        return progress.replace(learner=learner), figures | {"games": jnp.int32(games)}

    data = _split(collection, with_passes=kind != "patterns")
    needed = sum(array.nbytes for array in jax.tree.leaves(data))
    memory.require(needed, devices.board_mesh(1), "holding these games", "Learn from fewer at a time")
    table = None if kind == "network" else kind
    checksum = checksum_of(
        {"moves": collection.games.action, "results": collection.games.endings.result} | (start.params if start else {})
    )
    return Method(f"fit {kind}", source, checksum, table, Progress(learning.start(weights, settings)), iterate, data)


def _split(collection: Collection, with_passes: bool) -> _Data:
    games = collection.games
    is_wanted, is_held_out = with_passes | (games.action < collection.rules.points), games.game < collection.held_out
    training, held_out = np.flatnonzero(is_wanted & ~is_held_out), np.flatnonzero(is_wanted & is_held_out)
    rows: Any = training, held_out[np.linspace(0, len(held_out) - 1, min(len(held_out), _MOST_HELD_OUT), dtype=int)]
    return _Data(games, *rows)


def _judge_network(
    config: Config, network: Network, weights: Weights, key: jax.Array, examples: Examples, is_training: bool
) -> tuple[Arrays, Arrays]:
    batch = network_batch(Game(config.rules, config.network.planes), examples)
    batch = jax.vmap(turned)(batch, _random_symmetries(key, examples))
    if is_training:
        prediction, batch_stats = network.predict_training(weights, batch.planes)
    else:
        prediction, batch_stats = network.predict(weights, batch.planes), weights.batch_stats
    is_right = jnp.where(batch.legal, prediction.logits, MASKED).argmax(-1) == batch.policy.argmax(-1)
    figures = {"move_accuracy": is_right.mean(), "winner_accuracy": _names_winner(prediction.value, examples)}
    return losses(prediction, batch, config.learner) | figures, batch_stats


def _judge_patterns(weights: Weights, key: jax.Array, examples: Examples, is_training: bool) -> tuple[Arrays, Arrays]:
    is_legal = jax.vmap(moves.legal)(examples.states)[:, :-1]
    logits = jnp.where(is_legal, jax.vmap(patterns.ranker(weights.params))(examples.states), MASKED)
    loss = optax.softmax_cross_entropy_with_integer_labels(logits, examples.action).mean()
    return {"loss": loss, "policy_loss": loss, "move_accuracy": jnp.mean(logits.argmax(-1) == examples.action)}, {}


def _judge_nnue(weights: Weights, key: jax.Array, examples: Examples, is_training: bool) -> tuple[Arrays, Arrays]:
    states, ending = examples.states, examples.ending
    points = symmetries.permutations(states.size)[_random_symmetries(key, examples), :-1]
    sums = jax.vmap(nnue.accumulate, (None, 0))(weights.params, jnp.take_along_axis(states.stones, points, -1))
    values = jax.vmap(nnue.value, (None, 0, 0))(weights.params, sums, states.to_play)
    # A margin tells more of each game than its winner does, and keeps a decided game worth playing well.
    is_known = ending.is_counted | (ending.margin != 0)
    loss = jnp.mean(is_known * optax.squared_error(values, nnue.squashed(ending.margin, states.size)))
    return {"loss": loss, "value_loss": loss, "winner_accuracy": _names_winner(values, examples)}, {}


def _random_symmetries(key: jax.Array, examples: Examples) -> jax.Array:
    return jax.random.randint(key, examples.action.shape, 0, symmetries.SYMMETRIES)


def _names_winner(values: jax.Array, examples: Examples) -> jax.Array:
    """The share of positions whose winner it names. A draw counts half."""
    return jnp.mean(1 + jnp.sign(values) * examples.ending.result) / 2
