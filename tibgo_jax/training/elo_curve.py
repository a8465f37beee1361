"""Rating a run as it trains: rounds of matches against a fixed opponent and its own earlier selves."""

import collections
import contextlib
import dataclasses
import math
from collections.abc import Sequence
from concurrent.futures import Executor, Future

import jax
import numpy as np
from jax.sharding import Mesh

from tibgo_jax.arena import ratings, results
from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.arena.results import Match
from tibgo_jax.arena.tournament import compile_match, load_player, run_match
from tibgo_jax.base.errors import UserError
from tibgo_jax.base.settings import AUTO
from tibgo_jax.config import Config
from tibgo_jax.game.core import Game
from tibgo_jax.networks.loading import checked_weights
from tibgo_jax.networks.network import Network, Weights
from tibgo_jax.players.identity import identity
from tibgo_jax.players.player import DevicePlayer, Player
from tibgo_jax.players.searchers import NetworkSearcher
from tibgo_jax.players.specs import PlayerSpec
from tibgo_jax.runs.clock import Clock
from tibgo_jax.runs.folder import RATED, RunFolder
from tibgo_jax.runs.metrics import Metrics
from tibgo_jax.runs.models import Model, read_model
from tibgo_jax.search.config import SearchConfig

_ROUNDS_BACK = (1, 4)  # the selves that a round plays. The second keeps errors from adding up link by link.
_FITTED_ROUNDS = 32  # the newest; they hang from the rating that the first of them was given
_SHORTEST_START = 270  # seconds: a shorter one has no round, as compiling the matches would cost too much of it
_POINTS = 6  # at least, in a start, if they fit the larger of these shares of its time
_TIME_SHARE, _MOST_TIME_SHARE = 0.04, 0.1
_LEAST_GAP = 1 / 20  # between rounds, as a share of the run's time so far
_LEAST_GAP_SECONDS = 100


@dataclasses.dataclass
class Pace:
    """When the next round is due, so that the rounds of one start are evenly spread and the last one closes it."""

    since: float  # seconds into this start at which the last round ended, or else training began
    round: float = 0  # seconds that it took
    played: int = 0

    def is_due(self, now: float, left: float, trained: float) -> bool:
        """Seconds into this start, left of it (0 after its last iteration), and of training in all starts."""
        gap = max(_LEAST_GAP_SECONDS, _LEAST_GAP * trained, self.round / _TIME_SHARE)
        if math.isinf(left):
            return now - self.since >= gap
        span = now + left - self.since
        wanted = min(_POINTS - self.played, _MOST_TIME_SHARE * span / self.round if self.round else math.inf)
        rounds = max(1, math.floor(max(span / gap, wanted)))
        return not left or (rounds > 1 and now - self.since >= span / rounds - self.round)

    def note(self, began: float, ended: float) -> None:
        self.since = ended
        self.round = ended - began
        self.played += 1


