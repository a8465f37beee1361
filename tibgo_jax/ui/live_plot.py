"""A run's curves in a notebook's cell, redrawn as it trains. No JAX."""

import math
import time
from html import escape
from pathlib import Path

from tibgo_jax.runs.metrics import read_metrics
from tibgo_jax.ui import charts

_SECONDS = 5  # between drawings, at least
_TIME_SHARE = 0.01  # at most, since the device idles meanwhile
_PANELS = {
    "policy_loss": "Policy loss",
    "value_loss": "Value loss",
    "game_length": "Game length",
    "elo": "Elo",
}


class LivePlot:
    def __init__(self, run_dir: Path) -> None:
        from IPython.display import DisplayHandle

        self._run_dir = run_dir
        self._handle = DisplayHandle()
        self._due_at = -math.inf
        self._caption = ""

    def update(self, caption: str) -> None:
        self._caption = caption
        if time.monotonic() >= self._due_at:
            self.draw()

    def draw(self) -> None:
        if not self._caption:
            return
        began = time.monotonic()
        picture = charts.panels([read_metrics(self._run_dir)], _PANELS, columns=len(_PANELS))
        html = f"{charts.image(picture, 'Training so far')}<div>{escape(self._caption)}</div>"
        show = self._handle.display if self._due_at == -math.inf else self._handle.update
        show({"text/html": html, "text/plain": self._caption}, raw=True)
        self._due_at = began + max(_SECONDS, (time.monotonic() - began) / _TIME_SHARE)
