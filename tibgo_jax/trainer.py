"""The training loop. It yields reports and prints nothing."""

import contextlib
import time
from collections.abc import Callable, Generator, Iterator

import jax

from tibgo_jax.arena.progress_match import progress_match
from tibgo_jax.config import Config
from tibgo_jax.errors import UserError
from tibgo_jax.hardware import devices
from tibgo_jax.launch import Launch
from tibgo_jax.networks.loading import checked_weights
from tibgo_jax.reports import Compiling, Finished, Iterated, Note, Report, Started
from tibgo_jax.runs.checkpoints import Checkpoints
from tibgo_jax.runs.metrics import Metrics, MetricsLog
from tibgo_jax.runs.models import Model
from tibgo_jax.training.iteration import Measures, Program, TrainState

_CPU_SHARD = 32  # the fewest boards, or examples, that still fill a core's vector loops
_CLOSING_SECONDS = 2  # kept back from `minutes` for the last save


def train(launch: Launch, should_stop: Callable[[], bool] = lambda: False) -> Generator[Report, None, None]:
    """Starts or resumes a run. `should_stop` is asked between iterations."""
    config, folder = launch.config, launch.folder
    devices.split_cpu(config.hardware.devices)
    mesh = devices.board_mesh(_device_count(config))
    program = Program(config, mesh, devices.platform_of(mesh))
    model = launch.initial_model
    weights = checked_weights(program.network, model.params, model.batch_stats) if model else None

    with folder.locked():
        folder.check_accepts(config)
        checkpoints, warnings = Checkpoints(folder.checkpoints, config.checkpoints.keep), list[str]()
        restored = checkpoints.restore(program.blank_state, warnings.append)
        yield from map(Note, warnings)
        state = restored or program.new_state(weights)
        run = _Run(launch, program, checkpoints, state)
        parameters = sum(array.size for array in state.learner.weights.params.values())
        yield Started(config, folder.path, devices.describe(mesh), parameters, run.iteration)
        try:
            yield from run.go(should_stop)
        except BaseException:
            with contextlib.suppress(UserError):  # the first fault is the one to report
                checkpoints.wait()
            raise


class _Run:
    def __init__(self, launch: Launch, program: Program, checkpoints: Checkpoints, state: TrainState) -> None:
        self.launch, self.config, self.program = launch, launch.config, program
        self.checkpoints, self.state = checkpoints, state
        self.iteration = self.saved_iteration = int(state.iteration)
        self.saved_at = time.monotonic()
        launch.folder.record_start(
            self.config, self.iteration, devices.describe(program.mesh), launch.init_from
        )
        launch.folder.drop_models_after(self.iteration)
        self.log = MetricsLog(launch.folder.path, self.iteration)

    def go(self, should_stop: Callable[[], bool]) -> Iterator[Report]:
        if self._is_complete():
            yield Finished(self.launch.folder.path, self.iteration, "complete")
            return
        yield Compiling()
        iterate = self.program.iterate.lower(self.program.blank_state).compile()
        self.saved_at, reason = time.monotonic(), None
        while not (reason := "interrupted" if should_stop() else reason):
            began = time.monotonic()
            self.state, measures = iterate(self.state)
            measures = jax.device_get(measures)
            seconds = time.monotonic() - began
            self.iteration += 1
            if not measures.is_finite:
                raise UserError(
                    f"the loss is not finite at iteration {self.iteration}, and nothing after iteration "
                    f"{self.saved_iteration} was saved: go on with a lower learner.learning_rate"
                )
            metrics = _metrics(self.iteration, measures, seconds, self.log.last) | self._match()
            self.log.append(metrics)
            if time.monotonic() - self.saved_at >= self.config.checkpoints.every_seconds:
                self._save()
            # The first iteration also warms the replay up, so scale it down to a usual one.
            usual = (
                seconds * self.config.selfplay.boards * self.config.selfplay.moves / measures.tally.positions
            )
            yield Iterated(metrics, self._seconds_left(float(usual)))
            if self._is_complete():
                reason = "complete"
            elif self._seconds_allowed() < seconds + _CLOSING_SECONDS:
                reason = "time"
        if self.iteration > self.saved_iteration:
            self._save()
        self.checkpoints.wait()
        yield Finished(self.launch.folder.path, self.iteration, reason)

    def _is_complete(self) -> bool:
        return self.config.iterations is not None and self.iteration >= self.config.iterations

    def _seconds_allowed(self) -> float:
        minutes = self.config.minutes
        return float("inf") if minutes is None else 60 * minutes - (time.monotonic() - self.launch.began)

    def _seconds_left(self, per_iteration: float) -> float:
        total = self.config.iterations
        by_count = float("inf") if total is None else (total - self.iteration) * per_iteration
        return max(0.0, min(by_count, self._seconds_allowed()))

    def _match(self) -> Metrics:
        every = self.config.match.every
        if not every or self.iteration % every:
            return {}
        weights = jax.device_get(self.state.learner.weights)
        match = progress_match(
            self.config, self.program.network, weights, self.launch.opponent, self.program.mesh
        )
        return {
            "match_opponent": match.second,
            "match_score": match.score,
            "match_interval": list(match.interval),
        }

    def _save(self) -> None:
        config, weights = self.config, jax.device_get(self.state.learner.weights)
        provenance = {key: self.log.last[key] for key in ("iteration", "games", "positions", "seconds")}
        provenance |= {
            "device": devices.describe(self.program.mesh),
            "config": config.model_dump(mode="json"),
        }
        model = Model(config.rules, config.network, weights.params, weights.batch_stats, provenance)
        # The model first: resuming drops one that is ahead of the checkpoint, but cannot make a missing one.
        self.launch.folder.add_model(self.iteration, model, config.checkpoints.keep_models)
        self.checkpoints.save(self.iteration, self.state)
        self.saved_iteration, self.saved_at = self.iteration, time.monotonic()


def _device_count(config: Config) -> int:
    available = jax.device_count()
    if config.hardware.devices or jax.default_backend() != "cpu":
        count = config.hardware.devices or available
        config.check_shards(count)
        return count
    sizes = config.selfplay.boards, config.learner.batch_size
    fitting = (
        n for n in range(1, available + 1) if all(size % n == 0 and size >= n * _CPU_SHARD for size in sizes)
    )
    return max(fitting, default=1)


def _metrics(iteration: int, measures: Measures, seconds: float, last: Metrics) -> Metrics:
    tally = jax.tree.map(int, measures.tally)
    per_game = {
        "game_length": tally.game_moves,
        "black_wins": tally.black_wins,
        "white_wins": tally.white_wins,
    }
    return {
        "iteration": iteration,
        **{name: float(value) for name, value in measures.losses.items()},
        "games": last.get("games", 0) + tally.games,
        "positions": last.get("positions", 0) + tally.positions,
        "seconds": round(last.get("seconds", 0) + seconds, 3),
        "positions_per_second": round(tally.positions / seconds, 1),
        **{name: count / tally.games if tally.games else None for name, count in per_game.items()},
        "passes": tally.passes / tally.positions,
        "replay_positions": int(measures.replay_positions),
    }
