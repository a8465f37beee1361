"""What a run writes beside its checkpoints. With several processes, only the leader keeps one."""

import contextlib

import jax

from tibgo_jax.arena import progress
from tibgo_jax.errors import UserError
from tibgo_jax.hardware import devices
from tibgo_jax.launch import Launch
from tibgo_jax.networks.loading import checked_weights
from tibgo_jax.networks.network import Weights
from tibgo_jax.runs.clock import Clock
from tibgo_jax.runs.folder import RATED
from tibgo_jax.runs.metrics import Metrics, MetricsLog, metrics_so_far
from tibgo_jax.runs.models import Model, provenance_of, read_model
from tibgo_jax.settings import AUTO
from tibgo_jax.training.iteration import Program
from tibgo_jax.training.measures import Measures, metrics_of

_MATCH_COMPILING = 0.25  # of the time that the iteration took to compile


class Journal:
    def __init__(self, launch: Launch, program: Program, iteration: int, clock: Clock, compile_seconds: float) -> None:
        """Takes the folder back to `iteration`, from which the run goes on."""
        self._launch = launch
        self._program = program
        self._config = program.config
        self._clock = clock
        self._device = devices.describe(program.mesh)
        origins = {
            "chosen": launch.config.open_keys,
            "init_from": launch.init_from,
            "learn_from": str(launch.learn_from.path) if launch.learn_from else None,
        }
        launch.folder.record_start(self._config, iteration, self._device, origins)
        launch.folder.go_back_to(iteration)
        self._log = MetricsLog(launch.folder.path, iteration)
        self._rounds = [row for row in metrics_so_far(launch.folder.path) if "match_pairs" in row]
        self._pace = progress.Pace(setup=_MATCH_COMPILING * compile_seconds)

    @property
    def match_seconds(self) -> float:
        return self._pace.round

    def add_iteration(
        self, iteration: int, measures: Measures, seconds: float, weights: Weights, left: float, may_match: bool
    ) -> Metrics:
        """`left` is the seconds of this start that are still to come."""
        metrics = metrics_of(measures, iteration, seconds, self._log.last)
        every, now = self._config.match.every, self._clock.seconds()
        if every == AUTO:
            is_due = may_match and self._pace.is_due(now, left, metrics["seconds"])
        else:
            is_due = bool(every) and iteration % every == 0
        if is_due:
            metrics = self._with_round(metrics, jax.device_get(weights))
            self._pace.note(now, self._clock.seconds())
            metrics["match_seconds"] = round(self._clock.seconds() - now, 3)
        metrics["elapsed_seconds"] = self._clock.elapsed()
        self._log.append(metrics)
        return metrics

    def add_model(self, weights: Weights) -> None:
        """The model of the last iteration."""
        folder, last = self._launch.folder, self._log.last
        folder.add_model(last["iteration"], self._model(weights, last), self._config.checkpoints.keep_models)
        folder.thin_rated(max(progress.ROUNDS_BACK))

    def _with_round(self, metrics: Metrics, weights: Weights) -> Metrics:
        network, mesh = self._program.network, self._program.mesh.local_mesh
        played = progress.play_round(self._config, network, weights, self._launch.opponent, self._selves(), mesh)
        self._launch.folder.add_rated(metrics["iteration"], self._model(weights, metrics))
        self._rounds.append(metrics | played)
        self._rounds[-1] |= progress.rate(self._rounds)
        return self._rounds[-1]

    def _selves(self) -> dict[int, Weights]:
        selves = {}
        for row in (self._rounds[-back] for back in progress.ROUNDS_BACK if back <= len(self._rounds)):
            with contextlib.suppress(UserError):  # a file that was deleted costs a match, and should not cost the run
                model = read_model(self._launch.folder.model_path(row["iteration"], RATED))
                selves[row["iteration"]] = checked_weights(self._program.network, model.params, model.batch_stats)
        return selves

    def _model(self, weights: Weights, metrics: Metrics) -> Model:
        on_host = jax.device_get(weights)
        provenance = provenance_of(metrics, self._config, self._device)
        return Model(self._config.rules, self._config.network, on_host.params, on_host.batch_stats, provenance)
