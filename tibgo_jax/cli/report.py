"""`tibgo report`."""

from pathlib import Path
from typing import Annotated

import typer

from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.base.outputs import Output, is_unchanged
from tibgo_jax.cli.options import Force, Seed
from tibgo_jax.drawing.text import printable
from tibgo_jax.players.analysis.config import REPORT_GAMES, REPORT_RUNGS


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
    output = Output.claim(out, ".html", overwrite=force, is_own=is_unchanged)
    options = MatchOptions.parse({"games": games, "seed": seed})

    from tibgo_jax.base.hardware import starting
    from tibgo_jax.tools.report.page import report

    starting.for_playing()
    output.write(report(runs, options, rungs, sims))
    if not output.is_stream():  # which may be where this would go
        print(printable(f"Wrote {out}."))
