"""An experiment's figures, each as SVG and as PDF."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tibgo_jax.drawing import text
from tibgo_jax.tools.experiments.curves import Curve
from tibgo_jax.tools.experiments.rows import Row
from tibgo_jax.ui import charts

_AXES = {"updates": "Updates", "games": "Self-play games", "minutes": "Minutes"}


def scores(title: str, rows: Sequence[Row]) -> dict[str, bytes]:
    has_several = len({row.equal for row in rows}) > 1
    labels = [", ".join(filter(None, [row.point, row.name, f"equal {row.equal}" * has_several])) for row in rows]
    labels = [label[:70] + _seeds(len(row.by_seed), len(row.folders)) for label, row in zip(labels, rows, strict=True)]
    with charts.drawing(7.5, 1.4 + 0.3 * len(rows)) as figure:
        axes = figure.subplots()
        axes.axvline(50, color="#888", linewidth=1)
        ours: dict[str, Any] = {"color": charts.colour(0), "marker": "o", "linestyle": ""}
        seeds: dict[str, Any] = {"color": "#333", "marker": "|", "markersize": 9, "linestyle": ""}
        theirs: dict[str, Any] = {"color": charts.colour(1), "marker": "D", "linestyle": "", "fillstyle": "none"}
        for place, row in enumerate(rows):
            if row.score is not None and row.interval:
                axes.hlines(place, 100 * row.interval[0], 100 * row.interval[1], color=charts.colour(0))
                axes.plot([100 * each for each in row.by_seed.values()], [place] * len(row.by_seed), **seeds)
                axes.plot(100 * row.score, place, **ours)
            else:
                axes.text(1, place, "diverged" if row.has_diverged else "not run", va="center", color="#666")
            if isinstance(row.paper, float):
                axes.plot(row.paper, place, **theirs)
        axes.plot([], [], label="Ours, with its 95% interval", **ours)
        axes.plot([], [], label="Each seed", **seeds)
        if any(isinstance(row.paper, float) for row in rows):
            axes.plot([], [], label="The paper's", **theirs)
        axes.set_yticks(range(len(rows)), [text.printable(label) for label in labels])
        axes.set(xlim=(-2, 102), ylim=(len(rows) - 0.5, -0.5), xlabel="The first side's score, in percent")
        figure.suptitle(text.printable(title))
        figure.legend(loc="outside lower center", ncols=3)
        return {".svg": charts.to_svg(figure), ".pdf": charts.to_pdf(figure)}


def elo(title: str, anchor: str, curves: Sequence[Curve]) -> dict[str, bytes]:
    with charts.drawing(9, 3.3 + 0.2 * len(curves)) as figure:
        panels = figure.subplots(1, len(_AXES), sharey=True)
        lines = []
        for number, curve in enumerate(curves):
            ratings = np.array([[point["elo"] for point in points] for points in curve.by_seed.values()])
            colour = charts.colour(number)
            for axes, key in zip(panels, _AXES, strict=True):
                work = np.mean([[point[key] for point in points] for points in curve.by_seed.values()], 0)
                axes.fill_between(work, ratings.min(0), ratings.max(0), color=colour, alpha=0.18, linewidth=0)
                (line,) = axes.plot(work, ratings.mean(0), color=colour, marker="o", markersize=3)
            lines.append(line)
        for axes, name in zip(panels, _AXES.values(), strict=True):
            axes.set(xlabel=name, xlim=(0, None))
        panels[0].set(ylabel=text.printable(f"Elo above {anchor[:30]}"))
        figure.suptitle(text.printable(title))
        labels = [text.printable(curve.label[:110]) + _seeds(len(curve.by_seed), curve.seeds) for curve in curves]
        key = "The mean of the seeds, in a band from the lowest to the highest"
        figure.legend(lines, labels, loc="outside lower center", title=key)
        return {".svg": charts.to_svg(figure), ".pdf": charts.to_pdf(figure)}


def _seeds(shown: int, planned: int) -> str:
    """A figure must not pass off the seeds that did not diverge as all."""
    return f" ({shown} of {planned} seeds)" if 0 < shown < planned else ""
