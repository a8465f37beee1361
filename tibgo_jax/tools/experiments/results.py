"""All that an experiment has come to so far, and the files that show it."""

import dataclasses
import functools
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import Any

from tibgo_jax.drawing import cards
from tibgo_jax.tools.experiments import plots, rows
from tibgo_jax.tools.experiments.config import Experiment
from tibgo_jax.tools.experiments.curves import Curve
from tibgo_jax.tools.experiments.rows import Row
from tibgo_jax.ui import charts, tables


@dataclasses.dataclass(frozen=True)
class Results:
    experiment: Experiment = dataclasses.field(repr=False)
    scale: str
    rows: Sequence[Row] = dataclasses.field(repr=False)
    curves: Sequence[Curve] = dataclasses.field(repr=False)
    files: list[Path] = dataclasses.field(default_factory=list)  # that were written

    def summary(self) -> list[dict[str, Any]]:
        """Plain data: the CSV's rows."""
        return [rows.flat(row) for row in self.rows]

    @functools.cached_property
    def contents(self) -> dict[str, bytes]:
        """Of each file, by the end of its name."""
        title = self.experiment.title
        found = {
            ".md": rows.to_markdown(self.experiment, self.scale, self.rows).encode(),
            ".csv": tables.csv_bytes(tables.csv_text(self.summary())),
            **plots.scores(title, self.rows),
        }
        if self.experiment.curves and self.curves:
            points = [
                {"curve": curve.label, "seed": seed, **point}
                for curve in self.curves
                for seed, points in curve.by_seed.items()
                for point in points
            ]
            figures = plots.elo(title, self.experiment.curves.anchor, self.curves)
            files = figures | {".csv": tables.csv_bytes(tables.csv_text(points))}
            found |= {f"-curves{suffix}": contents for suffix, contents in files.items()}
        return found

    def _repr_html_(self) -> str:
        headers, *lines = rows.cells(self.experiment, self.rows)
        figures = {".svg": "The scores", "-curves.svg": "Elo against updates, games and minutes"}
        return f"<p>{escape(rows.method(self.experiment, self.scale))}</p>{cards.table(headers, lines)}" + "".join(
            charts.image(self.contents[end], what) for end, what in figures.items() if end in self.contents
        )
