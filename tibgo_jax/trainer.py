"""The training loop. It yields reports and prints nothing."""

import contextlib
import gc
import math
import time
from collections.abc import Generator, Iterator
from typing import Any

import jax

from tibgo_jax import study
from tibgo_jax.config import Config
from tibgo_jax.errors import DivergedError, OutOfMemoryError, UserError
from tibgo_jax.hardware import cluster, devices, memory
from tibgo_jax.journal import Journal
from tibgo_jax.launch import Launch
from tibgo_jax.reports import Compiled, Finished, Iterated, Note, Report, Sized, Started
from tibgo_jax.runs.checkpoints import Checkpoints
from tibgo_jax.runs.clock import Clock
from tibgo_jax.stopping import Ending, ShouldStop, ending
from tibgo_jax.training import sizing
from tibgo_jax.training.iteration import Program, TrainState
from tibgo_jax.training.measures import Measures
from tibgo_jax.training.recipe import Machine

_CLOSING_SECONDS = 3  # kept back from `minutes` for the last save


def train(launch: Launch, should_stop: ShouldStop) -> Generator[Report, None, None]:
    """Starts or resumes a run, at smaller sizes whenever it runs out of memory and may choose them."""
    asked, machine = sizing.with_precision(launch.config), None
    sizing.check_possible(asked)
    if _has_saved(launch) and (saved := launch.folder.config_to_go_on()):
        config = asked.filled({key: saved.value_at(key) for key in asked.open_keys})
    elif asked.open_keys:
        with memory.named_exhaustion():
            config, machine = sizing.for_new_run(asked)
    else:
        config = asked
    while True:
        if machine and not _has_saved(launch):
            yield Sized(config, launch.config.open_keys, machine)
        try:
            with memory.named_exhaustion():
                return (yield from _train_at(config, launch, should_stop))
        except OutOfMemoryError as error:
            if (smaller := _smaller(launch, asked, config, machine)) is None:
                raise
            config, cause = smaller, str(error).partition(". ")[0]
        yield Note(
            f"{cause}. Trying again, with {config.selfplay.boards} boards and {config.learner.batch_size} examples."
        )
        jax.clear_caches()
        gc.collect()  # the failed try's arrays


def _has_saved(launch: Launch) -> bool:
    return bool(cluster.gather([launch.folder.has_checkpoint()]).any())


def _smaller(launch: Launch, asked: Config, failed: Config, machine: Machine | None) -> Config | None:
    if machine and not _has_saved(launch):
        return sizing.with_less_memory(asked, failed, machine)
    return sizing.with_half_the_batch(failed) if "learner.batch_size" in launch.config.open_keys else None


def _train_at(config: Config, launch: Launch, should_stop: ShouldStop) -> Iterator[Report]:
    folder, mesh = launch.folder, sizing.mesh_for(config)
    program = Program(config, mesh, devices.platform_of(mesh))
    weights = study.initial_weights(launch, program)
    sizing.check_memory(program)
    games = study.read_games(launch.learn_from, program) if launch.learn_from else None

    with folder.locked() if cluster.is_leader() else contextlib.nullcontext():
        folder.check_accepts(config)
        cluster.gather([0])  # nobody reads the folder before the leader holds it
        checkpoints, warnings = Checkpoints(folder.checkpoints, config.checkpoints.keep), list[str]()
        state = checkpoints.restore(program.blank_state, warnings.append)
        yield from map(Note, warnings)
        iteration = 0 if state is None else int(state.iteration)
        clock = Clock.resumed(config, launch.began, folder.path, iteration)
        is_complete, is_spent = cluster.gather([iteration >= (config.iterations or math.inf), clock.was_spent]).max(0)
        is_over = bool(is_complete or is_spent)
        yield Started(config, folder.path, devices.describe(mesh), program.network.parameters, iteration, not is_over)
        if is_over:
            yield Finished(folder.path, iteration, Ending.COMPLETE if is_complete else Ending.SPENT)
            return

        began = time.monotonic()
        iterate = program.iterate.lower(program.blank_state).compile()
        compiled = Compiled(time.monotonic() - began, sizing.check_memory(program, iterate))
        yield compiled
        if games is not None and state is None:
            weights = yield from study.study(program, weights, games, should_stop)
        del games  # their memory is self-play's from here on
        journal = Journal(launch, program, iteration, clock, compiled.seconds) if cluster.is_leader() else None
        run = _Run(config, launch, checkpoints, clock, journal, state or program.new_state(weights))
        try:
            yield from run.go(iterate, should_stop)
        except Exception:
            if jax.process_count() == 1:  # with others, a save could wait for one that is gone
                with contextlib.suppress(UserError):  # the first fault is the one to report
                    checkpoints.wait()
            raise


