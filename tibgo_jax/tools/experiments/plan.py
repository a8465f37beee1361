"""The runs and matches that an experiment comes to, checked before any begins. No JAX."""

import dataclasses
import functools
import itertools
import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from tibgo_jax.arena.config import MatchOptions
from tibgo_jax.base.errors import UserError
from tibgo_jax.config import Config, differences
from tibgo_jax.config_files import find_config, load_config
from tibgo_jax.game.rules import Rules
from tibgo_jax.players.identity import fingerprint, identity
from tibgo_jax.players.specs import check_plays, check_search_options, parse_player
from tibgo_jax.tools.experiments.config import Changes, Experiment, Figure, Pairing, Side
from tibgo_jax.tools.match_keys import match_key
from tibgo_jax.training.selfplay.launch import impossible_changes

_NOT_LEARNED = ("minutes", "checkpoints.", "match.", "hardware.accelerator", "hardware.devices", "hardware.kernels")


@dataclasses.dataclass(frozen=True)
class Run:
    config: Config
    source: "Run | None" = None  # whose last weights it starts from
    edition: int = 0  # of its plug-ins' code, among those that the store has seen

    @property
    def name(self) -> str:
        """It follows from what the run learns, so that experiments find the runs that they share."""
        config = self.config
        digest = fingerprint([self.changes_from(Config()), self.source and self.source.name])
        edition = f"-code{self.edition + 1}" if self.edition else ""
        return f"{config.network.name}-{config.rules.size}x{config.rules.size}-seed{config.seed}-{digest}{edition}"

    def changes_from(self, other: Config) -> Changes:
        return {key: own for key, _, own in differences(other, self.config) if not key.startswith(_NOT_LEARNED)}

    @property
    def iterations(self) -> int:
        assert self.config.iterations
        return self.config.iterations

    @property
    def lineage(self) -> list["Run"]:
        """The runs to train, in order."""
        return [self.source, self] if self.source else [self]


@dataclasses.dataclass(frozen=True)
class Fixed:
    """A player that is not trained here."""

    player: str
    name: str  # its `identity`

    @classmethod
    def of(cls, player: str, rules: Rules) -> "Fixed":
        check_plays(spec := parse_player(player), rules)
        return cls(player, identity(spec, rules))

    def check_is_unchanged(self, rules: Rules) -> None:
        if Fixed.of(self.player, rules) != self:
            raise UserError(f"{self.player} has changed since the experiment began: name a model as RUN@ITERATION")


@dataclasses.dataclass(frozen=True)
class Trial:
    """One match: a pairing at a point of the grid, for one seed."""

    point: str
    name: str
    equal: str
    seed: int
    rules: Rules
    sides: tuple[Run | Fixed, ...]  # two
    shares: tuple[float, float]
    paper: Figure | None
    games: int
    player: str

    @property
    def runs(self) -> list[Run]:
        return [side for side in self.sides if isinstance(side, Run)]

    @property
    def key(self) -> str:
        sides = [[side.name, share] for side, share in zip(self.sides, self.shares, strict=True)]
        return match_key([*sides, self.equal, search_of(self.player)], self.rules, self.options)

    @property
    def options(self) -> MatchOptions:
        return MatchOptions(games=self.games, seed=self.seed)


def search_of(player: str) -> list[Any]:
    """What the options of an experiment's `player` come to, with the defaults that they leave open."""
    options = check_search_options(player)
    return [options.config.model_dump(), options.knowledge and dataclasses.asdict(options.knowledge)]


def trials_of(experiment: Experiment, beside: Path) -> list[Trial]:
    """A whole table for one seed comes before the next seed's. `beside` is the folder of the experiment's file."""
    check_search_options(experiment.player)
    trials = []
    for seed, point, pairing in itertools.product(
        dict.fromkeys(experiment.seeds), _points(experiment), experiment.matches
    ):
        label = ", ".join(map(_label, point.values()))
        try:
            rules, sides = _sides(experiment, beside, point, pairing, seed)
        except UserError as error:
            raise UserError(f"the match '{pairing.name}'{f' at {label}' if label else ''}: {error}") from None
        shares = (pairing.first.share, pairing.second.share)
        paper = _paper(pairing, label)
        trials += [
            Trial(label, pairing.name, equal, seed, rules, sides, shares, paper, experiment.games, experiment.player)
            for equal in dict.fromkeys(experiment.equal)
        ]
    return trials


def runs_of(trials: Sequence[Trial]) -> list[Run]:
    return list({each.name: each for trial in trials for run in trial.runs for each in run.lineage}.values())


def _points(experiment: Experiment) -> Iterator[Changes]:
    return (dict(zip(experiment.grid, values, strict=True)) for values in itertools.product(*experiment.grid.values()))


def _sides(
    experiment: Experiment, beside: Path, point: Changes, pairing: Pairing, seed: int
) -> tuple[Rules, tuple[Run | Fixed, ...]]:
    config = functools.partial(_config, experiment, beside, seed, point)
    sides = pairing.first, pairing.second
    runs = [None if side.player else _run(config, side) for side in sides]
    rules = {run.config.rules for run in runs if run} or {config().rules}
    if len(rules) > 1:
        raise UserError("it is between runs under different rules")
    first, second = runs
    if first and second and first.name == second.name and first.config.hardware != second.config.hardware:
        raise UserError("its sides differ only in hardware, so they would be one run")
    (both,) = rules
    return both, tuple(run or Fixed.of(str(side.player), both) for run, side in zip(runs, sides, strict=True))


def _run(config: Callable[..., Config], side: Side) -> Run:
    run = Run(config(side.set), None if side.init_from is None else Run(config(side.set, side.init_from)))
    if run.source and (fixed := impossible_changes(run.source.config.network, run.config.network)):
        raise UserError(f"init_from may not change the network's {fixed[0][0]}: only a built-in one may start narrower")
    return run


def _config(experiment: Experiment, beside: Path, seed: int, *layers: Changes) -> Config:
    changes = [{"seed": seed}, experiment.set, *layers, {"minutes": None, "total_minutes": None}]
    overrides = [f"{key}={json.dumps(value, default=str)}" for layer in changes for key, value in layer.items()]
    # Sizes that followed a timing would differ between the runs that are to be compared.
    found = load_config(find_config(experiment.config, beside).absolute(), overrides).filled()
    if found.seed != seed:
        raise UserError("a run's seed comes from `seeds`, and cannot be set")
    if found.iterations is None:
        raise UserError("runs are compared at equal work, so `iterations` must be set")
    # Every model is kept, since a match may ask for the one at any amount of work.
    return found.replace(checkpoints=found.checkpoints.replace(every_seconds=0, keep_models=found.iterations + 1))


def _label(value: Any) -> str:
    """The same for every spelling of a number."""
    try:
        return str(value).lower() if isinstance(value, bool) else f"{float(value):.10g}"
    except (TypeError, ValueError, OverflowError):
        return str(value)


def _labels(key: Figure) -> str:
    return ", ".join(_label(value.strip()) for value in str(key).split(","))


def _paper(pairing: Pairing, point: str) -> Figure | None:
    if not isinstance(pairing.paper, dict):
        return pairing.paper
    return next((figure for key, figure in pairing.paper.items() if _labels(key) == point), None)
