"""The Elo curve that a run keeps of itself."""

import math
import shutil

import numpy as np
import pytest
from conftest import TINY
from processes import history

from tibgo_jax import load_config
from tibgo_jax.training import elo_curve


def paced(budget, iteration, round_, start=60.0, is_open_ended=False):
    """When each round began, in a run of `budget` seconds whose first iteration ends at `start`."""
    pace, now, trained, rounds, left = elo_curve.Pace(start), start, 0.0, [], math.inf
    while left:
        now, trained = now + iteration, trained + iteration
        left = 0 if now + iteration + pace.round > budget else budget - now
        if pace.is_due(now, math.inf if is_open_ended else left, trained):
            rounds.append(now)
            pace.note(now, now := now + round_)
    return np.array(rounds)


@pytest.mark.parametrize("budget", [600, 3600, 86_400])
@pytest.mark.parametrize(("iteration", "round_"), [(3, 1.5), (0.5, 0.2), (9, 30)])
def test_rounds_take_under_a_twentieth_of_the_time_or_an_eighth_if_they_are_few(budget, iteration, round_):
    rounds = len(paced(budget, iteration, round_))
    assert rounds * round_ < budget * (1 / 20 if rounds > 6 else 1 / 8)


def test_the_curve_goes_on_to_the_end():
    assert load_config("base").match.every == "auto"
    for budget, least in ((600, 6), (3600, 25)):
        rounds = paced(budget, 3, 1.5)
        assert len(rounds) >= least and rounds[-1] > budget - 5
    rounds = paced(3600, 3, 1.5, is_open_ended=True)
    assert rounds[-1] > 3300 and 1.5 * len(rounds) < 0.05 * 3600


@pytest.mark.parametrize(("iteration", "round_", "start"), [(3, 4, 45), (6, 7, 90), (0.5, 1, 300)])
def test_ten_minutes_have_six_points_evenly_spread_however_long_compiling_took(iteration, round_, start):
    gaps = np.diff(paced(600, iteration, round_, start), prepend=start)
    assert len(gaps) == 6 and gaps.max() < 1.25 * gaps.min()


def test_where_two_rounds_are_all_that_a_run_can_afford_the_second_closes_it():
    first, end = paced(600, 6, 30)
    assert first < 300 and end > 560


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


def test_an_opponent_whose_weights_have_changed_is_rated_afresh():
    def rounds(last):
        swept, even = [[1, 1, 16]], [[1, 0, 16]]
        games = [[{"against": "x", "pairs": swept}], [{"against": "x", "pairs": even}, {"against": 1, "pairs": even}]]
        return [
            {"iteration": number, "match_opponent": "x", "match_identity": identity, "match_pairs": pairs}
            for number, identity, pairs in zip((1, 2), ("weak", last), games, strict=True)
        ]

    pooled, apart = (elo_curve.rate(rounds(last)) for last in ("weak", "strong"))
    assert pooled["elo"] < -30 and abs(apart["elo"]) < 1 and abs(apart["opponent_elo"]) < 1
