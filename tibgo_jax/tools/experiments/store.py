"""The folder that experiments share: their runs, and what came of each match. No JAX, until code is compared."""

import dataclasses
import hashlib
import os
from pathlib import Path

from tibgo_jax.base import plugins
from tibgo_jax.base.errors import UserError
from tibgo_jax.base.files import writing
from tibgo_jax.base.plugins import Signatures
from tibgo_jax.config import Config
from tibgo_jax.runs.metrics import Metrics, metrics_so_far
from tibgo_jax.tools.experiments.plan import Run
from tibgo_jax.tools.runner import Runner


@dataclasses.dataclass(frozen=True)
class Store(Runner):
    def check_holds(self, run: Run) -> None:
        """A name says only how a run differs from the defaults, so the saved settings have the last word."""
        folder = self.folder(run.name)
        if isinstance(saved := folder.config(), Config) and (unlike := run.changes_from(saved)):
            raise UserError(f"{folder.path} was trained with another {min(unlike)}: choose another --dir")

    def with_edition(self, run: Run) -> Run:
        """Plug-ins that compute something new make another run, and the old code finds its own again."""
        run = dataclasses.replace(run, source=run.source and self.with_edition(run.source))
        known = self._editions(run)
        now = _signatures(run)
        same = (edition for edition, each in enumerate(known) if not plugins.changed(each, now))
        return dataclasses.replace(run, edition=next(same, len(known)))

    def note_edition(self, run: Run) -> None:
        """Before it is trained."""
        if (now := _signatures(run)) and run.edition == len(known := self._editions(run)):
            self.keep(_editions_key(run), {"signatures": [*known, now]})

    def metrics(self, run: Run) -> list[Metrics]:
        return metrics_so_far(self.folder(run.name).path)

    def iterations_saved(self, run: Run) -> int:
        return max(self.folder(run.name).model_iterations(), default=0)

    def divergence(self, run: Run) -> int | None:
        """The iteration at which the run, or the one that it starts from, ceased to be finite."""
        marks = (self.outcome(each.name) for each in run.lineage)
        return next((mark["diverged_at"] for mark in marks if mark), None)

    def is_finished(self, run: Run) -> bool:
        return self.iterations_saved(run) >= run.iterations or self.divergence(run) is not None

    def mark_diverged(self, run: Run) -> None:
        self.keep(run.name, {"diverged_at": len(self.metrics(run)) + 1})

    def note_written(self, contents: bytes) -> None:
        """Remembers a table or a plot, so that a later one may replace it."""
        with writing(self._written):
            self.path.mkdir(parents=True, exist_ok=True)
            with self._written.open("ab") as file:
                file.write(_digest(contents) + b"\n")

    def has_written(self, contents: bytes) -> bool:
        return os.path.isfile(self._written) and _digest(contents) in self._written.read_bytes()

    def _editions(self, run: Run) -> list[Signatures]:
        """Outcomes can be kept without their runs, and runs without their outcomes, so both are asked."""
        known = list((self.outcome(_editions_key(run)) or {}).get("signatures", []))
        while recorded := self.folder(dataclasses.replace(run, edition=len(known)).name).signatures():
            known.append(recorded)
        return known

    @property
    def _written(self) -> Path:
        return self.path / "written.sha256"


def _editions_key(run: Run) -> str:
    return f"{dataclasses.replace(run, edition=0).name}-editions"


def _signatures(run: Run) -> Signatures:
    from tibgo_jax.training import signatures

    return signatures.of_run(run.config)


def _digest(contents: bytes) -> bytes:
    return hashlib.sha256(contents).hexdigest().encode()
