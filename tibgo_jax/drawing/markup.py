"""What a record or a review draws on a board: marks, labels, lines of play, and variations."""

import dataclasses
import math
from collections.abc import Iterable, Sequence
from html import escape

import numpy as np

from tibgo_jax.base.coordinates import BLACK, to_vertex
from tibgo_jax.drawing import svg
from tibgo_jax.drawing.svg import Board
from tibgo_jax.drawing.text import printable

_SHAPES = {  # by SGF's names
    "TR": '<path d="M0 -29L26 17H-26Z"/>',
    "SQ": '<rect x="-22" y="-22" width="44" height="44"/>',
    "CR": '<circle r="27"/>',
    "MA": '<path d="M-21 -21L21 21M21 -21L-21 21"/>',
    "SL": '<rect x="-38" y="-38" width="76" height="76" rx="8" stroke-dasharray="12 9"/>',
}
_MOST_LETTERS = 6
_LINE_MOVES = 6


@dataclasses.dataclass(frozen=True)
class Mark:
    kind: str  # a shape, "LB" for a label, "LN" for a line or "AR" for an arrow
    point: int
    label: str = ""  # from a file
    end: int = 0  # of a line or an arrow


def marks_overlay(marks: Iterable[Mark], state: Board) -> str:
    return "".join(_mark(mark, int(state.stones[mark.point]), state.size) for mark in marks)


def variations_overlay(moves: Iterable[tuple[int, int]], size: int) -> str:
    """A small stone for each (colour, action) that could come next."""
    return "".join(
        _at(
            action,
            size,
            "variation",
            f'<circle r="24" fill="{svg.STONES[colour]}" opacity="0.6" stroke="{svg.INK}" stroke-width="3"/>',
        )
        for colour, action in moves
        if action < size**2
    )


def mistake_overlay(state: Board, played: int, better: Sequence[int], named: Iterable[int]) -> str:
    """On the position before: the move played, the better line by number, and the points that the reasons name."""
    size = state.size
    taken = {*np.flatnonzero(state.stones).tolist(), size**2}
    drawn = [_at(point, size, "named", _outline(_SHAPES["TR"], svg.ALARM)) for point in named]
    for number, action in enumerate(better[:_LINE_MOVES], 1):
        if action in taken:  # a pass, or a point that a capture has cleared: the picture can follow no further
            break
        taken.add(action)
        colour = int(state.to_play) * (-1) ** (number - 1)
        stone = f'<circle r="44" fill="{svg.STONES[colour]}" opacity="0.72"/>'
        drawn.append(_at(action, size, "better", stone + _label(str(number), svg.STONES[-colour])))
    if played < size**2:
        question = "" if played in taken else f'<circle r="44" fill="#fff" opacity="0.85"/>{_label("?", svg.ALARM)}'
        drawn.append(_at(played, size, "mistake", question + _outline('<circle r="45"/>', svg.ALARM)))
    return "".join(drawn) + svg.hint_overlay(better[0], size)


def _mark(mark: Mark, stone: int, size: int) -> str:
    ink = svg.STONES[-BLACK] if stone == BLACK else svg.STONES[BLACK]
    if mark.kind in _SHAPES:
        return _at(mark.point, size, "mark", _outline(_SHAPES[mark.kind], ink))
    if mark.kind == "LB":  # it hides the board's lines, or the ring of the last move
        ground = f'<circle r="36" fill="{svg.STONES.get(stone, svg.WOOD)}"/>'
        return _at(mark.point, size, "label", ground + _label(printable(mark.label[:_MOST_LETTERS]), ink))
    down, right = np.subtract(divmod(mark.end, size), divmod(mark.point, size)) * svg.CELL
    length = round(math.hypot(down, right))
    head = f"M{length - 34} -20L{length} 0L{length - 34} 20" * (mark.kind == "AR")
    line = f'<path transform="rotate({math.degrees(math.atan2(down, right)):.1f})" d="M0 0H{length}{head}"/>'
    return _at(mark.point, size, "line", _outline(line, svg.ALARM))


def _at(point: int, size: int, kind: str, content: str) -> str:
    place = f'transform="translate({svg.place(point, size)})"'
    return f'<g class="{kind}" data-point="{to_vertex(point, size)}" {place}>{content}</g>'


def _outline(shape: str, colour: str) -> str:
    return f'<g fill="none" stroke="{colour}" stroke-width="8" stroke-linejoin="round">{shape}</g>'


def _label(words: str, colour: str) -> str:
    font = min(54, 130 // max(len(words), 1))
    return f'<text dy="0.35em" fill="{colour}" font-size="{font}" font-weight="600">{escape(words)}</text>'
