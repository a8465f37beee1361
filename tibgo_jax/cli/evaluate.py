"""`tibgo eval`."""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.arena.limits import check_records_fit
from tibgo_jax.arena.lineup import line_up
from tibgo_jax.base import stopping
from tibgo_jax.base.outputs import Output
from tibgo_jax.cli.options import AsJson, Force, RulesName, Seed, Size, print_json
from tibgo_jax.drawing import text
from tibgo_jax.ui import tables
from tibgo_jax.ui.running import run_lineup, say_interrupted

_USUAL = MatchOptions()


def command(
    players: Annotated[
        list[str],
        typer.Argument(
            metavar="PLAYER...",
            help="RUN, RUN@ITERATION, a model file, pretrained, random, rollouts, patterns, minimax, gnugo, katago "
            "or gtp:COMMAND, then options: runs/cpu,sims=0 or gnugo,level=1.",
        ),
    ],
    games: Annotated[int, typer.Option(help="Games in each match.")] = _USUAL.games,
    seed: Seed = _USUAL.seed,
    rules: RulesName = None,
    size: Size = None,
    ladder: Annotated[bool, typer.Option("--ladder", help="Enter each run as its saved iterations.")] = False,
    rungs: Annotated[int, typer.Option(help="The most iterations of a run on the ladder.")] = 8,
    anchor: Annotated[str | None, typer.Option(metavar="PLAYER", help="The player rated 0.")] = None,
    sprt: Annotated[
        float | None,
        typer.Option(metavar="ELO", help="Stop a match once a gap this large is told either way."),
    ] = None,
    opening_moves: Annotated[int, typer.Option(help="Random moves that begin each pair.")] = _USUAL.opening_moves,
    batch: Annotated[int | None, typer.Option(help="Boards that a player searches at once.")] = None,
    as_json: AsJson = False,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write one row a match.")] = None,
    sgf: Annotated[Path | None, typer.Option(metavar="FILE", help="Write all games as one collection.")] = None,
    force: Force = False,
) -> None:
    """Play a match, a round robin or a ladder, and rate the players."""
    options = _USUAL.replace(games=games, seed=seed, sprt=sprt, opening_moves=opening_moves, batch=batch)
    lineup = line_up(players, rules=rules, size=size, ladder=rungs if ladder else None, anchor=anchor)
    table = Output.claim(csv, ".csv", overwrite=force) if csv else None
    records = Output.claim(sgf, ".sgf", overwrite=force) if sgf else None
    if table and records:
        table.check_apart(records)
    check_records_fit(lineup, options)

    from tibgo_jax.base.hardware import starting

    starting.for_playing()
    status = 0
    try:
        with stopping.sigterm_as_ctrl_c():
            tournament = run_lineup(lineup, options, quiet=as_json)
    except stopping.Interrupted as stop:
        tournament, status = stop.so_far, stopping.INTERRUPTED
        table, records = (output and output.for_a_part() for output in (table, records))
        say_interrupted(table, records)
        if not as_json:
            tables.show_tournament(text.console(), tournament.summary())
    summary = tournament.summary()
    if as_json:
        print_json(summary)
    with contextlib.ExitStack() as writes:  # each is tried, even if the other fails
        if table:
            writes.callback(table.write, tables.csv_bytes(tables.to_csv(summary)))
        if records:
            from tibgo_jax.records.sgf import to_sgf

            played = (game.record for match in tournament.matches for game in match.games)
            writes.callback(records.write, b"".join(map(to_sgf, played)))
    raise typer.Exit(status or int(any(match["failures"] for match in summary["matches"])))
