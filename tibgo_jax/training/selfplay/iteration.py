"""One iteration, self-play and then learning, as a single program over the mesh."""

import dataclasses
import functools
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from flax import struct
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from tibgo_jax.base.hardware import compiler
from tibgo_jax.base.hardware.devices import AXIS, BY_BOARD, EVERYWHERE
from tibgo_jax.config import Config
from tibgo_jax.game.core import Game
from tibgo_jax.game.state import State
from tibgo_jax.networks.loading import network_for
from tibgo_jax.networks.network import Arrays, Network, Weights
from tibgo_jax.search.evaluators import network_evaluator
from tibgo_jax.training import learner as learning
from tibgo_jax.training.learner import Learner
from tibgo_jax.training.optimizers import schedule
from tibgo_jax.training.selfplay import actor, examples, komi
from tibgo_jax.training.selfplay import replay as replays
from tibgo_jax.training.selfplay.actor import SelfPlay, Tally
from tibgo_jax.training.selfplay.measures import Measures
from tibgo_jax.training.selfplay.replay import Replay


class TrainState(struct.PyTreeNode):
    """All that a run needs to go on. Random keys follow from the seed and the iteration."""

    iteration: jax.Array  # int32[]: how many are finished
    key: jax.Array  # uint32[2]
    learner: Learner
    states: State  # [B]: the games in progress
    replay: Replay

    STORED_AS: ClassVar = {"replay.adjudicated": "replay.called"}  # in checkpoints


_STATE_SPECS = TrainState(EVERYWHERE, EVERYWHERE, EVERYWHERE, BY_BOARD, BY_BOARD)


@dataclasses.dataclass(frozen=True)
class Program:
    """The compiled functions of a run. `platform` picks kernels, and may differ from the mesh's to export."""

    config: Config
    mesh: Mesh
    platform: str

    def __post_init__(self) -> None:
        assert not self.config.open_keys, f"still to be chosen: {self.config.open_keys}"

    @property
    def game(self) -> Game:
        return Game(self.config.rules, self.config.network.planes)

    @property
    def network(self) -> Network:
        return network_for(self.config.network, self.config.rules, self.config.hardware, self.platform)

    @functools.cached_property
    def blank_state(self) -> TrainState:
        """The shape, type and sharding of every array."""
        shapes = jax.eval_shape(self._new_state, self.network.shapes(), jax.ShapeDtypeStruct((2,), jnp.uint32))

        def place(spec: PartitionSpec, part: Any) -> Any:
            sharding = NamedSharding(self.mesh, spec)
            return jax.tree.map(lambda a: jax.ShapeDtypeStruct(a.shape, a.dtype, sharding=sharding), part)

        return jax.tree.map(place, _STATE_SPECS, shapes)

    def new_state(self, weights: Weights | None = None) -> TrainState:
        shardings = jax.tree.map(lambda blank: blank.sharding, self.blank_state)
        key = jax.device_get(jax.random.key_data(jax.random.key(self.config.seed)))
        return jax.jit(self._new_state, out_shardings=shardings)(self._first_weights(weights), key)

    def new_learner(self, weights: Weights | None = None) -> Learner:
        start = jax.jit(learning.start, static_argnums=1, out_shardings=NamedSharding(self.mesh, EVERYWHERE))
        return start(self._first_weights(weights), self.config.learner)

    @functools.cached_property
    def iterate(self) -> Any:
        """Jitted: `TrainState -> (TrainState, Measures)`. It consumes its argument."""
        specs = (_STATE_SPECS,), (_STATE_SPECS, EVERYWHERE)
        return compiler.sharded(self._iterate_shard, self.mesh, self.platform, *specs, donate_argnums=0)

    @functools.cached_property
    def pretrain(self) -> Any:
        """Jitted: `(Learner, another run's Replay, int32[] round) -> (Learner, losses)`: an iteration's updates."""

        def pretrain_shard(learner: Learner, replay: Replay, number: jax.Array) -> tuple[Learner, Arrays]:
            key = jax.random.fold_in(jax.random.key(self.config.seed), number)
            return self._learn(jax.random.fold_in(key, lax.axis_index(AXIS)), learner, replay)

        return compiler.sharded(
            pretrain_shard, self.mesh, self.platform, (EVERYWHERE, BY_BOARD, EVERYWHERE), EVERYWHERE
        )

    def _first_weights(self, given: Weights | None) -> Weights:
        return jax.device_get(given or self.network.init(self.config.seed))

    def _new_state(self, weights: Weights, key: jax.Array) -> TrainState:
        config = self.config
        first = komi.first_state(self.game, config.selfplay)
        return TrainState(
            iteration=jnp.int32(0),
            key=key,
            learner=learning.start(weights, config.learner),
            states=jax.vmap(lambda: first, axis_size=config.selfplay.boards)(),
            replay=replays.empty(self.game.rules, first, config.selfplay, config.replay),
        )

    def _iterate_shard(self, state: TrainState) -> tuple[TrainState, Measures]:
        key = jax.random.fold_in(jax.random.wrap_key_data(state.key), state.iteration)
        play_key, learn_key = jax.random.split(jax.random.fold_in(key, lax.axis_index(AXIS)))
        with jax.named_scope("selfplay"):  # profiles and compiled programs show these names
            played = self._play(play_key, state)
        with jax.named_scope("learning"):
            learner, losses = self._learn(learn_key, state.learner, played.replay)
        is_finite = learning.is_finite(learner, losses)
        tally, positions = lax.psum((played.tally, played.replay.ready.sum()), AXIS)
        updates = (state.iteration + 1) * self.config.learner.updates
        rate = jnp.float32(schedule(self.config.learner)(updates - 1))
        return (
            TrainState(state.iteration + 1, state.key, learner, played.states, played.replay),
            Measures(tally, losses, rate, updates, positions, is_finite),
        )

    def _play(self, key: jax.Array, state: TrainState) -> SelfPlay:
        """One round of self-play; in the first iteration, as many as it takes to warm the replay up."""
        config = self.config
        evaluate = network_evaluator(self.game, self.network.predictor(state.learner.playing))

        def play_round(now: SelfPlay) -> SelfPlay:
            round_key = jax.random.fold_in(key, now.tally.positions)
            return actor.play(self.game, evaluate, round_key, now, config=config.selfplay, search_config=config.search)

        def needs_more(now: SelfPlay) -> jax.Array:
            ready = now.replay.ready.sum()
            total, empty_shards = lax.psum(jnp.stack([ready, ready == 0]), AXIS)
            return (now.tally.positions == 0) | (total < config.warmup_positions) | (empty_shards > 0)

        return lax.while_loop(needs_more, play_round, SelfPlay(state.states, state.replay, Tally.zero()))

    def _learn(self, key: jax.Array, learner: Learner, replay: Replay) -> tuple[Learner, Arrays]:
        config = self.config.learner

        def step(learner: Learner, key: jax.Array) -> tuple[Learner, Arrays]:
            batch = examples.sample(self.game, replay, key, config.batch_size // self.mesh.size, self.config.replay)
            return learning.update(self.network, learner, batch, config, AXIS, key)

        learner, losses = lax.scan(step, learner, jax.random.split(key, config.updates))
        return learner, jax.tree.map(jnp.mean, losses)
