"""What can be learned of runs from outside, also while they train: ratings, openings and sample games."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path

from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.arena.lineup import Lineup, line_up
from tibgo_jax.arena.tournament import Tournament
from tibgo_jax.base.errors import UserError
from tibgo_jax.config import SELF_PLAY, RunConfig
from tibgo_jax.game.core import Game
from tibgo_jax.players.analysis.analyst import Analyst
from tibgo_jax.players.analysis.insight import Insight
from tibgo_jax.players.specs import SearchSpec, name_of
from tibgo_jax.records.record import Record
from tibgo_jax.runs.folder import RunFolder
from tibgo_jax.runs.metrics import Metrics, metrics_so_far
from tibgo_jax.search.config import SearchConfig
from tibgo_jax.ui.running import run_lineup


@dataclasses.dataclass(frozen=True)
class Rung:
    """One saved model."""

    iteration: int
    minutes: float
    elo: float
    error: float  # half the width of a 95% interval
    opening: Insight  # the policy at the start of a game


@dataclasses.dataclass(frozen=True)
class Run:
    path: Path
    config: RunConfig
    metrics: list[Metrics]
    method: str = SELF_PLAY
    rungs: Sequence[Rung] = ()
    anchor: str = ""  # the player rated 0
    games: Sequence[Record] = ()  # of the newest model

    @property
    def name(self) -> str:
        return str(self.path)


def read_run(path: str | os.PathLike[str]) -> Run:
    folder = RunFolder.at(path)
    if (config := folder.config()) is None:
        reason = "is not a run, or has not begun to train" if os.path.exists(folder.path) else "does not exist"
        raise UserError(f"{folder.path} {reason}")
    return Run(folder.path, config, metrics_so_far(folder.path), folder.method())


def rated(
    runs: Sequence[Run],
    options: MatchOptions,
    *,
    rungs: int,
    simulations: int,
    anchor: str | None = None,
) -> list[Run]:
    """Runs under the same rules share one ladder. By default its first model is rated 0."""
    saved = [run for run in runs if RunFolder(run.path).model_iterations()]
    found: dict[Path, Run] = {}
    for rules in dict.fromkeys(run.config.rules for run in saved):
        peers = [run for run in saved if run.config.rules == rules]
        # `random` gives even a lone model an opponent. It is a poor anchor: a sweep bounds a gap only from below.
        names = [*(f"{name_of(run.path)},sims={simulations}" for run in peers), anchor or "random"]
        lineup = line_up(names, rules=rules, ladder=rungs, anchor=anchor)
        lineup = dataclasses.replace(lineup, pairings=_few_pairings(lineup), anchor=lineup.anchor if anchor else 0)
        tournament = run_lineup(lineup, options, quiet=True)
        found |= {run.path: _with_results(run, entry, lineup, tournament) for entry, run in enumerate(peers)}
    return [found.get(run.path, run) for run in runs]


def _few_pairings(lineup: Lineup) -> list[tuple[int, int]]:
    """As many for each run, however many the runs: its own ladder, the last player, and the first run's like rungs."""
    entries = lineup.entries
    ages = [entries[place + 1 :].count(entry) for place, entry in enumerate(entries)]  # 0 for a run's newest
    return [
        (a, b)
        for a, b in lineup.pairings
        if entries[b] in (entries[a], entries[-1]) or (entries[a] == 0 and abs(ages[a] - ages[b]) <= 1)
    ]


def _with_results(run: Run, entry: int, lineup: Lineup, tournament: Tournament) -> Run:
    places = [place for place, each in enumerate(lineup.entries) if each == entry]
    fit = tournament.ratings
    start = Game(lineup.rules).init()
    rungs = []
    for place in places:
        spec = lineup.players[place]
        elo = fit.elo[place]
        error = fit.errors[place]
        assert isinstance(spec, SearchSpec) and spec.trained and elo is not None and error is not None
        opening = Analyst(dataclasses.replace(spec, search=SearchConfig(simulations=0)), lineup.rules).look(start)
        made = spec.trained.provenance
        rungs.append(Rung(made["iteration"], made["seconds"] / 60, elo, error, opening))
    # The newest model against the one before it, or against the last player if it is the only one.
    pairing = tuple(places[-2:]) if len(places) > 1 else (places[0], len(lineup.players) - 1)
    match = dict(zip(lineup.pairings, tournament.matches, strict=True))[pairing[0], pairing[1]]
    games = [played.record for played in match.games[:3]]
    return dataclasses.replace(run, rungs=rungs, anchor=lineup.names[lineup.anchor], games=games)
