"""Self-contained pieces of HTML, for notebooks and reports. Names from files are escaped here."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from html import escape

import numpy as np

from tibgo_jax.drawing import svg
from tibgo_jax.drawing.svg import Board

# An attribute, where a script element would not run in every notebook.
_SHOW_STEP = (
    "for(const e of this.parentNode.querySelectorAll('[data-from]'))"
    "e.style.display=+e.dataset.from<=+this.value&&+this.value<=+e.dataset.to?'':'none'"
)


def game_card(states: Sequence[Board], moves: Sequence[str], notes: Sequence[str], width: int) -> str:
    """A game with a slider that steps through it. Without scripts it shows the last position.

    `states` are the positions before each of `moves`, and the last. `moves` and `notes` are plain text.
    """
    size = states[0].size
    last = len(moves)

    def during(first: int, final: int, content: str, tag: str = "g") -> str:
        hidden = ' style="display:none"' * (final < last)
        return f'<{tag} data-from="{first}" data-to="{final}"{hidden}>{content}</{tag}>'

    stones = "".join(during(first, final, svg.stone(*stone, size)) for first, final, stone in _lives(states))
    marks = "".join(during(at, at, svg.marks(state)) for at, state in enumerate(states))
    labels = ["The start", *(f"Move {number} of {last}: {move}" for number, move in enumerate(moves, 1))]
    title = "<br>".join(map(escape, notes))
    return figure(
        svg.frame(size, stones + marks, f"A game of {last} moves", width)
        + f'<input type="range" min="0" max="{last}" value="{last}" aria-label="Move" autocomplete="off" '
        f'style="display:block;width:100%;margin:6px 0" oninput="{escape(_SHOW_STEP)}">',
        "".join(during(at, at, f"<b>{escape(label)}</b>", "div") for at, label in enumerate(labels)) + title,
        width,
    )


def figure(picture: str, caption: str, width: int) -> str:
    """Both are HTML."""
    return (
        f'<figure style="margin:0;width:{width}px;max-width:100%">{picture}'
        f'<figcaption style="overflow-wrap:anywhere">{caption}</figcaption></figure>'
    )


def side_by_side(figures: Iterable[str]) -> str:
    return f'<div style="display:flex;flex-wrap:wrap;gap:16px">{"".join(figures)}</div>'


def table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Of plain text."""

    def line(tag: str, row: Sequence[str]) -> str:
        cells = (f'<{tag} style="text-align:left;padding:2px 14px 2px 0">{escape(cell)}</{tag}>' for cell in row)
        return f"<tr>{''.join(cells)}</tr>"

    return f"<table>{line('th', headers)}{''.join(line('td', row) for row in rows)}</table>"


def _lives(states: Sequence[Board]) -> Iterator[tuple[int, int, tuple[int, int]]]:
    """The first and last position of each stone that was ever on the board, and its (point, colour)."""
    for point, colours in enumerate(np.array([state.stones for state in states]).T):
        changes = np.flatnonzero(np.diff(colours, prepend=0, append=0)).tolist()
        for first, after in itertools.pairwise(changes):
            if colours[first]:
                yield first, after - 1, (point, int(colours[first]))
