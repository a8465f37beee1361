"""`tibgo experiment`, and networks of a user's own, which are also the quickest to compile."""

import csv
import json
import subprocess

import jax.numpy as jnp
import pytest
from conftest import ROOT, TIBGO, TINY
from flax import nnx

from tibgo_jax import UserError, read_metrics, register_network
from tibgo_jax.base import plugins
from tibgo_jax.config_files import SHIPPED
from tibgo_jax.networks.config import NetworkConfig
from tibgo_jax.networks.network import Network
from tibgo_jax.tools.experiments import results
from tibgo_jax.tools.experiments.config import find_experiment, read_experiment
from tibgo_jax.tools.experiments.plan import runs_of, trials_of
from tibgo_jax.tools.experiments.store import Store
from tibgo_jax.tools.experiments.trials import _models, _play

GRID = f"""
config: {json.dumps(TINY)}
set: {{network.name: mine, iterations: 3}}
games: 8
player: sims=0
equal: [updates, games]
matches:
  - name: "=halfway | <b>"
    first: {{share: 0.34}}
    second: {{init_from: {{}}}}
    paper: 40
  - name: diverging
    second: {{set: {{learner.learning_rate: 1e30}}}}
"""


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """The docs' own example."""
    code = (ROOT / "docs" / "network.md").read_text("utf-8").partition("```python\n")[2].partition("```")[0]
    (tmp_path / "mine.py").write_text(code + 'tibgo_jax.load_config("smoke", ["network.name=mine"])')
    monkeypatch.setenv(plugins.VARIABLE, str(tmp_path / "mine.py"))
    monkeypatch.setattr(plugins, "_TRUNKS", {})


def trials(name, scale):
    path = find_experiment(str(name))
    return trials_of(read_experiment(path, scale)[0], path.parent)


@pytest.mark.slow
def test_a_grid_is_planned_stopped_resumed_and_tabled(tibgo, plugin, tmp_path):
    (file := tmp_path / "grid.yaml").write_text(GRID)
    folder = tmp_path / "shared"
    command = "experiment", file, "--dir", folder
    plan = tibgo(*command, "--plan")
    assert plan.out.count("0 of 3") == 3 and "4 of 4 matches to play" in plan.out and not folder.exists()

    assert "learner.learning_rate=1e+30" in plan.out and "starts from mine-5x5-seed1-" in plan.out

    stopped = tibgo(*command, "--minutes", 0.001)  # one iteration always runs
    (first,) = (folder / "runs").iterdir()
    began = read_metrics(first)
    assert len(began) == 1 and "4 of 4 matches are still to play" in stopped.out
    assert "is saved in" in stopped.out and "tibgo eval" not in stopped.out
    assert not (folder / "grid.md").exists()
    (tmp_path / "grid.csv").write_text("mine")
    assert "is not as tibgo-jax wrote it" in tibgo(*command, "--out", tmp_path).err

    assert tibgo(*command).status == 0
    assert read_metrics(first)[:1] == began and len(read_metrics(first)) == 3
    origins = [json.loads(path.read_text())["starts"][0]["init_from"] for path in folder.glob("runs/*/run.json")]
    assert sorted(origins, key=bool) == [None, None, str(first)]
    by_updates, by_games, diverged, _ = csv.DictReader((folder / "grid.csv").read_text("utf-8-sig").splitlines())
    assert (by_updates["match"], by_updates["paper"], by_updates["games"]) == ("'=halfway | <b>", "0.4", "8")
    assert (by_updates["first_updates"], by_updates["second_updates"], by_games["equal"]) == ("2.0", "6.0", "games")
    assert float(by_updates["interval_low"]) <= float(by_updates["score"]) <= float(by_updates["interval_high"])
    assert (diverged["score"], diverged["notes"]) == ("", "seed 1: the second diverged at iteration 1")
    assert r"| =halfway \| \<b\> | updates |" in (folder / "grid.md").read_text()
    assert "diverged" in (folder / "grid.svg").read_text()

    again = tibgo(*command)
    assert "Compiling" not in again.out and "still to play" not in again.out
    for file in map(folder.joinpath, ("grid.md", "grid.csv", "grid.svg")):  # each is judged by itself
        file.write_bytes(edited := file.read_bytes() + b"a note")
        assert f"{file} exists" in tibgo(*command).err and file.read_bytes() == edited
        assert tibgo(*command, "--force").status == 0 and file.read_bytes() != edited

    model = subprocess.run([*TIBGO, "export", first, "--out", tmp_path / "m"], env={}, capture_output=True, text=True)
    assert model.returncode == 2 and "no network named 'mine'" in model.stderr and plugins.VARIABLE in model.stderr


def test_equal_games_takes_the_nearest_models_and_seeds_are_pooled(tmp_path):
    store, (updates, games, *later) = Store(tmp_path), trials("ablation", "reduced")
    for run, pace in zip(games.runs, (40, 50), strict=True):
        (path := store.folder(run.name).path).mkdir(parents=True)
        rows = (json.dumps({"iteration": i, "games": pace * i, "seconds": 60 * i}) for i in range(1, 51))
        (path / "metrics.jsonl").write_text("\n".join(rows))
    assert [model["iteration"] for model in _models(updates, store)] == [50, 50]
    models = _models(games, store)
    assert [(model["iteration"], model["games"]) for model in models] == [(50, 2000), (40, 2000)]

    for trial, pairs in ((games, [[1, 1], [1, 0]]), (later[1], [[0, 0], [0.5, 0.5]])):
        store.keep(trial.key, {"models": models, "pairs": pairs, "distinct": pairs})
    unplayed, pooled = results.rows_of([updates, games, *later], store)
    assert (unplayed.score, unplayed.notes) == (None, ["seed 1: not run", "seed 2: not run"])
    assert (pooled.score, pooled.games, pooled.by_seed, pooled.paper) == (0.5, 8, {1: 0.75, 2: 0.25}, 75)


