"""The Elo curve that a run keeps of itself."""

import math
import shutil

import pytest
from conftest import TINY
from processes import history

from tibgo_jax import load_config
from tibgo_jax.training import elo_curve


def paced(budget, iteration, setup, round_, is_open_ended=False):
    """When each round began and how long it took, in a run of `budget` seconds."""
    pace, now, trained, rounds = elo_curve.Pace(setup), 60.0, 0.0, []
    while now < budget:
        now, trained = now + iteration, trained + iteration
        if pace.is_due(now, math.inf if is_open_ended else max(0, budget - now), trained):
            rounds.append((now, round_ if rounds else setup))
            pace.note(now, now := now + rounds[-1][1])
    return rounds


@pytest.mark.parametrize("budget", [30, 120, 600, 3600, 86_400])
@pytest.mark.parametrize(("iteration", "setup", "round_"), [(3, 15, 1.5), (0.5, 20, 0.2), (9, 40, 30)])
def test_rounds_take_under_a_twentieth_of_the_time(budget, iteration, setup, round_):
    assert sum(seconds for _, seconds in paced(budget, iteration, setup, round_)) < 0.05 * budget


def test_the_curve_goes_on_to_the_end():
    assert load_config("base").match.every == "auto"
    for budget, least in ((600, 4), (3600, 25)):
        rounds = paced(budget, 3, 15, 1.5)
        assert len(rounds) >= least and rounds[-1][0] >= budget
    rounds = paced(3600, 3, 15, 1.5, is_open_ended=True)
    assert rounds[-1][0] > 3300 and sum(seconds for _, seconds in rounds) < 0.05 * 3600


def test_where_two_rounds_are_all_that_a_run_can_afford_they_are_its_middle_and_its_end():
    (middle, _), (end, _) = paced(600, 6, 22, 7)
    assert 250 < middle < 400 and end >= 600


def played(iteration, scores):
    """A round of 1,000 pairs against each, of which this share is won twice and the rest lost twice."""
    pairs = [
        {"against": name, "pairs": [[1, 1, round(1000 * score)], [0, 0, round(1000 * (1 - score))]]}
        for name, score in scores.items()
    ]
    return {"iteration": iteration, "match_opponent": "pretrained", "match_pairs": pairs}


def test_ratings_follow_from_the_scores():
    first = played(1, {"pretrained": 1 / 11})
    rating = elo_curve.rate([first, played(2, {"pretrained": 0.5, 1: 10 / 11})])
    assert (rating["elo"], rating["opponent_elo"]) == pytest.approx((400, 400), abs=5)
    assert 10 < rating["elo_error"] < 60 and elo_curve.rate([first])["elo"] == 0


def test_the_curve_keeps_rising_once_the_opponent_loses_every_game():
    rounds = []
    for iteration in range(1, 8):
        selves = {iteration - 1: 10 / 11} if rounds else {}
        rounds.append(played(iteration, {"pretrained": 1 if rounds else 0.99} | selves))
        rounds[-1] |= elo_curve.rate(rounds)
    assert rounds[-1]["elo"] - rounds[-2]["elo"] == pytest.approx(400, abs=15)


@pytest.mark.slow
def test_a_run_plays_its_selves_and_pretrained_and_resumes_its_curve_exactly(run_copy, tibgo, tmp_path):
    arguments = ("--set", "match.every=1", "--set", "match.games=4", "--iterations", 12)
    result = tibgo("train", TINY, "--run-dir", run_copy, *arguments)
    assert result.status == 0 and "Iteration 12 against pretrained" in result.out
    last = history(run_copy)[-1]
    assert [match["against"] for match in last["match_pairs"]] == ["pretrained,sims=0", 11, 8]
    assert last["elo_error"] > 0 and last["opponent_elo"] is not None

    copy = shutil.copytree(run_copy, tmp_path / "copy")
    shutil.rmtree(copy / "checkpoints" / "12")
    assert tibgo("train", "--run-dir", copy).status == 0 and history(copy) == history(run_copy)
