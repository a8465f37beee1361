"""A run's averaged weights against the learner's own, from its newest checkpoint.

python benchmarks/averaging.py RUN    # it may still be training
"""

import tempfile
from pathlib import Path

import jax
import typer

from tibgo_jax import evaluate
from tibgo_jax.base.hardware import devices
from tibgo_jax.config import Config
from tibgo_jax.runs.checkpoints import Checkpoints
from tibgo_jax.runs.folder import RunFolder
from tibgo_jax.runs.models import SUFFIX, Model, model_bytes
from tibgo_jax.training.selfplay.iteration import Program


def main(run: Path, games: int = 400, sims: int = 4, seed: int = 0) -> None:
    folder = RunFolder(run)
    mesh = devices.board_mesh(1)
    if not isinstance(config := folder.config(), Config):
        raise typer.BadParameter(f"{run} is not a run")
    blank = Program(config, mesh, devices.platform_of(mesh)).blank_state
    state = jax.device_get(Checkpoints(folder.checkpoints, config.checkpoints.keep, blank).peek())
    print(f"After iteration {state.iteration}:")
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch, name + SUFFIX) for name in ("averaged", "latest")]
        for file, packed in zip(files, (state.learner.playing, state.learner.weights), strict=True):
            weights = packed.unpack()
            file.write_bytes(model_bytes(Model(config.rules, config.network, weights.params, weights.batch_stats, {})))
        evaluate(*(f"{file},sims={sims}" for file in files), games=games, seed=seed)


if __name__ == "__main__":
    typer.run(main)
