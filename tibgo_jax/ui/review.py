"""A review's summary for people: as a table, and as notes in the game's SGF."""

from typing import Any

from rich.console import Console

from tibgo_jax.base.coordinates import to_action
from tibgo_jax.drawing import text
from tibgo_jax.records.game_tree import GameTree
from tibgo_jax.ui.tables import Summary, plain_table

_LINE = 6  # moves of a best line that the table shows


def show_review(out: Console, summary: Summary) -> None:
    table = plain_table(["#", "Move"], ["Black's win rate", "Lead", "Lost"])
    table.add_column("Best line")
    for row in summary["moves"]:
        mark = " ?" * (row["number"] in summary["mistakes"])
        table.add_row(
            str(row["number"]),
            f"{row['colour'][0].upper()} {row['move']}{mark}",
            f"{row['win_rate']:.0%}",
            text.lead(row["lead"]),
            f"{row['win_rate_lost']:.0%}" if row["win_rate_lost"] >= 0.005 else "",
            " ".join(row["best_line"][:_LINE]),
        )
    players = f"Black {summary['black'] or '?'}, White {summary['white'] or '?'}"
    out.print(text.printable(f"{players}; judged by {summary['player']}. {summary['caution']}".strip()), soft_wrap=True)
    out.print(table)
    out.print("The largest mistakes:" if summary["mistakes"] else "No mistake found.")
    for number in summary["mistakes"]:
        row = summary["moves"][number - 1]
        out.print(f"  Move {number}, {row['colour'].capitalize()} {row['move']}: {cost_text(row)}", soft_wrap=True)
        for reason in row["reasons"]:
            out.print(f"    {reason['text']}", soft_wrap=True)


def annotated(tree: GameTree, summary: Summary) -> GameTree:
    """Each move gains a comment, and each of the largest mistakes a variation."""
    comments = {0: f"Judged by {summary['player']}. {summary['caution']}".strip() + f"\n{_outlook(summary['start'])}"}
    lines = {}
    for row in summary["moves"]:
        comments[row["number"]] = f"{_outlook(row)}\nThe best line from the move before: {' '.join(row['best_line'])}"
        if row["number"] in summary["mistakes"]:
            comments[row["number"]] += "\n".join(
                ["", f"A mistake: {cost_text(row)}", *(each["text"] for each in row["reasons"])]
            )
            lines[row["number"] - 1] = [to_action(vertex, tree.record.rules.size) for vertex in row["best_line"]]
    return tree.annotated(comments, lines)


def _outlook(row: dict[str, Any]) -> str:
    return text.outlook(row["win_rate"], row["lead"])


def cost_text(row: dict[str, Any]) -> str:
    points = "" if row["points_lost"] is None else f" and {row['points_lost']:.1f} points"
    return f"it lost {row['win_rate_lost']:.0%} of the win rate{points}. Better: {row['best_line'][0]}."
