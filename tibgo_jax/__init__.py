"""Tibetan Go from zero, in JAX. The names below are the public Python API (docs/api.md)."""

import importlib
from typing import TYPE_CHECKING, Any

from tibgo_jax.base.version import VERSION

__version__ = VERSION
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
    from tibgo_jax.base.errors import UserError
    from tibgo_jax.config_files import load_config
    from tibgo_jax.game.core import Game
    from tibgo_jax.game.rules import Rules
    from tibgo_jax.networks.config import register_network
    from tibgo_jax.records.sgf import read_sgf
    from tibgo_jax.runs.metrics import read_metrics
    from tibgo_jax.ui.play.duel import Duel

_MODULES = {
    "Duel": "ui.play.duel",
    "Game": "game.core",
    "Rules": "game.rules",
    "UserError": "base.errors",
    "load_config": "config_files",
    "read_metrics": "runs.metrics",
    "read_sgf": "records.sgf",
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
