"""Files that must not start a program, and faults of the system that must not cost a run anything."""

import errno
import os
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest
import safetensors.numpy
from conftest import TINY
from processes import contents, history, restored, weights

from tibgo_jax import Rules, UserError, load_config, read_metrics
from tibgo_jax.arena.lineup import line_up
from tibgo_jax.base.hardware import cluster, compiler
from tibgo_jax.base.hardware.config import Cluster
from tibgo_jax.players.identity import identity
from tibgo_jax.players.specs import name_of, parse_player
from tibgo_jax.runs import array_store, models, pretrained
from tibgo_jax.runs.checkpoints import Checkpoints
from tibgo_jax.tools.experiments.study import Study
from tibgo_jax.training.selfplay.launch import plan

COMMAND = "gtp:touch ran"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("train", f"extends: smoke\nmatch: {{every: 1, opponent: '{COMMAND}'}}"),
        ("train", f"extends: smoke\nmatch.every: 1\nmatch.opponent: '{COMMAND},timeout=1'"),
        ("experiment", f"config: smoke\nmatches: [{{name: a, first: {{player: '{COMMAND}'}}}}]"),
        ("experiment", f"config: smoke\nmatches: [{{name: a}}]\ncurves: {{anchor: '{COMMAND}'}}"),
        ("experiment", f"config: smoke\nmatches: [{{name: a}}]\nset: {{match: {{every: 1, opponent: '{COMMAND}'}}}}"),
        (
            "experiment",  # two sides that are one run, since an opponent is not learned
            f"config: smoke\nmatches: [{{name: a, first: {{set: {{match: {{every: 1, opponent: '{COMMAND}'}}}}}}}}]",
        ),
    ],
    ids=range(6),
)
def test_a_file_starts_no_program(tibgo, command, text):
    Path("shared.yaml").write_text(text)
    result = tibgo(command, "shared.yaml")
    assert result.status == 2 and "'touch ran" in result.err and "--allow-programs" in result.err
    assert os.listdir() == ["shared.yaml"]  # noqa: PTH208
    if command == "experiment":
        assert Study.open("shared.yaml", "", "out", (), allow_programs=True).trials


def test_a_folders_name_is_no_command(run_copy):
    run_copy.rename(folder := Path("gtp:touch ran "))
    assert all(player.model for player in line_up([name_of(folder)], ladder=2).players)


def test_an_engine_is_another_once_the_model_that_it_names_is(run_copy):
    def identity_now():
        return identity(parse_player(f"gtp:true gtp {run_copy},sims=8"), Rules.tibetan())

    before = identity_now()
    (run_copy / "models" / "000006.safetensors").unlink()
    assert identity_now() != before


def test_the_users_own_words_need_no_leave_but_a_file_behind_them_does():
    Path("shared.yaml").write_text(f"extends: smoke\nmatch: {{every: 1, opponent: '{COMMAND}'}}")
    from_file = load_config("shared.yaml")
    for config in (
        load_config("shared.yaml", [f"match.opponent={COMMAND}"]),
        from_file.with_values({"match.opponent": "gtp:true"}),
    ):
        assert plan(config, "run").opponent.command
    with pytest.raises(UserError, match="allow_programs"):
        plan(from_file.replace(seed=3).filled(), "run")
    with pytest.raises(UserError, match="allow_programs"):
        Study.open({"config": "shared.yaml", "matches": [{"name": "a"}]}, "", "out", ())


@pytest.mark.slow
def test_a_runs_own_config_starts_a_program_only_with_leave_and_its_death_is_explained(run_copy, tibgo):
    config = run_copy / "config.yaml"
    config.write_text(config.read_text().replace("pretrained,sims=0", COMMAND).replace("  every: 0", "  every: 1"))
    command = "train", "--run-dir", run_copy, "--iterations", 7, "--set", "match.games=2"
    assert tibgo(*command).status == 2 and not Path("ran").exists()
    assert f"games are void, since {COMMAND} died during" in tibgo(*command, "--allow-programs").out
    assert Path("ran").exists() and "died during" in read_metrics(run_copy)[-1]["match_failure"]


@pytest.mark.parametrize("given", [{"coordinator": "host0:1234", "processes": 2, "process_id": 0}, {}])
def test_the_coordinator_listens_only_at_its_own_address(monkeypatch, given):
    asked = {}
    monkeypatch.setattr(jax.distributed, "initialize", lambda *_, **options: asked.update(options))
    monkeypatch.setattr(jax.config, "update", lambda *_: None)
    slurm = {"JOB_ID": "4097", "STEP_NODELIST": "host0", "NTASKS": "2", "PROCID": "0", "LOCALID": "0"}
    for name, value in slurm.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    with cluster.joined(Cluster.parse(given)):
        assert asked["coordinator_bind_address"] == given.get("coordinator", "host0:61441")


