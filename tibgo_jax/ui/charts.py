"""Curves of one or more runs on shared axes. Matplotlib's `Figure` is used alone, so no global state changes."""

import base64
import contextlib
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from html import escape

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from tibgo_jax.runs.metrics import Metrics

COLOURS = ("#1c62b9", "#c2571a", "#0b7350", "#a3266d", "#6b4fbb", "#857100", "#4a5560", "#0e8a9c")
Histories = Sequence[Sequence[Metrics]]  # one a run
Points = Sequence[tuple[float, float, float]]  # (minutes, Elo, error)

_MINUTES = "Minutes of self-play and learning"
_SMOOTHED_POINTS = 60  # a longer curve is a running mean over that share of itself
_STYLE = {
    "svg.fonttype": "none",  # the viewer's fonts then draw the names, in any script
    "svg.hashsalt": "tibgo",
    "pdf.fonttype": 42,  # TrueType: publishers refuse the default, Type 3
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.alpha": 0.3,
    "legend.frameon": False,
}


def colour(run: int) -> str:
    return COLOURS[run % len(COLOURS)]


@contextlib.contextmanager
def drawing(width: float, height: float) -> Iterator[Figure]:
    """Call `to_svg` inside."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield Figure((width, height), layout="constrained")


def to_svg(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return buffer.getvalue()


def to_pdf(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="pdf", metadata={"CreationDate": None, "Creator": None, "Producer": None})
    return buffer.getvalue()


def image(picture: bytes, description: str) -> str:
    """An `img` element that holds the SVG itself."""
    source = f"data:image/svg+xml;base64,{base64.b64encode(picture).decode()}"
    return f'<img alt="{escape(description)}" style="max-width:100%" src="{source}">'


def curve(histories: Histories, metrics: Mapping[str, str], label: str, *, is_share: bool = False) -> bytes:
    """`metrics` names each key to draw. Of two, the second is dashed."""
    with drawing(5.2, 3) as figure:
        axes = figure.subplots()
        for (key, name), style in zip(metrics.items(), ("-", "--"), strict=False):
            _plot(axes, histories, key, style)
            axes.plot([], [], style, color="#444", label=name)
        low, high = axes.get_ylim()
        axes.set(xlabel=_MINUTES, ylabel=label, ylim=(min(0, low), max(0, 1.08 * high)))
        if is_share:
            _as_share(axes)
        if len(metrics) > 1:
            axes.legend(ncols=2, loc="upper right")
        return to_svg(figure)


def panels(histories: Histories, titles: Mapping[str, str], columns: int) -> bytes:
    """One for each key of `titles` that some run has."""
    keys = [key for key in titles if any(row.get(key) is not None for rows in histories for row in rows)]
    lines = max(1, -(-len(keys) // columns))
    with drawing(2.6 * columns, 2.6 if lines == 1 else 1.5 * lines) as figure:
        for place, key in enumerate(keys, 1):
            axes = figure.add_subplot(lines, columns, place, title=titles[key])
            _plot(axes, histories, key)
        figure.supxlabel(_MINUTES, fontsize=10)
        return to_svg(figure)


def ratings(runs: Sequence[Points], label: str, names: Sequence[str] = ()) -> bytes:
    """Elo with error bars. `names`, if given, make a legend."""
    with drawing(6.4, 3.6) if names else drawing(5.2, 3) as figure:
        axes = figure.subplots()
        axes.axhline(0, color="#888", linewidth=1)
        bars = [
            axes.errorbar(*np.reshape(points, (-1, 3)).T, color=colour(run), marker="o", markersize=4, capsize=3)
            for run, points in enumerate(runs)
        ]
        axes.set(xlabel=_MINUTES, ylabel=label, xlim=(0, None))
        if names:
            axes.legend(bars, names, loc="lower right")
        return to_svg(figure)


def _as_share(axes: Axes) -> None:
    axes.set_ylim(-0.02, 1.02)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _plot(axes: Axes, histories: Histories, key: str, style: str = "-") -> None:
    for run, rows in enumerate(histories):
        points = np.array([(row["seconds"] / 60, row[key]) for row in rows if row.get(key) is not None], float)
        if len(points):
            window = max(1, len(points) // _SMOOTHED_POINTS)
            smooth = np.lib.stride_tricks.sliding_window_view(points, window, axis=0).mean(-1)
            marker = "o" if len(points) < 12 else None
            axes.plot(*smooth.T, style, color=colour(run), linewidth=1.6, marker=marker, markersize=4)
    axes.update_datalim([(0, 0)], updatey=False)
    axes.autoscale_view()
    axes.set_xlim(0, auto=True)
