"""`tibgo train`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from tibgo_jax import api
from tibgo_jax.config import Config, load_config, with_overrides
from tibgo_jax.launch import plan
from tibgo_jax.runs.folder import RunFolder
from tibgo_jax.views import text


def command(
    config: Annotated[
        str | None,
        typer.Argument(
            metavar="[CONFIG]",
            help="A YAML file, or smoke, cpu, gpu, tpu, paper, 11x11 or 17x17. "
            "By default the run's own, or the one for this hardware.",
        ),
    ] = None,
    run_dir: Annotated[Path | None, typer.Option(help="The run's folder. By default runs/CONFIG.")] = None,
    minutes: Annotated[float | None, typer.Option(help="Stop after this long, compilation included.")] = None,
    iterations: Annotated[int | None, typer.Option(help="Stop when the run has this many in all.")] = None,
    seed: Annotated[int | None, typer.Option(help="The random seed.")] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a setting. May be repeated."),
    ] = None,
    init_from: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Start a new run from a model file's or run's weights."),
    ] = None,
) -> None:
    """Train from self-play. The same command again resumes the run."""
    began, changes = time.monotonic(), list(overrides or [])
    if minutes is not None or iterations is not None:
        # A limit given here replaces both of the config's.
        changes = ["minutes=null", "iterations=null", *changes]
    flags = {"minutes": minutes, "iterations": iterations, "seed": seed}
    changes += [f"{key}={value}" for key, value in flags.items() if value is not None]

    saved = RunFolder(run_dir.expanduser()).config() if run_dir and config is None else None
    if saved:
        resolved = with_overrides(saved.model_dump(), changes)
    else:
        config = config or _pick_config(changes)
        resolved = load_config(config, changes)
    api.run_launch(plan(resolved, run_dir or Path("runs", Path(str(config)).stem), init_from, began))


def _pick_config(changes: list[str]) -> str:
    devices = _requested_devices(changes)
    name = api.detect_hardware(devices)
    text.console().print(f"No config given: using '{name}', for the hardware found.")
    return name


def _requested_devices(changes: list[str]) -> int | None:
    """Looking at the hardware starts JAX, which is slow: first refuse what no config could accept."""
    errors = []
    for name in ("cpu", "gpu", "tpu"):
        try:
            config: Config = load_config(name, changes)
        except ValueError as error:
            errors.append(error)
        else:
            return config.hardware.devices
    raise errors[0]
