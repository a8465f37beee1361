"""Changes of device count, and two processes over loopback."""

import contextlib
import os
import socket

import chex
import jax
import pytest
from conftest import TIBGO, TINY
from processes import finish, history, lines, restored, trainer, wait_for

# Gloo would listen on the address of the machine's name.
ON_LOOPBACK = """
import functools
from jaxlib import _jax
_jax.make_gloo_tcp_collectives = functools.partial(_jax.make_gloo_tcp_collectives, hostname="127.0.0.1")
"""


@pytest.mark.slow
def test_a_run_saved_on_four_devices_resumes_on_one_two_and_eight(tmp_path, tibgo):
    run = tmp_path / "run"
    assert tibgo("train", TINY, "--run-dir", run, "--iterations", 1, "--set", "hardware.devices=4").status == 0
    four, one = restored(run, 4), restored(run, 1)
    assert len(four.replay.policy.addressable_shards) == 4
    chex.assert_trees_all_equal(jax.device_get(four), jax.device_get(one))
    for total, devices in ((2, 1), (3, 2), (4, 8)):
        env = {key: value for key, value in os.environ.items() if devices <= 4 or key != "JAX_NUM_CPU_DEVICES"}
        with trainer(run, "--iterations", total, "--set", f"hardware.devices={devices}", env=env) as process:
            output, status = finish(process)
        assert status == 0 and f"after iteration {total - 1}" in output and f"{devices} shard" in output
    positions = [row["positions"] for row in history(run)]
    assert positions == [positions[0] + 64 * more for more in range(4)]
    assert restored(run, 1).replay.moves.sum() == positions[-1]


@contextlib.contextmanager
def two_processes(run, iterations):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    arguments = ("--iterations", iterations, "--coordinator", address, "--processes", 2)
    arguments += ("--set", "match.every=2", "--set", "match.games=2")
    program = [TIBGO[0], "-c", ON_LOOPBACK + TIBGO[2]]
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(trainer(run, *arguments, "--process-id", i, program=program)) for i in (0, 1)]


@pytest.mark.slow
def test_two_processes_train_together_stop_together_and_resume(tmp_path):
    run = tmp_path / "run"
    with two_processes(run, 10**6) as (leader, other):
        wait_for(lambda: lines(run) >= 4, leader)
        other.kill()
        output, status = finish(leader)
    assert status != 0 and "2 shards in 2 processes" in output
    assert "another process of this run has stopped" in output or "another task died" in output

    before, total = history(run), lines(run) + 2
    with two_processes(run, total) as processes:
        (output, status), (other_output, other_status) = map(finish, processes)
    assert (status, other_status) == (0, 0) and "Resuming" in output and "iteration" not in other_output
    assert history(run)[: len(before)] == before
    assert [row["iteration"] for row in history(run)] == list(range(1, total + 1))
    assert restored(run, 1).iteration == total


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--processes 2", "go together"),
        ("--coordinator localhost --processes 2 --process-id 0", "takes HOST:PORT"),
        ("--coordinator localhost:1234 --processes 2 --process-id 2", "must be below 2"),
    ],
)
def test_cluster_mistakes(tibgo, tmp_path, arguments, message):
    result = tibgo("train", TINY, "--run-dir", tmp_path, *arguments.split())
    assert result.status == 2 and message in result.err
