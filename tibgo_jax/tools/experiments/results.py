"""An experiment's table, with the seeds pooled: as rows, Markdown, CSV and a plot."""

import dataclasses
import re
import statistics as basic
from collections.abc import Sequence
from typing import Any

from tibgo_jax.arena import statistics
from tibgo_jax.drawing import text
from tibgo_jax.tools.experiments.config import Experiment, Figure
from tibgo_jax.tools.experiments.plan import Trial
from tibgo_jax.tools.experiments.store import Store
from tibgo_jax.ui import charts, tables

_SIDES = ("first", "second")
_WORK = ("updates", "games", "minutes")


@dataclasses.dataclass(frozen=True)
class Row:
    """For the match's first side."""

    point: str
    name: str
    equal: str
    paper: Figure | None
    by_seed: dict[int, float]
    notes: list[str]
    has_diverged: bool
    games: int = 0
    score: float | None = None
    interval: tuple[float, float] | None = None  # 95%, over the games: it does not cover other seeds
    work: dict[str, tuple[float, ...]] = dataclasses.field(default_factory=dict)  # each side's mean, by `_WORK`


def rows_of(trials: Sequence[Trial], store: Store) -> list[Row]:
    groups: dict[tuple[str, str, str], list[Trial]] = {}
    for trial in trials:
        groups.setdefault((trial.point, trial.name, trial.equal), []).append(trial)
    return [_row(group, store) for group in groups.values()]


def to_markdown(experiment: Experiment, scale: str, rows: Sequence[Row]) -> str:
    axis = [", ".join(experiment.grid)] if experiment.grid else []
    headers = [
        *axis,
        "Match",
        "Equal",
        "Score",
        "Paper",
        "Games",
        "By seed",
        "Updates",
        "Self-play games",
        "Minutes",
        "Notes",
    ]
    lines = [headers]
    for row in rows:
        score = "-" if row.interval is None else text.score_with_interval(row.score, list(row.interval))
        paper = f"{row.paper:g}%" if isinstance(row.paper, float) else row.paper or ""
        by_seed = ", ".join(f"{each:.0%}" for each in row.by_seed.values())
        work = [" / ".join(f"{side:,.{int(key == 'minutes')}f}" for side in row.work.get(key, ())) for key in _WORK]
        lines.append(
            [
                *[row.point] * len(axis),
                row.name,
                row.equal,
                score,
                paper,
                str(row.games),
                by_seed,
                *work,
                "; ".join(row.notes),
            ]
        )
    header, *body = (f"| {' | '.join(map(_plain, cells))} |" for cells in lines)
    method = (
        f"{f'Scale: {scale}. ' if scale else ''}Config: {experiment.config}. Players: {experiment.player}. "
        "Scores are the first side's, with a 95% interval that covers the games and not the seeds. "
        "Updates, self-play games and minutes are each side's own training, first / second."
    )
    table = "\n".join([header, "|---" * len(headers) + "|", *body])
    return "\n\n".join([f"# {_plain(experiment.title)}", _plain(method), table, "Written by tibgo-jax.\n"])


def to_csv(rows: Sequence[Row]) -> str:
    def flat(row: Row) -> dict[str, Any]:
        low, high = row.interval or (None, None)
        return {
            "grid": row.point,
            "match": row.name,
            "equal": row.equal,
            "score": row.score,
            "interval_low": low,
            "interval_high": high,
            "paper": row.paper / 100 if isinstance(row.paper, float) else row.paper,
            "games": row.games,
            "seeds": " ".join(map(str, row.by_seed)),
            **{
                f"{side}_{key}": row.work[key][i] if row.work else None
                for key in _WORK
                for i, side in enumerate(_SIDES)
            },
            "notes": "; ".join(row.notes),
        }

    return tables.csv_text([flat(row) for row in rows])


def to_plot(title: str, rows: Sequence[Row]) -> bytes:
    has_both = len({row.equal for row in rows}) > 1
    labels = [", ".join(filter(None, [row.point, row.name, f"equal {row.equal}" * has_both])) for row in rows]
    with charts.drawing(7.5, 1.4 + 0.3 * len(rows)) as figure:
        axes = figure.subplots()
        axes.axvline(50, color="#888", linewidth=1)
        ours: dict[str, Any] = {"color": charts.colour(0), "marker": "o", "linestyle": ""}
        theirs: dict[str, Any] = {"color": charts.colour(1), "marker": "D", "linestyle": "", "fillstyle": "none"}
        for place, row in enumerate(rows):
            if row.score is not None and row.interval:
                axes.hlines(place, 100 * row.interval[0], 100 * row.interval[1], color=charts.colour(0))
                axes.plot(100 * row.score, place, **ours)
            else:
                axes.text(1, place, "diverged" if row.has_diverged else "not run", va="center", color="#666")
            if isinstance(row.paper, float):
                axes.plot(row.paper, place, **theirs)
        axes.plot([], [], label="Ours, with its 95% interval", **ours)
        if any(isinstance(row.paper, float) for row in rows):
            axes.plot([], [], label="The paper's", **theirs)
        axes.set_yticks(range(len(rows)), [text.printable(label[:70]) for label in labels])
        axes.set(xlim=(-2, 102), ylim=(len(rows) - 0.5, -0.5), xlabel="The first side's score, in percent")
        figure.suptitle(text.printable(title))
        figure.legend(loc="outside lower center", ncols=2)
        return charts.to_svg(figure)


def _row(trials: Sequence[Trial], store: Store) -> Row:
    played = {}
    notes = []
    for trial in trials:
        outcome = store.outcome(trial.key)
        if outcome is None:
            notes.append(f"seed {trial.seed}: not run")
        elif "pairs" in outcome:
            played[trial.seed] = outcome
        else:
            for side, run, at in zip(_SIDES, trial.runs, outcome["diverged_at"], strict=True):
                which = f"{side}'s source" if run.source and store.divergence(run.source) else side
                notes += [f"seed {trial.seed}: the {which} diverged at iteration {at}"] if at else []
    by_seed = {seed: statistics.mean_score(outcome["pairs"]) for seed, outcome in played.items()}
    has_diverged = any("diverged_at" in (store.outcome(trial.key) or {}) for trial in trials)
    row = Row(trials[0].point, trials[0].name, trials[0].equal, trials[0].paper, by_seed, notes, has_diverged)
    if not played:
        return row
    pairs, distinct = ([pair for outcome in played.values() for pair in outcome[key]] for key in ("pairs", "distinct"))
    work = {
        key: tuple(basic.fmean(outcome["models"][side][key] for outcome in played.values()) for side in (0, 1))
        for key in _WORK
    }
    score = statistics.mean_score(pairs)
    interval = statistics.interval(pairs, distinct)
    return dataclasses.replace(row, games=sum(map(len, pairs)), score=score, interval=interval, work=work)


def _plain(cell: str) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(text.printable(cell).split()))
