"""`tibgo report`."""

from pathlib import Path
from typing import Annotated

import typer

from tibgo_jax import api
from tibgo_jax.analysis.config import REPORT_GAMES, REPORT_RUNGS
from tibgo_jax.cli.options import Force, Seed
from tibgo_jax.views.text import printable


def command(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Run folders. They may still be training.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The page to write.")] = Path("report.html"),
    rungs: Annotated[int, typer.Option(help="The most saved models of a run that are rated.")] = REPORT_RUNGS,
    games: Annotated[int, typer.Option(help="Games in each pairing.")] = REPORT_GAMES,
    sims: Annotated[int, typer.Option(min=0, help="Simulations a move in those games.")] = 0,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Write one HTML page with runs' curves, ratings, openings and sample games."""
    api.write_report(out, runs, rungs=rungs, games=games, sims=sims, seed=seed, overwrite=force)
    print(printable(f"Wrote {out}."))