@pytest.mark.slow
def test_a_run_resumes_whatever_its_folder_is_called(trained, tibgo):
    run = Path("try[1] *?%20#{a}").absolute()
    for iterations in (3, 6):
        result = tibgo("train", TINY, "--run-dir", run, "--iterations", iterations)
    assert "Resuming" in result.out and history(run) == history(trained) and weights(run) == weights(trained)


def test_a_checkpoint_that_orbax_left_without_its_index_opens(run_copy):
    for checkpoint in (run_copy / "checkpoints").iterdir():
        (checkpoint / "manifest.ocdbt").unlink()
        shutil.rmtree(checkpoint / "d")
    assert restored(run_copy).iteration == 6


def test_no_checkpoint_goes_until_the_newest_reads_back(tmp_path, monkeypatch):
    state = {"weights": jax.numpy.arange(9.0)}
    checkpoints = Checkpoints(tmp_path, keep=2, blank=state)
    for iteration in (1, 2, 3):
        checkpoints.save(iteration, state)
    monkeypatch.setattr(array_store, "shards", lambda *_: [np.zeros(9, np.float32)])
    with pytest.raises(UserError, match="does not read back"):
        checkpoints.wait()
    assert checkpoints.iterations() == [1, 2, 3]


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # from the reads that Orbax abandons
@pytest.mark.parametrize("name", ["manifest.ocdbt", "_CHECKPOINT_METADATA", "_METADATA"])
def test_a_checkpoint_that_cannot_be_read_is_not_damaged(run_copy, tibgo, name):
    """Reading a process's memory from its start is an error of the system for anyone, root too."""
    path = run_copy / "checkpoints" / "6" / name
    if not Path("/proc/self/mem").exists():
        pytest.skip("this system has no file that fails to be read")
    before = contents(run_copy)
    kept = path.rename(Path("kept").absolute())
    path.symlink_to("/proc/self/mem")
    result = tibgo("train", "--run-dir", run_copy, "--iterations", 7)
    kept.replace(path)
    assert result.status == 2 and "cannot read" in result.err and "Input/output error" in result.err
    assert contents(run_copy) == before


@pytest.mark.parametrize("name", ["metrics.jsonl", "run.json", "checkpoints", "config.yaml"])
def test_a_file_that_cannot_be_looked_at_is_not_absent(run_copy, tibgo, monkeypatch, name):
    before, stat = contents(run_copy), os.stat

    def failing(path, **options):
        if os.fspath(path) == str(run_copy / name):
            raise OSError(errno.EIO, "Input/output error", os.fspath(path))
        return stat(path, **options)

    with monkeypatch.context() as patch:
        patch.setattr(os, "stat", failing)
        result = tibgo("train", "--run-dir", run_copy, "--iterations", 7)
    assert result.status == 2 and f"cannot read {run_copy / name}: Input/output" in result.err
    assert contents(run_copy) == before


def test_a_compiled_program_that_was_cut_short_is_dropped(tmp_path):
    from jax._src.compilation_cache import compress_executable

    whole = compress_executable(bytes(range(256)) * 9)
    for name in ("a", "b"):
        (tmp_path / f"{name}-cache").write_bytes(whole)
    compiler._drop_damaged_programs(tmp_path)
    (tmp_path / "b-cache").write_bytes(whole[:-20])
    compiler._drop_damaged_programs(tmp_path)
    assert [path.name for path in tmp_path.glob("*-cache")] == ["a-cache"]


def test_a_shipped_model_is_exported_under_its_own_name(tibgo):
    for arguments in (["pretrained"], ["pretrained", "--size", 17], ["patterns"]):
        assert tibgo("export", *arguments).status == 0
    assert sorted(path.stem for path in Path().iterdir()) == ["patterns", "pretrained-17x17", "pretrained-9x9"]


@pytest.mark.parametrize(("dtype", "message"), [("float32", "are not finite"), ("float8_e4m3fn", "F8_E4M3")])
def test_weights_that_cannot_play_are_not_exported(tibgo, dtype, message):
    model = models.read_model(pretrained.path_for())
    model.params["stem.first.kernel"] = np.full(3, np.nan, getattr(jax.numpy, dtype))
    Path("odd.safetensors").write_bytes(models.model_bytes(model))
    assert safetensors.safe_open("odd.safetensors", "numpy").keys()
    result = tibgo("export", "odd.safetensors", "--out", "out.safetensors")
    assert result.status == 2 and message in result.err and not Path("out.safetensors").exists()
