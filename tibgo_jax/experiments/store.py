"""The folder that experiments share: their runs, and what came of each match. No JAX."""

import dataclasses
import hashlib
import json
import os
from pathlib import Path
from typing import Any

from tibgo_jax.errors import UserError
from tibgo_jax.experiments.plan import Run, Trial
from tibgo_jax.runs.files import check_format, write_atomically, writing
from tibgo_jax.runs.folder import RunFolder
from tibgo_jax.runs.metrics import Metrics, metrics_so_far

FORMAT_VERSION = 1
Outcome = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Store:
    path: Path

    def folder(self, run: Run) -> RunFolder:
        return RunFolder(self.path / "runs" / run.name)

    def check_holds(self, run: Run) -> None:
        """A name says only how a run differs from the defaults, so the saved settings have the last word."""
        folder = self.folder(run)
        if (saved := folder.config()) and (unlike := run.changes_from(saved)):
            raise UserError(f"{folder.path} was trained with another {min(unlike)}: choose another --dir")

    def metrics(self, run: Run) -> list[Metrics]:
        return metrics_so_far(self.folder(run).path)

    def iterations_saved(self, run: Run) -> int:
        return max(self.folder(run).model_iterations(), default=0)

    def divergence(self, run: Run) -> int | None:
        """The iteration at which the run, or the one that it starts from, ceased to be finite."""
        marks = (self._read(each.name) for each in run.lineage)
        return next((mark["diverged_at"] for mark in marks if mark), None)

    def is_finished(self, run: Run) -> bool:
        return self.iterations_saved(run) >= run.iterations or self.divergence(run) is not None

    def mark_diverged(self, run: Run) -> None:
        self._write(run.name, {"diverged_at": len(self.metrics(run)) + 1})

    def outcome(self, trial: Trial) -> Outcome | None:
        return self._read(trial.key)

    def add_outcome(self, trial: Trial, outcome: Outcome) -> None:
        self._write(trial.key, outcome)

    def note_written(self, contents: bytes) -> None:
        """Remembers a table or a plot, so that a later one may replace it."""
        with writing(self._written):
            self.path.mkdir(parents=True, exist_ok=True)
            with self._written.open("ab") as file:
                file.write(_digest(contents) + b"\n")

    def has_written(self, contents: bytes) -> bool:
        return os.path.isfile(self._written) and _digest(contents) in self._written.read_bytes()

    @property
    def _written(self) -> Path:
        return self.path / "written.sha256"

    def _file(self, name: str) -> Path:
        return self.path / "outcomes" / f"{name}.json"

    def _read(self, name: str) -> Outcome | None:
        if not os.path.exists(path := self._file(name)):
            return None
        try:
            outcome = dict(json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError):
            raise UserError(f"{path} is damaged: delete it, and that result is made again") from None
        check_format(path, outcome.get("format_version"), FORMAT_VERSION)
        return outcome

    def _write(self, name: str, outcome: Outcome) -> None:
        with writing(path := self._file(name)):
            path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, json.dumps({"format_version": FORMAT_VERSION, **outcome}).encode())


def _digest(contents: bytes) -> bytes:
    return hashlib.sha256(contents).hexdigest().encode()
