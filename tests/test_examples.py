"""The scripts in examples/, as the docs show them but on the smallest model. `test_extending` has my_parts.py."""

import ast
import contextlib
import json
import runpy
import sqlite3

import jax
import numpy as np
import pytest
from conftest import ROOT, TINY
from processes import history

import tibgo_jax
from tibgo_jax import read_sgf

pytestmark = pytest.mark.slow


@pytest.fixture
def run_example(monkeypatch, tmp_path):
    def run(name, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr("sys.argv", [name, *map(str, arguments)])
        return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))  # it becomes argv[0], which JAX reads as text

    return run


def test_a_model_searches_inside_stock_mctx(run_example, trained):
    names = run_example("stock_mctx", trained)
    assert np.all(names["found"].search_tree.node_visits[:, 0] == 33)

    # White is a point behind on an empty board, and has passed. Black's pass then wins.
    game = names["game"]
    passed = jax.vmap(lambda: game.step(game.init(), 25), axis_size=8)()
    step, after = names["expand"](None, None, np.full(8, 25), passed)
    assert np.all(step.reward == 1) and not step.discount.any()
    assert not names["expand"](None, None, np.full(8, 25), after)[0].reward.any()


def test_games_of_ones_own_loop_become_sgf_and_a_function_plays_a_match(run_example, trained, tmp_path):
    names = run_example("own_loop", trained)
    game, records = names["game"], read_sgf(tmp_path / "own-loop.sgf")
    assert records == names["records"] and len({record.events for record in records}) > 1
    leads = [float(record.result[2:] or 0) * (-1 if record.result[0] == "W" else 1) for record in records]
    assert leads == jax.vmap(game.score)(names["ends"]).tolist()

    (match,) = names["tournament"].matches
    assert (match.second, len(match.counted), names["tournament"].rules) == ("centre_first", 8, game.rules)
    for played in match.games:
        states = list(played.record.states())
        at = 4 + (played.record.moves[4].colour == played.colour)  # its first move after the random opening
        assert played.record.moves[at].action == names["centre_first"](jax.tree.map(lambda a: a[None], states[at]))[0]


def test_pgx_plays_whole_games(run_example):
    rewards = run_example("pgx_loop")["rewards"]
    assert not rewards.sum(-1).any() and np.all((rewards > 0).sum((0, 1)) > 20)


def test_a_callback_sees_each_iteration_and_can_stop_the_run(run_example, trained, tmp_path):
    run_example("own_tracker", TINY)
    run = tmp_path / "runs" / "tracked"
    with contextlib.closing(sqlite3.connect(tmp_path / "tracked.db")) as tracker:
        logged = tracker.execute("SELECT iteration, value FROM metrics WHERE name = 'loss'").fetchall()
    assert logged == [(row["iteration"], row["loss"]) for row in history(trained)[:4]]

    with pytest.raises(ZeroDivisionError):  # after the run is saved
        tibgo_jax.train(TINY, run, callback=lambda metrics: 1 / 0)
    assert (run / "checkpoints" / "5").exists()
    tibgo_jax.train(TINY, run, callback=len)  # a count is no request to stop
    assert history(run) == history(trained)


def test_the_examples_and_notebooks_use_only_public_names():
    sources = [path.read_text("utf-8") for path in (ROOT / "examples").glob("*.py")]
    for path in (ROOT / "notebooks").glob("*.ipynb"):
        cells = json.loads(path.read_bytes())["cells"]
        sources += ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    nodes = [node for source in sources for node in ast.walk(ast.parse(source))]
    modules = [
        getattr(node, "module", None) or getattr(node, "name", "")
        for node in nodes
        if isinstance(node, ast.ImportFrom | ast.alias)
    ]
    used = {
        node.attr
        for node in nodes
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", "").startswith("tibgo")
    }
    assert not [module for module in modules if module.startswith("tibgo_jax.")]
    assert {"register_loss", "run_experiment", "load_model"} <= used <= set(tibgo_jax.__all__)
