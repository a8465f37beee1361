"""Everything that can be checked about a run before anything compiles or is written. No JAX."""

import dataclasses
import os
import time

from tibgo_jax.base.errors import UserError
from tibgo_jax.base.settings import AUTO
from tibgo_jax.config import SELF_PLAY, Config, as_text, differences
from tibgo_jax.networks.config import ZOO, NetworkConfig, learns_komi
from tibgo_jax.players.specs import PlayerSpec, check_plays, parse_player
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
    config: Config, run_dir: str | os.PathLike[str], init_from: str | None = None, learn_from: str | None = None
) -> Launch:
    folder = RunFolder.at(run_dir)
    folder.check_accepts(config)
    try:
        opponent = parse_player(config.match.opponent if config.match.every else "random")
        check_plays(opponent, config.rules)
    except UserError as error:
        raise UserError(f"match.opponent: {error}") from None
    # A run that has saved goes on from its own weights, so the same command resumes it.
    if folder.has_checkpoint():
        return Launch(config, folder, opponent, None, None, None)
    model = read_model(find_model(init_from, config.rules.size)) if init_from else None
    if init_from and model:
        _check_same_network(init_from, model.network, config.network)
        config = config.filled({"network.width": model.network.width})
    if init_from or learn_from:
        config = config.filled({"selfplay.doubling_iterations": 0})  # its network is not young
    return Launch(config, folder, opponent, init_from, model, _teacher(learn_from, config) if learn_from else None)


def _check_same_network(name: str, theirs: NetworkConfig, ours: NetworkConfig) -> None:
    may_differ = ours.width == AUTO or (theirs.name in ZOO and theirs.width < ours.width)
    changes = [(key, old) for key, old, _ in differences(theirs, ours)]
    carried_over = {"width": may_differ, "planes": learns_komi(theirs, ours)}
    unlike = [f"network.{key}={as_text(old)}" for key, old in changes if not carried_over.get(key)]
    if unlike:
        raise UserError(f"{name} is another network than this config's: add --set {' --set '.join(unlike)}")


def _teacher(name: str, config: Config) -> RunFolder:
    folder = RunFolder.at(name)
    theirs = folder.config()
    if theirs is None or not folder.has_checkpoint():
        raise UserError(f"--learn-from takes a run with a checkpoint, which holds its games, and {name} is none")
    if folder.method() != SELF_PLAY:
        raise UserError(f"{name} is a run of `tibgo {folder.method()}`, which keeps no games: use --init-from")
    if unlike := [key for key, _, _ in differences(theirs.rules, config.rules, "rules.")]:
        raise UserError(f"the games of {name} are under other rules: they differ in {', '.join(unlike)}")
    if theirs.value_at("selfplay.komi_spread") and config.network.planes != "komi":
        raise UserError(f"the games of {name} vary in komi, so learning from them takes --set network.planes=komi")
    return folder
