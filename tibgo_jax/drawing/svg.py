"""Boards as SVG, for the browser, reports and notebooks. Point (row, column) lies at (column, row) × CELL.

The pictures hold no ids, styles or scripts, so any number can stand in one page.
"""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from tibgo_jax.base.coordinates import BLACK, COLOUR_NAMES, COLUMNS, centre, to_vertex

CELL = 100
WOOD = "#e4b86e"
INK = "#5a401b"
ALARM = "#b3261e"
_POLICY = "#1c62b9"
_VISITS = "#0b7350"
STONES = {1: "#1c1d21", -1: "#faf8f2"}
_SHOWN = 0.01  # the least share of the policy that gets a mark


class Board(Protocol):
    """What is drawn of a game's state."""

    @property
    def size(self) -> int: ...
    @property
    def stones(self) -> Any: ...  # int8[P]

    banned: Any  # bool[P]
    recent_moves: Any  # newest first
    to_play: Any
    is_over: Any


def board_svg(state: Board, overlay: str = "", *, width: int = 360) -> str:
    """The position with its last move and banned points marked. `overlay` is drawn on top."""
    stones = np.asarray(state.stones)
    placed = "".join(stone(point, int(stones[point]), state.size) for point in np.flatnonzero(stones).tolist())
    turn = "the game is over" if state.is_over else f"{COLOUR_NAMES[int(state.to_play)]} to play"
    return frame(state.size, placed + marks(state) + overlay, f"{state.size}×{state.size} board, {turn}", width)


def frame(size: int, content: str, label: str, width: int) -> str:
    """The empty board under `content`."""
    end = (size - 1) * CELL
    margin = 92 + 2 * size  # the coordinates grow with the board, to stay legible
    side = end + 2 * margin
    lines = "".join(f"M0 {at}H{end}M{at} 0V{end}" for at in range(CELL, end, CELL))
    near = 2 if size < 13 or size == 17 else 3  # the traditional board has its stones on the third line
    hoshi = [row * size + column for row in (near, size - 1 - near) for column in (near, size - 1 - near)]
    dots = "".join(_circle(point, size, 8, f'fill="{INK}"') for point in {*hoshi * (size >= 7), *centre(size)})
    names = "".join(
        _text(i * CELL, beside, COLUMNS[i]) + _text(beside, i * CELL, str(size - i))
        for i in range(size)
        for beside in (-78, end + 78)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{-margin} {-margin} {side} {side}" width="{width}" '
        f'height="{width}" role="img" aria-label="{label}" data-cell="{CELL}" '
        'font-family="system-ui, sans-serif" text-anchor="middle">'
        f'<rect x="{-margin}" y="{-margin}" width="{side}" height="{side}" rx="{side // 60}" fill="{WOOD}"/>'
        f'<path d="{lines}" stroke="{INK}" stroke-width="2.5"/>'
        f'<rect width="{end}" height="{end}" fill="none" stroke="{INK}" stroke-width="5"/>'
        f'{dots}<g fill="{INK}" font-size="{24 + size}">{names}</g>{content}</svg>'
    )


def stone(point: int, colour: int, size: int) -> str:
    sheen, rim = ("0.13", "#000") if colour == BLACK else ("0.9", "#9c9483")
    return (
        f'<g transform="translate({place(point, size)})" class="{COLOUR_NAMES[colour].lower()}" '
        f'data-vertex="{to_vertex(point, size)}"><circle cx="3" cy="5" r="47" opacity="0.25"/>'
        f'<circle r="47" fill="{STONES[colour]}" stroke="{rim}" stroke-width="1.5"/>'
        f'<ellipse cy="-22" rx="20" ry="12" transform="rotate(-40)" fill="#fff" opacity="{sheen}"/></g>'
    )


def marks(state: Board) -> str:
    """A ring on the last move, and a cross on each banned point."""
    size = state.size
    last = int(state.recent_moves[0])
    stones = np.asarray(state.stones)
    ring = ""
    if 0 <= last < size**2 and stones[last]:
        ring = _circle(last, size, 21, f'class="last" fill="none" stroke="{STONES[-stones[last]]}" stroke-width="7"')
    return ring + "".join(
        f'<path class="banned" data-vertex="{to_vertex(point, size)}" transform="translate({place(point, size)})" '
        f'd="M-22 -22L22 22M22 -22L-22 22" stroke="{ALARM}" stroke-width="11" stroke-linecap="round"/>'
        for point in np.flatnonzero(state.banned).tolist()
    )


def policy_overlay(policy: np.ndarray, size: int) -> str:
    """Each likely point with its chance in percent."""
    likely = np.flatnonzero(policy[:-1] >= min(_SHOWN, policy.max() / 2 + 1e-9)).tolist()
    return _discs({point: f"{100 * policy[point]:.0f}" for point in likely}, policy, size, _POLICY)


def visits_overlay(visits: np.ndarray, size: int) -> str:
    return _discs({point: str(visits[point]) for point in np.flatnonzero(visits[:-1]).tolist()}, visits, size, _VISITS)


def ownership_overlay(ownership: np.ndarray, state: Board) -> str:
    """A square of the likely owner's colour, larger when surer. A stone gets one only if it is likely to be lost."""
    owners = np.sign(ownership).astype(int)
    squares = []
    for point in np.flatnonzero((np.abs(ownership) > 0.1) & (owners != np.asarray(state.stones))).tolist():
        half = round(23 * float(abs(ownership[point])) ** 0.75)
        squares.append(
            f'<rect class="owner" transform="translate({place(point, state.size)})" x="{-half}" y="{-half}" '
            f'width="{2 * half}" height="{2 * half}" rx="4" fill="{STONES[owners[point]]}"/>'
        )
    return "".join(squares)


def count_overlay(owners: np.ndarray, dead: np.ndarray, state: Board) -> str:
    """A finished board: each dead stone is faded, and each point that counts has its owner's square."""
    veils = (
        _circle(
            point,
            state.size,
            52,
            f'class="dead" data-vertex="{to_vertex(point, state.size)}" fill="{WOOD}" opacity="0.6"',
        )
        for point in np.flatnonzero(dead).tolist()
    )
    return "".join(veils) + ownership_overlay(owners, state)


def hint_overlay(action: int, size: int) -> str:
    ring = f'class="hint" fill="none" stroke="{_VISITS}" stroke-width="11"'
    return _circle(action, size, 47, ring) if action < size**2 else ""


def _discs(labels: Mapping[int, str], weights: np.ndarray, size: int, colour: str) -> str:
    discs = []
    for point, label in labels.items():
        share = float(weights[point] / weights.max()) ** 0.5
        ink = "#fff" if share > 0.6 else "#10151c"
        font = min(40, 130 // len(label))
        discs.append(
            f'<g class="disc" transform="translate({place(point, size)})"><circle r="41" fill="#fff"/>'
            f'<circle r="41" fill="{colour}" opacity="{0.15 + 0.85 * share:.2f}"/>'
            f'<g fill="{ink}" font-size="{font}" font-weight="600">{_text(0, 0, label)}</g></g>'
        )
    return "".join(discs)


def place(point: int, size: int) -> str:
    return f"{point % size * CELL} {point // size * CELL}"


def _circle(point: int, size: int, radius: int, attributes: str) -> str:
    return f'<circle transform="translate({place(point, size)})" r="{radius}" {attributes}/>'


def _text(x: int, y: int, label: str) -> str:
    return f'<text x="{x}" y="{y}" dy="0.35em">{label}</text>'
