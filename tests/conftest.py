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

from tibgo_jax.base import plugins
from tibgo_jax.base.hardware import compiler
from tibgo_jax.cli.main import main

ROOT = Path(__file__).parent.parent
TINY = str(ROOT / "tests" / "tiny.yaml")
SAMPLES = ROOT / "tests" / "samples"
TIBGO = [sys.executable, "-c", "from tibgo_jax.cli.main import main; main()"]


def xla_knows(flag):
    """Asked in another process, since an unknown flag aborts the one that reads it."""
    probe = [sys.executable, "-c", "import jax; jax.devices('cpu')"]
    environment = os.environ | {"XLA_FLAGS": flag, "JAX_PLATFORMS": "cpu"}
    return subprocess.run(probe, env=environment, capture_output=True).returncode == 0


# The tests spend most of their time compiling. No optimization halves it, and XLA's older code generator saves more.
# The switch for the newer one has one name in JAX 0.10, and another in 0.12.
SWITCHES = ("xla_cpu_use_fusion_emitters", "xla_cpu_use_new_xtile_lowering")
NEWER_GENERATOR = [name for name in SWITCHES if xla_knows(f"--{name}=false")]
os.environ["XLA_FLAGS"] = " ".join(["--xla_backend_optimization_level=0", *(f"--{n}=false" for n in NEWER_GENERATOR)])
# Child processes get the same devices, so that they share compiled programs and repeat our arithmetic.
os.environ |= {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "4"}
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 4)
settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


def run_as_shipped(function, *arguments, **options):
    """With our compiler options and the code generator that users get, for tests of the generated code itself."""
    options |= dict.fromkeys(NEWER_GENERATOR, True)
    return compiler.jit(function, "cpu").lower(*arguments).compile(options)(*arguments)


@pytest.fixture(scope="session", autouse=True)
def shared(tmp_path_factory):
    """A folder that all workers of this session see."""
    base = tmp_path_factory.getbasetemp()
    folder = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
    compiler.use_cache()
    return folder


@pytest.fixture(autouse=True)
def own_plugins(monkeypatch):
    """Users' code in one test would keep all later ones from the traced programs on disk."""
    monkeypatch.setattr(plugins._REGISTRY, "has_users_code", bool(plugins._REGISTRY.plugins))


@pytest.fixture(scope="session")
def trained(shared):
    """A run of `tiny.yaml`, left alone for all its iterations. Do not write to it."""
    run = shared / "trained"
    with filelock.FileLock(shared / "trained.lock"):
        if not run.exists():
            subprocess.run([*TIBGO, "train", TINY, "--run-dir", run], check=True, capture_output=True)
    return run


@pytest.fixture
def optimized(monkeypatch):
    """For a test that spends more time running its own programs than compiling them: our level then applies."""
    monkeypatch.delenv("XLA_FLAGS")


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


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    """Makes some code the only plug-in, as in a new process."""

    def write(code):
        (file := tmp_path / "mine.py").write_text(code, "utf-8")
        monkeypatch.setenv(plugins.VARIABLE, str(file))
        monkeypatch.setattr(plugins, "_REGISTRY", plugins._Registry())
        return file

    return write
