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

from tibgo_jax.base.hardware import devices, memory
from tibgo_jax.config import FitConfig, RunConfig
from tibgo_jax.game import moves, symmetries
from tibgo_jax.game.core import Game
from tibgo_jax.networks.network import Arrays, Network, Weights
from tibgo_jax.players.searchers import NEW_CLASSIC, checked_classic
from tibgo_jax.runs.models import ClassicModel, Model, checksum_of
from tibgo_jax.search import nnue, patterns
from tibgo_jax.search.evaluators import MASKED
from tibgo_jax.training import learner as learning
from tibgo_jax.training.datasets import Dataset
from tibgo_jax.training.games import Examples, Games, network_batch
from tibgo_jax.training.learner import Learner
from tibgo_jax.training.losses import losses
from tibgo_jax.training.one_device import OneDeviceMethod, State, network_and_weights

# (weights, key, games, rows, is_training) -> the figures, with "loss" among them, and the new batch statistics
Loss = Callable[[Weights, jax.Array, Games, jax.Array, bool], tuple[Arrays, Arrays]]

_MOST_HELD_OUT = 4096  # positions that are judged, spread evenly over the held-out games


class _Data(struct.PyTreeNode):
    games: Games
    training_rows: jax.Array
    held_out_rows: jax.Array


class Supervised(OneDeviceMethod):
    def __init__(
        self, kind: str, config: RunConfig, dataset: Dataset, source: str, start: Model | ClassicModel | None
    ) -> None:
        """`kind` is "network", "patterns" or "minimax"."""
        self.command = f"fit {kind}"
        self._loss: Loss
        if isinstance(config, FitConfig):
            network, weights = network_and_weights(config, start if isinstance(start, Model) else None)
            self.description = f"{config.rules}; {network}."
            self._loss = functools.partial(_network_loss, config, network)
        else:
            params = checked_classic(start) if isinstance(start, ClassicModel) else NEW_CLASSIC[kind](config.seed)
            weights = Weights(params, {})
            self.description = f"{config.rules}; the weights of `{kind}`."
            self._loss = _patterns_loss if kind == "patterns" else _nnue_loss
        games = dataset.games
        self._games = len(games.endings.result) - dataset.held_out
        data = _split(dataset, with_passes=kind != "patterns")
        needed = sum(array.nbytes for array in jax.tree.leaves(data))
        memory.require(needed, devices.board_mesh(1), "holding these games", "Learn from fewer at a time")
        targets = {} if games.policy is None else {"policy targets": games.policy, "value targets": games.value}
        checksum = checksum_of(
            {"moves": games.action, "results": games.endings.result, **targets, **(start.params if start else {})}
        )
        super().__init__(config, source, checksum, weights, data=data)

    def step(self, state: State, key: jax.Array, data: _Data) -> tuple[State, Arrays]:
        settings = self.config.learner

        def update(learner: Learner, key: jax.Array) -> tuple[Learner, Arrays]:
            row_key, key = jax.random.split(key)
            rows = jax.random.choice(row_key, data.training_rows, (settings.batch_size,))
            precision = self.config.hardware.precision
            return learning.descend(
                lambda weights: self._loss(weights, key, data.games, rows, True), learner, settings, None, precision
            )

        learner, figures = lax.scan(update, state.learner, jax.random.split(key, settings.updates))
        held_out, _ = self._loss(learner.playing.unpack(), jax.random.key(0), data.games, data.held_out_rows, False)
        figures = jax.tree.map(jnp.mean, figures) | {f"held_out_{name}": value for name, value in held_out.items()}
        return state.replace(learner=learner), figures | {"games": jnp.int32(self._games)}


def _split(dataset: Dataset, with_passes: bool) -> _Data:
    games = dataset.games
    is_wanted = with_passes | (games.action < dataset.rules.points)
    is_held_out = games.game < dataset.held_out
    training = np.flatnonzero(is_wanted & ~is_held_out)
    held_out = np.flatnonzero(is_wanted & is_held_out)
    rows: Any = training, held_out[np.linspace(0, len(held_out) - 1, min(len(held_out), _MOST_HELD_OUT), dtype=int)]
    return _Data(games, *rows)


def _network_loss(
    config: FitConfig,
    network: Network,
    weights: Weights,
    key: jax.Array,
    games: Games,
    rows: jax.Array,
    is_training: bool,
) -> tuple[Arrays, Arrays]:
    game = Game(config.rules, config.network.planes)
    examples = games.take(rows)
    batch = network_batch(game, games, rows, _random_symmetries(key, examples), config.learner.targets)
    if is_training:
        prediction, batch_stats = network.predict_training(weights, batch.planes, key=key)
    else:
        prediction = network.predict(weights, batch.planes)
        batch_stats = weights.batch_stats
    is_right = jnp.where(batch.legal, prediction.logits, MASKED).argmax(-1) == batch.policy.argmax(-1)
    figures = {"move_accuracy": is_right.mean(), "winner_accuracy": _names_winner(prediction.value, examples)}
    return losses(prediction, batch, config.learner) | figures, batch_stats


def _patterns_loss(
    weights: Weights, key: jax.Array, games: Games, rows: jax.Array, is_training: bool
) -> tuple[Arrays, Arrays]:
    examples = games.take(rows)
    is_legal = jax.vmap(moves.legal)(examples.states)[:, :-1]
    logits = jnp.where(is_legal, jax.vmap(patterns.ranker(weights.params))(examples.states), MASKED)
    loss = optax.softmax_cross_entropy_with_integer_labels(logits, examples.action).mean()
    return {"loss": loss, "policy_loss": loss, "move_accuracy": jnp.mean(logits.argmax(-1) == examples.action)}, {}


def _nnue_loss(
    weights: Weights, key: jax.Array, games: Games, rows: jax.Array, is_training: bool
) -> tuple[Arrays, Arrays]:
    examples = games.take(rows)
    states = examples.states
    ending = examples.ending
    stones = jax.vmap(symmetries.turned_points)(states.stones, _random_symmetries(key, examples))
    sums = jax.vmap(nnue.accumulate, (None, 0))(weights.params, stones)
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
