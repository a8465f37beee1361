"""Machines that this one is not: their accelerators and their limits are stood in for."""

import importlib.metadata
import os
import subprocess
import sys
from types import SimpleNamespace

import jax
import pytest

from tibgo_jax import UserError
from tibgo_jax.base.hardware import accelerators, cgroups


@pytest.fixture
def unusable_gpu(tmp_path, monkeypatch):
    """The driver lists a card, and JAX, left to choose, has fallen back to the CPU."""
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: Tesla T4'")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    jax.devices()
    jax.config.update("jax_platforms", "")
    yield
    jax.config.update("jax_platforms", "cpu")


@pytest.mark.parametrize(
    ("plugin", "cure"),
    [
        (None, f"It has no CUDA plugin: pip install 'jax[cuda12]=={jax.__version__}'"),
        ("0.7.2", f"plugin is 0.7.2, and jaxlib {jax.__version__}: pip install 'jax[cuda12]=={jax.__version__}'"),
        (jax.__version__, "driver needs an update"),
    ],
)
def test_a_gpu_that_jax_cannot_use_is_an_error_with_its_cure(unusable_gpu, tibgo, tmp_path, monkeypatch, plugin, cure):
    installed = {"jax-cuda12-plugin": [SimpleNamespace(version=plugin)] if plugin else []}
    monkeypatch.setattr(importlib.metadata, "distributions", lambda name: installed.get(name, []))
    for config in ([], ["gpu"], ["17x17"]):
        result = tibgo("train", *config, "--run-dir", tmp_path / "run")
        assert result.status == 2 and cure in result.err and not (tmp_path / "run").exists()


def test_the_cpu_may_be_chosen_all_the_same(unusable_gpu, monkeypatch):
    assert accelerators.require("optional") == "cpu"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert accelerators.require() == "cpu"


def test_a_tpu_without_its_runtime(unusable_gpu, monkeypatch):
    assert accelerators.hardware_utils.num_available_tpu_chips_and_device_id()[0] >= 0  # JAX still has it
    monkeypatch.setattr(accelerators.hardware_utils, "num_available_tpu_chips_and_device_id", lambda: (1, None))
    with pytest.raises(UserError, match=r"has a TPU.*pip install 'jax\[tpu\]=="):
        accelerators.require()


@pytest.mark.parametrize("config", ["gpu", "tpu"])
def test_a_config_for_an_accelerator_refuses_the_cpu(tibgo, tmp_path, config):
    result = tibgo("train", config, "--run-dir", tmp_path / "run")
    assert result.status == 2 and "JAX finds none" in result.err and not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("platform", "capability", "precision"),
    [
        ("cpu", "", "float32"),
        ("gpu", "6.0", "float32"),
        ("gpu", "7.5", "float16"),
        ("gpu", "8.9", "bfloat16"),
        ("gpu", "12.0", "bfloat16"),
        ("tpu", "", "bfloat16"),
    ],
)
def test_the_precision_is_the_fastest_with_units_of_its_own(platform, capability, precision):
    assert (
        accelerators.fastest_precision(SimpleNamespace(platform=platform, compute_capability=capability)) == precision
    )


TAKEN_TPU = """
import os, jax.extend.backend

def taken():
    print("preallocates:", os.environ.get("XLA_PYTHON_CLIENT_PREALLOCATE"))
    raise RuntimeError("The TPU is already in use by another process")

jax.extend.backend.register_backend_factory("tpu", taken, priority=300, fail_quietly=False)
from tibgo_jax.cli.main import main; main()
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("eval random random --games 2 --size 5", 0),
        ("play random --terminal", 0),
        ("report {run} --games 2 --rungs 2", 0),
        ("train smoke", 2),
    ],
)
def test_beside_a_trainer_only_another_trainer_is_refused(trained, tmp_path, arguments, status):
    command = [sys.executable, "-c", TAKEN_TPU, *(word.format(run=trained) for word in arguments.split())]
    environment = {key: value for key, value in os.environ.items() if not key.endswith(("PLATFORMS", "PREALLOCATE"))}
    done = subprocess.run(command, input="quit\n", env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == status and "already in use" in done.stderr and "Traceback" not in done.stderr
    assert f"preallocates: {'None' if status else 'false'}" in done.stdout


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/job/step", {"job/memory.max": "4000", "job/step/memory.max": "max", "job/cpu.max": "250000 100000"}),
        (
            "2:memory:/job\n1:cpu,cpuacct:/job",
            {
                "memory/job/memory.limit_in_bytes": "4000",
                "cpu/cpu.cfs_quota_us": "-1",
                "cpu/cpu.cfs_period_us": "100000",
                "cpu/job/cpu.cfs_quota_us": "250000",
                "cpu/job/cpu.cfs_period_us": "100000",
            },
        ),
    ],
)
def test_the_limits_of_a_job_or_container_are_found(tmp_path, monkeypatch, membership, files):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(cgroups, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(cgroups, "_ROOT", tmp_path)
    assert (cgroups.memory_limits(), cgroups.core_limits()) == ([4000], [3])
