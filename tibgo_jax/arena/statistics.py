"""Intervals and a sequential test for games played in pairs.

The two games of a pair share an opening, so the pair is the independent unit. A pair is given as
the first player's scores in it: two of 0, 0.5 and 1, or one where a game is missing.
"""

import collections
import math
import statistics as basic
from collections.abc import Mapping, Sequence

from scipy import special

Pairs = Sequence[Sequence[float]]
Tally = Mapping[tuple[float, ...], int]  # how many pairs had those scores
Z_95 = 1.959964
_ERROR_RATE = 0.05  # of the sequential test, each way


def mean_score(pairs: Pairs) -> float:
    return sum(map(sum, pairs)) / sum(map(len, pairs))


def effective_games(pairs: Pairs) -> float:
    """How many independent won-or-lost games would say as much about the score."""
    return _weighed(collections.Counter(map(tuple, pairs)))[1]


def _weighed(counts: Tally) -> tuple[float, float]:
    """The mean score, and the effective games."""
    games = sum(count * len(pair) for pair, count in counts.items())
    score = sum(count * sum(pair) for pair, count in counts.items()) / games
    observed = sum(count * (sum(pair) - score * len(pair)) ** 2 for pair, count in counts.items())
    # Two imagined pairs, one swept by each side, keep a short or uniform match from looking certain.
    return score, games * (games * score * (1 - score) + 1) / (observed + 2)


def interval(pairs: Pairs, distinct: Pairs | None = None) -> tuple[float, float]:
    """Wilson's 95% interval for the score. Only the `distinct` pairs add certainty; by default all."""
    score = mean_score(pairs)
    spread = Z_95**2 / effective_games(distinct or pairs)
    centre = (score + spread / 2) / (1 + spread)
    half = math.sqrt(spread * score * (1 - score) + spread**2 / 4) / (1 + spread)
    return max(0.0, min(score, centre - half)), min(1.0, max(score, centre + half))


def over_seeds(scores: Sequence[float], of_games: tuple[float, float]) -> tuple[float, float]:
    """A 95% interval for the mean score of all seeds that could have been run, from each one's score.

    It is Student's, as their scatter holds the games' noise too. A few seeds may agree by luck, so it is never
    narrower than the interval `of_games`; and that is all that one seed can give.
    """
    if len(scores) < 2:
        return of_games
    half = float(special.stdtrit(len(scores) - 1, 0.975)) * basic.stdev(scores) / math.sqrt(len(scores))
    mean = basic.fmean(scores)
    return max(0.0, min(mean - half, of_games[0])), min(1.0, max(mean + half, of_games[1]))


def sequential_verdict(pairs: Tally, elo: float) -> int:
    """Wald's test of "`elo` stronger" (+1) against "`elo` weaker" (-1); 0 while undecided."""
    if not pairs:
        return 0
    score, games = _weighed(pairs)
    # A won game multiplies the odds by 10^(elo / 400), and a lost one divides them.
    evidence = games * (2 * score - 1) * elo * math.log(10) / 400
    bound = math.log((1 - _ERROR_RATE) / _ERROR_RATE)
    return (evidence >= bound) - (evidence <= -bound)
