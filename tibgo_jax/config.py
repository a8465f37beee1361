"""All the settings of a run, for each method of training. docs/training.md explains each. No JAX."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

import pydantic
from pydantic import Field

from tibgo_jax.base import plugins
from tibgo_jax.base.errors import UserError
from tibgo_jax.base.hardware.config import HardwareConfig
from tibgo_jax.base.plugins import Plugin
from tibgo_jax.base.settings import AUTO, Auto, Data, Options, Settings
from tibgo_jax.game.rules import Rules
from tibgo_jax.networks.config import NetworkConfig
from tibgo_jax.search.config import SearchConfig

MAX_SEED = 2**32 - 1
OPTIMIZERS = ("adamw", "muon")
LOSSES = ("policy", "value", "score", "ownership", "reply_policy", "soft_policy", "horizons")
_INT32 = 2**31 - 1
_STORED_ONLY = "lead_in_value"  # a key of `selfplay` in stored runs, which decides nothing
# What `auto` comes to in a command that measures nothing: the sizes of ten minutes on two cores.
USUAL_SIZES = {
    "network.width": 24,
    "search.simulations": 4,
    "search.candidates": 4,
    "selfplay.boards": 128,
    "selfplay.moves": 32,
    "selfplay.doubling_iterations": 0,
    "replay.moves_per_board": 384,
    "learner.batch_size": 128,
    "learner.updates": 32,
    "learner.learning_rate": 0.01,
    "learner.decay_updates": 8000,
    "hardware.precision": "float32",
    "match.games": 64,
}
# These follow from other settings, whatever the machine: see `Config.usual_starts`.
_USUAL_STARTS = {"selfplay.komi_spread": 4, "selfplay.restart_share": 0.2}
AUTO_KEYS = (*USUAL_SIZES, *_USUAL_STARTS)


class SelfPlayConfig(Settings):
    boards: Auto[int] = Field(default=128, ge=1, le=_INT32)
    moves: Data[Auto[int]] = Field(default=32, ge=1, le=_INT32)  # on every board, each iteration
    doubling_iterations: Data[Auto[int]] = Field(default=0, ge=0, le=_INT32)  # of each early stage; 0: no stages
    searched_share: Data[float] = Field(default=1, ge=0.1, le=1)  # of moves; the policy alone plays the others
    keep_eyes: bool = True
    settle_borders: bool = True
    keep_sekis: bool = False  # no stones are given away, and a game with a seki is played out
    earliest_pass: Data[float] = Field(default=0.5, ge=0, le=2)  # in moves, as a share of the board's points
    opening_moves: Data[int] = Field(default=0, ge=0, le=_INT32)  # each is random half of the time
    settled_doubt: Data[float] = Field(default=0, ge=0, le=1)  # a game ends once less of the board is in doubt
    play_out_every: Data[int] = Field(default=5, ge=1, le=_INT32)  # games; these go on though settled
    komi_spread: Data[Auto[float]] = Field(default=0, ge=0, le=100)  # a game's mean distance from the fair komi
    restart_share: Data[Auto[float]] = Field(default=0, ge=0, le=0.9)  # of games: they begin at a surprise


class ReplayConfig(Settings):
    moves_per_board: Auto[int] = Field(default=512, ge=1, le=_INT32)
    warmup_per_board: Data[int] = Field(default=16, ge=1, le=_INT32)  # finished positions before the first update
    window_share: Data[float] = Field(default=1, gt=0, le=1)  # only this newest share of all positions so far is drawn
    surprise_share: Data[float] = Field(default=0, ge=0, le=1)  # of the draws, by how far a search moved the policy
    value_lambda: Data[float] = Field(default=1, ge=0, le=1)  # 1: the value target is the result alone


class LearnerConfig(Settings):
    batch_size: Auto[int] = Field(default=128, ge=1, le=_INT32)
    updates: Data[Auto[int]] = Field(default=64, ge=1, le=_INT32)  # each iteration
    optimizer: str = "adamw"
    learning_rate: Data[Auto[float]] = Field(default=1e-3, gt=0)
    warmup_updates: Data[int] = Field(default=0, ge=0, le=_INT32)
    decay_updates: Data[Auto[int | None]] = Field(default=None, ge=1, le=_INT32)  # None: the rate stays constant
    final_rate_share: Data[float] = Field(default=0.1, ge=0, le=1)
    weight_decay: Data[float] = Field(default=1e-4, ge=0)
    adam_epsilon: Data[float] = Field(default=1e-8, gt=0)
    gradient_clip: Data[float] = Field(default=2.0, gt=0)
    averaged_updates: Data[int] = Field(default=1, ge=1, le=_INT32)  # the horizon of the weights that play
    study_updates: Data[int] = Field(default=2000, ge=1, le=_INT32)  # on another run's games, with --learn-from
    policy_weight: Data[float] = Field(default=1.0, ge=0)
    value_weight: Data[float] = Field(default=1.0, ge=0)
    score_weight: Data[float] = Field(default=1.0, ge=0)
    ownership_weight: Data[float] = Field(default=1.5, ge=0)
    reply_policy_weight: Data[float] = Field(default=0.15, ge=0)  # these three are of `dense` heads
    soft_policy_weight: Data[float] = Field(default=2.0, ge=0)
    horizons_weight: Data[float] = Field(default=4.0, ge=0)
    losses: Data[Options] = Options()  # users' own, each with its weight

    @property
    def data_names(self) -> list[str]:
        """A user's optimizer is given its weight decay as a plain number."""
        return [name for name in super().data_names if name != "weight_decay" or self.optimizer in OPTIMIZERS]

    @property
    def targets(self) -> tuple[Plugin, ...]:
        """Those that users' losses bring."""
        return tuple(target for name, _ in self.losses if (target := plugins.find("loss", name).target))

    @pydantic.field_validator("optimizer")
    @classmethod
    def _check_optimizer(cls, name: str) -> str:
        return name if name in OPTIMIZERS else plugins.find("optimizer", name, OPTIMIZERS).name

    @pydantic.field_validator("losses")
    @classmethod
    def _check_losses(cls, losses: Options) -> Options:
        for name, weight in losses:
            if name in LOSSES:
                raise ValueError(f"{name} is built in: set learner.{name}_weight")
            plugins.find("loss", name)
            if type(weight) not in (int, float) or weight < 0:
                raise ValueError(f"the weight of {name} should be a number, 0 or more, not {weight!r}")
        return losses


