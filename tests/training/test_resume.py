"""Runs that are killed, interrupted, damaged or short of disk."""

import errno
import os
import signal
from pathlib import Path

import pytest
from conftest import TIBGO, TINY
from processes import finish, history, lines, restored, trainer, wait_for, weights

from tibgo_jax import load_config, read_metrics, train
from tibgo_jax.runs.folder import RunFolder, is_whole, whole_checkpoints
from tibgo_jax.runs.metrics import MetricsLog

# The trainer kills itself, since one that is watched from outside can finish before the signal comes.
DIE_BEFORE = """
import os, signal
from tibgo_jax.runs.checkpoints import Checkpoints, ocp
Commit = ocp.path.atomicity.CommitFileTemporaryPath
real = {method}
{method} = lambda self, *rest: os.kill(os.getpid(), signal.SIGKILL) if {condition} else real(self, *rest)
"""


def after(statement):
    return [TIBGO[0], "-c", f"{statement}\n{TIBGO[2]}"]


@pytest.mark.slow
def test_killed_in_and_between_saves_a_run_ends_as_if_left_alone(trained, tmp_path):
    run = tmp_path / "run"

    def kill_before(method, condition):
        with trainer(run, program=after(DIE_BEFORE.format(method=method, condition=condition))) as process:
            output, status = finish(process)
        assert status == -signal.SIGKILL, output
        return {path.name: is_whole(path) for path in run.glob("checkpoints/*") if path.is_dir()}

    assert kill_before("Commit.finalize", "True") == {"1": False}  # there is nothing to fall back on
    assert kill_before("Checkpoints.save", "rest[0] == 3") == {"1": True, "2": True}
    assert lines(run) == 3 and (run / "models" / "000003.safetensors").exists()  # both are ahead of the checkpoint
    assert kill_before("Commit.finalize", "self.get_final().name == '5'") == {"3": True, "4": True, "5": False}
    with trainer(run) as process:
        output, status = finish(process)
    assert status == 0 and "Resuming" in output
    assert history(run) == history(trained) and weights(run) == weights(trained)
    assert sorted(path.name for path in (run / "checkpoints").iterdir()) == ["5", "6"]


@pytest.mark.slow
def test_a_model_is_written_only_once_the_checkpoint_before_is_whole(tibgo, tmp_path, monkeypatch):
    add_model, whole = RunFolder.add_model, {}

    def watched(folder, iteration, *rest):
        whole[iteration] = iteration - 1 in whole_checkpoints(folder.checkpoints)
        add_model(folder, iteration, *rest)

    monkeypatch.setattr(RunFolder, "add_model", watched)
    assert tibgo("train", TINY, "--run-dir", tmp_path / "run", "--iterations", 4).status == 0
    assert whole == {1: False, 2: True, 3: True, 4: True}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("number", "ending"),
    [
        (signal.SIGINT, (0, "Interrupted")),
        (signal.SIGTERM, (75, "Stopped by a signal")),
        (signal.SIGUSR1, (75, "Stopped by a signal")),
    ],
)
def test_a_signal_saves_and_exits_and_meanwhile_the_run_is_locked_but_playable(run_copy, tibgo, number, ending):
    with trainer(run_copy, "--iterations", 10**6, "--set", "checkpoints.every_seconds=9999") as process:
        wait_for(lambda: lines(run_copy) > 8, process)
        process.send_signal(signal.SIGSTOP)  # so that it does not run far while the checks go on
        second = tibgo("train", TINY, "--run-dir", run_copy)
        assert second.status == 2 and "another trainer is using" in second.err
        assert tibgo("eval", f"{run_copy},sims=0", "random", "--games", 2).status == 0
        process.send_signal(signal.SIGCONT)
        process.send_signal(number)
        output, status = finish(process)
    assert status == ending[0] and f"{ending[1]}. Iteration {lines(run_copy)} is saved" in output
    assert whole_checkpoints(run_copy / "checkpoints")[-1] == lines(run_copy)


def test_a_script_that_is_told_to_end_does_not_carry_on_as_if_it_had_trained(run_copy, monkeypatch):
    append = MetricsLog.append
    monkeypatch.setattr(MetricsLog, "append", lambda *row: (append(*row), signal.raise_signal(signal.SIGUSR1)))
    with pytest.raises(SystemExit) as stopped:
        train(load_config(TINY, ["iterations=99"]), run_copy)
    assert stopped.value.code == 75 and whole_checkpoints(run_copy / "checkpoints") == [6, 7]


@pytest.mark.slow
def test_a_time_budget_spans_restarts(run_copy, tibgo):
    def elapsed():
        return read_metrics(run_copy)[-1]["elapsed_seconds"]

    before = elapsed()
    paused = tibgo("train", "--run-dir", run_copy, "--total-minutes", 999, "--minutes", 0.001)
    assert paused.status == 75 and lines(run_copy) == 7 and elapsed() > before
    total = ("train", "--run-dir", run_copy, "--total-minutes", (elapsed() + 0.01) / 60)
    for _ in range(2):  # the second finds nothing left to do
        spent = tibgo(*total)
        assert spent.status == 0 and "time is spent" in spent.out and lines(run_copy) == 8


