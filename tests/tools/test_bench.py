"""That the benchmarks run and count correctly. How fast they are is not a test."""

import dataclasses
import io
import itertools
import json
import shutil
import types

import jax
import numpy as np
import pytest
from conftest import TINY

from tibgo_jax import load_config
from tibgo_jax.base.hardware.devices import board_mesh
from tibgo_jax.drawing import text
from tibgo_jax.networks.config import NetworkConfig
from tibgo_jax.networks.network import Network
from tibgo_jax.runs import pretrained
from tibgo_jax.search.config import SearchConfig
from tibgo_jax.tools.bench import arena, networks, rules, selfplay, suite, table
from tibgo_jax.tools.bench.timing import Bench


@pytest.fixture
def bench():
    return Bench(board_mesh(2), rounds=3, seconds=0.001)


@pytest.mark.slow
def test_the_command_reports_as_json_and_as_a_table(tibgo, monkeypatch):
    def small(bench):
        yield from bench.compare("play", "steps", rules.ours(bench, 5, 4), rules.pgx(bench, 5, 4))

    monkeypatch.setitem(suite.PARTS, "rules", small)
    report = json.loads(tibgo("bench", "rules", "--rounds", 1, "--json").out)
    (row,) = report["rows"]
    assert row["ratio"]["median"] == pytest.approx(row["rate"]["median"] / row["beside_rate"]["median"])
    table.show(text.console(out := io.StringIO()), report)
    assert f"{row['rate']['median']:,.0f} steps" in out.getvalue()
    assert "did you mean 'rules'" in tibgo("bench", "rule").err


@pytest.mark.slow
def test_self_play_workloads_do_the_work_that_they_count(bench):
    network, config = Network(load_config(TINY).network, 5, 36), SearchConfig(simulations=2)
    ours, pgx = (make(bench, network, 4, config) for make in (selfplay.ours, selfplay.pgx))
    for workload in (ours, pgx):
        workload.seconds(runs=2)
    assert ours.units == pgx.units == 4 * 3
    assert ours.by_board[1].move_count.tolist() == [2] * 4
    assert np.asarray(jax.device_get(pgx.by_board[1].observation)).any()


@pytest.mark.slow
def test_a_match_counts_only_the_evaluations_of_its_games(bench, trained, tmp_path, monkeypatch):
    shutil.copy(trained / "models" / "000006.safetensors", tmp_path / "9x9.safetensors")
    monkeypatch.setattr(pretrained, "FOLDER", tmp_path)
    monkeypatch.setattr(arena, "time", types.SimpleNamespace(perf_counter=itertools.count().__next__))
    matches, run_match = [], arena.run_match
    monkeypatch.setattr(arena, "run_match", lambda *given: matches.append(run_match(*given)) or matches[-1])
    row = arena.match(dataclasses.replace(bench, scale=0.004), simulations=0)
    games = matches[-1].games
    assert len(games) == 4 and row["rate"]["median"] == sum(len(game.record.moves[4:]) for game in games) > 0


def test_flops_are_those_of_the_layers():
    # By hand for the stem, the 1×1 and depthwise convolutions, the gates, the capsules and the heads.
    stem, votes = 81 * 9 * 72 * (36 + 36 + 72), 81 * 9 * 8 * (9 * 128 + 16 * 72)
    ghosts = 81 * 36 * (11 * 72 + 3 * 144 + 14 * 9) + 3 * 81 * 144 * (9 + 72)
    gates = 16 * 72 * (9 * (4 * 72 + 3 * 144) + 7 * 10)
    small = 4 * 2 * 18 * 72 * 8 + 3 * 2 * 72 * 20 + 81 * 72 * (9 * 2 + 1)
    network = Network(NetworkConfig(heads="paper"), 9, 36)
    assert networks.flops(network) == 2 * (stem + votes + ghosts + gates + small)
