"""The key under which games are kept. It holds all that decided them, so they are reused only while none changes."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.game.rules import Rules
from tibgo_jax.players.identity import file_checksum, fingerprint

_PACKAGE = Path(__file__).parent.parent
# The code that plays and counts a game, with its constants; and the weights that the judge of dead stones uses.
_DECIDING = (
    "records/counting.py",
    "runs/weights.py",
    "arena/*.py",
    "game/*.py",
    "networks/*.py",
    "players/*.py",
    "search/*.py",
    "models/patterns.safetensors",
)


def match_key(players: Sequence[Any], rules: Rules, options: MatchOptions) -> str:
    """`players` are plain data: each an `identity`, or what a model that is still to be trained follows from."""
    return fingerprint([players, rules.model_dump(), options.model_dump(), _code()])


@functools.cache
def _code() -> list[int]:
    return [file_checksum(path) for pattern in _DECIDING for path in sorted(_PACKAGE.glob(pattern))]