def test_a_source_that_diverged_is_not_blamed_on_the_run_that_was_to_start_from_it(tmp_path):
    store, (trial, *_) = Store(tmp_path), trials("transfer", "reduced")
    store.mark_diverged(trial.runs[0].source)
    store.keep(trial.key, _play(trial, store))
    assert results.rows_of([trial], store)[0].notes == ["seed 1: the first's source diverged at iteration 1"]


def test_a_scale_adds_to_the_files_changes_and_paper_figures_find_their_grid_point(tmp_path):
    (tmp_path / "e.yaml").write_text("""
        config: smoke
        set: {rules.size: 7}
        grid: {learner.learning_rate: [0.001], search.simulations: [2, 4]}
        matches: [{name: a, paper: {"1e-3,4": 60}}]
        scales: {short: {set: {iterations: 1}}}""")
    planned = trials(tmp_path / "e.yaml", "short")
    assert [(each.runs[0].config.rules.size, each.runs[0].iterations) for each in planned] == [(7, 1)] * 2
    assert [each.paper for each in planned] == [None, 60]


@pytest.mark.parametrize(("scale", "runs"), [("reduced", 21), ("paper", 42)])
def test_the_shipped_experiments_share_their_runs(scale, runs):
    planned = {path.stem: trials(path.stem, scale) for path in (SHIPPED / "experiments").glob("*.yaml")}
    assert len(runs_of([trial for each in planned.values() for trial in each])) == runs
    assert {trial.key for trial in planned["ablation"]} < {trial.key for trial in planned["table-s1"]}
    column = [
        trial.paper for trial in planned["table-s1"] if (trial.point, trial.seed, trial.equal) == ("0.001", 1, "games")
    ]
    assert column == [78, 75, 76, 64]


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("config: smoke\nmatchs: []", [], "did you mean 'matches'?"),
        ("config: cpu\nmatches: [{name: a}]", [], "`iterations` must be set"),
        ("config: smoke\nmatches: [{name: a}, {name: a}]", [], "two matches are named 'a'"),
        ("config: smoke\nmatches: [{name: a, first: {set: {rules.size: 7}}}]", [], "under different rules"),
        (
            "config: smoke\nmatches: [{name: a, first: {init_from: {network.depth: 2}}}]",
            [],
            "may not change the network",
        ),
        (
            "config: smoke\ngrid: {network.name: [tiny]}\nmatches: [{name: a}]",
            [],
            "'a' at tiny: network.name: no network",
        ),
        ("config: smoke\nplayer: sim=3\nmatches: [{name: a}]", [], "did you mean 'sims'?"),
        ("config: smoke\nmatches: [{name: a}]", ["--seed", 4], "has no seed 4"),
        ("config: smoke\nset: {seed: 7}\nmatches: [{name: a}]", [], "seed comes from `seeds`"),
        ("scales: {small: {}}", ["--scale", "smal"], "did you mean 'small'?"),
    ],
    ids=range(10),
)
def test_a_mistake_is_named_before_anything_is_written(tibgo, tmp_path, text, arguments, message):
    (tmp_path / "bad.yaml").write_text(text)
    result = tibgo("experiment", tmp_path / "bad.yaml", "--dir", tmp_path / "out", *arguments)
    assert result.status == 2 and message in result.err and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("trunk", "message"),
    [
        (lambda planes, width, depth, rngs: nnx.Linear(planes, 3, rngs=rngs), r"should return \[batch"),
        (lambda planes, width, depth, rngs: nnx.Dropout(0.5, rngs=rngs), "only parameters and batch statistics"),
        (lambda planes, width, depth, rngs: abs, "not a Flax NNX module"),
    ],
    ids=["shape", "state", "type"],
)
def test_a_plug_in_that_does_not_fit_is_told_why(plugin, trunk, message):
    register_network("odd", trunk)
    network = Network(NetworkConfig(name="odd", width=4), 5, 2)
    with pytest.raises(UserError, match=message):
        network.predict(network.init(0), jnp.zeros((1, 5, 5, 2)))
    with pytest.raises(UserError, match="is a built-in network"):
        register_network("unet", trunk)


@pytest.mark.parametrize("name", ["table-s1", "ablation", "transfer", "learning-rates", "simulations"])
def test_the_published_tables_follow_from_the_kept_outcomes(name):
    """It also fails if a change of defaults or names would cut users' experiments off from their outcomes."""
    folder = ROOT / "docs" / "results"
    experiment, scale = read_experiment(find_experiment(name), "reduced")
    rows = results.rows_of(trials(name, scale), Store(folder))
    assert results.to_markdown(experiment, scale, rows) == (folder / f"{name}-{scale}.md").read_text("utf-8")
