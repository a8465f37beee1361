"""Training what is missing, and playing the matches."""

import math
import time
from collections.abc import Iterator, Sequence

from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.base.errors import DivergedError
from tibgo_jax.base.stopping import StopReason
from tibgo_jax.drawing import text
from tibgo_jax.players.specs import name_of
from tibgo_jax.tools.experiments.plan import Run, Trial
from tibgo_jax.tools.experiments.store import Store
from tibgo_jax.tools.runner import Outcome


def carry_out(trials: Sequence[Trial], store: Store, minutes: float | None = None) -> Iterator[Trial]:
    """Yields each trial as it gets its outcome. It ends early when time is up or a run is interrupted."""
    deadline = time.monotonic() + 60 * (minutes or math.inf)
    for trial in trials:
        if store.outcome(trial.key):
            continue
        if not all(_train(each, store, deadline) for run in trial.runs for each in run.lineage):
            return
        if time.monotonic() >= deadline:
            return
        store.keep(trial.key, _play(trial, store))
        yield trial


def _train(run: Run, store: Store, deadline: float) -> bool:
    """Whether the run is finished, and the experiment is to go on."""
    if store.is_finished(run):
        return True
    if (seconds := deadline - time.monotonic()) <= 0:
        return False
    config = run.config.replace(minutes=None if math.isinf(seconds) else seconds / 60)
    source = name_of(store.folder(run.source.name).path) if run.source else None
    try:
        if store.train(run.name, config, source) == StopReason.INTERRUPTED:
            return False
    except DivergedError:
        store.mark_diverged(run)
        text.console().print(f"{run.name} diverged at iteration {store.divergence(run)}.")
    return store.is_finished(run)


def _play(trial: Trial, store: Store) -> Outcome:
    divergences = [store.divergence(run) for run in trial.runs]
    if any(divergences):
        return {"diverged_at": divergences}
    models = _models(trial, store)
    names = [
        f"{name_of(store.folder(run.name).path)}@{model['iteration']},{trial.player}".removesuffix(",")
        for run, model in zip(trial.runs, models, strict=True)
    ]
    return {"models": models, **store.match(names[0], names[1], MatchOptions(games=trial.games, seed=trial.seed))}


def _models(trial: Trial, store: Store) -> list[dict[str, float]]:
    """Each side's model nearest to its share of the updates, or the games, that both runs reached."""
    histories = [
        [
            {
                "iteration": row["iteration"],
                "updates": row["iteration"] * run.config.learner.updates,
                "games": row["games"],
                "minutes": row["seconds"] / 60,
            }
            for row in store.metrics(run)[: run.iterations]
        ]
        for run in trial.runs
    ]
    both = min(rows[-1][trial.equal] for rows in histories)
    return [
        min(reversed(rows), key=lambda row: abs(row[trial.equal] - share * both))
        for rows, share in zip(histories, trial.shares, strict=True)
    ]
