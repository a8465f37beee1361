"""A board and its score as plain text."""

import numpy as np

from tibgo_jax.base.coordinates import COLUMNS, to_vertices
from tibgo_jax.drawing.text import result_words
from tibgo_jax.game.rules import Rules
from tibgo_jax.game.state import State
from tibgo_jax.records.counting import Count, Pair


def board_text(state: State, count: Count | None = None) -> str:
    """X is Black and O is White. With a count, an empty point shows its owner in lower case, and a dead stone is #.

    Without one, a banned point is *.
    """
    stones = np.asarray(state.stones)
    empty = np.where(state.banned, "*", ".") if count is None else np.array(list(".xo"))[count.owners]
    marks = np.where(stones == 0, empty, np.array(list(".XO"))[stones])
    marks = (marks if count is None else np.where(count.dead, "#", marks)).reshape(state.size, state.size)
    rows = [f"{state.size - row:2} {' '.join(marks[row])}" for row in range(state.size)]
    return "\n".join(["   " + " ".join(COLUMNS[: state.size]), *rows])


def ending_text(rules: Rules, end: State, result: str) -> str:
    """The result in a sentence, after another if the game ran into the move limit."""
    has_two_passes = np.all(np.asarray(end.recent_moves)[:2] == rules.points)
    is_cut_off = end.is_over and not has_two_passes
    return f"The game reached its limit of {rules.max_moves} moves. " * bool(is_cut_off) + result_words(result)


def dead_vertices(count: Count) -> list[str]:
    return to_vertices(np.flatnonzero(count.dead), len(count.score.ownership))


def score_rows(count: Count) -> dict[str, Pair]:
    return count.parts | {"Total": count.totals}


def score_text(count: Count, result: str) -> str:
    dead = [f"Dead stones (#): {' '.join(dead_vertices(count))}"] if count.dead.any() else []
    lines = [f"{name:22}{black:7g}{white:7g}" for name, (black, white) in score_rows(count).items()]
    return "\n".join(
        [*dead, f"{'':22}{'Black':>7}{'White':>7}", *lines, f"Result: {'draw' if result == '0' else result}"]
    )