class EloCurve:
    """Plays the rounds, and keeps the earlier selves in the run's folder."""

    def __init__(
        self,
        config: Config,
        network: Network,
        opponent: PlayerSpec,
        mesh: Mesh,
        folder: RunFolder,
        rows: Sequence[Metrics],
        background: Executor,
    ) -> None:
        self._config = config
        self._game = Game(config.rules)
        self._searcher = NetworkSearcher.of(config.rules, network, SearchConfig(simulations=config.match.simulations))
        self._opponent = opponent
        self._mesh = mesh
        self._folder = folder
        self._rounds = [row for row in rows if "match_pairs" in row]
        self._background = background
        self._compiling: Future[None] | None = None
        self._pace: Pace | None = None  # once the rounds are known to follow the clock

    @property
    def round_seconds(self) -> float:
        return self._pace.round if self._pace else 0

    def is_due(self, metrics: Metrics, clock: Clock, left: float | None) -> bool:
        every = self._config.match.every
        if every != AUTO:
            return bool(every) and metrics["iteration"] % every == 0
        now = clock.seconds()
        if left is None or (self._pace is None and (not left or now + left < _SHORTEST_START)):
            return False
        if self._compiling is None or self._pace is None:
            self._compiling = self._background.submit(self._compile)
            self._pace = Pace(now)
        return (self._compiling.done() or not left) and self._pace.is_due(now, left, metrics["seconds"])

    def with_round(self, metrics: Metrics, model: Model, clock: Clock) -> Metrics:
        """The iteration's line, with the results of a round that `model` plays, and its rating."""
        if self._compiling:
            self._compiling.result()
        began = clock.seconds()
        self._rounds.append(metrics | self._play(model))
        self._rounds[-1] |= rate(self._rounds)
        self._folder.add_rated(metrics["iteration"], model)
        if self._pace:
            self._pace.note(began, clock.seconds())
        return self._rounds[-1] | {"match_seconds": round(clock.seconds() - began, 3)}

    def thin(self) -> None:
        self._folder.thin_rated(max(_ROUNDS_BACK))

    @property
    def _options(self) -> MatchOptions:
        return MatchOptions(games=self._config.match.games, seed=self._config.seed)

    def _compile(self) -> None:
        zeros = jax.tree.map(lambda like: np.zeros(like.shape, like.dtype), self._searcher.network.shapes())
        players = self._player("", zeros), load_player(self._opponent, self._game, self._mesh)
        compile_match(self._game, players, self._options, self._mesh)

    def _play(self, model: Model) -> Metrics:
        """The openings are always the same, so that scores compare across a run."""
        name = self._opponent.name
        rivals: dict[int | str, Player] = {name: load_player(self._opponent, self._game, self._mesh)}
        for row in (self._rounds[-back] for back in _ROUNDS_BACK if back <= len(self._rounds)):
            with contextlib.suppress(UserError):  # a file that was deleted costs a match, and should not cost the run
                rivals[row["iteration"]] = self._self_of(read_model(self._folder.model_path(row["iteration"], RATED)))
        own = self._self_of(model)
        matches = {
            key: run_match(self._game, (own, rival), self._options, self._mesh, number, others=[own, rivals[name]])
            for number, (key, rival) in enumerate(rivals.items())
        }
        failure = next((game.failure for game in matches[name].games if game.failure), None)
        return ({"match_failure": failure} if failure else {}) | {
            "match_opponent": name,
            "match_identity": identity(self._opponent, self._game.rules),
            "match_score": matches[name].score,
            "match_interval": list(matches[name].interval),
            "match_pairs": [{"against": key, "pairs": _counted(match, self._game)} for key, match in matches.items()],
        }

    def _self_of(self, model: Model) -> DevicePlayer:
        weights = checked_weights(self._searcher.network, model.params, model.batch_stats)
        return self._player(f"@{model.provenance.get('iteration')}", weights)

    def _player(self, name: str, weights: Weights) -> DevicePlayer:
        return DevicePlayer(name, self._searcher, weights, self._game.rules.komi, self._mesh)


def rate(rounds: Sequence[Metrics]) -> Metrics:
    """The last round's Elo, and its opponent's, from a fit to the games of all. The first round is rated 0."""
    rounds = rounds[-_FITTED_ROUNDS:]
    places: dict[int | str, int] = collections.defaultdict(lambda: len(places))
    anchor = places[rounds[0]["iteration"]]
    pairs = []
    for row in rounds:
        for match in row["match_pairs"]:
            own = places[row["iteration"]]
            rival = places[_opponent_of(row) if match["against"] == row["match_opponent"] else match["against"]]
            for as_first, as_second, count in match["pairs"]:
                pairs += count * [[ratings.Outcome(own, rival, as_first), ratings.Outcome(rival, own, 1 - as_second)]]
    fit = ratings.fit(pairs, len(places), anchor)
    base = rounds[0].get("elo") or 0
    base_error = rounds[0].get("elo_error") or 0
    own = places[rounds[-1]["iteration"]]
    elo = fit.elo[own]
    error = fit.errors[own]
    theirs = fit.elo[places[_opponent_of(rounds[-1])]]
    return {
        "elo": None if elo is None else round(base + elo, 1),
        "elo_error": None if error is None else round(math.hypot(base_error, error), 1),
        "opponent_elo": None if theirs is None else round(base + theirs, 1),
    }


def _opponent_of(row: Metrics) -> str:
    """A name that has come to mean other weights is another player."""
    return f"{row['match_opponent']} {row.get('match_identity')}"


def _counted(match: Match, game: Game) -> list[list[float]]:
    """[the score when moving first, when moving second, how many distinct pairs ended so]."""
    whole = [pair for pair in results.distinct(match.pairs) if len(pair) == 2]
    in_order = (sorted(pair, key=lambda played: played.colour != game.rules.first_colour) for pair in whole)
    counts = collections.Counter((first.score, second.score) for first, second in in_order)
    return [[*scores, count] for scores, count in sorted(counts.items())]
