"""An experiment's file. docs/experiments.md gives the format. No JAX."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import Field

from tibgo_jax.base.errors import UserError, suggest
from tibgo_jax.base.settings import Settings
from tibgo_jax.base.yaml_text import read_yaml
from tibgo_jax.config import MAX_SEED
from tibgo_jax.config_files import SHIPPED, find_yaml

Changes = dict[str, Any]  # by dotted key, as for `--set`
Figure = float | str  # a win rate in percent, or a claim in words


class Side(Settings):
    """The run that one player of a match comes from, or else a fixed player."""

    set: Changes = Field(default={})
    init_from: Changes | None = None  # further changes, which give the run whose weights this one starts from
    share: float = Field(default=1, gt=0, le=1)  # of the run after which its model is taken
    player: str | None = Field(default=None, min_length=1)  # as in `tibgo eval`, with its own options

    @pydantic.model_validator(mode="after")
    def _check_is_one_kind(self) -> Self:
        if self.player and (others := self.model_fields_set - {"player"}):
            raise ValueError(f"a fixed player is not trained, so it takes no {min(others)}")
        return self


class Curves(Settings):
    """Each run's Elo as it trained, from a ladder of its models."""

    points: int = Field(default=6, ge=2, le=64)
    games: int = Field(default=32, ge=2, le=1_000_000)  # in each pairing
    anchor: str = Field(default="random", min_length=1)  # the fixed player that is rated 0


class Pairing(Settings):
    name: str
    first: Side = Side()
    second: Side = Side()
    paper: Figure | dict[Figure, Figure] | None = None  # by the grid's values, joined with ", "


class Experiment(Settings):
    title: str
    config: str
    set: Changes = Field(default={})
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default={})
    seeds: list[Annotated[int, Field(ge=0, le=MAX_SEED)]] = Field(default=[1], min_length=1)
    equal: list[Literal["updates", "games", "minutes", "flops"]] = Field(default=["updates"], min_length=1)
    games: int = Field(default=100, ge=1, le=1_000_000)  # in each match, for each seed
    player: str = "sims=64"  # options, as after a run's name in `tibgo eval`
    matches: list[Pairing] = Field(min_length=1)
    curves: Curves | None = None

    @pydantic.field_validator("matches")
    @classmethod
    def _check_names(cls, matches: list[Pairing]) -> list[Pairing]:
        names = [match.name for match in matches]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two matches are named {repeated[0]!r}")
        return matches


def find_experiment(source: str) -> Path:
    return find_yaml(source, SHIPPED / "experiments", "file or shipped experiment")


def read_experiment(path: Path, scale: str) -> tuple[Experiment, str]:
    return parse_experiment(read_yaml(path), scale, path)


def parse_experiment(given: Mapping[str, Any], scale: str, path: Path) -> tuple[Experiment, str]:
    """The keys, with those of one of its `scales` in their place. Also that scale's name, if it has any."""
    values = dict(given)
    scales = values.pop("scales", None) or {}
    if not isinstance(scales, dict) or not all(isinstance(each, dict | None) for each in scales.values()):
        raise UserError(f"{path}: scales should give each name a section of `key: value` lines")
    scales = {str(name): each or {} for name, each in scales.items()}
    scale = scale or next(iter(scales), "")
    if scale and scale not in scales:
        raise UserError(f"{path} has no scale '{scale}'" + (f": {suggest(scale, scales)}" if scales else ""))
    own = scales.get(scale, {})
    if isinstance(values.get("set"), dict) and isinstance(own.get("set"), dict):
        own = own | {"set": values["set"] | own["set"]}
    try:
        return Experiment.parse({"title": path.stem} | values | own), scale
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
