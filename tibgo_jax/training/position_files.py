"""The file of `tibgo selfplay`: NumPy's npz, with a row for each position. docs/formats.md lists its arrays."""

import dataclasses
import io
import json
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from tibgo_jax.arena.matches import as_moves
from tibgo_jax.base.errors import UserError
from tibgo_jax.base.files import check_format
from tibgo_jax.game.rules import Rules
from tibgo_jax.records.record import Record

FORMAT_VERSION = 1
SUFFIX = ".npz"
_NEEDED = ("game", "move", "action", "policy", "value")


@dataclasses.dataclass(frozen=True)
class Targets:
    """Of one game's positions, from the mover's side."""

    policy: np.ndarray  # float32[moves, P + 1]
    value: np.ndarray  # float32[moves]
    is_random: np.ndarray  # bool[moves]


def file_bytes(rules: Rules, player: str, columns: Mapping[str, np.ndarray]) -> bytes:
    about = {"format_version": FORMAT_VERSION, "rules": rules.model_dump_json(), "player": player}
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **about, **columns)  # type: ignore[arg-type]
    return buffer.getvalue()


def read_each(path: Path) -> Iterator[tuple[Record, Targets] | UserError]:
    """Its games, or an error in place of one, or of the file. Rows may be in any order, their targets edited."""
    try:
        rules, (game, move, action, policy, value, is_random) = _read(path)
    except UserError as error:
        yield error
        return
    order = np.lexsort((move, game))
    for rows in np.split(order, np.flatnonzero(np.diff(game[order])) + 1):
        if np.array_equal(move[rows], np.arange(len(rows))):
            targets = Targets(policy[rows].astype(np.float32), value[rows].astype(np.float32), is_random[rows] > 0)
            yield Record(rules, as_moves(rules, action[rows])), targets
        else:
            yield UserError("a row is missing or repeated, and the positions are made again from the actions")


def _read(path: Path) -> tuple[Rules, list[np.ndarray]]:
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as file:  # which never unpickles
            if missing := [name for name in ("format_version", "rules", *_NEEDED) if name not in file]:
                raise UserError(f"it is not from tibgo selfplay: it has no array '{missing[0]}'")
            check_format(path, file["format_version"].item(), FORMAT_VERSION)
            rules = Rules.parse(json.loads(file["rules"].item()))
            columns = {name: file[name].view() for name in _NEEDED}  # a member that is no array comes as bytes
            columns["is_random"] = file.get("is_random", np.zeros_like(columns["game"])).view()
    except UserError:
        raise
    except OSError as error:
        raise UserError(f"cannot read it: {error.strerror or error}") from None
    except Exception:  # whatever NumPy's parser, zipfile or an absurd shape happens to raise
        raise UserError("it is not an npz file of plain arrays, or is damaged") from None
    rows = columns["game"].size
    for name, column in columns.items():
        shape = (rows, rules.points + 1) if name == "policy" else (rows,)
        low, high = {"policy": (0, 1), "value": (-1, 1), "action": (0, rules.points)}.get(name, (0, 2**31))
        kinds, words = ("fiu", "numbers") if name in ("policy", "value") else ("biu", "whole numbers")
        if column.shape != shape or column.dtype.kind not in kinds or not np.all((low <= column) & (column <= high)):
            raise UserError(f"its '{name}' should be {words} from {low} to {high}, of shape {list(shape)}")
    return rules, list(columns.values())
