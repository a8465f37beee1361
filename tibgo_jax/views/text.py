"""Printing for people. No JAX."""

import re
import shlex
from typing import IO

from rich.console import Console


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
