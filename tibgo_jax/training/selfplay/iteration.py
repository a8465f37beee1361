"""One iteration, as two programs over the mesh: self-play, and then learning."""

import dataclasses
import functools
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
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
from tibgo_jax.networks.packing import Packed
from tibgo_jax.search.evaluators import network_evaluator
from tibgo_jax.training import learner as learning
from tibgo_jax.training import settings
from tibgo_jax.training.learner import Learner
from tibgo_jax.training.optimizers import schedule
from tibgo_jax.training.selfplay import actor, examples, komi
from tibgo_jax.training.selfplay import replay as replays
from tibgo_jax.training.selfplay.actor import SelfPlay, Tally
from tibgo_jax.training.selfplay.measures import Learned, Measures, Played
from tibgo_jax.training.selfplay.replay import Replay
from tibgo_jax.training.settings import LearnSettings, PlaySettings

_PLAYING, _LEARNING = range(2)  # each has its own random keys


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
class Iteration:
    """Compiled: `TrainState -> (TrainState, Measures)`. It consumes its argument."""

    play: Any
    learn: Any
    settings: tuple[PlaySettings, LearnSettings]  # on the devices

    def __call__(self, state: TrainState) -> tuple[TrainState, Measures]:
        to_play, to_learn = self.settings
        counters = state.key, state.iteration
        states, replay, played = self.play(to_play, *counters, state.learner.playing, state.states, state.replay)
        iteration, learner, learned = self.learn(to_learn, *counters, state.learner, replay)
        return TrainState(iteration, state.key, learner, states, replay), Measures(played, learned)


@dataclasses.dataclass(frozen=True)
class Program:
    """A run's state and programs. `platform` picks kernels, and may differ from the mesh's to export."""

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
        learner = learning.blank(self.network.shapes(), self.config.learner)
        counters: tuple[Any, Any] = np.int32(0), np.zeros(2, np.uint32)
        return jax.tree.map(self._placed, _STATE_SPECS, TrainState(*counters, learner, *jax.eval_shape(self._no_games)))

    def new_state(self, weights: Weights | None = None) -> TrainState:
        games = jax.jit(self._no_games, out_shardings=NamedSharding(self.mesh, BY_BOARD))()
        return TrainState(self.replicated(np.int32(0)), self.key, self.new_learner(weights), *games)

    def new_learner(self, weights: Weights | None = None) -> Learner:
        first = jax.device_get(weights or self.network.init(self.config.seed))
        return self.replicated(learning.start(first, self.config.learner))

    @property
    def key(self) -> jax.Array:
        return self.replicated(jax.random.key_data(jax.random.key(self.config.seed)))

    def replicated(self, arrays: Any) -> Any:
        """Fresh copies. Unlike `device_put`, this does not wait for other processes."""
        sharding = NamedSharding(self.mesh, EVERYWHERE)
        return jax.tree.map(lambda a: jax.make_array_from_callback(a.shape, sharding, lambda _: np.array(a)), arrays)

    def jobs(self) -> dict[str, tuple[Any, tuple[Any, ...]]]:
        """Each of the two jitted functions, with its arguments' shapes."""
        to_play, to_learn = self._placed(EVERYWHERE, settings.of_iteration(self.config))
        blank = self.blank_state
        counters = blank.key, blank.iteration
        play, learn = _jitted(self.game, self.network, self.mesh, self.platform)
        return {
            "learn": (learn, (to_learn, *counters, blank.learner, blank.replay)),
            "play": (play, (to_play, *counters, blank.learner.playing, blank.states, blank.replay)),
        }

    def compile(self) -> Iteration:
        learn, play = compiler.side_by_side(*self.jobs().values())
        return Iteration(play, learn, self.replicated(settings.of_iteration(self.config)))

    def _no_games(self) -> tuple[State, Replay]:
        config = self.config
        first = komi.first_state(self.game, config.selfplay)
        states = jax.vmap(lambda: first, axis_size=config.selfplay.boards)()
        return states, replays.empty(self.game.rules, first, config.selfplay, config.replay)

    def _placed(self, spec: PartitionSpec, arrays: Any) -> Any:
        sharding = NamedSharding(self.mesh, spec)
        return jax.tree.map(lambda a: jax.ShapeDtypeStruct(a.shape, a.dtype, sharding=sharding), arrays)


