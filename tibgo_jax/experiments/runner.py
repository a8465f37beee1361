"""Training what is missing, and playing the matches."""

import functools
import math
import time
from collections.abc import Callable, Iterator, Sequence

from tibgo_jax import api, launch
from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.arena.lineup import line_up
from tibgo_jax.arena.specs import name_of
from tibgo_jax.errors import DivergedError
from tibgo_jax.experiments.plan import Run, Trial
from tibgo_jax.experiments.store import Outcome, Store
from tibgo_jax.stopping import Ending
from tibgo_jax.views import text


def carry_out(trials: Sequence[Trial], store: Store, minutes: float | None = None) -> Iterator[Trial]:
    """Yields each trial as it gets its outcome. It ends early when time is up or a run is interrupted."""
    deadline = time.monotonic() + 60 * (minutes or math.inf)
    play_match = functools.cache(_play_match)  # equal updates and equal games often pick the same two models
    for trial in trials:
        if store.outcome(trial):
            continue
        if not all(_train(each, store, deadline) for run in trial.runs for each in run.lineage):
            return
        if time.monotonic() >= deadline:
            return
        store.add_outcome(trial, _play(trial, store, play_match))
        yield trial


def _train(run: Run, store: Store, deadline: float) -> bool:
    """Whether the run is finished, and the experiment is to go on."""
    if store.is_finished(run):
        return True
    if (seconds := deadline - time.monotonic()) <= 0:
        return False
    import jax

    config = run.config.replace(minutes=None if math.isinf(seconds) else seconds / 60)
    source = name_of(store.folder(run.source).path) if run.source else None
    try:
        if api.run_launch(launch.plan(config, store.folder(run).path, source), advises=False) == Ending.INTERRUPTED:
            return False
    except DivergedError:
        store.mark_diverged(run)
        text.console().print(f"{run.name} diverged at iteration {store.divergence(run)}.")
    jax.clear_caches()  # or every run's program would stay in memory
    return store.is_finished(run)


def _play(trial: Trial, store: Store, play_match: Callable[..., Outcome]) -> Outcome:
    divergences = [store.divergence(run) for run in trial.runs]
    if any(divergences):
        return {"diverged_at": divergences}
    models = _models(trial, store)
    names = [
        f"{name_of(store.folder(run).path)}@{model['iteration']},{trial.player}".removesuffix(",")
        for run, model in zip(trial.runs, models, strict=True)
    ]
    return {"models": models, **play_match(*names, MatchOptions(games=trial.games, seed=trial.seed))}


def _play_match(first: str, second: str, options: MatchOptions) -> Outcome:
    from tibgo_jax.arena import results

    (match,) = api.run_lineup(line_up([first, second]), options, quiet=True).matches
    return {"pairs": results.scores(match.pairs), "distinct": results.scores(results.distinct(match.pairs))}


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
