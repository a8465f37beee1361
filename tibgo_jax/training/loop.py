"""The host loop of every method: resuming, iterating, saving and stopping. It yields events and prints nothing."""

import contextlib
import dataclasses
import math
import time
from collections.abc import Generator, Iterator
from typing import Any

import jax

from tibgo_jax.base.errors import DivergedError, UserError
from tibgo_jax.base.hardware import cluster, compiler, devices, memory
from tibgo_jax.base.stopping import ShouldStop, StopReason, stop_reason
from tibgo_jax.runs.checkpoints import Checkpoints
from tibgo_jax.runs.clock import Clock
from tibgo_jax.runs.folder import RunFolder
from tibgo_jax.runs.metrics import metrics_so_far
from tibgo_jax.training import signatures
from tibgo_jax.training.events import Compiled, Event, Finished, Iterated, Started, Warned
from tibgo_jax.training.method import Iterate, Method
from tibgo_jax.training.writer import RunWriter

_CLOSING_SECONDS = 3  # kept back from `minutes` for the last save


def run(
    method: Method, folder: RunFolder, should_stop: ShouldStop, began: float, *, profile: bool = False
) -> Generator[Event, None, None]:
    """Starts or resumes a run.

    Args:
        method: what an iteration does.
        folder: new, empty, or holding a run of the same method and settings.
        should_stop: asked after each iteration.
        began: when this start began, by `time.monotonic`; `minutes` counts from there.
        profile: whether to write a JAX trace of one iteration.

    Yields:
        What happens, for whoever is watching. The last event is `Finished`.
    """
    config = method.config
    lock = folder.locked() if cluster.is_leader() else contextlib.nullcontext()
    with memory.named_exhaustion(), lock, compiler.background() as background:
        folder.check_accepts(config, method.command, method.origins.get("checksum"))
        code = signatures.of_run(config)
        folder.check_code(code)
        cluster.gather([0])  # nobody reads the folder before the leader holds it
        checkpoints = Checkpoints(folder.checkpoints, config.checkpoints.keep, method.blank_state)
        warnings: list[str] = []
        state = checkpoints.restore(warnings.append)
        yield from map(Warned, warnings)
        iteration = 0 if state is None else int(state.iteration)
        rows = [row for row in metrics_so_far(folder.path) if row["iteration"] <= iteration]
        clock = Clock.resumed(config, began, rows[-1] if rows else {})
        is_complete, is_spent = cluster.gather([iteration >= (config.iterations or math.inf), clock.was_spent]).max(0)
        is_over = bool(is_complete or is_spent)
        yield Started(folder.path, devices.describe(method.mesh), method.description, iteration, not is_over)
        if is_over:
            yield Finished(folder.path, iteration, StopReason.COMPLETE if is_complete else StopReason.SPENT)
            return

        before = time.monotonic()
        iterate, device_bytes = method.compile(iteration, background)
        yield Compiled(time.monotonic() - before, device_bytes)
        if state is None:
            state = yield from method.first_state(should_stop)
        writer = RunWriter(method, folder, rows, iteration, background, code) if cluster.is_leader() else None
        try:
            yield from _Loop(method, folder, checkpoints, clock, writer, state, iteration, iteration).go(
                iterate, should_stop, profile
            )
        except Exception:
            if jax.process_count() == 1:  # with others, a save could wait for one that is gone
                with contextlib.suppress(UserError):  # the first fault is the one to report
                    checkpoints.wait()
            raise


@dataclasses.dataclass
class _Loop:
    method: Method
    folder: RunFolder
    checkpoints: Checkpoints
    clock: Clock
    writer: RunWriter | None
    state: Any
    iteration: int
    saved_iteration: int
    saved_at: float = dataclasses.field(default_factory=time.monotonic)

    def go(self, iterate: Iterate, should_stop: ShouldStop, profile: bool) -> Iterator[Event]:
        """Clocks and signals differ among processes, so each acts on what any of them sees."""
        config = self.method.config
        has_total = config.total_minutes is not None
        # The second iteration of this start is past every warm-up.
        profiled = self.iteration + (self._iterations_left() > 1) if profile and self.writer else None
        reason = stop_reason(cluster.gather([should_stop()]).max(), has_total=has_total)
        while reason is None:
            measures, seconds = self._advance(iterate, is_profiled=self.iteration == profiled)
            usual = self.method.usual_seconds(measures, seconds)
            closing = _CLOSING_SECONDS + (self.writer.closing_seconds if self.writer else 0)
            is_spent, is_late = cluster.gather([self.clock.is_spent(), self.clock.is_late(usual + closing)]).max(0)
            if self.writer:
                left = 0.0 if is_spent or is_late else min(self._iterations_left() * usual, self.clock.seconds_left())
                for_matches = None if should_stop() else left
                yield Iterated(self.writer.add_iteration(self.state, measures, seconds, self.clock, for_matches), left)

            interval = self.checkpoints.interval(config.checkpoints.every_seconds)
            is_due, request = cluster.gather([time.monotonic() - self.saved_at >= interval, should_stop()]).max(0)
            is_complete = self._iterations_left() <= 0
            reason = stop_reason(
                request, has_total=has_total, is_complete=is_complete, is_spent=is_spent, is_late=is_late
            )
            if is_due or reason:
                self._save()
            else:
                self.checkpoints.check()
        self.checkpoints.wait()
        yield Finished(self.folder.path, self.iteration, reason)

    def _advance(self, iterate: Iterate, *, is_profiled: bool) -> tuple[Any, float]:
        began = time.monotonic()
        with jax.profiler.trace(self.folder.path / "tensorboard") if is_profiled else contextlib.nullcontext():
            self.state, measures = iterate(self.state)
            measures = jax.device_get(measures)
        self.iteration += 1
        if not measures.is_finite:
            is_narrow = self.method.config.hardware.precision == "float16"
            raise DivergedError(
                f"the loss is not finite at iteration {self.iteration}, and nothing after iteration "
                f"{self.saved_iteration} was saved: go on with a lower learner.learning_rate"
                + ", or with hardware.precision=float32"
                * is_narrow
            )
        return measures, time.monotonic() - began

    def _iterations_left(self) -> float:
        return (self.method.config.iterations or math.inf) - self.iteration

    def _save(self) -> None:
        self.checkpoints.wait()  # so that the models run at most one ahead
        # The model first: resuming sets aside one that is ahead of the checkpoint, but makes no missing one.
        if self.writer:
            self.writer.add_model(self.state.learner.playing)
        self.checkpoints.save(self.iteration, self.state)
        if not self.saved_iteration:
            self.checkpoints.wait()
            if self.writer:
                self.folder.record_saved()
        self.saved_iteration = self.iteration
        self.saved_at = time.monotonic()