class _Run:
    def __init__(
        self,
        config: Config,
        launch: Launch,
        checkpoints: Checkpoints,
        clock: Clock,
        journal: Journal | None,
        state: TrainState,
    ) -> None:
        self.config = config
        self.launch = launch
        self.checkpoints = checkpoints
        self.clock = clock
        self.journal = journal
        self.state = state
        self.iteration = self.saved_iteration = int(state.iteration)
        # The second of this start is past every warm-up.
        self.profiled_iteration = self.iteration + (self._iterations_left() > 1)
        self.saved_at = time.monotonic()

    def go(self, iterate: Any, should_stop: ShouldStop) -> Iterator[Report]:
        # Clocks and signals differ among processes, so they act on what any of them sees.
        has_total = self.config.total_minutes is not None
        reason = ending(cluster.gather([should_stop()]).max(), has_total=has_total)
        while reason is None:
            measures, seconds = self._advance(iterate)
            # The first iteration also warms the replay up, so scale it to a usual one.
            usual = self.config.selfplay.boards * self.config.selfplay.moves * seconds / int(measures.tally.positions)
            closing = _CLOSING_SECONDS + (self.journal.match_seconds if self.journal else 0)
            is_spent, is_late = cluster.gather([self.clock.is_spent(), self.clock.is_late(usual + closing)]).max(0)
            is_complete = self._iterations_left() <= 0
            if self.journal:
                left = 0.0 if is_spent or is_late else min(self._iterations_left() * usual, self.clock.seconds_left())
                weights, may_match = self.state.learner.playing, not should_stop()
                metrics = self.journal.add_iteration(self.iteration, measures, seconds, weights, left, may_match)
                yield Iterated(metrics, left)

            interval = self.checkpoints.interval(self.config.checkpoints.every_seconds)
            is_due, request = cluster.gather([time.monotonic() - self.saved_at >= interval, should_stop()]).max(0)
            reason = ending(request, has_total=has_total, is_complete=is_complete, is_spent=is_spent, is_late=is_late)
            if is_due or reason:
                self._save()
            else:
                self.checkpoints.check()
        self.checkpoints.wait()
        yield Finished(self.launch.folder.path, self.iteration, reason)

    def _advance(self, iterate: Any) -> tuple[Measures, float]:
        began = time.monotonic()
        with self._profile():
            self.state, measures = iterate(self.state)
            measures = jax.device_get(measures)
        self.iteration += 1
        if not measures.is_finite:
            wider = ", or with hardware.precision=float32" if self.config.hardware.precision == "float16" else ""
            raise DivergedError(
                f"the loss is not finite at iteration {self.iteration}, and nothing after iteration "
                f"{self.saved_iteration} was saved: go on with a lower learner.learning_rate{wider}"
            )
        return measures, time.monotonic() - began

    def _iterations_left(self) -> float:
        return (self.config.iterations or math.inf) - self.iteration

    def _profile(self) -> contextlib.AbstractContextManager[Any]:
        if self.launch.profile and self.journal and self.iteration == self.profiled_iteration:
            return jax.profiler.trace(self.launch.folder.path / "tensorboard")
        return contextlib.nullcontext()

    def _save(self) -> None:
        self.checkpoints.wait()  # so that the models run at most one ahead
        # The model first: resuming sets aside one that is ahead of the checkpoint, but makes no missing one.
        if self.journal:
            self.journal.add_model(self.state.learner.playing)
        self.checkpoints.save(self.iteration, self.state)
        if not self.saved_iteration:
            self.checkpoints.wait()
            if self.journal:
                self.launch.folder.record_saved()
        self.saved_iteration, self.saved_at = self.iteration, time.monotonic()
