"""Shared fixtures. Tests see four CPU devices and a compilation cache of their own."""

import dataclasses
import os
import shutil
import subprocess
import sys
from pathlib import Path

import filelock
import jax
import pytest
from hypothesis import HealthCheck, settings

from tibgo_jax.cli.main import main
from tibgo_jax.hardware import compiler

ROOT = Path(__file__).parent.parent
TINY = str(ROOT / "tests" / "tiny.yaml")
TIBGO = [sys.executable, "-c", "from tibgo_jax.cli.main import main; main()"]

# The tests spend most of their time compiling, and this halves it.
os.environ["XLA_FLAGS"] = "--xla_backend_optimization_level=0"
# Child processes get the same devices, so that they share compiled programs and repeat our arithmetic.
os.environ |= {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "4"}
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 4)
settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def shared(tmp_path_factory):
    """A folder that all workers of this session see."""
    base = tmp_path_factory.getbasetemp()
    folder = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
    compiler.use_cache()
    return folder


@pytest.fixture(scope="session")
def trained(shared):
    """A run of `tiny.yaml`, left alone for all its iterations. Do not write to it."""
    run = shared / "trained"
    with filelock.FileLock(shared / "trained.lock"):
        if not run.exists():
            subprocess.run([*TIBGO, "train", TINY, "--run-dir", run], check=True, capture_output=True)
    return run


@pytest.fixture
def run_copy(trained, tmp_path):
    return Path(shutil.copytree(trained, tmp_path / "run"))


@dataclasses.dataclass
class Result:
    status: int
    out: str
    err: str


@pytest.fixture
def tibgo(capsys):
    """Runs the command line in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Result(stopped.value.code, *capsys.readouterr())

    return run
