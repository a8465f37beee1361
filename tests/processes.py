"""Trainers as real processes."""

import contextlib
import subprocess
import time

import pytest
from conftest import TIBGO, TINY

from tibgo_jax import load_config, read_metrics
from tibgo_jax.base.hardware.devices import board_mesh
from tibgo_jax.runs.checkpoints import Checkpoints
from tibgo_jax.runs.folder import find_model
from tibgo_jax.runs.models import read_model
from tibgo_jax.training.selfplay.iteration import Program

PATIENCE = 400  # seconds; only a hang takes this long


@contextlib.contextmanager
def trainer(run, *arguments, program=TIBGO, **options):
    command = [*program, "train", TINY, "--run-dir", run, *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([str(word) for word in command], **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def finish(process):
    return process.communicate(timeout=PATIENCE)[0], process.returncode


def wait_for(condition, process):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert process.poll() is None, process.stdout.read()
        assert time.monotonic() < deadline
        time.sleep(0.002)


def lines(run):
    path = run / "metrics.jsonl"
    return path.read_bytes().count(b"\n") if path.exists() else 0


def history(run):
    """The metrics, less the timings."""
    rows = read_metrics(run)
    assert len(rows) == lines(run)
    return [{key: value for key, value in row.items() if "second" not in key} for row in rows]


def weights(name):
    model = read_model(find_model(str(name)))
    return {name: array.tobytes() for name, array in (model.params | model.batch_stats).items()}


def restored(run, devices=1, warn=pytest.fail):
    blank = Program(load_config(TINY), board_mesh(devices), "cpu").blank_state
    return Checkpoints(run / "checkpoints", keep=2, blank=blank).restore(warn)


def contents(path):
    return {file: file.read_bytes() for file in path.rglob("*") if file.is_file() and file.name != ".lock"}
