"""Rating a run as it trains: rounds of matches against a fixed opponent and its own earlier selves."""

import collections
import contextlib
import dataclasses
import math
from collections.abc import Sequence

from jax.sharding import Mesh

from tibgo_jax.arena import ratings, results
from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.arena.results import Match
from tibgo_jax.arena.tournament import load_player, run_match
from tibgo_jax.base.errors import UserError
from tibgo_jax.base.settings import AUTO
from tibgo_jax.config import Config
from tibgo_jax.game.core import Game
from tibgo_jax.networks.loading import checked_weights
from tibgo_jax.networks.network import Network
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
_TIME_SHARE, _MOST_TIME_SHARE = 0.04, 0.05  # only the round that closes a start may go past the first
_LEAST_GAP = 1 / 20  # between rounds, as a share of the run's time so far
_MATCH_COMPILING = 0.25  # of the time that the iteration took to compile
_ROUND_SHARE = 0.3  # of the first round's time, until a later one is timed


@dataclasses.dataclass
class Pace:
    """When the next round is due, so that all the rounds of one start take their share of its time."""

    setup: float  # seconds that the first round takes, mostly to compile: a guess until it is played
    round: float = 0  # that the next should take, once the first is played
    spent: float = 0  # on those after the first
    played_at: float | None = None

    def is_due(self, now: float, left: float, trained: float) -> bool:
        """Seconds into this start, left of it (0 after its last iteration), and of training in all starts."""
        allowed = _TIME_SHARE * (now + left) - self.setup
        if self.played_at is None:
            # Where few rounds can be afforded, the first waits, so that they spread over the run.
            wait = 0 if math.isinf(left) else (trained + left) / (2 + max(allowed, 0) / (_ROUND_SHARE * self.setup))
            return allowed > 0 and trained >= max(self.setup, wait)
        if not left:
            return self.setup + self.spent + self.round < _MOST_TIME_SHARE * now
        for_the_end = max(0, self.round - (_MOST_TIME_SHARE - _TIME_SHARE) * (now + left))
        share = _TIME_SHARE if math.isinf(left) else (allowed - for_the_end) / (now + left)
        has_time = self.spent + self.round <= share * now
        return has_time and now - self.played_at >= max(_LEAST_GAP * trained, self.setup)

    def note(self, began: float, ended: float) -> None:
        if self.played_at is None:
            self.setup = ended - began
            self.round = _ROUND_SHARE * self.setup
        else:
            self.round = ended - began
            self.spent += self.round
        self.played_at = ended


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
        compile_seconds: float,
    ) -> None:
        self._config = config
        self._game = Game(config.rules)
        self._searcher = NetworkSearcher.of(config.rules, network, SearchConfig(simulations=config.match.simulations))
        self._opponent = opponent
        self._mesh = mesh
        self._folder = folder
        self._rounds = [row for row in rows if "match_pairs" in row]
        self._pace = Pace(setup=_MATCH_COMPILING * compile_seconds)

    @property
    def round_seconds(self) -> float:
        return self._pace.round

    def is_due(self, metrics: Metrics, clock: Clock, left: float | None) -> bool:
        every = self._config.match.every
        if every == AUTO:
            return left is not None and self._pace.is_due(clock.seconds(), left, metrics["seconds"])
        return bool(every) and metrics["iteration"] % every == 0

    def with_round(self, metrics: Metrics, model: Model, clock: Clock) -> Metrics:
        """The iteration's line, with the results of a round that `model` plays, and its rating."""
        began = clock.seconds()
        self._rounds.append(metrics | self._play(model))
        self._rounds[-1] |= rate(self._rounds)
        self._folder.add_rated(metrics["iteration"], model)
        self._pace.note(began, clock.seconds())
        return self._rounds[-1] | {"match_seconds": round(clock.seconds() - began, 3)}

    def thin(self) -> None:
        self._folder.thin_rated(max(_ROUNDS_BACK))

    def _play(self, model: Model) -> Metrics:
        """The openings are always the same, so that scores compare across a run."""
        name = self._opponent.name
        rivals: dict[int | str, Player] = {name: load_player(self._opponent, self._game, self._mesh)}
        for row in (self._rounds[-back] for back in _ROUNDS_BACK if back <= len(self._rounds)):
            with contextlib.suppress(UserError):  # a file that was deleted costs a match, and should not cost the run
                rivals[row["iteration"]] = self._player(read_model(self._folder.model_path(row["iteration"], RATED)))
        options = MatchOptions(games=self._config.match.games, seed=self._config.seed)
        own = self._player(model)
        matches = {
            key: run_match(self._game, (own, rival), options, self._mesh, number, others=[own, rivals[name]])
            for number, (key, rival) in enumerate(rivals.items())
        }
        return {
            "match_opponent": name,
            "match_score": matches[name].score,
            "match_interval": list(matches[name].interval),
            "match_pairs": [{"against": key, "pairs": _counted(match, self._game)} for key, match in matches.items()],
        }

    def _player(self, model: Model) -> DevicePlayer:
        weights = checked_weights(self._searcher.network, model.params, model.batch_stats)
        name = f"@{model.provenance.get('iteration')}"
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
            rival = places[match["against"]]
            for as_first, as_second, count in match["pairs"]:
                pairs += count * [[ratings.Outcome(own, rival, as_first), ratings.Outcome(rival, own, 1 - as_second)]]
    fit = ratings.fit(pairs, len(places), anchor)
    base = rounds[0].get("elo") or 0
    base_error = rounds[0].get("elo_error") or 0
    own = places[rounds[-1]["iteration"]]
    elo = fit.elo[own]
    error = fit.errors[own]
    theirs = fit.elo[places[rounds[-1]["match_opponent"]]]
    return {
        "elo": None if elo is None else round(base + elo, 1),
        "elo_error": None if error is None else round(math.hypot(base_error, error), 1),
        "opponent_elo": None if theirs is None else round(base + theirs, 1),
    }


def _counted(match: Match, game: Game) -> list[list[float]]:
    """[the score when moving first, when moving second, how many distinct pairs ended so]."""
    whole = [pair for pair in results.distinct(match.pairs) if len(pair) == 2]
    in_order = (sorted(pair, key=lambda played: played.colour != game.rules.first_colour) for pair in whole)
    counts = collections.Counter((first.score, second.score) for first, second in in_order)
    return [[*scores, count] for scores, count in sorted(counts.items())]
