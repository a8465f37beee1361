"""The training loop. It yields reports and prints nothing."""

import contextlib
import math
import time
from collections.abc import Callable, Generator, Iterator
from typing import Any

import jax

from tibgo_jax import study
from tibgo_jax.errors import DivergedError, UserError
from tibgo_jax.hardware import cluster, devices
from tibgo_jax.journal import Journal
from tibgo_jax.launch import Launch
from tibgo_jax.reports import Compiled, Finished, Iterated, Note, Report, Started, reason_to_stop
from tibgo_jax.runs.checkpoints import Checkpoints
from tibgo_jax.training import sizing
from tibgo_jax.training.iteration import Program, TrainState
from tibgo_jax.training.measures import Measures

_CLOSING_SECONDS = 3  # kept back from `minutes` for the last save


def train(launch: Launch, should_stop: Callable[[], bool]) -> Generator[Report, None, None]:
    """Starts or resumes a run. `should_stop` is asked between iterations."""
    config, folder = launch.config, launch.folder
    mesh = devices.board_mesh(sizing.shards_per_process(config))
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
        is_complete = iteration >= (config.iterations or math.inf)
        yield Started(
            config, folder.path, devices.describe(mesh), program.network.parameters, iteration, not is_complete
        )
        if is_complete:
            yield Finished(folder.path, iteration, "complete")
            return

        began = time.monotonic()
        iterate = program.iterate.lower(program.blank_state).compile()
        yield Compiled(time.monotonic() - began, sizing.check_memory(program, iterate))
        if games is not None and state is None:
            weights = yield from study.study(program, weights, games, should_stop)
        del games  # their memory is self-play's from here on
        run = _Run(launch, program, checkpoints, state or program.new_state(weights))
        try:
            yield from run.go(iterate, should_stop)
        except Exception:
            if jax.process_count() == 1:  # with others, a save could wait for one that is gone
                with contextlib.suppress(UserError):  # the first fault is the one to report
                    checkpoints.wait()
            raise


class _Run:
    def __init__(self, launch: Launch, program: Program, checkpoints: Checkpoints, state: TrainState) -> None:
        self.launch, self.config, self.checkpoints, self.state = launch, launch.config, checkpoints, state
        self.iteration = self.saved_iteration = int(state.iteration)
        # The second of this start is past every warm-up.
        self.profiled_iteration = self.iteration + (self._iterations_left() > 1)
        self.saved_at = time.monotonic()
        self.journal = Journal(launch, program, self.iteration) if cluster.is_leader() else None

    def go(self, iterate: Any, should_stop: Callable[[], bool]) -> Iterator[Report]:
        reason = "interrupted" if cluster.gather([should_stop()]).any() else None
        while reason is None:
            measures, seconds = self._advance(iterate)
            if self.journal:
                weights, selfplay = self.state.learner.playing, self.config.selfplay
                metrics = self.journal.add_iteration(self.iteration, measures, seconds, weights)
                # The first iteration also warms the replay up, so scale it to a usual one.
                usual = selfplay.boards * selfplay.moves * seconds / int(measures.tally.positions)
                yield Iterated(metrics, max(0.0, min(self._iterations_left() * usual, self._seconds_left())))

            # Clocks and signals differ among processes, so they act on what any of them sees.
            is_due = time.monotonic() - self.saved_at >= self.config.checkpoints.every_seconds
            is_late = self._seconds_left() < seconds + _CLOSING_SECONDS
            is_due, is_late, is_stopped = cluster.gather([is_due, is_late, should_stop()]).max(0)
            reason = reason_to_stop(self._iterations_left() <= 0, is_stopped, is_late)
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
            raise DivergedError(
                f"the loss is not finite at iteration {self.iteration}, and nothing after iteration "
                f"{self.saved_iteration} was saved: go on with a lower learner.learning_rate"
            )
        return measures, time.monotonic() - began

    def _iterations_left(self) -> float:
        return (self.config.iterations or math.inf) - self.iteration

    def _seconds_left(self) -> float:
        return 60 * (self.config.minutes or math.inf) - (time.monotonic() - self.launch.began)

    def _profile(self) -> contextlib.AbstractContextManager[None]:
        if self.launch.profile and self.journal and self.iteration == self.profiled_iteration:
            return jax.profiler.trace(self.launch.folder.path / "tensorboard")
        return contextlib.nullcontext()

    def _save(self) -> None:
        # Models run at most one ahead. Two without a checkpoint would be taken for a run that has lost its own.
        self.checkpoints.wait()
        # The model first: resuming drops one that is ahead of the checkpoint, but makes no missing one.
        if self.journal:
            self.journal.add_model(self.state.learner.playing)
        self.checkpoints.save(self.iteration, self.state)
        self.saved_iteration, self.saved_at = self.iteration, time.monotonic()
