"""`tibgo report`."""

import base64
import re
import shutil
from html import escape

import pytest
from conftest import ROOT

from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.arena.lineup import line_up
from tibgo_jax.runs.folder import RunFolder
from tibgo_jax.tools.report import summaries
from tibgo_jax.ui import charts
from tibgo_jax.ui.running import run_lineup

CHARTS = ["Elo", "Losses", "The learner", "Game length", "Colour balance", "Speed"]


def pictures(page):
    found = re.findall(r'<img alt="([^"]*)"[^>]* src="data:image/svg\+xml;base64,([^"]*)"', page)
    return {name: base64.b64decode(data).decode() for name, data in found}


@pytest.mark.slow
def test_two_runs_share_each_chart_while_one_is_training(tibgo, trained, tmp_path):
    going = shutil.copytree(trained, tmp_path / "<b>$x^ & 藏, 1")
    with (going / "metrics.jsonl").open("a") as file:
        file.write('{"iteration": 7, "lo')
    with RunFolder(going).locked():
        result = tibgo("report", trained, going, "--out", tmp_path / "out.html", "--rungs", 2, "--games", 8)
    assert result.status == 0
    page = (tmp_path / "out.html").read_text("utf-8")
    assert list(pictures(page)) == CHARTS
    assert all(charts.colour(run) in picture for picture in pictures(page).values() for run in (0, 1))
    assert re.findall(r">Iteration (\d+), ", page) == ["1", "6"] * 2 and page.count('type="range"') == 6
    assert escape(str(going)) in page and "<b>$x" not in page
    assert not re.search(r'(src|href)="(?!data:)', page)


def test_a_run_that_has_only_begun_gets_a_page(tibgo, run_copy, tmp_path):
    shutil.rmtree(run_copy / "models")
    (run_copy / "metrics.jsonl").unlink()
    assert tibgo("report", run_copy, "--out", tmp_path / "out.html").status == 0
    page = (tmp_path / "out.html").read_text("utf-8")
    assert list(pictures(page)) == ["Losses", *CHARTS[3:]] and "No model has been saved yet" in page
    assert tibgo("report", run_copy, "--out", tmp_path / "out.html").status == 0
    (run_copy / "run.html").write_text(page.replace("Losses", "My losses"), "utf-8")
    refused = tibgo("report", run_copy, "--out", run_copy / "run.html")
    assert refused.status == 2 and "is not as tibgo-jax wrote it" in refused.err


@pytest.mark.parametrize(("folder", "message"), [(".", "is not a run"), ("nowhere", "does not exist")])
def test_what_is_not_a_run_is_named(tibgo, tmp_path, folder, message):
    result = tibgo("report", tmp_path / folder, "--out", tmp_path / "out.html")
    assert result.status == 2 and message in result.err and not (tmp_path / "out.html").exists()


def test_each_rung_gets_its_own_players_rating(trained, monkeypatch):
    played = []

    def play(lineup, options, quiet):
        played.append(run_lineup(lineup, MatchOptions(games=8), quiet=True))
        return played[0]

    monkeypatch.setattr(summaries, "run_lineup", play)
    (run,) = summaries.rated([summaries.read_run(trained)], None, rungs=2, simulations=0, anchor="random")
    fitted = {each["player"]: (each["elo"], each["error"]) for each in played[0].summary()["ratings"]}
    assert [(rung.elo, rung.error) for rung in run.rungs] == [fitted[f"{trained}@{i},sims=0"] for i in (1, 6)]
    assert run.anchor == "random" and run.rungs[1].minutes == run.metrics[5]["seconds"] / 60


def test_each_further_run_adds_the_same_number_of_matches(trained):
    lineups = [line_up([str(trained)] * runs + ["random"], ladder=4) for runs in (1, 2, 3, 4)]
    assert [len(summaries._few_pairings(lineup)) for lineup in lineups] == [9, 28, 47, 66]


def test_the_fair_komi_is_shown_beside_the_colours_wins(tibgo, tmp_path):
    run = shutil.copytree(ROOT / "tests" / "formats" / "recipe-3", tmp_path / "run")
    shutil.rmtree(run / "models")
    assert tibgo("report", run, "--out", tmp_path / "out.html").status == 0
    assert list(pictures((tmp_path / "out.html").read_text("utf-8")))[-3:] == ["Colour balance", "Fair komi", "Speed"]
