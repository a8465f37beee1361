"""`Config`: all the settings of a run, and reading them from a file and overrides. No JAX."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import pydantic
from pydantic import Field

from tibgo_jax.errors import UserError, suggest
from tibgo_jax.hardware.config import HardwareConfig
from tibgo_jax.networks.config import NetworkConfig
from tibgo_jax.rules.config import Rules
from tibgo_jax.runs.config import CheckpointConfig, MatchConfig
from tibgo_jax.search.config import SearchConfig
from tibgo_jax.settings import AUTO, Settings
from tibgo_jax.training.config import LearnerConfig, ReplayConfig, SelfPlayConfig
from tibgo_jax.yaml_text import parse_yaml, read_yaml

MAX_SEED = 2**32 - 1
_DEEPEST_KEY = 8
_PACKAGE = Path(__file__).parent
# A wheel carries the configs inside the package; a checkout has them beside it.
SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
# What `auto` comes to in a command that measures nothing: the sizes of ten minutes on two cores.
USUAL_SIZES = {
    "network.width": 24,
    "search.simulations": 4,
    "search.candidates": 4,
    "selfplay.boards": 128,
    "selfplay.moves": 32,
    "replay.moves_per_board": 384,
    "learner.batch_size": 128,
    "learner.updates": 32,
    "learner.learning_rate": 0.01,
    "learner.decay_updates": 8000,
    "hardware.precision": "float32",
    "match.games": 64,
}


class Config(Settings):
    seed: int = Field(default=0, ge=0, le=MAX_SEED)
    minutes: float | None = Field(default=None, gt=0)  # of this invocation, compilation included
    total_minutes: float | None = Field(default=None, gt=0)  # of all invocations together
    iterations: int | None = Field(default=None, ge=1)  # of the whole run
    rules: Rules = Rules.tibetan()
    network: NetworkConfig = NetworkConfig()
    search: SearchConfig = SearchConfig()
    selfplay: SelfPlayConfig = SelfPlayConfig()
    replay: ReplayConfig = ReplayConfig()
    learner: LearnerConfig = LearnerConfig()
    hardware: HardwareConfig = HardwareConfig()
    checkpoints: CheckpointConfig = CheckpointConfig()
    match: MatchConfig = MatchConfig()

    @property
    def warmup_positions(self) -> int:
        """Over all boards, and no more than the buffer is sure to hold."""
        return self.selfplay.boards * min(self.replay.warmup_per_board, self.replay.moves_per_board)

    @property
    def open_keys(self) -> list[str]:
        """The sizes that are `auto`, and must be chosen before anything compiles."""
        return [key for key in USUAL_SIZES if self.value_at(key) == AUTO]

    def filled(self, sizes: Mapping[str, Any] = USUAL_SIZES) -> Self:
        """With `sizes` in place of `auto`. Settings that are explicit stay."""
        return self.with_values({key: sizes[key] for key in self.open_keys if key in sizes}) if self.open_keys else self

    def check_shards(self, devices: int) -> None:
        sizes = {"selfplay.boards": self.selfplay.boards, "learner.batch_size": self.learner.batch_size}
        for key, size in sizes.items():
            if size != AUTO and size % devices:
                raise UserError(f"{key} is {size}, which does not divide among {devices} devices")

    @pydantic.model_validator(mode="after")
    def _check_parts_fit(self) -> Self:
        if self.search.simulations != AUTO and self.search.simulations < 2:
            raise ValueError("search.simulations: self-play needs at least 2 to improve on the policy")
        window, moves = self.replay.moves_per_board, self.selfplay.moves
        if AUTO not in (window, moves) and window < moves:
            raise ValueError(
                f"replay.moves_per_board ({window}) must be at least selfplay.moves ({moves}), "
                "or positions would be dropped before they are learned from"
            )
        if self.network.heads == "paper" and (self.search.score_share or self.selfplay.settled_doubt):
            raise ValueError("`paper` heads predict no score: set search.score_share and selfplay.settled_doubt to 0")
        self.check_shards(self.hardware.devices or 1)
        return self


def load_config(source: str | os.PathLike[str], overrides: Sequence[str] = ()) -> Config:
    """Reads a YAML file or a shipped config, then applies overrides such as "learner.updates=8"."""
    return with_overrides(_read_with_bases(find_config(os.fspath(source))), overrides)


def with_overrides(values: dict[str, Any], overrides: Sequence[str]) -> Config:
    for override in overrides:
        values = _merge(values, _parse_override(override))
    return Config.parse(values)


def load_rules(source: str, usual_size: int | None = None) -> Rules:
    """`tibetan` or `chinese` at `usual_size`, or a YAML file: a config, or the lines of its `rules`."""
    if source in ("tibetan", "chinese"):
        return Rules.parse({"base": source} | ({} if usual_size is None else {"size": usual_size}))
    if not os.path.isfile(source):
        raise UserError(f"no rules or file named '{source}': {suggest(source, ['tibetan', 'chinese'])}")
    values = _read_with_bases(Path(source))
    try:
        return Config.parse(values).rules if values.keys() & Config.model_fields.keys() else Rules.parse(values)
    except UserError as error:
        raise UserError(f"{source}: {error}") from None


def find_config(source: str, beside: Path = Path()) -> Path:
    return find_yaml(source, SHIPPED, "config file or shipped config", beside)


def shipped_files(folder: Path = SHIPPED) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("*.yaml"), key=lambda path: path.stem)}


def find_yaml(source: str, shipped_in: Path, what: str, beside: Path = Path()) -> Path:
    shipped = shipped_files(shipped_in)
    if source in shipped:
        return shipped[source]
    if os.path.isfile(beside / source):
        return beside / source
    raise UserError(f"no {what} named '{source}': {suggest(source, shipped)}")


def differences(old: Settings, new: Settings, prefix: str = "") -> Iterator[tuple[str, Any, Any]]:
    """(dotted key, old value, new value) for each setting that differs."""
    for name, before in old:
        after = getattr(new, name)
        if isinstance(before, Settings):
            yield from differences(before, after, f"{prefix}{name}.")
        elif before != after:
            yield prefix + name, before, after


def as_text(value: Any) -> str:
    """A setting's value as `--set` takes it."""
    return ",".join(map(str, value)) if isinstance(value, tuple) else str(value)