class CheckpointConfig(Settings):
    every_seconds: Auto[float] = Field(default=AUTO, ge=0)  # 0: at every iteration; auto: by the checkpoint's size
    keep: int = Field(default=2, ge=2)  # whole checkpoints: the newest, and one to fall back on
    keep_models: int = Field(default=32, ge=2)  # weights alone, spread over the run


class MatchConfig(Settings):
    """The matches that rate a run as it trains, against `opponent` and its own earlier selves."""

    every: Auto[int] = Field(default=AUTO, ge=0)  # iterations; 0: never; auto: as the clock allows
    games: Auto[int] = Field(default=64, ge=1, le=1_000_000)  # against each
    simulations: int = Field(default=0, ge=0, le=100_000)
    opponent: str = "pretrained,sims=0"


@dataclasses.dataclass(frozen=True)
class _Named:
    """Configs with the same settings are equal, whoever gave them."""

    keys: frozenset[str] = dataclasses.field(default=frozenset(), compare=False)
    file_opponent: str | None = dataclasses.field(default=None, compare=False)  # as a file, not the user, named it


class RunConfig(Settings):
    """What every method has, and all that `fit patterns` and `fit minimax` need."""

    seed: int = Field(default=0, ge=0, le=MAX_SEED)
    minutes: float | None = Field(default=None, gt=0)  # of this invocation, compilation included
    total_minutes: float | None = Field(default=None, gt=0)  # of all invocations together
    iterations: int | None = Field(default=None, ge=1)  # of the whole run
    rules: Rules = Rules.tibetan()
    learner: LearnerConfig = LearnerConfig()
    hardware: HardwareConfig = HardwareConfig()
    checkpoints: CheckpointConfig = CheckpointConfig()
    _named: _Named = pydantic.PrivateAttr(_Named())

    def is_named(self, key: str) -> bool:
        """Whether the user gave that setting, and not a shipped config or a default."""
        return any(f"{key}.".startswith(f"{named}.") for named in self._named.keys)

    def naming(self, keys: Iterable[str]) -> Self:
        return self._noting(dataclasses.replace(self._named, keys=self._named.keys | set(keys)))

    def from_file(self, opponent: str) -> Self:
        """Notes that a file chose that opponent. People share files, so it may start no program unasked."""
        return self._noting(dataclasses.replace(self._named, file_opponent=opponent))

    def is_from_file(self, opponent: str) -> bool:
        return opponent == self._named.file_opponent

    def _noting(self, named: _Named) -> Self:
        copy = self.model_copy()
        copy._named = named
        return copy

    def replace(self, **changes: Any) -> Self:
        changed = super().replace(**changes)
        return changed._noting(self._named).naming(key for key, _, _ in differences(self, changed))

    @classmethod
    def own_values(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """A file's data without the keys that only self-play has, so that one file can serve several methods."""
        if isinstance(selfplay := values.get("selfplay"), dict):
            values = {**values, "selfplay": {key: value for key, value in selfplay.items() if key != _STORED_ONLY}}
        return _without_unused(values, cls, Config)

    @property
    def open_keys(self) -> list[str]:
        """The sizes that are `auto`, and must be chosen before anything compiles."""
        paths = (key.split(".") for key in AUTO_KEYS)
        return [f"{part}.{name}" for part, name in paths if getattr(getattr(self, part, None), name, None) == AUTO]

    @property
    def usual_starts(self) -> dict[str, float]:
        return {}

    def filled(self, sizes: Mapping[str, Any] | None = None) -> Self:
        """With `sizes`, or else the usual values, in place of `auto`. Settings that are explicit stay."""
        sizes = USUAL_SIZES | self.usual_starts if sizes is None else sizes
        return self.with_values({key: sizes[key] for key in self.open_keys if key in sizes}) if self.open_keys else self


class FitConfig(RunConfig):
    """`fit network`."""

    network: NetworkConfig = NetworkConfig()

    @pydantic.model_validator(mode="after")
    def _add_heads_of_losses(self) -> Self:
        heads = tuple(name for name, _ in self.learner.losses if plugins.find("loss", name).head)
        if heads == self.network.extra_heads:
            return self
        return self.model_copy(update={"network": self.network.replace(extra_heads=heads)})


class ReinforceConfig(FitConfig):
    """`reinforce`. Its three settings have the keys of their like in self-play."""

    class Games(Settings):
        boards: Auto[int] = Field(default=128, ge=1, le=_INT32)  # one game on each, every iteration

    class Reward(Settings):
        score_share: float = Field(default=0, ge=0, le=1)  # the lead's; the rest is the result

    class Return(Settings):
        value_lambda: float = Field(default=1, ge=0, le=1)  # 1: the reward alone

    selfplay: Games = Games()
    search: Reward = Reward()
    replay: Return = Return()

    @pydantic.model_validator(mode="after")
    def _check_no_targets(self) -> Self:
        if self.learner.targets:
            raise self.learner.targets[0].fault("needs whole games, and `reinforce` keeps only the learner's turns")
        return self


class Config(FitConfig):
    """Self-play."""

    search: SearchConfig = SearchConfig()
    selfplay: SelfPlayConfig = SelfPlayConfig()
    replay: ReplayConfig = ReplayConfig()
    match: MatchConfig = MatchConfig()

    @property
    def usual_starts(self) -> dict[str, float]:
        """Under `auto`, games' starts vary in each way that the run allows. Users' planes may not show the komi."""
        allows = {
            "selfplay.komi_spread": self.network.planes == "komi",
            "selfplay.restart_share": self.replay.value_lambda < 1,
        }
        return {key: value * allows[key] for key, value in _USUAL_STARTS.items()}

    @property
    def evaluations_per_move(self) -> float:
        """In self-play, on average: the root's, and the simulations of a move that is searched."""
        return 1 + self.selfplay.searched_share * self.search.simulations

    def check_shards(self, devices: int) -> None:
        sizes = {"selfplay.boards": self.selfplay.boards, "learner.batch_size": self.learner.batch_size}
        for key, size in sizes.items():
            if size != AUTO and size % devices:
                raise UserError(f"{key} is {size}, which does not divide among {devices} devices")

    @pydantic.model_validator(mode="after")
    def _check_parts_fit(self) -> Self:
        if self.search.simulations != AUTO and self.search.simulations < 2:
            raise ValueError("search.simulations: self-play needs at least 2 to improve on the policy")
        window = self.replay.moves_per_board
        moves = self.selfplay.moves
        if AUTO not in (window, moves) and window < moves:
            raise ValueError(
                f"replay.moves_per_board ({window}) must be at least selfplay.moves ({moves}), "
                "or positions would be dropped before they are learned from"
            )
        if self.network.heads == "paper" and (self.search.score_share or self.selfplay.settled_doubt):
            raise ValueError("`paper` heads predict no score: set search.score_share and selfplay.settled_doubt to 0")
        if self.selfplay.komi_spread not in (0, AUTO) and not self.network.may_see_komi:
            raise ValueError("only `komi` planes tell a network the komi: use them, or set selfplay.komi_spread to 0")
        self.check_shards(self.hardware.devices or 1)
        return self


SELF_PLAY = "train"
METHODS: dict[str, type[RunConfig]] = {  # by the command that trains with it
    SELF_PLAY: Config,
    "fit network": FitConfig,
    "fit patterns": RunConfig,
    "fit minimax": RunConfig,
    "reinforce": ReinforceConfig,
}


def differences(old: Settings, new: Settings, prefix: str = "") -> Iterator[tuple[str, Any, Any]]:
    """(dotted key, old value, new value) for each setting that differs."""
    olds, news = (dict(iter(each)) for each in (old, new))
    for name in olds | news:
        before, after = olds.get(name), news.get(name)
        if isinstance(before, Settings) and isinstance(after, Settings):
            yield from differences(before, after, f"{prefix}{name}.")
        elif before != after:
            yield prefix + name, before, after


def as_text(value: Any) -> str:
    """A setting's value as `--set` takes it."""
    return ",".join(map(str, value)) if isinstance(value, tuple) else str(value)


def _without_unused(values: Mapping[str, Any], own: Any, whole: Any) -> dict[str, Any]:
    """An unknown key stays, to be refused."""
    kept = {key: value for key, value in values.items() if key in own.model_fields or key not in whole.model_fields}
    for key in kept.keys() & own.model_fields.keys():
        sections = own.model_fields[key].annotation, whole.model_fields[key].annotation
        if sections[0] != sections[1] and isinstance(kept[key], dict):
            kept[key] = _without_unused(kept[key], *sections)
    return kept
