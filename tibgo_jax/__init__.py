"""Tibetan Go from zero, in JAX. The names below are the public Python API (docs/api.md)."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
__all__ = [
    "Duel",
    "Game",
    "Rules",
    "UserError",
    "analyze",
    "detect_hardware",
    "evaluate",
    "load_config",
    "read_metrics",
    "read_sgf",
    "register_network",
    "train",
    "write_report",
    "write_sgf",
]

if TYPE_CHECKING:
    from tibgo_jax.api import analyze, detect_hardware, evaluate, train, write_report, write_sgf
    from tibgo_jax.config import load_config
    from tibgo_jax.errors import UserError
    from tibgo_jax.formats.sgf import read_sgf
    from tibgo_jax.game import Game
    from tibgo_jax.networks.config import register_network
    from tibgo_jax.play.duel import Duel
    from tibgo_jax.rules.config import Rules
    from tibgo_jax.runs.metrics import read_metrics

_MODULES = {
    "Duel": "play.duel",
    "Game": "game",
    "Rules": "rules.config",
    "UserError": "errors",
    "load_config": "config",
    "read_metrics": "runs.metrics",
    "read_sgf": "formats.sgf",
    "register_network": "networks.config",
    **dict.fromkeys(["analyze", "detect_hardware", "evaluate", "train", "write_report", "write_sgf"], "api"),
}


def __getattr__(name: str) -> Any:
    # Lazy, because importing JAX takes longer than printing help or refusing a config.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
