"""What a run writes beside its checkpoints. With several processes, only the leader does."""

import dataclasses
from concurrent.futures import Executor
from typing import Any

import jax

from tibgo_jax.base.hardware import devices
from tibgo_jax.base.plugins import Signatures
from tibgo_jax.networks.packing import Packed
from tibgo_jax.runs.clock import Clock
from tibgo_jax.runs.folder import RunFolder
from tibgo_jax.runs.metrics import Metrics, MetricsLog
from tibgo_jax.runs.models import ClassicModel, Model, provenance_of
from tibgo_jax.runs.weights import signatures_of
from tibgo_jax.training.method import Method


class RunWriter:
    def __init__(
        self,
        method: Method,
        folder: RunFolder,
        rows: list[Metrics],
        iteration: int,
        background: Executor,
        code: Signatures,
    ) -> None:
        """Takes the folder back to `iteration`, from which the run goes on. `rows` are the metrics up to there."""
        self._method = method
        self._folder = folder
        self._device = devices.describe(method.mesh)
        origins = {"method": method.command, **method.origins} | ({"signatures": code} if code else {})
        folder.record_start(method.config, iteration, self._device, origins)
        folder.go_back_to(iteration)
        self._log = MetricsLog(folder.path, rows, iteration)
        self._curve = method.elo_curve(folder, rows, background)

    @property
    def closing_seconds(self) -> float:
        """For the round of matches after the last iteration."""
        return self._curve.round_seconds if self._curve else 0

    def add_iteration(self, state: Any, measures: Any, seconds: float, clock: Clock, left: float | None) -> Metrics:
        """`left` is the seconds of this start that are still to come; None if it has been told to stop."""
        last = self._log.last
        metrics = {"iteration": int(state.iteration), **self._method.metrics(measures, seconds, last)}
        metrics["seconds"] = round(last.get("seconds", 0) + seconds, 3)
        if self._curve and self._curve.is_due(metrics, clock, left):
            model = self._model(state.learner.playing, metrics)
            assert isinstance(model, Model)
            metrics = self._curve.with_round(metrics, model, clock)
        self._log.append(metrics | {"elapsed_seconds": clock.elapsed()})
        return self._log.last

    def add_model(self, weights: Packed) -> None:
        """The model of the last iteration, which is about to be saved."""
        self._log.sync()
        last = self._log.last
        self._folder.add_model(
            last["iteration"], self._model(weights, last), self._method.config.checkpoints.keep_models
        )
        if self._curve:
            self._curve.thin()

    def _model(self, weights: Packed, metrics: Metrics) -> Model | ClassicModel:
        provenance = provenance_of(metrics, self._method.config, self._device) | {"method": self._method.command}
        model = self._method.model(jax.device_get(weights).unpack(), provenance)
        return dataclasses.replace(model, signatures=signatures_of(model)) if isinstance(model, Model) else model
