"""The statistics, on simulated results whose truth is known."""

import collections
import itertools

import numpy as np
import pytest

from tibgo_jax.arena import ratings, statistics
from tibgo_jax.arena.ratings import Outcome


def result(rng, lead, draw_odds=0.15):
    odds = np.array([10 ** (lead / 800), draw_odds, 10 ** (-lead / 800)])
    return (1.0, 0.5, 0.0)[np.searchsorted(np.cumsum(odds), rng.random() * odds.sum())]


def round_robin(rng, elo, pairs, advantage):
    return [
        [Outcome(x, y, result(rng, elo[x] - elo[y] + advantage)) for x, y in ((a, b), (b, a))]
        for a, b in itertools.combinations(range(len(elo)), 2)
        for _ in range(pairs)
    ]


@pytest.mark.slow
def test_the_fit_recovers_ratings_and_its_intervals_cover_95_percent():
    rng, truth = np.random.default_rng(0), np.array([120, 0, -80, 300, 60])
    fits = [ratings.fit(round_robin(rng, truth[:4], 25, truth[4]), 4, anchor=1) for _ in range(300)]
    found = np.array([[*fit.elo, fit.first_move_advantage] for fit in fits])
    errors = np.array([[*fit.errors, fit.first_move_error] for fit in fits])
    np.testing.assert_allclose(found.mean(0), truth, atol=8)
    covered = np.delete(np.abs(found - truth) <= errors, 1, axis=1)
    assert 0.93 < covered.mean() < 0.97 and covered.mean(0).min() > 0.91


def test_errors_widen_when_the_two_games_of_a_pair_go_together():
    together = [[Outcome(0, 1, score), Outcome(1, 0, 1 - score)] for score in (0.0, 1.0)] * 100
    apart = [[game] for pair in together for game in pair]
    ratio = ratings.fit(together, 2, 0).errors[1] / ratings.fit(apart, 2, 0).errors[1]
    assert ratio == pytest.approx(2**0.5, rel=0.02)


def test_a_clean_sweep_is_finite_and_grows_with_the_games():
    def sweep(pairs):
        return ratings.fit([[Outcome(0, 1, 1.0), Outcome(1, 0, 0.0)]] * pairs, 2, anchor=1)

    assert 400 < sweep(10).elo[0] < sweep(1000).elo[0] < 2000
    assert 200 < sweep(1000).errors[0] < 1000 and abs(sweep(10).first_move_advantage) < 1


def test_a_player_without_a_link_to_the_anchor_has_no_rating():
    fit = ratings.fit([[Outcome(0, 1, 0.5)], [Outcome(2, 3, 1.0)]], 5, anchor=0)
    assert fit.elo[1] == pytest.approx(0, abs=200) and fit.elo[2:] == [None] * 3
    assert ratings.fit([], 2, anchor=0).elo == [0, None]


@pytest.mark.parametrize("chance", [0.5, 0.8, 0.97])
@pytest.mark.parametrize("pairing", ["independent", "together", "opposed"])
def test_score_intervals_cover_95_percent_however_pairs_are_tied(chance, pairing):
    draws = np.random.default_rng(0).random((1500, 100, 2))
    if pairing != "independent":
        tied = draws[:, ::2, 0]  # in half of the pairs the opening decides both games
        draws[:, ::2, 1] = tied if pairing == "together" else 1 - tied
    intervals = np.array([statistics.interval(match) for match in (draws < chance).astype(float).tolist()])
    assert 0.93 < np.mean((intervals[:, 0] <= chance) & (chance <= intervals[:, 1])) < 0.99


def test_a_sweep_counts_each_pair_once():
    assert statistics.interval([[1.0, 1.0]] * 50) == pytest.approx((50 / (50 + 1.96**2), 1), abs=1e-4)


def test_the_sequential_test_errs_at_most_one_time_in_twenty():
    rng, verdicts, lengths = np.random.default_rng(0), [], []
    for _ in range(600):
        pairs = collections.Counter()
        while not (verdict := statistics.sequential_verdict(pairs, 50)):
            pairs[result(rng, 50, draw_odds=0), result(rng, 50, draw_odds=0)] += 1
        verdicts.append(verdict)
        lengths.append(2 * pairs.total())
    assert 0.01 < verdicts.count(-1) / 600 <= 0.06 and np.mean(lengths) < 100
