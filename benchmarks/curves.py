"""Elo against minutes of training, as a picture. docs/methods.md shows it.

python benchmarks/curves.py RUN... [--out docs/curves.svg] [--force]
"""

import functools
from pathlib import Path
from typing import Annotated

import typer

from tibgo_jax import survey
from tibgo_jax.api import run_lineup
from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.runs.outputs import Output
from tibgo_jax.views import charts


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
    play = functools.partial(run_lineup, options=MatchOptions(games=games, seed=seed), quiet=False)
    rated = survey.rated([survey.read_run(run) for run in runs], play, rungs=rungs, simulations=sims, anchor=anchor)
    points = [[(rung.minutes, rung.elo, rung.error) for rung in run.rungs] for run in rated]
    output.write(charts.ratings(points, f"Elo at {sims} simulations", [run.name for run in runs]))


if __name__ == "__main__":
    typer.run(main)