@functools.lru_cache(maxsize=8)
def _jitted(game: Game, network: Network, mesh: Mesh, platform: str) -> tuple[Any, Any]:
    def sharded(function: Any, by_board: int, outs: Any, donated: Any) -> Any:
        ins = 4 * (EVERYWHERE,) + by_board * (BY_BOARD,)
        bound = functools.wraps(function)(functools.partial(function, game, network))
        return compiler.sharded(bound, mesh, platform, ins, outs, (game, network), donate_argnums=donated)

    return sharded(_play, 2, (BY_BOARD, BY_BOARD, EVERYWHERE), (4, 5)), sharded(_learn, 1, EVERYWHERE, 3)


def _play(
    game: Game,
    network: Network,
    config: PlaySettings,
    seed: jax.Array,
    iteration: jax.Array,
    weights: Packed,
    states: State,
    replay: Replay,
) -> tuple[State, Replay, Played]:
    """One round of self-play on one device; in the first iteration, as many as it takes to warm the replay up."""
    key = _key(seed, iteration, _PLAYING)
    evaluate = network_evaluator(game, network.predictor(weights.unpack()))
    # No more than the buffer is sure to hold.
    warmup = config.selfplay.boards * jnp.minimum(config.replay.warmup_per_board, config.replay.moves_per_board)

    def play_round(now: SelfPlay) -> SelfPlay:
        round_key = jax.random.fold_in(key, now.tally.positions)
        return actor.play(game, evaluate, round_key, now, config)

    def needs_more(now: SelfPlay) -> jax.Array:
        ready = now.replay.ready.sum()
        total, empty_shards = lax.psum(jnp.stack([ready, ready == 0]), AXIS)
        return (now.tally.positions == 0) | (total < warmup) | (empty_shards > 0)

    end = lax.while_loop(needs_more, play_round, SelfPlay(states, replay, Tally.zero()))
    votes = end.replay.komi_votes
    fair_komi = None if votes is None else (game.rules.komi + votes.mean()) / lax.axis_size(AXIS)
    return end.states, end.replay, lax.psum(Played(end.tally, end.replay.ready.sum(), fair_komi), AXIS)


def _learn(
    game: Game,
    network: Network,
    config: LearnSettings,
    seed: jax.Array,
    iteration: jax.Array,
    learner: Learner,
    replay: Replay,
) -> tuple[jax.Array, Learner, Learned]:
    """An iteration's updates, on one device's share of each batch."""
    key = _key(seed, iteration, _LEARNING)
    count = config.learner.batch_size // lax.axis_size(AXIS)
    sample = examples.sampler(game, replay, count, config.replay, config.learner.targets)

    @jax.jit  # traced once, for its figures' names and for the loop
    def update(learner: Learner, key: jax.Array) -> tuple[Learner, Arrays]:
        return learning.update(network, learner, sample(key), config.learner, AXIS, key)

    def step(number: jax.Array, now: tuple[Learner, Arrays]) -> tuple[Learner, Arrays]:
        learner, figures = update(now[0], jax.random.fold_in(key, number))
        return learner, jax.tree.map(jnp.add, now[1], figures)

    zeros = jax.tree.map(jnp.zeros_like, update.eval_shape(learner, key)[1])
    learner, sums = lax.fori_loop(0, config.learner.updates, step, (learner, zeros))
    losses = {name: total / config.learner.updates for name, total in sums.items()}
    updates = (iteration + 1) * config.learner.updates
    rate = jnp.float32(schedule(config.learner)(updates - 1))
    return iteration + 1, learner, Learned(losses, rate, updates, learning.is_finite(learner, losses))


def _key(seed: jax.Array, iteration: jax.Array, purpose: int) -> jax.Array:
    key = jax.random.fold_in(jax.random.wrap_key_data(seed), iteration)
    return jax.random.fold_in(key, 2 * lax.axis_index(AXIS) + purpose)
