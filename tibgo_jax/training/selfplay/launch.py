"""Everything that can be checked about a run before anything compiles or is written. No JAX."""

import dataclasses
import os
import time
from typing import Any

from tibgo_jax.base.errors import UserError
from tibgo_jax.base.settings import AUTO
from tibgo_jax.config import SELF_PLAY, Config, as_text, differences
from tibgo_jax.networks.config import ZOO, NetworkConfig, learns_komi
from tibgo_jax.players.specs import PlayerSpec, check_plays, check_starts_no_program, parse_player
from tibgo_jax.runs.folder import RunFolder, find_model
from tibgo_jax.runs.models import Model, read_model


@dataclasses.dataclass(frozen=True)
class Launch:
    config: Config  # as asked for, so perhaps with `auto`
    folder: RunFolder
    opponent: PlayerSpec
    init_from: str | None
    initial_model: Model | None
    learn_from: RunFolder | None
    began: float = dataclasses.field(default_factory=time.monotonic)  # `minutes` counts from here
    profile: bool = False


def plan(
    config: Config,
    run_dir: str | os.PathLike[str],
    init_from: str | None = None,
    learn_from: str | None = None,
    *,
    allow_programs: bool = False,
) -> Launch:
    folder = RunFolder.at(run_dir)
    model = None
    if init_from and folder.has_checkpoint():
        # A run that has saved goes on from its own weights, so the same command resumes it.
        if isinstance(saved := folder.config(), Config) and not _conflicts(saved.network, config):
            config = _with_network(config, saved.network)
    elif init_from:
        model = read_model(find_model(init_from, config.rules.size))
        if unlike := _conflicts(model.network, config):
            raise UserError(f"{init_from} is another network than you ask for: add --set {' --set '.join(unlike)}")
        config = _with_network(config, model.network)
    folder.check_accepts(config)
    try:
        if config.match.every and config.is_from_file(config.match.opponent) and not allow_programs:
            check_starts_no_program(config.match.opponent)
        opponent = parse_player(config.match.opponent if config.match.every else "random")
        check_plays(opponent, config.rules)
    except UserError as error:
        raise UserError(f"match.opponent: {error}") from None
    if folder.has_checkpoint():
        return Launch(config, folder, opponent, None, None, None)
    if init_from or learn_from:
        config = config.filled({"selfplay.doubling_iterations": 0})  # its network is not young
    return Launch(config, folder, opponent, init_from, model, _teacher(learn_from, config) if learn_from else None)


def impossible_changes(theirs: NetworkConfig, ours: NetworkConfig) -> list[tuple[str, Any]]:
    """Each setting that trained weights cannot take up, with the value that they have.

    Whether a trunk's option fits shows only in the weights' shapes.
    """
    possible = _possible_changes(theirs, ours)
    unlike = ((key, old) for key, old, new in differences(theirs, ours) if new != AUTO)
    return [(key, old) for key, old in unlike if key not in possible and not key.startswith("options.")]


def _conflicts(theirs: NetworkConfig, config: Config) -> list[str]:
    """Those that the user has named, as for `--set`."""
    return [
        f"network.{key}={as_text(old)}"
        for key, old in impossible_changes(theirs, config.network)
        if config.is_named(f"network.{key}")
    ]


def _possible_changes(theirs: NetworkConfig, ours: NetworkConfig) -> set[str]:
    grows = ours.width != AUTO and theirs.name in ZOO and theirs.width < ours.width
    return {key for key, can in (("width", grows), ("planes", learns_komi(theirs, ours)), ("extra_heads", True)) if can}


def _with_network(config: Config, theirs: NetworkConfig) -> Config:
    """A config for the same kind of network may widen it or tell it the komi. Of another, only what the user named."""
    ours = config.network
    possible = _possible_changes(theirs, ours)
    is_alike = all(key in (*possible, "width", "heads") for key, _, _ in differences(theirs, ours))
    kept = [key for key in possible if is_alike or config.is_named(f"network.{key}")]
    network = theirs.replace(**{key: getattr(ours, key) for key in kept})
    network = network.with_values({f"options.{name}": value for name, value in ours.options})
    unusable = ["search.score_share", "selfplay.settled_doubt"] if network.heads == "paper" else []
    unusable += [] if network.may_see_komi else ["selfplay.komi_spread"]
    return config.with_values({"network": network} | {key: 0 for key in unusable if not config.is_named(key)})


def _teacher(name: str, config: Config) -> RunFolder:
    folder = RunFolder.at(name)
    theirs = folder.config()
    if theirs is None or not folder.has_checkpoint():
        raise UserError(f"--learn-from takes a run with a checkpoint, which holds its games, and {name} is none")
    if folder.method() != SELF_PLAY:
        raise UserError(f"{name} is a run of `tibgo {folder.method()}`, which keeps no games: use --init-from")
    if unlike := [key for key, _, _ in differences(theirs.rules, config.rules, "rules.")]:
        raise UserError(f"the games of {name} are under other rules: they differ in {', '.join(unlike)}")
    if theirs.value_at("selfplay.komi_spread") and not config.network.may_see_komi:
        raise UserError(f"the games of {name} vary in komi, so learning from them takes --set network.planes=komi")
    return folder
