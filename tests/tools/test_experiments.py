"""`tibgo experiment`, and networks of a user's own, which are also the quickest to compile."""

import csv
import dataclasses
import json
import shutil
import subprocess
import types

import numpy as np
import pytest
from conftest import ROOT, TIBGO, TINY

from tibgo_jax import Rules, UserError, load_config, read_metrics, run_experiment
from tibgo_jax.arena import ratings, statistics
from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.base import plugins
from tibgo_jax.config_files import SHIPPED
from tibgo_jax.runs import pretrained
from tibgo_jax.runs.folder import find_model
from tibgo_jax.tools import match_keys, runner
from tibgo_jax.tools.experiments import curves, plots, rows, work
from tibgo_jax.tools.experiments.config import find_experiment, read_experiment
from tibgo_jax.tools.experiments.plan import runs_of, trials_of
from tibgo_jax.tools.experiments.store import Store
from tibgo_jax.tools.experiments.study import Study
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


MINE = (ROOT / "docs" / "extending.md").read_text("utf-8").partition("```python\n")[2].partition("```")[0]


def trials(name, scale):
    path = find_experiment(str(name))
    return trials_of(read_experiment(path, scale)[0], path.parent)


@pytest.mark.slow
def test_a_grid_is_planned_stopped_resumed_and_tabled(tibgo, plug_in, tmp_path):
    plug_in(MINE + 'tibgo_jax.load_config("smoke", ["network.name=mine"])')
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

    plug_in(MINE.replace("nnx.relu", "nnx.tanh"))
    edited = tibgo(*command, "--plan").out
    assert edited.count("0 of 3") == 3 and "4 of 4 matches to play" in edited and f"{first.name}-code2" in edited
    plug_in(MINE.replace("Mine", "Renamed"))
    assert "0 of 4 matches to play" in tibgo(*command, "--plan").out
    shutil.rmtree(folder / "outcomes")
    plug_in(MINE.replace("nnx.relu", "nnx.tanh"))
    assert f"{first.name}-code2" in tibgo(*command, "--plan").out  # the runs themselves know their code

    model = subprocess.run([*TIBGO, "export", first, "--out", tmp_path / "m"], env={}, capture_output=True, text=True)
    assert model.returncode == 2 and "no network named 'mine'" in model.stderr and plugins.VARIABLE in model.stderr


@pytest.mark.slow
def test_a_fixed_player_is_a_side_and_curves_are_drawn(trained, tmp_path):
    (fixed := tmp_path / "fixed.safetensors").write_bytes(find_model(f"{trained}@1").read_bytes())
    experiment = {
        "title": "Against <b>",
        "config": TINY,
        "games": 8,
        "player": "sims=0",
        "matches": [{"name": "a", "second": {"player": f"{fixed},sims=0"}}],
        "curves": {"points": 3, "games": 8},
    }
    results = run_experiment(experiment, tmp_path)
    (row,) = results.summary()
    assert (row["games"], row["first_updates"], row["second_updates"], row["seed_1_second_run"]) == (8, 12, None, None)
    assert row["seed_1_score"] == row["score"] and len(read_metrics(tmp_path / row["seed_1_first_run"])) == 6
    ends = [".md", ".csv", ".svg", ".pdf", "-curves.svg", "-curves.pdf", "-curves.csv"]
    assert results.files == [tmp_path / f"against-b{end}" for end in ends]
    assert results.files[5].read_bytes().startswith(b"%PDF") and results._repr_html_().count("<img") == 2
    points = list(csv.DictReader(results.files[6].read_text("utf-8-sig").splitlines()))
    assert [point["updates"] for point in points] == ["2", "6", "12"] and all(
        abs(float(point["elo"])) < 900 for point in points
    )

    (before,) = Study.open(experiment, "", tmp_path, ()).trials
    fixed.write_bytes(find_model(str(trained)).read_bytes())
    assert Study.open(experiment, "", tmp_path, ()).trials[0].key != before.key  # other weights, so another match
    with pytest.raises(UserError, match="has changed since the experiment began"):
        _play(before, Store(tmp_path))


def test_a_plan_counts_no_time_for_runs_whose_matches_are_played(tibgo, tmp_path):
    for trial in trials("table-s1", "averaged"):
        Store(tmp_path).keep(trial.key, {"pairs": [[1, 0]]})
    plan = tibgo("experiment", "table-s1", "--scale", "averaged", "--seed", 1, "--dir", tmp_path, "--plan").out
    assert plan.count("0 of 50") == 5 and "0 of 8 matches to play" in plan and "About 0:00 in all" in plan


def test_runs_that_all_sweep_the_anchor_are_rated_in_their_true_order():
    true = np.array([0, *np.linspace(2000, 2100, 6), *np.linspace(300, 1450, 6)])
    games = [
        [
            ratings.Outcome(a, b, score := float(roll < 1 / (1 + 10 ** ((true[b] - true[a]) / 400)))),
            ratings.Outcome(b, a, 1 - score),
        ]
        for a, b in curves.pairings([6, 6])
        for roll in (np.arange(16) + 0.5) / 16
    ]
    elo = np.array(ratings.fit(games, len(true), 0).elo)
    assert np.all(elo[1:7] > elo[7:]) and elo[6] > elo[12] + 200


