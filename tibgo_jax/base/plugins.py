"""Users' own networks, by name. No JAX, until a plug-in file imports it.

A config or model file holds only the name. Code is run only where the user has pointed at it.
"""

import os
import re
import runpy
from collections.abc import Callable
from typing import Any

from tibgo_jax.base.errors import UserError

VARIABLE = "TIBGO_PLUGINS"
_TRUNKS: dict[str, Callable[..., Any]] = {}
_FILES_RUN: set[str] = set()


def add(name: str, trunk: Callable[..., Any]) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name):
        raise UserError(f"a network's name is a word of letters, digits, _ and -, not {name!r}")
    if not callable(trunk):
        raise UserError(f"the network '{name}' should be a class of Flax NNX module, not {trunk!r}")
    _TRUNKS[name] = trunk


def trunks() -> dict[str, Callable[..., Any]]:
    for path in filter(None, os.environ.get(VARIABLE, "").split(os.pathsep)):
        _run_once(os.path.expanduser(path))
    return _TRUNKS


def _run_once(path: str) -> None:
    if path in _FILES_RUN:
        return
    if not os.path.isfile(path):
        raise UserError(f"{VARIABLE} names {path}, which is not a file")
    _FILES_RUN.add(path)  # first, since the file may itself load a config
    runpy.run_path(path)
