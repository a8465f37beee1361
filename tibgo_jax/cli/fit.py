"""`tibgo fit` and `tibgo reinforce`: the two ways to learn without a search."""

import enum
import os
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tibgo_jax.base import stopping
from tibgo_jax.base.errors import UserError
from tibgo_jax.cli.options import Iterations, Minutes, Overrides, RunSeed, config_changes
from tibgo_jax.config import METHODS, RunConfig
from tibgo_jax.config_files import SHIPPED, read_config, with_overrides
from tibgo_jax.drawing.text import printable
from tibgo_jax.game.rules import Rules
from tibgo_jax.networks.config import NetworkConfig
from tibgo_jax.runs import pretrained
from tibgo_jax.runs.folder import RunFolder, find_model
from tibgo_jax.runs.models import ClassicModel, Model, read_any_model, read_model
from tibgo_jax.training import limits
from tibgo_jax.ui.running import show_events

if TYPE_CHECKING:
    from tibgo_jax.training.method import Method

ConfigName = Annotated[
    str | None, typer.Option("--config", metavar="CONFIG", help="A YAML file or a shipped config, for the usual one.")
]


class Kind(enum.StrEnum):
    network = "network"
    patterns = "patterns"
    minimax = "minimax"


def fit(
    kind: Annotated[Kind, typer.Argument(help="What learns.")],
    games: Annotated[
        list[Path], typer.Argument(metavar="GAMES...", help="SGF files, those of tibgo selfplay, or folders of them.")
    ],
    run_dir: Annotated[Path | None, typer.Option(help="The run's folder. By default runs/fit-KIND.")] = None,
    config: ConfigName = None,
    minutes: Minutes = None,
    iterations: Iterations = None,
    seed: RunSeed = None,
    overrides: Overrides = None,
    init_from: Annotated[str | None, typer.Option(metavar="MODEL", help="Start a new run from these weights.")] = None,
) -> None:
    """Learn from game records. The same command again resumes the run."""
    began = time.monotonic()
    sources = [Path(os.path.expanduser(path)) for path in games]
    folder, settings = _open(f"fit {kind}", run_dir, config, config_changes(minutes, iterations, seed, overrides))
    if missing := [path for path in sources if not os.path.exists(path)]:
        raise UserError(f"no file or folder at {missing[0]}")
    start = read_any_model(find_model(init_from, settings.rules.size)) if init_from else None
    if start and (found := start.kind if isinstance(start, ClassicModel) else Kind.network) != kind:
        raise UserError(f"{init_from} holds the weights of `fit {found}`, not of `fit {kind}`")
    rules = _stated_rules(settings)
    if isinstance(start, Model):
        _network_of(start, overrides)  # refuses a change now, before the games are read

    from tibgo_jax.base.hardware import starting
    from tibgo_jax.training.datasets import read_dataset
    from tibgo_jax.training.supervised import Supervised

    starting.for_training(settings.hardware.accelerator)
    dataset = read_dataset(sources, rules, needs_results=kind != Kind.patterns)
    for place, reason in dataset.unusable:
        print(printable(f"unusable: {place}: {reason}"), file=sys.stderr)
    print(
        f"{dataset.rules}: {len(dataset.games.endings.result):,} games with {len(dataset.games.action):,} "
        f"moves. Held out: {dataset.held_out:,}. Used under other rules, komi or starting stones: "
        f"{dataset.under_other_rules:,}. Unusable: {len(dataset.unusable):,}."
    )
    if init_from == pretrained.NAME:  # only the games tell which board that is for
        start = read_model(find_model(init_from, dataset.rules.size))
    if isinstance(start, Model):
        settings = settings.replace(network=start.network)
    source = ", ".join(map(str, filter(None, [*sources, init_from])))
    _run(Supervised(kind.value, settings.replace(rules=dataset.rules).filled(), dataset, source, start), folder, began)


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
    settings = settings.replace(rules=_stated_rules(settings) or start.rules, network=_network_of(start, overrides))
    if start.network.heads == "paper":  # it predicts no lead to set against the reward's
        settings = settings.with_values({"search.score_share": 0})

    from tibgo_jax.base.hardware import starting
    from tibgo_jax.training.reinforce import Reinforce

    starting.for_training(settings.hardware.accelerator)
    _run(Reinforce(settings.filled(), start, model), folder, began)


def _open(command: str, run_dir: Path | None, config: str | None, changes: list[str]) -> tuple[RunFolder, Any]:
    """The settings are the given config's, else those of the run that is resumed, else the command's usual ones."""
    folder = RunFolder.at(run_dir or Path("runs", command.replace(" ", "-")))
    saved = folder.config_to_go_on() if folder.has_checkpoint() else None
    if saved and config is None:
        settings = with_overrides(METHODS[command], saved.model_dump(), changes)
    else:
        settings = read_config(METHODS[command], config or SHIPPED / "classic" / f"{command.split()[-1]}.yaml", changes)
    folder.check_accepts(saved or settings, command)
    limits.check_early(settings)
    return folder, settings


def _stated_rules(config: RunConfig) -> Rules | None:
    return config.rules if "rules" in config.model_fields_set else None


def _network_of(start: Model, overrides: list[str] | None) -> NetworkConfig:
    if changed := [change for change in overrides or [] if change.strip().startswith("network")]:
        raise UserError(f"the network is that of the model to start from: leave out --set {changed[0]}")
    return start.network


def _run(method: "Method", folder: RunFolder, began: float) -> None:
    from tibgo_jax.training import loop

    with stopping.on_signals() as should_stop:
        reason = show_events(loop.run(method, folder, should_stop, began))
    raise typer.Exit(reason.exit_status)
