"""An experiment's table, with a row for each match over all its seeds: as data, Markdown and CSV."""

import dataclasses
import re
import statistics as basic
from collections.abc import Sequence
from typing import Any

from tibgo_jax.arena import statistics
from tibgo_jax.drawing import text
from tibgo_jax.tools.experiments.config import Experiment, Figure
from tibgo_jax.tools.experiments.plan import Run, Trial
from tibgo_jax.tools.experiments.store import Store

_SIDES = ("first", "second")
_NEARLY_EQUAL = 0.1
_WORK = {"updates": "Updates", "games": "Self-play games", "minutes": "Minutes", "flops": "TFLOP"}


@dataclasses.dataclass(frozen=True)
class Row:
    """For the match's first side."""

    point: str
    name: str
    equal: str
    paper: Figure | None
    by_seed: dict[int, float]
    folders: dict[int, list[str | None]]  # by seed: each side's run, or None for a fixed player
    notes: list[str]
    has_diverged: bool
    games: int = 0
    score: float | None = None
    interval: tuple[float, float] | None = None  # 95%
    work: dict[str, list[float | None]] = dataclasses.field(default_factory=dict)  # each side's mean, by `_WORK`


def rows_of(trials: Sequence[Trial], store: Store) -> list[Row]:
    groups: dict[tuple[str, str, str], list[Trial]] = {}
    for trial in trials:
        groups.setdefault((trial.point, trial.name, trial.equal), []).append(trial)
    return [_row(group, store) for group in groups.values()]


def cells(experiment: Experiment, rows: Sequence[Row]) -> list[list[str]]:
    """The headers, and then each row, as plain text."""
    axis = [", ".join(experiment.grid)] if experiment.grid else []
    shown = [key for key in _WORK if key != "flops" or key in experiment.equal]
    lines = [[*axis, "Match", "Equal", "Score", "Paper", "Games", "By seed", *(_WORK[key] for key in shown), "Notes"]]
    for row in rows:
        score = "-" if row.interval is None else text.score_with_interval(row.score, list(row.interval))
        paper = f"{row.paper:g}%" if isinstance(row.paper, float) else row.paper or ""
        by_seed = ", ".join(f"{each:.0%}" for each in row.by_seed.values())
        work = [" / ".join(_amount(key, side) for side in row.work.get(key, ())) for key in shown]
        names = [*[row.point] * len(axis), row.name, row.equal]
        lines.append([*names, score, paper, str(row.games), by_seed, *work, "; ".join(row.notes)])
    return lines


def method(experiment: Experiment, scale: str) -> str:
    return (
        f"{f'Scale: {scale}. ' if scale else ''}Config: {experiment.config}. Players: {experiment.player}. "
        "Scores are the first side's, with a 95% interval that covers the seeds and the games. "
        "Updates, self-play games and minutes are each side's own training, first / second."
    )


def to_markdown(experiment: Experiment, scale: str, rows: Sequence[Row]) -> str:
    lines = cells(experiment, rows)
    header, *body = (f"| {' | '.join(map(_plain, line))} |" for line in lines)
    table = "\n".join([header, "|---" * len(lines[0]) + "|", *body])
    title = f"# {_plain(experiment.title)}"
    return "\n\n".join([title, _plain(method(experiment, scale)), table, "Written by tibgo-jax.\n"])


def flat(row: Row) -> dict[str, Any]:
    """As the CSV has it."""
    low, high = row.interval or (None, None)
    found = {
        "grid": row.point,
        "match": row.name,
        "equal": row.equal,
        "score": row.score,
        "interval_low": low,
        "interval_high": high,
        "paper": row.paper / 100 if isinstance(row.paper, float) else row.paper,
        "games": row.games,
        "seeds": " ".join(map(str, row.by_seed)),
        **_by_side(row, "updates") | _by_side(row, "games") | _by_side(row, "minutes"),
        "notes": "; ".join(row.notes),
        **_by_side(row, "flops"),
    }
    for seed, folders in row.folders.items():
        found[f"seed_{seed}_score"] = row.by_seed.get(seed)
        found |= {f"seed_{seed}_{side}_run": folder for side, folder in zip(_SIDES, folders, strict=True)}
    return found


def _by_side(row: Row, key: str) -> dict[str, float | None]:
    return {f"{side}_{key}": amount for side, amount in zip(_SIDES, row.work.get(key, [None, None]), strict=True)}


def _amount(key: str, amount: float | None) -> str:
    if amount is None:
        return "-"
    return f"{amount / 1e12:,.3g}" if key == "flops" else f"{amount:,.{int(key == 'minutes')}f}"


def _row(trials: Sequence[Trial], store: Store) -> Row:
    outcomes = {trial.seed: store.outcome(trial.key) or {} for trial in trials}
    played = {seed: outcome for seed, outcome in outcomes.items() if "pairs" in outcome}
    notes = [note for trial in trials for note in _notes(trial, outcomes[trial.seed], store)]
    notes += ["one seed, so the interval covers only its games"] * (len(played) == 1 and bool(trials[0].runs))
    by_seed = {seed: statistics.mean_score(outcome["pairs"]) for seed, outcome in played.items()}
    folders = {
        trial.seed: [f"runs/{side.name}" if isinstance(side, Run) else None for side in trial.sides] for trial in trials
    }
    has_diverged = any("diverged_at" in outcome for outcome in outcomes.values())
    row = Row(trials[0].point, trials[0].name, trials[0].equal, trials[0].paper, by_seed, folders, notes, has_diverged)
    if not played:
        return row

    def mean_work(key: str, side: int) -> float | None:
        amounts = [outcome["models"][side].get(key) for outcome in played.values()]
        return None if None in amounts else basic.fmean(amounts)

    pairs, distinct = ([pair for outcome in played.values() for pair in outcome[key]] for key in ("pairs", "distinct"))
    return dataclasses.replace(
        row,
        games=sum(map(len, pairs)),
        score=statistics.mean_score(pairs),
        interval=statistics.over_seeds(list(by_seed.values()), statistics.interval(pairs, distinct)),
        work={key: [mean_work(key, 0), mean_work(key, 1)] for key in _WORK},
    )


def _notes(trial: Trial, outcome: dict[str, Any], store: Store) -> list[str]:
    notes = [] if outcome else [f"seed {trial.seed}: not run"]
    for name, side, at in zip(_SIDES, trial.sides, outcome.get("diverged_at", ()), strict=False):
        if at and isinstance(side, Run):
            which = f"{name}'s source" if side.source and store.divergence(side.source) else name
            notes.append(f"seed {trial.seed}: the {which} diverged at iteration {at}")
    if len(devices := outcome.get("devices", ())) > 1:
        notes.append(f"seed {trial.seed}: the minutes are of unlike devices, {' and '.join(devices)}")
    models = zip(outcome.get("models", ()), trial.shares, strict=False)
    amounts = [model[trial.equal] / share for model, share in models if model]
    if amounts and max(amounts) > (1 + _NEARLY_EQUAL) * min(amounts):
        notes.append(f"seed {trial.seed}: the nearest models are over {_NEARLY_EQUAL:.0%} from equal {trial.equal}")
    return notes


def _plain(cell: str) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(text.printable(cell).split()))
