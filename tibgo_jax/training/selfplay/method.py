"""Self-play behind the host loop, at sizes that suit the machine."""

import dataclasses
import functools
import gc
from collections.abc import Generator
from concurrent.futures import Executor
from typing import Any

import jax

from tibgo_jax.base.errors import OutOfMemoryError
from tibgo_jax.base.hardware import cluster, devices, memory
from tibgo_jax.base.stopping import ShouldStop
from tibgo_jax.config import SELF_PLAY, Config
from tibgo_jax.networks.network import Weights
from tibgo_jax.runs.folder import RunFolder
from tibgo_jax.runs.metrics import Metrics
from tibgo_jax.runs.models import Model
from tibgo_jax.training import loop
from tibgo_jax.training.elo_curve import EloCurve
from tibgo_jax.training.events import Event, Sized, Warned
from tibgo_jax.training.method import Iterate, Method
from tibgo_jax.training.selfplay import pretraining, recipe, sizing, stages
from tibgo_jax.training.selfplay.iteration import Program, TrainState
from tibgo_jax.training.selfplay.launch import Launch
from tibgo_jax.training.selfplay.measures import Measures, metrics_of
from tibgo_jax.training.selfplay.recipe import Machine


class SelfPlayMethod(Method):
    command = SELF_PLAY
    config: Config

    def __init__(self, config: Config, launch: Launch) -> None:
        """`config` is the launch's, with every size chosen."""
        self.config = config
        self.mesh = sizing.mesh_for(config)
        self._program = Program(config, self.mesh, devices.platform_of(self.mesh))
        self._opponent = launch.opponent
        self._weights = pretraining.initial_weights(launch, self._program)
        sizing.check_memory(self._program)
        self._games = pretraining.read_games(launch.learn_from, self._program) if launch.learn_from else None
        self.blank_state = self._program.blank_state
        self.origins = {
            "chosen": launch.config.open_keys,
            "init_from": launch.init_from,
            "learn_from": str(launch.learn_from.path) if launch.learn_from else None,
        }
        self.description = (
            f"{config.rules}; {self._program.network}; {config.selfplay.boards:,} boards; "
            f"{config.search.algorithm} search, {config.search.simulations} simulations."
        )

    def compile(self, done: int, background: Executor) -> tuple[Iterate, int]:
        """The present stage. Those that the run will reach are compiled while it trains."""
        configs = stages.stages(self.config, self.mesh.size)
        programs = [dataclasses.replace(self._program, config=config) for config in configs]
        stage_at = functools.partial(stages.stage_at, self.config, len(configs))
        first = stage_at(done)
        last = stage_at(self.config.iterations - 1) if self.config.iterations else len(configs) - 1
        ready = {first: programs[first].compile()}
        needed = sizing.check_memory(programs[first], ready[first])
        coming = {stage: background.submit(programs[stage].compile) for stage in range(first + 1, last + 1)}

        def iterate(state: TrainState) -> tuple[TrainState, Measures]:
            now = stage_at(int(state.iteration))
            # A stage that will not fit is refused as soon as all processes know, not once the run has got there.
            for stage in list(coming):
                if stage == now or cluster.gather([coming[stage].done()]).all():
                    ready[stage] = coming.pop(stage).result()
                    sizing.check_memory(programs[stage], ready[stage])
            return ready[now](state)

        return iterate, needed

    def first_state(self, should_stop: ShouldStop) -> Generator[Event, None, TrainState]:
        if self._games is not None:
            self._weights = yield from pretraining.pretrain(self._program, self._weights, self._games, should_stop)
            self._games = None  # their memory is self-play's from here on
        return self._program.new_state(self._weights)

    def metrics(self, measures: Measures, seconds: float, last: Metrics) -> Metrics:
        return metrics_of(measures, seconds, last)

    def model(self, weights: Weights, provenance: dict[str, Any]) -> Model:
        return Model(self.config.rules, self.config.network, weights.params, weights.batch_stats, provenance)

    def usual_seconds(self, measures: Measures, seconds: float) -> float:
        """The first iteration also warms the replay buffer up."""
        return seconds * self.config.selfplay.boards * self.config.selfplay.moves / int(measures.played.tally.positions)

    def elo_curve(self, folder: RunFolder, rows: list[Metrics], background: Executor) -> EloCurve:
        network = self._program.network
        return EloCurve(self.config, network, self._opponent, self.mesh.local_mesh, folder, rows, background)


def train(launch: Launch, should_stop: ShouldStop) -> Generator[Event, None, None]:
    """Starts or resumes a run, at smaller sizes whenever it runs out of memory and may choose them."""
    asked = sizing.with_precision(launch.config)
    sizing.check_possible(asked)
    config = asked
    machine = None
    if _has_saved(launch) and (saved := launch.folder.config_to_go_on()):
        config = asked.filled({key: saved.value_at(key) for key in asked.open_keys})
    elif asked.open_keys:
        with memory.named_exhaustion():
            config, machine = sizing.for_new_run(asked)
    while True:
        if machine:
            yield _sized(config, launch, machine)
        try:
            with memory.named_exhaustion():
                yield from loop.run(
                    SelfPlayMethod(config, launch), launch.folder, should_stop, launch.began, profile=launch.profile
                )
            return
        except OutOfMemoryError as error:
            machine = None if _has_saved(launch) else machine
            if (smaller := _smaller(launch, asked, config, machine)) is None:
                raise
            config = smaller
            cause = str(error).partition(". ")[0]
        sizes = f"{config.selfplay.boards} boards and {config.learner.batch_size} examples"
        yield Warned(f"{cause}. Trying again, with {sizes}, and a replay of {config.replay.moves_per_board} moves.")
        jax.clear_caches()
        gc.collect()  # the failed try's arrays


def _has_saved(launch: Launch) -> bool:
    return bool(cluster.gather([launch.folder.has_checkpoint()]).any())


def _smaller(launch: Launch, asked: Config, failed: Config, machine: Machine | None) -> Config | None:
    if machine:
        return sizing.with_less_memory(asked, failed, machine)
    return sizing.with_half_the_batch(failed) if "learner.batch_size" in launch.config.open_keys else None


def _sized(config: Config, launch: Launch, machine: Machine) -> Sized:
    expected = recipe.forecast(config, machine)
    return Sized(
        f"A device has {machine.memory / 1e9:.1f} GB for the run, and makes {machine.speed:,.0f} evaluations a second "
        f"at width {machine.width}. Chosen for about {expected.games:,.0f} games and {expected.updates:,.0f} updates:",
        {key: config.value_at(key) for key in launch.config.open_keys},
    )
