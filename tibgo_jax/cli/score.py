"""`tibgo score`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from tibgo_jax.cli.options import AsJson, RulesName, Size, print_json, rules_for_records
from tibgo_jax.errors import UserError
from tibgo_jax.rules.config import Rules
from tibgo_jax.views.text import printable


def command(
    files: Annotated[list[str], typer.Argument(metavar="FILE.sgf...", help="Game records.")],
    rules: RulesName = None,
    size: Size = None,
    as_json: AsJson = False,
) -> None:
    """Replay records, and score each final board as it stands. --size is for files that state none."""
    chosen = rules_for_records(rules, size)
    rows = []
    for file in files:
        for row, shown in _score_file(file, chosen, size):
            rows.append(row)
            if "error" in row:
                print(printable(f"error: {shown}"), file=sys.stderr)
            elif not as_json:
                print(printable(shown), end="\n\n")
    if as_json:
        print_json(rows)
    if any("error" in row for row in rows):
        raise typer.Exit(2)


def _score_file(file: str, rules: Rules | None, size: int | None) -> Iterator[tuple[dict[str, Any], str]]:
    """Each game as data and as text."""
    import numpy as np

    from tibgo_jax.formats import referee, sgf
    from tibgo_jax.hardware import accelerators
    from tibgo_jax.views.boards import board_text, score_text

    accelerators.share()
    records = list(sgf.read_each(Path(file), rules, size))
    for number, record in enumerate(records, 1):
        title = f"{file}, game {number}" if len(records) > 1 else file
        row: dict[str, Any] = {"file": file, "game": number}
        try:
            if isinstance(record, UserError):
                raise record
            state = record.state()
        except UserError as error:
            yield row | {"error": str(error)}, f"{title}: {error}"
            continue
        score, moves = referee.score(record.rules, state), len(record.moves)
        parts = ("area", "corners", "centre", "symbols", "groups", "group_tax")
        row |= {
            "moves": moves,
            "score": float(score.total),
            "rules": record.rules.base,
            "size": record.rules.size,
            "komi": record.rules.komi,
            "black": record.black,
            "white": record.white,
            "recorded_result": record.result,
            "breakdown": {part: getattr(score, part).tolist() for part in parts},
        }
        board = f"{record.rules.base.capitalize()} rules, {record.rules.size}×{record.rules.size}"
        players = f"Black {record.black or '?'}, White {record.white or '?'}"
        recorded = f" (the record says {record.result})" if record.result else ""
        heading = f"{title}: {board}, komi {record.rules.komi:g}, {moves} moves; {players}"
        yield (
            row,
            "\n".join([heading, board_text(state, np.asarray(score.ownership)), score_text(score) + recorded]),
        )
