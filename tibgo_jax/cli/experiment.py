"""`tibgo experiment`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from tibgo_jax.base.errors import UserError
from tibgo_jax.base.files import local_path, writing
from tibgo_jax.base.outputs import Output
from tibgo_jax.cli.options import Force
from tibgo_jax.config import as_text
from tibgo_jax.drawing import text
from tibgo_jax.tools.experiments.config import find_experiment, read_experiment
from tibgo_jax.tools.experiments.plan import Trial, runs_of, trials_of
from tibgo_jax.tools.experiments.store import Store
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
    folder: Annotated[Path, typer.Option("--dir", help="Where experiments share their runs.")] = Path(
        "runs/experiments"
    ),
    out: Annotated[Path | None, typer.Option(help="The folder for the tables and the plot. By default --dir.")] = None,
    minutes: Annotated[float | None, typer.Option(min=0.001, help="Stop after about this long.")] = None,
    plan: Annotated[bool, typer.Option("--plan", help="Show the runs and their estimated time, and stop.")] = False,
    force: Force = False,
) -> None:
    """Train a grid of runs, play its matches, and write the results. The same command again goes on."""
    path = find_experiment(file)
    experiment, scale = read_experiment(path, scale)
    trials = trials_of(experiment, path.parent)
    store = Store(local_path(folder))
    if unknown := set(seeds or []) - set(experiment.seeds):
        raise UserError(f"{path} has no seed {min(unknown)}: it has {', '.join(map(str, experiment.seeds))}")
    chosen = [trial for trial in trials if not seeds or trial.seed in seeds]
    for run in runs_of(trials):
        store.check_holds(run)
    if plan:
        return _show_plan(chosen, store)

    from tibgo_jax.base.hardware import starting
    from tibgo_jax.tools.experiments import results
    from tibgo_jax.tools.experiments.trials import carry_out

    stem = local_path(out or store.path) / "-".join(filter(None, [path.stem, re.sub(r"[^\w.-]", "_", scale)]))
    with writing(stem.parent):
        stem.parent.mkdir(parents=True, exist_ok=True)

    outputs = [
        Output.claim(f"{stem}{suffix}", suffix, overwrite=force, is_own=store.has_written)
        for suffix in (".md", ".csv", ".svg")
    ]

    def write_results() -> str:
        rows = results.rows_of(trials, store)
        markdown = results.to_markdown(experiment, scale, rows)
        files = markdown.encode(), tables.csv_bytes(results.to_csv(rows)), results.to_plot(experiment.title, rows)
        for output, contents in zip(outputs, files, strict=True):
            store.note_written(contents)
            output.write(contents)
        return markdown

    starting.for_training("optional", trials[0].runs[0].config.hardware.devices)  # each run checks its own accelerator
    for _ in carry_out(chosen, store, minutes):
        write_results()
    if any(store.outcome(trial.key) for trial in trials):  # or an empty table would replace one from another --dir
        print(text.printable(f"\n{write_results()}\nWrote {stem}.md, .csv and .svg."))
    left = sum(store.outcome(trial.key) is None for trial in chosen)
    if left:
        print(f"{left} of {len(chosen)} matches are still to play; the same command goes on.")


def _show_plan(trials: Sequence[Trial], store: Store) -> None:
    from tibgo_jax.tools.experiments.estimate import Estimate

    estimate = Estimate(store)
    out = text.console()
    runs = runs_of(trials)
    with text.console(stderr=True).status("Timing the networks"):
        training = [estimate.training_seconds(run) for run in runs]
        playing = sum(map(estimate.match_seconds, trials))
    table = tables.plain_table(["Run", "Where it differs from the first"], ["Iterations", "Time left"])
    for run, seconds in zip(runs, training, strict=True):
        unlike = [f"{key}={as_text(value)}" for key, value in run.changes_from(runs[0].config).items()]
        start = [f"starts from {run.source.name}"] if run.source else []
        done = "diverged" if store.divergence(run) else f"{store.iterations_saved(run)} of {run.iterations}"
        table.add_row(run.name, ", ".join(unlike + start), done, text.duration(seconds))
    out.print(table)
    left = sum(store.outcome(trial.key) is None for trial in trials)
    out.print(f"{left} of {len(trials)} matches to play: about {text.duration(playing)}.")
    out.print(f"About {text.duration(sum(training) + playing)} in all, besides compilation.")
