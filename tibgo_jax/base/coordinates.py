"""Colours, actions and GTP vertices. An action is `row * size + column`, row 0 on top; `size**2` passes."""

import re
from collections.abc import Iterable

from tibgo_jax.base.errors import OffBoardError, UserError

BLACK, WHITE = 1, -1
COLOUR_NAMES = {BLACK: "Black", WHITE: "White"}
COLOUR_WORDS = {"b": BLACK, "black": BLACK, "w": WHITE, "white": WHITE}
DRAWS = ("0", "draw", "jigo")  # as records state them, in lower case
COLUMNS = "ABCDEFGHJKLMNOPQRST"
MIN_SIZE, MAX_SIZE = 5, 19


def to_colour(word: str) -> int:
    if str(word).lower() not in COLOUR_WORDS:
        raise UserError(f"{word!r} is not a colour: choose black or white")
    return COLOUR_WORDS[word.lower()]


def to_vertex(action: int, size: int) -> str:
    if action == size**2:
        return "pass"
    row, column = divmod(action, size)
    return f"{COLUMNS[column]}{size - row}"


def to_vertices(actions: Iterable[int], size: int) -> list[str]:
    return [to_vertex(int(action), size) for action in actions]


def to_action(vertex: str, size: int) -> int:
    if vertex.lower() == "pass":
        return size**2
    parts = re.fullmatch(r"([A-HJ-Z])([0-9]{1,2})", vertex.upper())
    if not parts:
        raise UserError(f"{vertex!r} is not a vertex such as C3 (columns skip the letter I)")
    column, row = COLUMNS.find(parts[1]), size - int(parts[2])
    if not (0 <= column < size and 0 <= row < size):
        raise OffBoardError(f"{vertex} is off the {size}×{size} board")
    return row * size + column


def neighbours(point: int, size: int) -> list[int]:
    row, column = divmod(point, size)
    around = ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1))
    return [r * size + c for r, c in around if 0 <= r < size and 0 <= c < size]


def corners(size: int) -> list[int]:
    return [0, size - 1, size * (size - 1), size**2 - 1]


def centre(size: int) -> list[int]:
    """The centre point; an even board has none."""
    return [size**2 // 2] if size % 2 else []
