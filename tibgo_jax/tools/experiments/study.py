"""An experiment with its store: checked at once, and then carried out. JAX is imported only for that."""

import dataclasses
import math
import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from tibgo_jax.base.errors import UserError
from tibgo_jax.base.files import local_path, writing
from tibgo_jax.base.outputs import Output
from tibgo_jax.drawing import text
from tibgo_jax.players.specs import check_starts_no_program
from tibgo_jax.tools.experiments.config import Experiment, find_experiment, parse_experiment, read_experiment
from tibgo_jax.tools.experiments.plan import Fixed, Run, Trial, runs_of, trials_of
from tibgo_jax.tools.experiments.store import Store

if TYPE_CHECKING:
    from tibgo_jax.tools.experiments.results import Results

USUAL_FOLDER = Path("runs/experiments")
_TABLE_FILES = (".md", ".csv", ".svg", ".pdf")
_CURVE_FILES = ("-curves.csv", "-curves.svg", "-curves.pdf")


@dataclasses.dataclass(frozen=True)
class Study:
    experiment: Experiment
    scale: str
    stem: str  # of its files' names
    trials: list[Trial]
    seeds: Sequence[int]  # to work on; none for all
    store: Store

    @classmethod
    def open(
        cls,
        source: str | os.PathLike[str] | Mapping[str, Any],
        scale: str,
        folder: str | os.PathLike[str],
        seeds: Sequence[int],
        *,
        allow_programs: bool = False,
    ) -> Self:
        if isinstance(source, Mapping):
            path = Path(re.sub(r"\W+", "-", str(source.get("title", "")).lower())[:60].strip("-") or "experiment")
            experiment, scale = parse_experiment(source, scale, path)
        else:
            path = find_experiment(os.fspath(source))
            experiment, scale = read_experiment(path, scale)
        if unknown := set(seeds) - set(experiment.seeds):
            raise UserError(f"{path} has no seed {min(unknown)}: it has {', '.join(map(str, experiment.seeds))}")
        trials = trials_of(experiment, path.parent)
        if not allow_programs:
            _check_starts_no_program(experiment, trials, is_a_file=not isinstance(source, Mapping))
        for rules in {trial.rules for trial in trials}:
            if experiment.curves:
                Fixed.of(experiment.curves.anchor, rules)
        stem = "-".join(filter(None, [path.stem, re.sub(r"[^\w.-]", "_", scale)]))
        return cls(experiment, scale, stem, trials, seeds, Store(local_path(folder)))

    @property
    def chosen(self) -> list[Trial]:
        return [trial for trial in self.trials if not self.seeds or trial.seed in self.seeds]

    def unplayed(self) -> list[Trial]:
        return [trial for trial in self.chosen if not self.store.outcome(trial.key)]

    def runs_needed(self) -> list[Run]:
        """By the matches and curves that are left: outcomes may be here without their runs."""
        from tibgo_jax.tools.experiments import curves

        unrated = [run for runs in curves.ladders_to_play(self.experiment, self.chosen, self.store) for run in runs]
        return [*runs_of(self.unplayed()), *(each for run in unrated for each in run.lineage)]

    def with_editions(self) -> Self:
        """Each run as its plug-ins are now."""

        def current(side: Run | Fixed) -> Run | Fixed:
            return self.store.with_edition(side) if isinstance(side, Run) else side

        trials = [dataclasses.replace(trial, sides=tuple(map(current, trial.sides))) for trial in self.trials]
        for run in runs_of(trials):
            self.store.check_holds(run)
        return dataclasses.replace(self, trials=trials)

    def carry_out(self, out: str | os.PathLike[str] | None, minutes: float | None, *, overwrite: bool) -> "Results":
        """The files are written anew after each match."""
        deadline = time.monotonic() + 60 * (minutes or math.inf)
        study = self.with_editions()
        outputs = self._claim(local_path(out or self.store.path), overwrite)
        for run in runs_of(study.trials):
            self.store.note_edition(run)
        for _ in study._steps(deadline):
            study._write(outputs)
        results = study._write(outputs)
        if results.files:
            names = ", ".join(path.name for path in results.files)
            print(text.printable(f"\n{results.contents['.md'].decode()}\nWrote {names} in {results.files[0].parent}."))
        if left := study._left():
            print(f"{left}; the same command goes on.")
        return results

    def _steps(self, deadline: float) -> Iterator[None]:
        from tibgo_jax.tools.experiments import curves, trials

        yield from (None for _ in trials.carry_out(self.chosen, self.store, deadline))
        if self.unplayed():
            return
        for runs in curves.ladders_to_play(self.experiment, self.chosen, self.store):
            if not all(trials.train(run, self.store, deadline) for run in runs) or time.monotonic() >= deadline:
                return
            curves.rate(runs, self.experiment, self.store)
            yield

    def _left(self) -> str:
        from tibgo_jax.tools.experiments import curves

        if matches := len(self.unplayed()):
            return f"{matches} of {len(self.chosen)} matches are still to play"
        runs = sum(map(len, curves.ladders_to_play(self.experiment, self.chosen, self.store)))
        return f"Runs still to rate for the curves: {runs}" if runs else ""

    def _claim(self, folder: Path, overwrite: bool) -> dict[str, Output]:
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
        return {
            end: Output.claim(
                folder / f"{self.stem}{end}", end[end.index(".") :], overwrite=overwrite, is_own=self.store.has_written
            )
            for end in (*_TABLE_FILES, *(_CURVE_FILES if self.experiment.curves else ()))
        }

    def _write(self, outputs: Mapping[str, Output]) -> "Results":
        from tibgo_jax.tools.experiments import curves, rows
        from tibgo_jax.tools.experiments.results import Results

        found = curves.curves_of(self.experiment, self.trials, self.store)
        results = Results(self.experiment, self.scale, rows.rows_of(self.trials, self.store), found)
        if not any(self.store.outcome(trial.key) for trial in self.trials):
            return results  # or an empty table would replace one from another folder
        for end, contents in results.contents.items():
            self.store.note_written(contents)
            outputs[end].write(contents)
            results.files.append(outputs[end].path)
        return results


def _check_starts_no_program(experiment: Experiment, trials: Sequence[Trial], *, is_a_file: bool) -> None:
    """A dict is the user's own words, though the config that it names is a file."""
    configs = [each.config for trial in trials for run in trial.runs for each in run.lineage if each.config.match.every]
    names = [each.match.opponent for each in configs if is_a_file or each.is_from_file(each.match.opponent)]
    if is_a_file:
        names += [side.player for trial in trials for side in trial.sides if isinstance(side, Fixed)]
        names += [experiment.curves.anchor] if experiment.curves else []
    for name in names:
        check_starts_no_program(name)
