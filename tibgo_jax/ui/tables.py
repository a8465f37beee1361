"""The results of a tournament, from its summary: as tables, and as CSV. No JAX."""

import csv
import io
from collections.abc import Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from tibgo_jax.drawing import text

Summary = dict[str, Any]


def show_tournament(out: Console, summary: Summary) -> None:
    out.print(_matches(summary))
    out.print(_cross_table(summary))
    elo, error = (round(summary["first_move_advantage"][key]) for key in ("elo", "error"))
    out.print(f"Moving first is worth {elo:+d} ± {error} Elo. All intervals are 95%.")
    for name, caution in summary["cautions"].items():
        out.print(text.printable(f"{name}: {caution}"), soft_wrap=True)
    for match in summary["matches"]:
        notes = [f"void {failure}" for failure in match["failures"]]
        if match["verdict"]:
            notes.append(f"sequential test after {match['games']} games: {match['verdict']}")
        for note in notes:
            out.print(text.printable(f"{match['first']} against {match['second']}: {note}"), soft_wrap=True)


def to_csv(summary: Summary) -> str:
    """One row a match."""
    ratings = {rating["player"]: rating for rating in summary["ratings"]}
    rows = []
    for match in summary["matches"]:
        row = {key: value for key, value in match.items() if key not in ("interval", "failures")}
        row["interval_low"], row["interval_high"] = match["interval"]
        row["void_games"] = len(match["failures"])
        for side in ("first", "second"):
            row |= {
                f"{side}_elo": ratings[match[side]]["elo"],
                f"{side}_elo_error": ratings[match[side]]["error"],
            }
        rows.append(row)
    return csv_text(rows)


def csv_text(rows: Sequence[dict[str, Any]]) -> str:
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, list(rows[0]))
    writer.writeheader()
    writer.writerows(
        {key: _as_text(cell) if isinstance(cell, str) else cell for key, cell in row.items()} for row in rows
    )
    return buffer.getvalue()


def csv_bytes(table: str) -> bytes:
    """The byte-order mark is how spreadsheets tell UTF-8."""
    return table.encode("utf-8-sig", "replace")


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) or name[:1].isspace() else name


def plain_table(names: list[str], numbers: list[str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for header in names:
        table.add_column(header, overflow="fold")
    for header in numbers:
        table.add_column(header, justify="right", overflow="fold")
    return table


def _matches(summary: Summary) -> Table:
    table = plain_table(["Player", "Against"], ["W-D-L", "Score", "As Black", "As White", "Margin", "Distinct"])
    for match in summary["matches"]:
        table.add_row(
            text.printable(match["first"]),
            text.printable(match["second"]),
            f"{match['wins']}-{match['draws']}-{match['losses']}",
            text.score_with_interval(match["score"], match["interval"]),
            text.percent(match["score_as_black"]),
            text.percent(match["score_as_white"]),
            "-" if match["mean_margin"] is None else f"{match['mean_margin']:+.1f}",
            str(match["distinct_games"]),
        )
    return table


def _cross_table(summary: Summary) -> Table:
    scores = {}
    for match in summary["matches"]:
        if match["score"] is not None:
            scores[match["first"], match["second"]] = f"{match['score']:.0%}"
            scores[match["second"], match["first"]] = f"{1 - match['score']:.0%}"
    ranked = sorted(summary["ratings"], key=lambda rating: (rating["elo"] is None, -(rating["elo"] or 0)))
    table = plain_table(["#", "Player"], ["Elo", *(str(place + 1) for place in range(len(ranked)))])
    for place, rating in enumerate(ranked):
        name = rating["player"]
        if name == summary["anchor"]:
            elo = "0 (anchor)"
        else:
            elo = "-" if rating["elo"] is None else f"{rating['elo']:.0f} ± {rating['error']:.0f}"
        cells = [scores.get((name, other["player"]), "") for other in ranked]
        table.add_row(str(place + 1), text.printable(name), elo, *cells)
    return table