def flip_bytes(checkpoint):
    for path in checkpoint.glob("ocdbt.process_0/d/*"):
        data = bytearray(path.read_bytes())
        data[len(data) // 2] ^= 0x55
        path.write_bytes(data)


def cut_short(checkpoint):
    for path in checkpoint.glob("ocdbt.process_0/d/*"):
        os.truncate(path, path.stat().st_size // 2)


@pytest.mark.slow
def test_a_damaged_checkpoint_falls_back_to_the_one_before(run_copy, trained):
    flip_bytes(run_copy / "checkpoints" / "6")
    with (run_copy / "metrics.jsonl").open("a") as file:
        file.write('{"iteration": 7, "lo')
    with trainer(run_copy) as process:
        output, status = finish(process)
    assert status == 0 and "is damaged; going on from iteration 5" in output and "Traceback" not in output
    assert history(run_copy) == history(trained) and weights(run_copy) == weights(trained)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # from the reads that Orbax abandons
@pytest.mark.parametrize("lost", [None, "_CHECKPOINT_METADATA", "d"])
def test_a_half_written_checkpoint_is_set_aside(run_copy, lost):
    newest, warnings = run_copy / "checkpoints" / "6", []
    (newest / lost).rename(run_copy / "lost") if lost else cut_short(newest)
    assert restored(run_copy, warn=warnings.append).iteration == 5 and len(warnings) == 1
    assert sorted(path.name for path in newest.parent.iterdir()) == ["5", "6.damaged"]


@pytest.mark.parametrize(("is_marked", "is_committed", "iteration"), [(1, 0, 5), (1, 1, 6), (0, 0, 6)])
def test_only_a_checkpoint_that_was_cut_off_is_dropped(run_copy, is_marked, is_committed, iteration):
    """Some releases of Orbax have left whole ones without its commit file."""
    if is_marked:
        (run_copy / "checkpoints" / "6.saving").touch()
    if not is_committed:
        (run_copy / "checkpoints" / "6" / "commit_success.txt").unlink()
    assert restored(run_copy).iteration == iteration
    assert {path.name for path in (run_copy / "checkpoints").iterdir()} == {"5", str(iteration)}


def test_a_mount_that_cannot_append_is_refused_before_anything_compiles(tibgo, tmp_path, monkeypatch):
    real = Path.open

    def without_appending(path, mode="r", *arguments, **options):
        if "a" in mode:
            raise PermissionError(errno.EPERM, "Operation not permitted")
        return real(path, mode, *arguments, **options)

    monkeypatch.setattr(Path, "open", without_appending)
    result = tibgo("train", TINY, "--run-dir", tmp_path)
    assert (result.status, result.out) == (2, "") and "--vfs-cache-mode writes" in result.err


def test_with_no_sound_checkpoint_nothing_is_touched(run_copy, tibgo):
    for checkpoint in (run_copy / "checkpoints").iterdir():
        cut_short(checkpoint)
    result = tibgo("train", "--run-dir", run_copy)
    assert result.status == 2 and "--init-from" in result.err and lines(run_copy) == 6


@pytest.mark.slow
def test_a_disk_that_takes_no_more_harms_nothing_saved(run_copy, trained, tibgo):
    # A limit on file size fails writes as a full disk does. The model fits, and the checkpoint does not.
    limit = (run_copy / "models" / "000006.safetensors").stat().st_size + 1000
    program = after(f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))")
    with trainer(run_copy, "--iterations", 8, program=program) as process:
        output, status = finish(process)
    assert status == 2 and "Traceback" not in output
    assert f"error: cannot write {run_copy / 'checkpoints'}: File too large" in output
    result = tibgo("train", "--run-dir", run_copy, "--iterations", 7)
    assert (result.status, result.err) == (0, "") and "after iteration 6" in result.out
    assert history(run_copy)[:-1] == history(trained) and weights(f"{run_copy}@6") == weights(trained)


@pytest.mark.slow
def test_a_read_only_folder_is_a_clear_error(run_copy):
    # Root ignores permissions, unless it gives up the right to.
    program = ["setpriv", "--bounding-set=-dac_override", *TIBGO] if os.geteuid() == 0 else TIBGO
    paths = [run_copy, *run_copy.rglob("*")]
    for path in paths:
        path.chmod(0o555)
    with trainer(run_copy, "--iterations", 8, program=program) as process:
        output, status = finish(process)
    for path in paths:
        path.chmod(0o755)
    assert (status, output) == (2, f"error: cannot write {run_copy}: Permission denied\n")


@pytest.mark.slow
def test_a_non_finite_loss_never_reaches_a_checkpoint(run_copy, trained, tibgo):
    result = tibgo("train", "--run-dir", run_copy, "--iterations", 9, "--set", "learner.learning_rate=1e30")
    assert result.status == 2 and "not finite at iteration 7" in result.err
    assert history(run_copy) == history(trained) and weights(run_copy) == weights(trained)
    assert sorted(path.name for path in (run_copy / "checkpoints").iterdir()) == ["5", "6"]