def read_settings(path: Path) -> dict[str, Any]:
    """A file's settings in sections, whether it has them so or by dotted keys, as `--set` does."""
    return _in_sections(read_yaml(path), str(path))


def _in_sections(values: Mapping[Any, Any], source: str) -> dict[str, Any]:
    sections: dict[str, Any] = {}
    for key, value in values.items():
        name, dot, rest = str(key).partition(".")
        if rest.count(".") > _DEEPEST_KEY:
            raise UserError(f"{source}: unknown key '{key[:40]}...'")
        value = {rest: value} if dot else value
        value = _in_sections(value, source) if isinstance(value, dict) else value
        sections[name] = _joined(sections.get(name), value, f"{source}: '{key}'")
    return sections


def _joined(first: Any, second: Any, what: str) -> Any:
    if first is None or second is None:
        return second if first is None else first
    if not (isinstance(first, dict) and isinstance(second, dict)):
        raise UserError(f"{what} gives a setting twice")
    return first | {key: _joined(first.get(key), value, what) for key, value in second.items()}


def _read_with_bases(path: Path, children: tuple[Path, ...] = ()) -> dict[str, Any]:
    if path.resolve() in children:
        raise UserError(f"{path} extends itself")
    values = read_settings(path)
    base = values.pop("extends", None)
    inherited = _read_with_bases(find_config(str(base), path.parent), (*children, path.resolve())) if base else {}
    return _merge(inherited, values)


def _merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        field = Config.model_fields.get(key)
        if value is None and field and isinstance(field.default, Settings):
            continue  # a section whose lines are all commented out
        is_section = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merge(base[key], value) if is_section else value
    return merged


def _parse_override(override: str) -> dict[str, Any]:
    key, equals, text = override.partition("=")
    if not equals or not all(key.strip().split(".")):
        raise UserError(f"--set takes key=value, as in learner.batch_size=64, not {override!r}")
    return _in_sections({key.strip(): parse_yaml(text, f"--set {key}")}, "--set")
