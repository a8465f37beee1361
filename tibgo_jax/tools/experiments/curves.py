"""Each run's Elo as it trained, and the runs that differ only in their seed as one curve."""

import collections
import dataclasses
import itertools
from collections.abc import Sequence

from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.arena.lineup import line_up
from tibgo_jax.config import as_text
from tibgo_jax.runs.folder import spread
from tibgo_jax.tools.experiments import work
from tibgo_jax.tools.experiments.config import Curves, Experiment
from tibgo_jax.tools.experiments.plan import Fixed, Run, Trial, search_of
from tibgo_jax.tools.experiments.store import Store
from tibgo_jax.tools.match_keys import match_key
from tibgo_jax.tools.runner import played

_NEIGHBOURS = 2  # earlier models that each plays, besides the anchor


@dataclasses.dataclass(frozen=True)
class Curve:
    label: str
    seeds: int  # that were planned
    by_seed: dict[int, list[dict[str, float]]]  # for each rated model, its work and its "elo"


def ladders_to_play(experiment: Experiment, trials: Sequence[Trial], store: Store) -> list[list[Run]]:
    return [runs for runs in _ladders(experiment, trials) if not store.outcome(_key(runs, experiment))]


def rate(runs: Sequence[Run], experiment: Experiment, store: Store) -> None:
    """Of one ladder's finished runs."""
    assert experiment.curves
    key = _key(runs, experiment)
    histories = {run: work.history(run, store) for run in runs if not store.divergence(run)}
    rungs = [[each[at] for at in spread(range(len(each)), experiment.curves.points)] for each in histories.values()]
    models = [(run, model) for run, own in zip(histories, rungs, strict=True) for model in own]
    points = collections.defaultdict(list)
    if models:
        names = [experiment.curves.anchor, *(work.player_at(run, store, at, experiment.player) for run, at in models)]
        lineup = line_up(names, rules=runs[0].config.rules)
        lineup = dataclasses.replace(lineup, pairings=pairings([len(own) for own in rungs]), anchor=0)
        options = _options(runs, experiment.curves)
        for (run, model), elo in zip(models, played(lineup, options).ratings.elo[1:], strict=True):
            points[run.name].append(model | {"elo": elo})
    store.keep(key, {"points": points})


def pairings(counts: Sequence[int]) -> list[tuple[int, int]]:
    """For the anchor, at 0, and then so many models of each run.

    Runs that sweep the anchor could not be told apart by it. So each model also meets its like in the run before,
    and all the last models meet.
    """
    places = [(run, count - 1 - rung) for run, count in enumerate(counts) for rung in range(count)]  # from the last

    def meet(first: tuple[int, int], second: tuple[int, int]) -> bool:
        if first[0] == second[0]:
            return first[1] - second[1] <= _NEIGHBOURS
        return first[1] == second[1] and (second[0] - first[0] == 1 or first[1] == 0)

    among = itertools.combinations(enumerate(places, 1), 2)
    return [(0, at + 1) for at in range(len(places))] + [(a, b) for (a, one), (b, other) in among if meet(one, other)]


def curves_of(experiment: Experiment, trials: Sequence[Trial], store: Store) -> list[Curve]:
    ladders = _ladders(experiment, trials)
    runs = [run for ladder in ladders for run in ladder]
    keys = sorted({key for run in runs for key in run.changes_from(runs[0].config)} - {"seed", "network.extra_heads"})
    curves: dict[str, Curve] = {}
    for ladder in ladders:
        points = (store.outcome(_key(ladder, experiment)) or {}).get("points", {})
        for run in (run for run in ladder if run.name in points):
            curve = curves.setdefault(label := _label(run, keys), Curve(label, len(set(experiment.seeds)), {}))
            curve.by_seed[run.config.seed] = points[run.name]
    return list(curves.values())


def _ladders(experiment: Experiment, trials: Sequence[Trial]) -> list[list[Run]]:
    """The runs of one seed and one set of rules are rated together."""
    ladders = collections.defaultdict(list)
    for run in {run.name: run for trial in trials for run in trial.runs}.values() if experiment.curves else ():
        ladders[run.config.seed, run.config.rules].append(run)
    return list(ladders.values())


def _key(runs: Sequence[Run], experiment: Experiment) -> str:
    assert experiment.curves
    anchor = Fixed.of(experiment.curves.anchor, runs[0].config.rules)
    players = [*(run.name for run in runs), anchor.name, experiment.curves.points, search_of(experiment.player)]
    return match_key(players, runs[0].config.rules, _options(runs, experiment.curves))


def _options(runs: Sequence[Run], curves: Curves) -> MatchOptions:
    return MatchOptions(games=curves.games, seed=runs[0].config.seed)


def _label(run: Run, keys: Sequence[str]) -> str:
    """By the settings in which the experiment's runs differ."""
    values = {key: run.config.value_at(key) for key in keys}
    words = [
        value if key == "network.name" else f"{key.partition('.')[2] or key}={as_text(value) or 'none'}"
        for key, value in values.items()
        if value is not None
    ]
    if run.source:
        unlike = run.source.changes_from(run.config).items()
        words.append(f"from {', '.join(f'{key}={as_text(value)}' for key, value in unlike) or 'its like'}")
    return ", ".join(words) or run.config.network.name
