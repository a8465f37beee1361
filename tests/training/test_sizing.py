"""Runs that choose their own sizes, and runs that are short of memory."""

import dataclasses
import json
import os
import subprocess

import jax
import numpy as np
import pytest
from conftest import TIBGO, TINY
from processes import history, weights

from tibgo_jax import evaluate, load_config, read_metrics
from tibgo_jax.base.hardware import accelerators
from tibgo_jax.runs.folder import RunFolder
from tibgo_jax.training.selfplay import method, probe
from tibgo_jax.training.selfplay.recipe import Machine

EXHAUSTED = jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory while trying to allocate 9 bytes.")


@pytest.mark.slow
def test_the_default_recipe_gains_strength_with_the_code_generator_that_users_get(tmp_path):
    shrunk = ["rules.size=5", "network.width=8", "network.depth=1", "match.every=32", "match.games=4"]
    shrunk += ["hardware.devices=2"]  # however many cores there are
    shrunk += ["checkpoints.every_seconds=0"]
    command = [*TIBGO, "train", "--iterations", "32", *(word for change in shrunk for word in ("--set", change))]
    environment = {key: value for key, value in os.environ.items() if key not in ("XLA_FLAGS", "JAX_NUM_CPU_DEVICES")}
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    run = tmp_path / "runs" / "cpu"
    saved, asked = RunFolder(run).config(), load_config("cpu", shrunk)
    assert len(asked.open_keys) > 8 and not saved.open_keys and saved.network.width == 8
    assert all(f"  {key}={saved.value_at(key)}\n" in done.stdout for key in asked.open_keys)
    first, second, *_, last = read_metrics(run)
    # The policy's targets change with the first updates: its loss rises while the games get shorter, and then falls.
    assert last["loss"] < 0.9 * first["loss"] and last["policy_loss"] < second["policy_loss"]
    (match,) = evaluate(f"{run},sims=0", f"{run}@1,sims=0", games=200, quiet=True).matches
    assert match.interval[0] > 0.7 and last["fair_komi"] != first["fair_komi"]
    assert last["match_opponent"].startswith("pretrained") and np.isfinite(last["elo"])


@pytest.fixture
def machine(monkeypatch):
    """In place of the timing, which would make the choices vary."""
    found = Machine("cpu", 1, 1e9, "float32", 4, 300_000)
    monkeypatch.setattr(probe, "measure", lambda config, mesh: dataclasses.replace(found, devices=mesh.size))


@pytest.mark.slow
def test_a_run_keeps_its_choices_when_it_resumes(machine, monkeypatch, tmp_path, tibgo, trained):
    """`tiny.yaml` has 2 updates. At `auto` it gets 8, for its 64 positions and batch of 8."""
    command = ("train", TINY, "--set", "learner.updates=auto", "--iterations")
    whole, resumed = tmp_path / "whole", tmp_path / "resumed"
    assert tibgo(*command, 3, "--run-dir", whole).status == 0
    assert "  learner.updates=8\n" in tibgo(*command, 1, "--run-dir", resumed).out
    monkeypatch.setattr(probe, "measure", pytest.fail)
    assert tibgo(*command, 2, "--run-dir", resumed).status == 0
    assert tibgo("train", "--iterations", 3, "--run-dir", resumed).status == 0
    assert history(resumed) == history(whole) and weights(resumed) == weights(whole) != weights(f"{trained}@3")


@pytest.mark.slow
def test_a_run_goes_on_in_the_precision_of_its_next_device(run_copy, tibgo, monkeypatch):
    command = ("train", "--run-dir", run_copy, "--iterations")
    assert tibgo(*command, 7, "--set", "hardware.precision=auto").status == 0
    monkeypatch.setattr(accelerators, "fastest_precision", lambda device: "float16")
    assert tibgo(*command, 9).status == 0
    start = json.loads((run_copy / "run.json").read_text())["starts"][-1]
    assert start["changes"]["hardware.precision"] == ["float32", "float16"]
    *_, before, _, after = history(run_copy)
    assert after["loss"] == pytest.approx(before["loss"], rel=0.5) and after["gradient_norm"] > 0


@pytest.mark.slow
def test_a_run_from_a_gpu_goes_on_without_one(run_copy, tibgo):
    path = run_copy / "config.yaml"
    path.write_text(path.read_text().replace("accelerator: auto", "accelerator: gpu"))
    assert RunFolder(run_copy).config_to_go_on().hardware.accelerator == "gpu"
    assert tibgo("train", "--run-dir", run_copy, "--iterations", 7).status == 0


@pytest.fixture
def tries(monkeypatch):
    """The configs that a run tries, each of which runs out of memory."""
    tried = []

    def exhausted(config, launch):
        tried.append(config)
        raise EXHAUSTED

    monkeypatch.setattr(method, "SelfPlayMethod", exhausted)
    monkeypatch.setattr(jax, "clear_caches", lambda: None)  # other tests would compile again
    return tried


def test_running_out_of_memory_leads_to_smaller_sizes_and_at_last_a_refusal(machine, tries, tmp_path, tibgo):
    result = tibgo("train", "base", "--set", "network.width=32", "--run-dir", tmp_path / "run")
    assert result.status == 2 and "error: out of memory" in result.err and "Trying again" in result.err
    sizes = [(each.selfplay.boards * each.learner.batch_size, each.replay.moves_per_board) for each in tries]
    assert sizes[-1][0] < sizes[0][0]
    assert len(sizes) > 1 and sizes == sorted(set(sizes), reverse=True)
    assert {config.network.width for config in tries} == {32}


def test_explicit_sizes_are_refused_and_never_changed(tries, tmp_path, tibgo):
    result = tibgo("train", TINY, "--run-dir", tmp_path / "run")
    assert result.status == 2 and "lower learner.batch_size" in result.err and tries == [load_config(TINY)]


@pytest.mark.slow
@pytest.mark.parametrize("error", [EXHAUSTED, MemoryError()])
def test_a_run_on_a_smaller_device_halves_its_batch(run_copy, tibgo, monkeypatch, error):
    """The larger batch fails as the compiler or the device would fail it."""
    path = run_copy / "config.yaml"
    path.write_text(path.read_text().replace("batch_size: 8", "batch_size: 256"))
    real = method.Program.compile

    def compile_small(program):
        if program.config.learner.batch_size > 128:
            raise error
        return real(program)

    monkeypatch.setattr(method.Program, "compile", compile_small)
    monkeypatch.setattr(jax, "clear_caches", lambda: None)
    result = tibgo("train", "--run-dir", run_copy, "--iterations", 7, "--set", "learner.batch_size=auto")
    assert result.status == 0 and "Trying again" in result.err and len(history(run_copy)) == 7
    assert RunFolder(run_copy).config().learner.batch_size == 128
