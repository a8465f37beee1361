"""Elo ratings, fitted to all games at once.

The model is Davidson's. With x the first mover's lead in log-odds (its rating minus the other's, plus
the advantage of moving first), a win, a draw and a loss have odds e^(x/2) : e^d : e^(-x/2).
"""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np
from scipy import optimize, special
from scipy.sparse import csgraph

from tibgo_jax.arena.statistics import Z_95

ELO = 400 / math.log(10)
_OUTCOMES = {1.0: 0, 0.5: 1, 0.0: 2}
# Imagined games, in each pairing and with each player moving first: this many won, drawn and lost.
# They keep a clean sweep finite, and soon cease to matter.
_PRIOR = (0.25, 0.01, 0.25)


@dataclasses.dataclass(frozen=True)
class Outcome:
    mover: int  # the player who moved first
    other: int
    score: float  # for `mover`

    @classmethod
    def of(cls, pairing: Sequence[int], moved_first: bool, score: float) -> "Outcome":
        """From the side of the pairing's first player."""
        first, second = pairing
        return cls(first, second, score) if moved_first else cls(second, first, 1 - score)


@dataclasses.dataclass(frozen=True)
class Ratings:
    """Errors are half the width of a 95% interval. A player with no link to the anchor has None."""

    anchor: int
    elo: list[float | None]
    errors: list[float | None]
    first_move_advantage: float
    first_move_error: float


def fit(pairs: Sequence[Sequence[Outcome]], players: int, anchor: int) -> Ratings:
    """Maximum likelihood. Errors treat each pair of games, not each game, as independent."""
    games = [game for pair in pairs for game in pair]
    links = np.zeros((players, players), bool)
    for game in games:
        links[game.mover, game.other] = links[game.other, game.mover] = True
    component = csgraph.connected_components(links)[1]
    rated = [player for player in range(players) if component[player] == component[anchor]]
    seatings = [(a, b) for a in rated for b in rated if links[a, b]]
    index = {seating: row for row, seating in enumerate(seatings)}
    # features[seating, outcome] @ parameters are the log-odds. Parameters: ratings, advantage, d.
    features = np.zeros((len(seatings), 3, players + 2))
    for (mover, other), row in index.items():
        features[row, 0, [mover, other, players]] = 0.5, -0.5, 0.5
    features[:, 1, -1] = 1
    features[:, 2] = -features[:, 0]
    free = [player for player in rated if player != anchor] + [players, players + 1]
    features = features[..., free]

    cells = [
        [(index[game.mover, game.other], _OUTCOMES[game.score]) for game in pair]
        for pair in pairs
        if pair[0].mover in rated
    ]
    elo: list[float | None] = [0.0 if player == anchor else None for player in range(players)]
    errors = list(elo)
    if not cells:
        return Ratings(anchor, elo, errors, 0.0, 0.0)
    parameters, covariance = _solve(features, cells)
    values = (ELO * parameters).tolist()
    widths = (Z_95 * ELO * np.sqrt(np.diag(covariance))).tolist()
    for column, player in enumerate(free[:-2]):
        elo[player] = values[column]
        errors[player] = widths[column]
    return Ratings(anchor, elo, errors, values[-2], widths[-2])


def _solve(features: np.ndarray, pairs: list[list[tuple[int, int]]]) -> tuple[np.ndarray, np.ndarray]:
    """A multinomial logit with its sandwich covariance. A game is a (seating, outcome) cell."""
    prior = np.tile(_PRIOR, (len(features), 1))
    counts = prior.copy()
    np.add.at(counts, tuple(np.array([cell for pair in pairs for cell in pair]).T), 1)

    def derivatives(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The slope of each cell's log-probability, and the information of all games."""
        chances = special.softmax(features @ parameters, -1)
        slopes = features - np.einsum("so,sop->sp", chances, features)[:, None]
        return slopes, _weighted_squares(counts.sum(-1, keepdims=True) * chances, slopes)

    parameters = optimize.minimize(
        lambda p: -np.sum(counts * special.log_softmax(features @ p, -1)),
        np.zeros(features.shape[-1]),
        jac=lambda p: -np.einsum("so,sop->p", counts, derivatives(p)[0]),
        hess=lambda p: derivatives(p)[1],
        method="trust-exact",
    ).x
    slopes, information = derivatives(parameters)
    by_pair = np.array([sum(slopes[cell] for cell in pair) for pair in pairs])
    inverse = np.linalg.inv(information)
    return parameters, inverse @ (by_pair.T @ by_pair + _weighted_squares(prior, slopes)) @ inverse


def _weighted_squares(weights: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    flat = slopes.reshape(weights.size, -1)
    return flat.T @ (weights.reshape(-1, 1) * flat)
