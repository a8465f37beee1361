"""Each run's Elo as it trained, and the runs that differ only in their seed as one curve."""

import dataclasses
from collections.abc import Sequence

from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.arena.lineup import line_up
from tibgo_jax.config import as_text
from tibgo_jax.runs.folder import spread
from tibgo_jax.tools.experiments import work
from tibgo_jax.tools.experiments.config import Experiment
from tibgo_jax.tools.experiments.plan import Fixed, Run, Trial
from tibgo_jax.tools.experiments.store import Store
from tibgo_jax.tools.runner import fingerprint, played

_NEIGHBOURS = 2  # earlier models that each plays, besides the anchor


@dataclasses.dataclass(frozen=True)
class Curve:
    label: str
    by_seed: dict[int, list[dict[str, float]]]  # for each rated model, its work and its "elo"


def runs_to_rate(experiment: Experiment, trials: Sequence[Trial], store: Store) -> list[Run]:
    runs = _sides(trials) if experiment.curves else []
    return [run for run in runs if not store.divergence(run) and not store.outcome(key_of(run, experiment))]


def rate(run: Run, experiment: Experiment, store: Store) -> None:
    """Of a finished run."""
    assert experiment.curves
    history = work.history(run, store)
    models = [history[at] for at in spread(range(len(history)), experiment.curves.points)]
    names = [experiment.curves.anchor, *(work.player_at(run, store, model, experiment.player) for model in models)]
    lineup = line_up(names, rules=run.config.rules)
    pairings = [(a, b) for a, b in lineup.pairings if a == 0 or b - a <= _NEIGHBOURS]
    options = MatchOptions(games=experiment.curves.games, seed=run.config.seed)
    elo = played(dataclasses.replace(lineup, pairings=pairings, anchor=0), options).ratings.elo[1:]
    store.keep(key_of(run, experiment), {"points": [m | {"elo": e} for m, e in zip(models, elo, strict=True)]})


def key_of(run: Run, experiment: Experiment) -> str:
    assert experiment.curves
    anchor = Fixed.of(experiment.curves.anchor, run.config.rules)
    return fingerprint([run.name, anchor.name, experiment.curves.model_dump(), experiment.player])


def curves_of(experiment: Experiment, trials: Sequence[Trial], store: Store) -> list[Curve]:
    runs = _sides(trials) if experiment.curves else []
    keys = sorted({key for run in runs for key in run.changes_from(runs[0].config)} - {"seed", "network.extra_heads"})
    curves: dict[str, Curve] = {}
    for run in runs:
        label = _label(run, keys)
        if outcome := store.outcome(key_of(run, experiment)):
            curves.setdefault(label, Curve(label, {})).by_seed[run.config.seed] = outcome["points"]
    return list(curves.values())


def _sides(trials: Sequence[Trial]) -> list[Run]:
    return list({run.name: run for trial in trials for run in trial.runs}.values())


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
