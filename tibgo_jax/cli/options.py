"""Options that several commands share."""

import json
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from tibgo_jax.config import MAX_SEED
from tibgo_jax.errors import UserError

RulesName = Annotated[str | None, typer.Option("--rules", metavar="RULES", help="tibetan, chinese or a YAML file.")]
Size = Annotated[int | None, typer.Option(help="The board's size, 5 to 19.")]
Seed = Annotated[int, typer.Option(min=0, max=MAX_SEED, help="The random seed.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def check_writable(path: Path | None) -> None:
    """Before the work, so that its result is not lost to a mistyped path."""
    if path is None:
        return
    if os.path.isdir(path):
        raise UserError(f"cannot write {path}: it is a folder")
    if not os.path.isdir(path.parent):
        raise UserError(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(path.parent, os.W_OK):
        raise UserError(f"cannot write {path}: its folder is read-only")
