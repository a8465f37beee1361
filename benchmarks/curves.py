"""Elo against minutes of training, as a picture. docs/training.md shows it.

python benchmarks/curves.py RUN... [--out docs/curves.svg] [--force]
"""

from pathlib import Path
from typing import Annotated

import typer

from tibgo_jax import detect_hardware
from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.base.outputs import Output
from tibgo_jax.tools.report import summaries
from tibgo_jax.ui import charts


def main(
    runs: Annotated[list[Path], typer.Argument()],
    out: Path = Path("docs/curves.svg"),
    anchor: str | None = None,
    rungs: int = 5,
    games: int = 32,
    sims: int = 16,
    seed: int = 0,
    force: bool = False,
) -> None:
    output = Output.claim(out, ".svg", overwrite=force)
    detect_hardware()
    options = MatchOptions(games=games, seed=seed)
    rated = summaries.rated(
        [summaries.read_run(run) for run in runs], options, rungs=rungs, simulations=sims, anchor=anchor
    )
    points = [[(rung.minutes, rung.elo, rung.error) for rung in run.rungs] for run in rated]
    output.write(charts.ratings(points, f"Elo at {sims} simulations", [run.name for run in runs]))


if __name__ == "__main__":
    typer.run(main)
