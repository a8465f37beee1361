"""Tibetan Go from zero, in JAX. The names below are the public Python API (docs/api.md)."""

import importlib
from typing import TYPE_CHECKING, Any

from tibgo_jax.base.version import VERSION

__version__ = VERSION
__all__ = [
    "Duel",
    "Game",
    "Record",
    "Rules",
    "UserError",
    "analyze",
    "batched_search",
    "detect_hardware",
    "evaluate",
    "load_config",
    "load_model",
    "pgx_env",
    "read_metrics",
    "read_sgf",
    "register_loss",
    "register_network",
    "register_optimizer",
    "register_planes",
    "run_experiment",
    "train",
    "write_report",
    "write_sgf",
]

if TYPE_CHECKING:
    from tibgo_jax.api import (
        analyze,
        detect_hardware,
        evaluate,
        load_model,
        pgx_env,
        run_experiment,
        train,
        write_report,
        write_sgf,
    )
    from tibgo_jax.base.errors import UserError
    from tibgo_jax.config_files import load_config
    from tibgo_jax.extending import register_loss, register_network, register_optimizer, register_planes
    from tibgo_jax.game.core import Game
    from tibgo_jax.game.rules import Rules
    from tibgo_jax.records.record import Record
    from tibgo_jax.records.sgf import read_sgf
    from tibgo_jax.runs.metrics import read_metrics
    from tibgo_jax.search.batched import batched_search
    from tibgo_jax.ui.play.duel import Duel

_MODULES = {
    **dict.fromkeys(__all__, "api"),
    **{name: "extending" for name in __all__ if name.startswith("register_")},
    "Duel": "ui.play.duel",
    "Game": "game.core",
    "Record": "records.record",
    "Rules": "game.rules",
    "UserError": "base.errors",
    "batched_search": "search.batched",
    "load_config": "config_files",
    "read_metrics": "runs.metrics",
    "read_sgf": "records.sgf",
}


def __getattr__(name: str) -> Any:
    # Lazy, because importing JAX takes longer than printing help or refusing a config.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
