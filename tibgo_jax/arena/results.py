"""Finished games, and what they add up to."""

import collections
import dataclasses
import functools
import statistics as basic
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from tibgo_jax.arena import statistics
from tibgo_jax.base.coordinates import BLACK, WHITE
from tibgo_jax.players.engines import FORCED_PASS
from tibgo_jax.records.record import Record


@dataclasses.dataclass(frozen=True)
class PlayedGame:
    """From the side of the match's first player."""

    number: int
    record: Record
    colour: int
    score: float  # 1, 0.5 or 0; meaningless after a failure
    margin: float | None  # in points; None where the board was not counted
    failure: str | None = None


def pair_up(games: Iterable[PlayedGame]) -> list[list[PlayedGame]]:
    pairs = collections.defaultdict(list)
    for game in sorted(games, key=lambda game: game.number):
        if not game.failure:
            pairs[game.number // 2].append(game)
    return list(pairs.values())


def moves_of(pair: list[PlayedGame]) -> Hashable:
    return tuple(game.record.events for game in pair)


def distinct(pairs: Sequence[list[PlayedGame]]) -> list[list[PlayedGame]]:
    return list({moves_of(pair): pair for pair in pairs}.values())


def scores(pairs: Sequence[list[PlayedGame]]) -> list[list[float]]:
    return [[game.score for game in pair] for pair in pairs]


@dataclasses.dataclass(frozen=True)
class Match:
    """From the side of `first`. Void games are in `games` and count towards nothing."""

    first: str
    second: str
    games: tuple[PlayedGame, ...] = dataclasses.field(repr=False)
    verdict: int | None = None  # of the sequential test, if there was one

    @functools.cached_property
    def pairs(self) -> list[list[PlayedGame]]:
        return pair_up(self.games)

    @property
    def counted(self) -> list[PlayedGame]:
        return [game for pair in self.pairs for game in pair]

    @property
    def score(self) -> float | None:
        return _mean(game.score for game in self.counted)

    @property
    def interval(self) -> tuple[float, float]:
        if not self.pairs:
            return 0.0, 1.0
        return statistics.interval(scores(self.pairs), scores(distinct(self.pairs)))

    def summary(self) -> dict[str, Any]:
        counted = self.counted
        results = collections.Counter(game.score for game in counted)
        return {
            "first": self.first,
            "second": self.second,
            "games": len(counted),
            "wins": results[1],
            "draws": results[0.5],
            "losses": results[0],
            "score": self.score,
            "interval": list(self.interval),
            "score_as_black": _mean(game.score for game in counted if game.colour == BLACK),
            "score_as_white": _mean(game.score for game in counted if game.colour == WHITE),
            "mean_margin": _mean(game.margin for game in counted if game.margin is not None),
            "distinct_games": len({game.record.events for game in counted}),
            "forced_passes": sum((game.failure or "").endswith(FORCED_PASS) for game in self.games),
            "failures": [f"game {game.number + 1}: {game.failure}" for game in self.games if game.failure],
            "verdict": {None: None, 1: "first is stronger", -1: "second is stronger", 0: "undecided"}[self.verdict],
        }


def _mean(values: Iterable[float]) -> float | None:
    values = list(values)
    return basic.fmean(values) if values else None
