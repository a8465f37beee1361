"""`tibgo train`."""

import contextlib
import dataclasses
import functools
import time
from pathlib import Path
from typing import Annotated

import typer

from tibgo_jax.base import stopping
from tibgo_jax.base.hardware.config import Cluster
from tibgo_jax.cli.options import AllowPrograms, Iterations, Minutes, Overrides, RunSeed, TotalMinutes, config_changes
from tibgo_jax.config import Config
from tibgo_jax.config_files import load_config, shipped_files, with_overrides
from tibgo_jax.runs.folder import RunFolder
from tibgo_jax.training import limits
from tibgo_jax.training.selfplay.launch import Launch, plan
from tibgo_jax.ui.running import show_launch


def command(
    config: Annotated[
        str | None,
        typer.Argument(
            metavar="[CONFIG]",
            help=f"A YAML file, or one of {', '.join(shipped_files())}. "
            "By default the run's own, or the one for this hardware.",
        ),
    ] = None,
    run_dir: Annotated[Path | None, typer.Option(help="The run's folder. By default runs/CONFIG.")] = None,
    minutes: Minutes = None,
    total_minutes: TotalMinutes = None,
    iterations: Iterations = None,
    seed: RunSeed = None,
    overrides: Overrides = None,
    init_from: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Start a new run from the weights of a model file, a run or pretrained."),
    ] = None,
    learn_from: Annotated[
        str | None,
        typer.Option(metavar="RUN", help="Have a new run's network learn from another run's games first."),
    ] = None,
    profile: Annotated[bool, typer.Option("--profile", help="Write a JAX trace of one iteration.")] = False,
    coordinator: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Many hosts: the address of process 0.")
    ] = None,
    processes: Annotated[int | None, typer.Option(help="Many hosts: how many processes there are.")] = None,
    process_id: Annotated[int | None, typer.Option(help="Many hosts: this one's number, from 0.")] = None,
    detect_cluster: Annotated[
        bool, typer.Option("--detect-cluster", help="Many hosts: let JAX ask Slurm or the TPU runtime.")
    ] = False,
    allow_programs: AllowPrograms = False,
) -> None:
    """Train from self-play. The same command again resumes the run."""
    began = time.monotonic()
    changes = config_changes(minutes, iterations, seed, overrides, total_minutes)
    cluster = Cluster.parse({"coordinator": coordinator, "processes": processes, "process_id": process_id})

    planned = functools.partial(plan, init_from=init_from, learn_from=learn_from, allow_programs=allow_programs)

    def launch_of(name: str) -> Launch:
        return planned(load_config(name, changes), run_dir or Path("runs", Path(name).stem))

    launch: Launch | None
    if config is None and run_dir and (saved := RunFolder.at(run_dir).config_to_go_on(reopens_sizes=True)):
        launch = planned(with_overrides(Config, saved.model_dump(), changes), run_dir)
    else:
        launch = launch_of(config) if config else None
    # Finding the hardware is slow, so first refuse what none of its configs could take.
    asked = launch.config if launch else load_config("base", changes)
    if not detect_cluster:
        limits.check_early(asked, processes or 1)

    with stopping.on_signals() as should_stop, contextlib.ExitStack() as stack:
        if coordinator or detect_cluster:
            from tibgo_jax.base.hardware.cluster import joined

            stack.enter_context(joined(cluster))
        from tibgo_jax.base.hardware import starting

        name = starting.for_training(asked.hardware.accelerator, asked.hardware.devices)
        if launch is None:
            print(f"No config given: using '{name}', for the hardware found.")
            launch = launch_of(name)
        reason = show_launch(dataclasses.replace(launch, began=began, profile=profile), should_stop)
    raise typer.Exit(reason.exit_status)
