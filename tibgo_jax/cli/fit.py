"""`tibgo fit` and `tibgo reinforce`: the two ways to learn without a search."""

import contextlib
import enum
import os
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tibgo_jax import stopping
from tibgo_jax.cli.options import Iterations, Minutes, Overrides, RunSeed, config_changes
from tibgo_jax.config import SHIPPED, Config, load_config, with_overrides
from tibgo_jax.errors import UserError
from tibgo_jax.networks.config import NetworkConfig
from tibgo_jax.rules.config import Rules
from tibgo_jax.runs.folder import RunFolder, find_model
from tibgo_jax.runs.models import TABLE_KINDS, Model, Table, read_model, read_model_or_table
from tibgo_jax.training import limits
from tibgo_jax.views import progress
from tibgo_jax.views.text import printable

if TYPE_CHECKING:
    from tibgo_jax.classic.fitting import Method

ConfigName = Annotated[
    str | None, typer.Option("--config", metavar="CONFIG", help="A YAML file or a shipped config, for the usual one.")
]


class Kind(enum.StrEnum):
    network = "network"
    patterns = "patterns"
    minimax = "minimax"


def fit(
    kind: Annotated[Kind, typer.Argument(help="What learns.")],
    games: Annotated[list[Path], typer.Argument(metavar="GAMES...", help="SGF files, or folders that hold them.")],
    run_dir: Annotated[Path | None, typer.Option(help="The run's folder. By default runs/fit-KIND.")] = None,
    config: ConfigName = None,
    minutes: Minutes = None,
    iterations: Iterations = None,
    seed: RunSeed = None,
    overrides: Overrides = None,
    init_from: Annotated[str | None, typer.Option(metavar="MODEL", help="Start a new run from these weights.")] = None,
) -> None:
    """Learn from game records. The same command again resumes the run."""
    began, sources = time.monotonic(), [Path(os.path.expanduser(path)) for path in games]
    folder, settings = _open(f"fit {kind}", run_dir, config, config_changes(minutes, iterations, seed, overrides))
    if missing := [path for path in sources if not os.path.exists(path)]:
        raise UserError(f"no file or folder at {missing[0]}")
    start = read_model_or_table(find_model(init_from, settings.rules.size)) if init_from else None
    if start and (found := start.kind if isinstance(start, Table) else Kind.network) != kind:
        raise UserError(f"{init_from} holds the weights of `fit {found}`, not of `fit {kind}`")
    network = _network_of(start, overrides) if isinstance(start, Model) else settings.network

    from tibgo_jax.classic import records, supervised
    from tibgo_jax.hardware import starting

    starting.for_training(settings.hardware.accelerator)
    collection = records.read_collection(sources, _stated_rules(settings), needs_results=kind != Kind.patterns)
    for place, reason in collection.unusable:
        print(printable(f"unusable: {place}: {reason}"), file=sys.stderr)
    print(
        f"{collection.rules}: {len(collection.games.endings.result):,} games with {len(collection.games.action):,} "
        f"moves. Held out: {collection.held_out:,}. Used under other rules, komi or starting stones: "
        f"{collection.under_other_rules:,}. Unusable: {len(collection.unusable):,}."
    )
    settings = settings.replace(rules=collection.rules, network=network).filled()
    source = ", ".join(map(str, filter(None, [*sources, init_from])))
    _run(supervised.method(kind.value, settings, collection, source, start), settings, folder, began)


def reinforce(
    model: Annotated[str, typer.Argument(help="The network to improve: a run, a model file or pretrained.")],
    run_dir: Annotated[Path | None, typer.Option(help="The run's folder. By default runs/reinforce.")] = None,
    config: ConfigName = None,
    minutes: Minutes = None,
    iterations: Iterations = None,
    seed: RunSeed = None,
    overrides: Overrides = None,
) -> None:
    """Improve a network's policy by playing its earlier selves. The same command again resumes the run."""
    began = time.monotonic()
    folder, settings = _open("reinforce", run_dir, config, config_changes(minutes, iterations, seed, overrides))
    start = read_model(find_model(model, settings.rules.size))
    search = settings.search.replace(score_share=0) if start.network.heads == "paper" else settings.search
    rules, network = _stated_rules(settings) or start.rules, _network_of(start, overrides)
    settings = settings.replace(rules=rules, network=network, search=search).filled()

    from tibgo_jax.classic import reinforce
    from tibgo_jax.hardware import starting

    starting.for_training(settings.hardware.accelerator)
    _run(reinforce.method(settings, start, model), settings, folder, began)


def _open(command: str, run_dir: Path | None, config: str | None, changes: list[str]) -> tuple[RunFolder, Config]:
    """The settings are the given config's, else those of the run that is resumed, else the command's usual ones."""
    folder = RunFolder.at(run_dir or Path("runs", command.replace(" ", "-")))
    saved = folder.config_to_go_on() if folder.has_checkpoint() else None
    if saved and config is None:
        settings = with_overrides(saved.model_dump(), changes)
    else:
        settings = load_config(config or SHIPPED / "classic" / f"{command.split()[-1]}.yaml", changes)
    folder.check_accepts(saved or settings, command)
    limits.check_early(settings, has_network=command.split()[-1] not in TABLE_KINDS)
    return folder, settings


def _stated_rules(config: Config) -> Rules | None:
    return config.rules if "rules" in config.model_fields_set else None


def _network_of(start: Model, overrides: list[str] | None) -> NetworkConfig:
    if changed := [change for change in overrides or [] if change.strip().startswith("network")]:
        raise UserError(f"the network is that of the model to start from: leave out --set {changed[0]}")
    return start.network


def _run(method: "Method", config: Config, folder: RunFolder, began: float) -> None:
    from tibgo_jax.classic import fitting

    with (
        stopping.on_signals() as should_stop,
        contextlib.closing(fitting.run(method, config, folder, began, should_stop)) as reports,
    ):
        reason = progress.show_training(reports)
    raise typer.Exit(reason.exit_status)
