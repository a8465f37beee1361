"""Training what is missing, and playing the matches."""

import math
import time
from collections.abc import Iterator, Sequence

from tibgo_jax.base.errors import DivergedError
from tibgo_jax.base.stopping import StopReason
from tibgo_jax.drawing import text
from tibgo_jax.players.specs import name_of
from tibgo_jax.tools.experiments import work
from tibgo_jax.tools.experiments.plan import Fixed, Run, Trial
from tibgo_jax.tools.experiments.store import Store
from tibgo_jax.tools.experiments.work import Work
from tibgo_jax.tools.runner import Outcome


def carry_out(trials: Sequence[Trial], store: Store, deadline: float) -> Iterator[Trial]:
    """Yields each trial as it gets its outcome. It ends early at `deadline`, or when a run is interrupted."""
    for trial in trials:
        if store.outcome(trial.key):
            continue
        if not all(train(run, store, deadline) for run in trial.runs):
            return
        store.keep(trial.key, _play(trial, store))
        yield trial
        if time.monotonic() >= deadline:
            return


def train(run: Run, store: Store, deadline: float) -> bool:
    """Whether the run is finished, after its source, and the experiment is to go on."""
    return all(_train(each, store, deadline) for each in run.lineage)


def _train(run: Run, store: Store, deadline: float) -> bool:
    if store.is_finished(run):
        return True
    seconds = max(deadline - time.monotonic(), 1e-3)  # one iteration always runs, so that every start gets on
    config = run.config.replace(minutes=None if math.isinf(seconds) else seconds / 60)
    source = name_of(store.folder(run.source.name).path) if run.source else None
    try:
        if store.train(run.name, config, source) == StopReason.INTERRUPTED:
            return False
    except DivergedError:
        store.mark_diverged(run)
        text.console().print(f"{run.name} diverged at iteration {store.divergence(run)}.")
    return store.is_finished(run) and time.monotonic() < deadline


def _play(trial: Trial, store: Store) -> Outcome:
    divergences = [store.divergence(side) if isinstance(side, Run) else None for side in trial.sides]
    if any(divergences):
        return {"diverged_at": divergences}
    for side in trial.sides:
        if isinstance(side, Fixed):
            side.check_is_unchanged(trial.rules)
    models = _models(trial, store)
    found: Outcome = {"models": models}
    if trial.equal == "minutes":
        found["devices"] = sorted({device for run in trial.runs for device in store.folder(run.name).devices()})
    first, second = (
        side.player if isinstance(side, Fixed) else work.player_at(side, store, model, trial.player)
        for side, model in zip(trial.sides, models, strict=True)
    )
    return found | store.match(first, second, trial.options, trial.rules)  # other trials may come to the same models


def _models(trial: Trial, store: Store) -> list[Work]:
    """Each side's model nearest to its share of the work that both runs reached. A fixed player's is empty."""
    histories = [work.history(side, store) if isinstance(side, Run) else [] for side in trial.sides]
    both = min((rows[-1][trial.equal] for rows in histories if rows), default=0)
    return [
        min(reversed(rows), key=lambda row: abs(row[trial.equal] - share * both), default={})
        for rows, share in zip(histories, trial.shares, strict=True)
    ]
