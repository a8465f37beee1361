"""`tibgo score`."""

import dataclasses
import functools
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from tibgo_jax.base.errors import UserError
from tibgo_jax.cli.options import AsItStands, AsJson, RulesName, Size, print_json, rules_for_records
from tibgo_jax.drawing.text import printable
from tibgo_jax.game.rules import Rules
from tibgo_jax.records import sgf_text

Scored = tuple[dict[str, Any], str]  # a game as data and as text


def command(
    files: Annotated[list[str], typer.Argument(metavar="FILE.sgf...", help="Game records.")],
    rules: RulesName = None,
    size: Size = None,
    as_it_stands: AsItStands = False,
    as_json: AsJson = False,
) -> None:
    """Replay records, take the dead stones off, and count. --size is for files that state none."""
    score = functools.partial(_score_game, rules=rules_for_records(rules, size), size=size, as_it_stands=as_it_stands)
    rows = []
    for file in files:
        for row, shown in _score_file(file, score):
            rows.append(row)
            if "error" in row:
                print(printable(f"error: {shown}"), file=sys.stderr)
            elif not as_json:
                print(printable(shown), end="\n\n")
    if as_json:
        print_json(rows)
    if any("error" in row for row in rows):
        raise typer.Exit(2)


def _score_file(file: str, score: Callable[[str], Scored]) -> Iterator[Scored]:
    try:
        games = sgf_text.Collection.read(Path(file)).games
    except UserError as error:
        yield {"file": file, "game": 1, "error": str(error)}, f"{file}: {error}"
        return
    for number, game in enumerate(games, 1):
        try:
            row, shown = score(sgf_text.checked_length(game))
        except UserError as error:
            row = {"error": str(error)}
            shown = str(error)
        yield {"file": file, "game": number} | row, f"{file}{f', game {number}' * (len(games) > 1)}: {shown}"


def _score_game(game: str, rules: Rules | None, size: int | None, as_it_stands: bool) -> Scored:
    from tibgo_jax.base.hardware import starting
    from tibgo_jax.records import counting, sgf
    from tibgo_jax.ui.boards import board_text, dead_vertices, score_text

    starting.for_playing()
    record = sgf.parse_game(game, rules, size)
    state = record.state()
    count = counting.count(dataclasses.replace(record, counting=None) if as_it_stands else record)
    is_finished = counting.has_ended(record, state)
    parts = ("area", "corners", "centre", "symbols", "groups", "group_tax")
    others = {
        name.lower(): list(count.parts[name])
        for name in count.parts.keys() & {"Territory", "Prisoners", "Handicap", "Button"}
    }
    row = {
        "moves": len(record.moves),
        "score": count.lead,
        "result": counting.result(record, count),
        "rules": record.rules.base,
        "size": record.rules.size,
        "komi": record.rules.komi,
        "black": record.black,
        "white": record.white,
        "recorded_result": record.result,
        "finished": is_finished,
        "doubts": (doubts := counting.doubts(record, count, is_finished=is_finished)),
        "counting": count.method,
        "dead": dead_vertices(count),
        "breakdown": {part: getattr(count.score, part).tolist() for part in parts} | dict(sorted(others.items())),
    }
    named = "Territory" if count.method == "territory" else record.rules.base.capitalize()
    board = f"{named} rules, {record.rules.size}×{record.rules.size}, komi {record.rules.komi:g}"
    heading = f"{board}, {len(record.moves)} moves; Black {record.black or '?'}, White {record.white or '?'}"
    recorded = f" (the record says {record.result})" if record.result not in ("", row["result"]) else ""
    return row, "\n".join(
        [heading, board_text(state, count), score_text(count, counting.result(record, count)) + recorded, *doubts]
    )