def test_a_row_says_what_was_not_equal_and_its_figure_how_many_seeds_it_shows(tmp_path):
    experiment = {"config": TINY, "seeds": [1, 2, 3], "equal": ["minutes"], "matches": [{"name": "a"}]}
    study = Study.open(experiment, "", tmp_path, ())
    games = {"pairs": [[1, 0]], "distinct": [[1, 0]]}
    outcomes = [
        games | {"models": [{"minutes": 10}, {"minutes": 12}], "devices": ["CPU"]},
        games | {"models": [{"minutes": 10}, {"minutes": 10.5}], "devices": ["CPU", "T4"]},
        {"diverged_at": [3, None]},
    ]
    for trial, outcome in zip(study.trials, outcomes, strict=True):
        study.store.keep(trial.key, outcome)
    (row,) = rows.rows_of(study.trials, study.store)
    assert row.notes == [
        "seed 1: the nearest models are over 10% from equal minutes",
        "seed 2: the minutes are of unlike devices, CPU and T4",
        "seed 3: the first diverged at iteration 3",
    ]
    assert b"a (2 of 3 seeds)" in plots.scores("", [row])[".svg"]


def test_each_kind_of_equal_work_takes_the_nearest_models(tmp_path):
    experiment = {"config": TINY, "set": {"iterations": 50}, "equal": ["updates", "games", "minutes", "flops"]}
    study = Study.open(
        experiment | {"matches": [{"name": "a", "second": {"set": {"search.simulations": 8}}}]}, "", tmp_path, ()
    )
    for run, pace, seconds in zip(study.trials[0].runs, (40, 50), (120, 60), strict=True):
        (path := study.store.folder(run.name).path).mkdir(parents=True)
        lines = ({"iteration": i, "games": pace * i, "positions": 64 * i, "seconds": seconds * i} for i in range(1, 51))
        (path / "metrics.jsonl").write_text("\n".join(map(json.dumps, lines)))
    chosen = [[model["iteration"] for model in _models(trial, study.store)] for trial in study.trials]
    # An iteration is 64 × 3 + 3 × 16 = 240 passes of the network, or with 8 simulations 624.
    assert chosen == [[50, 50], [50, 40], [25, 50], [50, 19]]


def test_a_move_that_is_not_searched_costs_one_evaluation():
    assert load_config(TINY, ["search.simulations=8", "selfplay.searched_share=0.25"]).evaluations_per_move == 3


def test_the_head_of_a_loss_costs_flops_in_learning_alone(tmp_path, plug_in):
    plug_in((ROOT / "examples" / "my_parts.py").read_text("utf-8"))
    matches = [{"name": "a", "second": {"set": {"learner.losses.survival": 1}}}]
    study = Study.open({"config": TINY, "matches": matches}, "", tmp_path, ())
    flops = []
    for run in study.trials[0].runs:
        (path := study.store.folder(run.name).path).mkdir(parents=True)
        (path / "metrics.jsonl").write_text(json.dumps({"iteration": 1, "games": 1, "positions": 64, "seconds": 1}))
        flops.append(work.history(run, study.store)[0]["flops"])
    # A product and a sum for 4 features at 25 points, in three passes over 16 examples.
    assert flops[1] - flops[0] == 2 * 4 * 25 * 3 * 16


def test_games_against_other_weights_of_katago_are_not_reused(tmp_path, monkeypatch):
    def key(weights):
        (model := tmp_path / "model.bin.gz").write_bytes(weights)
        matches = [{"name": "a", "second": {"player": f"katago,model={model},visits=1"}}]
        return Study.open({"config": TINY, "matches": matches}, "", tmp_path, ()).trials[0].key

    (tmp_path / "katago").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert key(b"one") == key(b"one") != key(b"two")


def test_the_interval_covers_the_seeds(tmp_path):
    experiment = {"config": TINY, "seeds": [1, 2, 3, 4], "matches": [{"name": "a"}]}
    study = Study.open(experiment, "", tmp_path, ())
    assert rows.rows_of(study.trials, study.store)[0].notes == [f"seed {seed}: not run" for seed in (1, 2, 3, 4)]
    for trial, wins in zip(study.trials, (40, 50, 70, 80), strict=True):
        pairs = [[1, 1]] * wins + [[0, 0]] * (100 - wins)
        study.store.keep(trial.key, {"models": [{}, {}], "pairs": pairs, "distinct": pairs})
    (row,) = rows.rows_of(study.trials, study.store)
    assert (row.score, row.games, row.by_seed) == (0.6, 800, {1: 0.4, 2: 0.5, 3: 0.7, 4: 0.8})
    assert row.interval == pytest.approx((0.3095, 0.8905), abs=1e-4)  # 3.182 × 0.1826 / 2 each way

    generator, covered = np.random.default_rng(0), 0
    for _ in range(1000):
        games = [generator.binomial(1, chance, (20, 2)).tolist() for chance in generator.beta(6, 4, 4)]
        of_games = statistics.interval([pair for pairs in games for pair in pairs])
        low, high = statistics.over_seeds(list(map(statistics.mean_score, games)), of_games)
        covered += low <= 0.6 <= high
    assert 935 <= covered <= 985


