"""Times saving, for a run that has a checkpoint: python benchmarks/overheads.py RUN."""

import functools
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from tibgo_jax import detect_hardware, load_config
from tibgo_jax.runs.checkpoints import Checkpoints
from tibgo_jax.training.selfplay import sizing
from tibgo_jax.training.selfplay.iteration import Program


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def time_saving(run: Path) -> None:
    config = load_config(run / "config.yaml")
    program = Program(config, sizing.mesh_for(config), "cpu")
    state = Checkpoints(run / "checkpoints", 2, program.blank_state).restore(print)
    with tempfile.TemporaryDirectory() as folder:
        checkpoints = Checkpoints(Path(folder), 2, program.blank_state)
        times = [(seconds(functools.partial(checkpoints.save, i, state)), seconds(checkpoints.wait)) for i in range(5)]
    blocking, background = map(statistics.median, zip(*times, strict=True))
    share = (blocking + background) / checkpoints.interval(config.checkpoints.every_seconds)
    print(f"a save blocks for {blocking:.2f} s and writes for {background:.2f} s more: at most {share:.1%} of the run")


if __name__ == "__main__":
    detect_hardware()
    time_saving(Path(sys.argv[1]))
