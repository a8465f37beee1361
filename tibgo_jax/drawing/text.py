"""Printing for people. No JAX."""

import re
import shlex
from typing import IO

from rich.console import Console

from tibgo_jax.base.coordinates import DRAWS


def console(file: IO[str] | None = None, *, stderr: bool = False) -> Console:
    """Prints names as they are: no markup, and no wrapping when it writes to a file."""
    options = {"file": file, "stderr": stderr, "markup": False, "emoji": False, "highlight": False}
    found = Console(**options)  # type: ignore[arg-type]
    return found if found.is_terminal or found.is_jupyter else Console(width=10_000, **options)  # type: ignore[arg-type]


def printable(text: str) -> str:
    """Without the control characters by which a file's text could drive the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "?", text)


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}%"


def score_with_interval(score: float | None, interval: list[float]) -> str:
    return f"{percent(score)} ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})"


def duration(seconds: float) -> str:
    if seconds == float("inf"):
        return "no limit"
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{seconds:02d}" if minutes >= 60 else f"{minutes}:{seconds:02d}"


def command(*words: object) -> str:
    """A command that can be pasted into a shell, whatever its paths hold."""
    return shlex.join(["tibgo", *map(str, words)])


def lead(points: float | None) -> str:
    """Black's expected lead, as B+3.2 or W+0.4."""
    return "-" if points is None else f"{'B' if points > 0 else 'W'}+{abs(points):.1f}" if round(points, 1) else "even"


def outlook(win_rate: float, points: float | None) -> str:
    return f"Black's win rate {win_rate:.0%}" + ("." if points is None else f", lead {lead(points)}.")


def result_words(result: str) -> str:
    """An SGF result as a sentence. One that is not understood is quoted."""
    if result.lower() in DRAWS:
        return "The game is a draw."
    if not (parts := re.fullmatch(r"([BW])\+(R|Resign|[0-9.]+)", result)):
        return f"The record's result is {result}."
    how = "resignation" if parts[2].startswith("R") else f"{parts[2]} point{'s' * (parts[2] != '1')}"
    return f"{'Black' if parts[1] == 'B' else 'White'} wins by {how}."