def test_games_under_another_tuning_of_the_search_are_not_reused(tmp_path, monkeypatch):
    def keys():
        matches = [{"name": "a", "second": {"player": "pretrained"}}]
        trial = Study.open({"config": TINY, "matches": matches, "player": "sims=64"}, "", tmp_path, ()).trials[0]
        return {trial.sides[1].name, dataclasses.replace(trial, sides=trial.sides[:1] * 2).key}

    before = keys()
    assert keys() == before
    monkeypatch.setattr("tibgo_jax.players.options._UNTRIED_PENALTY", 0.5)
    assert not keys() & before


def test_a_side_may_start_from_a_narrower_network(tmp_path):
    matches = [{"name": "a", "first": {"set": {"network.width": 8}, "init_from": {"network.width": 4}}}]
    run = Study.open({"config": TINY, "matches": matches}, "", tmp_path, ()).trials[0].runs[0]
    assert [each.config.network.width for each in run.lineage] == [4, 8]


def test_a_source_that_diverged_is_not_blamed_on_the_run_that_was_to_start_from_it(tmp_path):
    store, (trial, *_) = Store(tmp_path), trials("transfer", "reduced")
    store.mark_diverged(trial.runs[0].source)
    store.keep(trial.key, _play(trial, store))
    assert rows.rows_of([trial], store)[0].notes == ["seed 1: the first's source diverged at iteration 1"]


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
        ("config: smoke\nmatches: [{name: a, first: {set: {hardware.devices: 2}}}]", [], "differ only in hardware"),
        ("config: smoke\nplayer: sim=3\nmatches: [{name: a}]", [], "did you mean 'sims'?"),
        ("config: smoke\nmatches: [{name: a}]", ["--seed", 4], "has no seed 4"),
        ("config: smoke\nset: {seed: 7}\nmatches: [{name: a}]", [], "seed comes from `seeds`"),
        ("scales: {small: {}}", ["--scale", "smal"], "did you mean 'small'?"),
        ("config: smoke\nmatches: [{name: a, first: {player: random, share: 0.5}}]", [], "takes no share"),
        ("config: smoke\nmatches: [{name: a, first: {player: nowhere}}]", [], "no run or model file at nowhere"),
        ("config: smoke\nmatches: [{name: a}]\ncurves: {anchor: nowhere}", [], "no run or model file at nowhere"),
    ],
    ids=range(14),
)
def test_a_mistake_is_named_before_anything_is_written(tibgo, tmp_path, text, arguments, message):
    (tmp_path / "bad.yaml").write_text(text)
    result = tibgo("experiment", tmp_path / "bad.yaml", "--dir", tmp_path / "out", *arguments)
    assert result.status == 2 and message in result.err and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("name", "scale"),
    [(name, "reduced") for name in ("table-s1", "ablation", "transfer", "learning-rates", "simulations")]
    + [("table-s1", "averaged")],
)
def test_the_shipped_experiments_still_find_the_runs_of_their_published_tables(name, scale):
    """It fails if a change of defaults or names would cut users' experiments off from their runs."""
    published = csv.DictReader((ROOT / "docs/results" / f"{name}-{scale}.csv").read_text("utf-8-sig").splitlines())
    planned = map(rows.flat, rows.rows_of(trials(name, scale), Store(ROOT / "nowhere")))
    for ours, theirs in zip(planned, published, strict=True):
        runs = {key: run for key, run in ours.items() if key.endswith("_run")}
        assert runs and runs.items() <= theirs.items()


def test_a_match_is_played_again_once_anything_that_decided_it_has_changed(tmp_path, monkeypatch):
    played = []

    def play(lineup, options):
        played.append(lineup)
        return types.SimpleNamespace(matches=[types.SimpleNamespace(pairs=[])])

    def count_after(first="pretrained", **changes):
        Store(tmp_path).match(first, "random", MatchOptions(), **changes)
        return len(played)

    monkeypatch.setattr(runner, "played", play)
    assert [count_after(), count_after("pretrained,sims=64"), count_after(rules=Rules.tibetan(komi=2))] == [1, 1, 2]
    monkeypatch.setattr("tibgo_jax.players.options._UNTRIED_PENALTY", 0.5)
    assert count_after() == 3
    monkeypatch.setattr(match_keys, "_code", lambda: [0])
    assert count_after() == 4
    monkeypatch.setattr(pretrained, "path_for", lambda size=None: pretrained.FOLDER / "11x11.safetensors")
    assert [count_after(), count_after()] == [5, 5]
