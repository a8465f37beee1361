"""metrics.jsonl, one line an iteration, and the same numbers for TensorBoard. No JAX."""

import json
import os
import socket
import time
from pathlib import Path
from typing import Any

from tibgo_jax.base.files import exists, local_path, reading, write_atomically, writing

Metrics = dict[str, Any]
_FILE = "metrics.jsonl"


def metrics_so_far(run_dir: Path) -> list[Metrics]:
    """None yet is no fault."""
    return read_metrics(run_dir) if exists(run_dir / _FILE) else []


def read_metrics(run_dir: str | os.PathLike[str]) -> list[Metrics]:
    """Reads what a run has measured.

    Args:
        run_dir: its folder. It may still be training: a line that is being written is left out.

    Returns:
        One dict an iteration.
    """
    path = local_path(run_dir) / _FILE
    with reading(path):
        lines = path.read_bytes().splitlines()
    rows = []
    for line in lines:
        try:
            row = json.loads(line)
        except ValueError:
            continue
        if isinstance(row, dict) and isinstance(row.get("iteration"), int):
            rows.append(row)
    return rows


class MetricsLog:
    """Appends after `rows`, which end at `iteration`. Later lines were lost with an unsaved state, and come again."""

    def __init__(self, run_dir: Path, rows: list[Metrics], iteration: int) -> None:
        self._path = run_dir / _FILE
        self._events = run_dir / "tensorboard" / f"events.out.tfevents.{time.time():.6f}.{socket.gethostname()}"
        write_atomically(self._path, b"".join(map(_line, rows)))
        self.last: Metrics = rows[-1] if rows else {}
        # On a START event TensorBoard drops what it has from that step on.
        self._add_event(file_version="brain.Event:2")
        self._add_event(step=iteration + 1, session_log={"status": "START"})

    def append(self, row: Metrics) -> None:
        with writing(self._path), self._path.open("ab") as file:
            file.write(_line(row))
        self.last = row
        scalars = [{"tag": k, "simple_value": v} for k, v in row.items() if isinstance(v, int | float)]
        self._add_event(step=row["iteration"], summary={"value": scalars})

    def sync(self) -> None:
        """Has the lines on disk, before a checkpoint vouches for them. The device would idle if each were."""
        with writing(self._path), self._path.open("ab") as file:
            os.fsync(file.fileno())

    def _add_event(self, **fields: Any) -> None:
        # Not SummaryWriter: its background thread dies on a full disk, and the run then hangs on close.
        from tensorboardX.proto.event_pb2 import Event
        from tensorboardX.record_writer import masked_crc32c

        data = Event(wall_time=time.time(), **fields).SerializeToString()
        with writing(self._events):
            self._events.parent.mkdir(exist_ok=True)
            with self._events.open("ab") as file:
                parts = (len(data).to_bytes(8, "little"), data)
                file.write(b"".join(part + int(masked_crc32c(part)).to_bytes(4, "little") for part in parts))


def _line(row: Metrics) -> bytes:
    return json.dumps(row).encode() + b"\n"
