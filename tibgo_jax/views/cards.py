"""Self-contained pieces of HTML, for notebooks and reports. Names from files are escaped here."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from html import escape

import numpy as np

from tibgo_jax.analysis.insight import Insight
from tibgo_jax.formats.record import Record
from tibgo_jax.rules.coordinates import COLOUR_NAMES, to_vertex, to_vertices
from tibgo_jax.rules.state import State
from tibgo_jax.views import svg, text

# An attribute, where a script element would not run in every notebook.
_SHOW_STEP = (
    "for(const e of this.parentNode.querySelectorAll('[data-from]'))"
    "e.style.display=+e.dataset.from<=+this.value&&+this.value<=+e.dataset.to?'':'none'"
)


def game_card(record: Record, width: int = 360) -> str:
    """The game with a slider that steps through it. Without scripts it shows the last position."""
    states, size, last = list(record.states()), record.rules.size, len(record.moves)

    def during(first: int, final: int, content: str, tag: str = "g") -> str:
        hidden = ' style="display:none"' * (final < last)
        return f'<{tag} data-from="{first}" data-to="{final}"{hidden}>{content}</{tag}>'

    stones = "".join(during(first, final, svg.stone(*stone, size)) for first, final, stone in _lives(states))
    marks = "".join(during(at, at, svg.marks(state)) for at, state in enumerate(states))
    moves = [f"{COLOUR_NAMES[move.colour]} {to_vertex(move.action, size)}" for move in record.moves]
    labels = ["The start", *(f"Move {number} of {last}: {move}" for number, move in enumerate(moves, 1))]
    players = f"Black: {record.black or '?'}", f"White: {record.white or '?'}"
    title = "<br>".join(map(escape, [*players, f"Result: {record.result or 'none'}"]))
    return figure(
        svg.frame(size, stones + marks, f"A game of {last} moves", width)
        + f'<input type="range" min="0" max="{last}" value="{last}" aria-label="Move" autocomplete="off" '
        f'style="display:block;width:100%;margin:6px 0" oninput="{escape(_SHOW_STEP)}">',
        "".join(during(at, at, f"<b>{label}</b>", "div") for at, label in enumerate(labels)) + title,
        width,
    )


def search_card(insight: Insight, width: int = 290) -> str:
    """The policy, the visits and the owners side by side, over the moves that were compared."""
    state, size = insight.state, insight.state.size
    overlays = {
        "The policy, in percent": svg.policy_overlay(insight.policy, size),
        "The search's visits": svg.visits_overlay(insight.visits, size),
    }
    if insight.ownership is not None:
        overlays["The expected owners"] = svg.ownership_overlay(insight.ownership, state)
    rows = [
        [line[0], str(move.visits), f"{move.prior:.1%}", f"{move.win_rate:.0%}", text.lead(move.lead), " ".join(line)]
        for move in insight.candidates
        for line in [to_vertices(move.line, size)]
    ]
    turn = "The game is over" if state.is_over else f"{COLOUR_NAMES[int(state.to_play)]} to play"
    return (
        f"<p><b>{turn}.</b> {text.outlook(insight.win_rate, insight.lead)}</p>"
        + side_by_side(figure(svg.board_svg(state, each, width=width), name, width) for name, each in overlays.items())
        + (table(["Move", "Visits", "Policy", "Black's win rate", "Lead", "Line"], rows) if rows else "")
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


def _lives(states: Sequence[State]) -> Iterator[tuple[int, int, tuple[int, int]]]:
    """The first and last position of each stone that was ever on the board, and its (point, colour)."""
    for point, colours in enumerate(np.array([state.stones for state in states]).T):
        changes = np.flatnonzero(np.diff(colours, prepend=0, append=0)).tolist()
        for first, after in itertools.pairwise(changes):
            if colours[first]:
                yield first, after - 1, (point, int(colours[first]))
