"""The loop of a run that does not learn by search: resuming, metrics and saving, in the usual run folder."""

import dataclasses
import math
import time
from collections.abc import Callable, Generator
from typing import Any

import jax
import jax.numpy as jnp
from flax import struct

from tibgo_jax.assembly import network_for
from tibgo_jax.config import Config
from tibgo_jax.errors import DivergedError, UserError
from tibgo_jax.hardware import compiler, devices
from tibgo_jax.networks.loading import transferred_weights
from tibgo_jax.networks.network import Arrays, Network, Weights
from tibgo_jax.reports import Finished, Fitted, Note, Report
from tibgo_jax.runs.checkpoints import Checkpoints
from tibgo_jax.runs.clock import Clock
from tibgo_jax.runs.folder import RunFolder
from tibgo_jax.runs.metrics import Metrics, MetricsLog
from tibgo_jax.runs.models import Model, Table, provenance_of
from tibgo_jax.stopping import ShouldStop, ending
from tibgo_jax.training.learner import Learner


class Progress(struct.PyTreeNode):
    """All that a run needs to go on."""

    learner: Learner
    pool: Weights | None = None  # earlier weights, stacked
    iteration: jax.Array = struct.field(default_factory=lambda: jnp.int32(0))  # how many are finished


@dataclasses.dataclass(frozen=True)
class Method:
    command: str  # after `tibgo`
    source: str  # what it learns from
    checksum: int  # of that
    table: str | None  # the kind of its weights; None for a network's
    start: Progress
    iterate: Callable[[Progress, jax.Array, Any], tuple[Progress, Arrays]]  # (progress, key, data): one iteration
    data: Any = None  # arrays, which would be compiled in if `iterate` held them


def network_and_weights(config: Config, model: Model | None) -> tuple[Network, Weights]:
    network = network_for(config.network, config.rules, config.hardware, jax.default_backend())
    if model is None:
        return network, network.init(config.seed)
    return network, transferred_weights(network, model.params, model.batch_stats, model.rules.size)


def run(
    method: Method, config: Config, folder: RunFolder, began: float, should_stop: ShouldStop
) -> Generator[Report, None, None]:
    """Starts or resumes, on one device. `config.minutes` counts from `began`."""
    device = devices.describe(devices.board_mesh(1))
    folder.check_accepts(config, method.command)
    with folder.locked():
        _check_resumes(method, config, folder)
        checkpoints, warnings = Checkpoints(folder.checkpoints, config.checkpoints.keep), list[str]()
        fresh, data = jax.device_put((method.start, method.data), jax.local_devices()[0])
        progress = checkpoints.restore(fresh, warnings.append) or fresh
        yield from map(Note, warnings)
        iteration, total = int(progress.iteration), config.iterations or math.inf
        clock, has_total = Clock.resumed(config, began, folder.path, iteration), config.total_minutes is not None
        if reason := ending(
            should_stop(), has_total=has_total, is_complete=iteration >= total, is_spent=clock.was_spent
        ):
            yield Finished(folder.path, iteration, reason)
            return
        origins = {"method": method.command, "source": method.source, "checksum": f"{method.checksum:08x}"}
        folder.record_start(config, iteration, device, origins)
        folder.go_back_to(iteration)
        log, key = MetricsLog(folder.path, iteration), jax.random.key(config.seed)
        iterate = compiler.jit(method.iterate, jax.default_backend()).lower(progress, key, data).compile()
        saved_at = time.monotonic()
        while reason is None:
            started, iteration = time.monotonic(), iteration + 1
            progress, figures = iterate(progress, jax.random.fold_in(key, iteration), data)
            progress = progress.replace(iteration=progress.iteration + 1)
            metrics = _metrics(iteration, jax.device_get(figures), time.monotonic() - started, log.last)
            is_spent = clock.is_spent()
            log.append(metrics | {"elapsed_seconds": clock.elapsed()})
            yield Fitted(log.last)
            reason = ending(
                should_stop(),
                has_total=has_total,
                is_complete=iteration >= total,
                is_spent=is_spent,
                is_late=clock.is_late(0),
            )
            if reason or time.monotonic() - saved_at >= checkpoints.interval(config.checkpoints.every_seconds):
                model = _model(method, config, progress.learner.playing, log.last, device)
                folder.add_model(iteration, model, config.checkpoints.keep_models)
                checkpoints.save(iteration, progress)
                checkpoints.wait()
                checkpoints.check()
                folder.record_saved()
                saved_at = time.monotonic()
        yield Finished(folder.path, iteration, reason)


def _check_resumes(method: Method, config: Config, folder: RunFolder) -> None:
    folder.check_accepts(config, method.command)
    last = folder.manifest()["starts"][-1] if folder.has_checkpoint() else None
    if last and last.get("checksum") != f"{method.checksum:08x}":
        raise UserError(
            f"{folder.path} began from {last.get('source')}, and what is given now differs: choose another --run-dir"
        )


def _metrics(iteration: int, figures: dict[str, Any], seconds: float, last: Metrics) -> Metrics:
    if not all(map(math.isfinite, figures.values())):
        raise DivergedError(
            f"the loss is not finite at iteration {iteration}: go on with a lower learner.learning_rate"
        )
    numbers = {name: value.item() for name, value in figures.items()}
    return {"iteration": iteration, **numbers, "seconds": round(last.get("seconds", 0) + seconds, 3)}


def _model(method: Method, config: Config, weights: Weights, last: Metrics, device: str) -> Model | Table:
    on_host = jax.device_get(weights)
    provenance = provenance_of(last, config, device) | {"method": method.command}
    if method.table:
        return Table(method.table, config.rules, on_host.params, provenance)
    return Model(config.rules, config.network, on_host.params, on_host.batch_stats, provenance)
