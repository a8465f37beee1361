"""Training, the arena, analysis and reports as single calls, for scripts, notebooks and the command line.

JAX is imported inside the functions, after their input is checked.
"""

import contextlib
import functools
import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich.progress import MofNCompleteColumn, Progress

from tibgo_jax import stopping
from tibgo_jax.analysis.config import REPORT_GAMES, REPORT_RUNGS
from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.arena.limits import check_records_fit
from tibgo_jax.arena.lineup import Lineup, line_up
from tibgo_jax.arena.specs import SearchSpec, name_of, parse_searcher
from tibgo_jax.config import Config, load_config
from tibgo_jax.errors import UserError
from tibgo_jax.launch import Launch, plan
from tibgo_jax.reports import Finished
from tibgo_jax.rules.config import Rules
from tibgo_jax.runs import pretrained
from tibgo_jax.runs.metrics import Metrics, read_metrics
from tibgo_jax.runs.outputs import Output, is_unchanged, sealed
from tibgo_jax.stopping import Ending
from tibgo_jax.views import progress, tables, text

if TYPE_CHECKING:
    from tibgo_jax.analysis.review import Review
    from tibgo_jax.arena.tournament import Tournament
    from tibgo_jax.formats.record import Record

PathLike = str | os.PathLike[str]
_USUAL = MatchOptions()


def detect_hardware(cpu_shards: int | None = None) -> str:
    """The kind of device found, which is also the name of its config: cpu, gpu or tpu.

    An accelerator that is present but that JAX cannot use is an error.
    """
    from tibgo_jax.hardware import accelerators, devices

    devices.split_cpu(cpu_shards)
    return accelerators.require()


def train(
    config: Config | PathLike,
    run_dir: PathLike,
    *,
    init_from: PathLike | None = None,
    learn_from: PathLike | None = None,
) -> list[Metrics]:
    """Starts or resumes a run, showing its progress. Returns all its metrics, one dict an iteration.

    SIGTERM and SIGUSR1 save the run and end the program, by `SystemExit`.
    """
    resolved = config if isinstance(config, Config) else load_config(config)
    launch = plan(resolved, run_dir, *(None if path is None else name_of(path) for path in (init_from, learn_from)))
    run_launch(launch)
    return read_metrics(launch.folder.path)


def evaluate(
    *players: PathLike,
    games: int = _USUAL.games,
    seed: int = _USUAL.seed,
    rules: Rules | str | None = None,
    ladder: int | None = None,
    anchor: str | None = None,
    sprt: float | None = None,
    opening_moves: int = _USUAL.opening_moves,
    quiet: bool = False,
) -> "Tournament":
    """What `tibgo eval` does. `ladder` is the most rungs that a run enters as."""
    options = _USUAL.replace(games=games, seed=seed, sprt=sprt, opening_moves=opening_moves)
    lineup = line_up([name_of(player) for player in players], rules=rules, ladder=ladder, anchor=anchor)
    return run_lineup(lineup, options, quiet=quiet)


def analyze(record: "Record", player: PathLike = pretrained.NAME, *, seed: int = 0) -> "Review":
    """What `tibgo analyze` does."""
    return run_review(record, parse_searcher(name_of(player)), seed)


def write_report(
    path: PathLike,
    runs: PathLike | Iterable[PathLike],
    *,
    rungs: int = REPORT_RUNGS,
    games: int = REPORT_GAMES,
    sims: int = 0,
    seed: int = 0,
    overwrite: bool = False,
) -> None:
    """What `tibgo report` does. Without `overwrite` it replaces only an earlier report that nobody has edited."""
    output = Output.claim(path, ".html", overwrite=overwrite, is_own=is_unchanged)
    from tibgo_jax import survey
    from tibgo_jax.views.report import report_html

    options, paths = _USUAL.replace(games=games, seed=seed), [runs] if isinstance(runs, str | os.PathLike) else runs
    found = list({run.path.resolve(): run for run in map(survey.read_run, paths)}.values())
    if not found:
        raise UserError("a report needs at least one run")
    rated = survey.rated(
        found, functools.partial(run_lineup, options=options, quiet=True), rungs=rungs, simulations=sims
    )
    method = f"{games} games a pairing, {f'at {sims} simulations' if sims else 'by the policy alone'}."
    output.write(sealed(report_html(rated, method).encode(errors="replace")))


def write_sgf(path: PathLike, records: Iterable["Record"], *, overwrite: bool = False) -> None:
    """Writes the games as one collection, in UTF-8. A file that exists is replaced only with `overwrite`."""
    output = Output.claim(path, ".sgf", overwrite=overwrite)
    from tibgo_jax.formats.sgf import to_sgf

    output.write(b"".join(map(to_sgf, records)))


def run_launch(launch: Launch, *, advises: bool = True) -> Ending:
    """With `advises`, the last lines say what to do next."""
    with stopping.on_signals() as should_stop:
        reason = show_launch(launch, should_stop, advises=advises)
    if reason == Ending.PREEMPTED:
        raise SystemExit(stopping.UNFINISHED)  # or the caller would carry on as if the run had finished
    return reason


def show_launch(launch: Launch, should_stop: stopping.ShouldStop, *, advises: bool = True) -> Ending:
    from tibgo_jax import trainer
    from tibgo_jax.hardware import cluster, devices, starting

    devices.split_cpu(launch.config.hardware.devices)
    starting.for_training(launch.config.hardware.accelerator)
    with contextlib.closing(trainer.train(launch, should_stop)) as reports:
        if cluster.is_leader():
            return progress.show_training(reports, advises=advises)
        return [report.reason for report in reports if isinstance(report, Finished)].pop()


def run_lineup(lineup: Lineup, options: MatchOptions, *, quiet: bool) -> "Tournament":
    check_records_fit(lineup, options)
    from tibgo_jax.arena.tournament import run_tournament
    from tibgo_jax.hardware import devices, starting

    devices.split_cpu()
    starting.for_playing()
    out, log = text.console(), text.console(stderr=True)
    if not quiet:
        out.print(f"{lineup.rules}; {options.games} games a match, in pairs with the colours swapped.")
    columns: Sequence = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=log, transient=True, disable=not log.is_terminal) as bar:
        task = bar.add_task("Playing", total=options.games * len(lineup.pairings))
        tournament = run_tournament(lineup, options, lambda game: bar.advance(task))
    if not quiet:
        tables.show_tournament(out, tournament.summary())
    return tournament


def run_review(record: "Record", spec: SearchSpec, seed: int) -> "Review":
    from tibgo_jax.analysis.review import review
    from tibgo_jax.hardware import starting

    starting.for_playing()
    return review(record, spec, seed)
