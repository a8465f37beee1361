"""`tibgo experiment`."""

from pathlib import Path
from typing import Annotated

import typer

from tibgo_jax.cli.options import AllowPrograms, Force
from tibgo_jax.config import as_text
from tibgo_jax.drawing import text
from tibgo_jax.tools.experiments.plan import runs_of
from tibgo_jax.tools.experiments.study import USUAL_FOLDER, Study
from tibgo_jax.ui import tables


def command(
    file: Annotated[
        str, typer.Argument(help="A YAML file, or table-s1, learning-rates, simulations, ablation or transfer.")
    ],
    scale: Annotated[
        str, typer.Option(help="One of the file's scales; by default its first.", show_default=False)
    ] = "",
    seeds: Annotated[
        list[int] | None, typer.Option("--seed", help="Work on only this one of its seeds. May be repeated.")
    ] = None,
    folder: Annotated[Path, typer.Option("--dir", help="Where experiments share their runs.")] = USUAL_FOLDER,
    out: Annotated[
        Path | None, typer.Option(help="The folder for the table and the figures. By default --dir.")
    ] = None,
    minutes: Annotated[float | None, typer.Option(min=0.001, help="Stop after about this long.")] = None,
    plan: Annotated[bool, typer.Option("--plan", help="Show the runs and their estimated time, and stop.")] = False,
    force: Force = False,
    allow_programs: AllowPrograms = False,
) -> None:
    """Train a grid of runs, play its matches, and write the results. The same command again goes on."""
    study = Study.open(file, scale, folder, seeds or (), allow_programs=allow_programs)

    from tibgo_jax.base.hardware import starting

    shards = next((run.config.hardware.devices for run in runs_of(study.trials)), None)
    starting.for_training("optional", shards)  # each run checks its own accelerator
    if plan:
        _show_plan(study.with_editions())
    else:
        study.carry_out(out, minutes, overwrite=force)


def _show_plan(study: Study) -> None:
    from tibgo_jax.tools.experiments.estimate import Estimate

    trials, store = study.chosen, study.store
    estimate = Estimate(store)
    out = text.console()
    runs, unplayed = runs_of(trials), study.unplayed()
    needed = {run.name for run in study.runs_needed()}
    with text.console(stderr=True).status("Timing the networks"):
        training = [estimate.training_seconds(run) if run.name in needed else 0 for run in runs]
        playing = sum(map(estimate.match_seconds, unplayed))
    table = tables.plain_table(["Run", "Where it differs from the first"], ["Iterations", "Time left"])
    for run, seconds in zip(runs, training, strict=True):
        unlike = [f"{key}={as_text(value)}" for key, value in run.changes_from(runs[0].config).items()]
        start = [f"starts from {run.source.name}"] if run.source else []
        done = "diverged" if store.divergence(run) else f"{store.iterations_saved(run)} of {run.iterations}"
        table.add_row(run.name, ", ".join(unlike + start), done, text.duration(seconds))
    out.print(table)
    out.print(f"{len(unplayed)} of {len(trials)} matches to play: about {text.duration(playing)}.")
    out.print(f"About {text.duration(sum(training) + playing)} in all, besides compilation, fixed players and curves.")
