"""What a run writes beside its checkpoints. With several processes, only the leader keeps one."""

import jax

from tibgo_jax.arena.progress_match import progress_match
from tibgo_jax.hardware import devices
from tibgo_jax.launch import Launch
from tibgo_jax.networks.network import Weights
from tibgo_jax.runs.metrics import Metrics, MetricsLog
from tibgo_jax.runs.models import Model, provenance_of
from tibgo_jax.training.iteration import Program
from tibgo_jax.training.measures import Measures, metrics_of


class Journal:
    def __init__(self, launch: Launch, program: Program, iteration: int) -> None:
        """Takes the folder back to `iteration`, from which the run goes on."""
        self._launch, self._program, self._device = launch, program, devices.describe(program.mesh)
        origins = {
            "init_from": launch.init_from,
            "learn_from": str(launch.learn_from.path) if launch.learn_from else None,
        }
        launch.folder.record_start(launch.config, iteration, self._device, origins)
        launch.folder.drop_models_after(iteration)
        self._log = MetricsLog(launch.folder.path, iteration)

    def add_iteration(self, iteration: int, measures: Measures, seconds: float, weights: Weights) -> Metrics:
        metrics, config = metrics_of(measures, iteration, seconds, self._log.last), self._launch.config
        if config.match.every and iteration % config.match.every == 0:
            mesh, network = self._program.mesh.local_mesh, self._program.network
            match = progress_match(config, network, jax.device_get(weights), self._launch.opponent, mesh)
            metrics |= {"match_opponent": match.second, "match_score": match.score}
            metrics |= {"match_interval": list(match.interval)}
        self._log.append(metrics)
        return metrics

    def add_model(self, weights: Weights) -> None:
        """The model of the last iteration."""
        config, on_host = self._launch.config, jax.device_get(weights)
        provenance = provenance_of(self._log.last, config, self._device)
        model = Model(config.rules, config.network, on_host.params, on_host.batch_stats, provenance)
        self._launch.folder.add_model(provenance["iteration"], model, config.checkpoints.keep_models)
