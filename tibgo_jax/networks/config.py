"""Settings of a network. The defaults are the paper's sizes. No JAX."""

import math
from typing import Any, Literal, Self

import pydantic
from pydantic import Field

from tibgo_jax.base import plugins
from tibgo_jax.base.errors import suggest
from tibgo_jax.base.plugins import Plugin
from tibgo_jax.base.settings import AUTO, Auto, Options, Settings

OptionalPart = Literal["coordinate_attention", "squeeze_excitation", "gate", "capsules"]
PLANE_SETS = ("rules", "knowledge", "komi")
_GIVEN = ("rngs", "size")  # to a user's trunk by keyword, beside its options
_GHOST = frozenset({"ghost_blocks", "gate", "squeeze_excitation"})
ZOO: dict[str, frozenset[str]] = {  # what each network is made of
    "tinynet": _GHOST | {"capsules", "coordinate_attention"},
    "ghost_capsule_unet": _GHOST | {"capsules"},
    "ghost_unet": _GHOST,
    "res_unet_attention": frozenset({"residual_blocks", "attention_gates"}),
    "res_unet": frozenset({"residual_blocks"}),
    "unet": frozenset({"plain_blocks"}),
    "resnet": frozenset({"tower"}),
}


class CapsuleConfig(Settings):
    """The bridge reads the trunk as `inputs` capsules, and routes them through two layers."""

    inputs: int = Field(default=8, ge=1)
    hidden: int = Field(default=8, ge=1, le=256)
    hidden_length: int = Field(default=16, ge=1, le=256)
    outputs: int = Field(default=3, ge=1)
    rounds: int = Field(default=3, ge=1, le=16)


class NetworkConfig(Settings):
    name: str = "tinynet"
    planes: str = "rules"
    heads: Literal["pooled", "dense", "paper"] = "pooled"
    width: Auto[int] = Field(default=72, ge=2, le=2048, multiple_of=2)
    depth: int = Field(default=3, ge=1, le=64)
    capsules: CapsuleConfig = CapsuleConfig()
    without: tuple[OptionalPart, ...] = ()
    options: Options = Options()  # of a user's trunk
    extra_heads: tuple[str, ...] = ()  # the losses that bring one; a run sets it from `learner.losses`

    @property
    def trunk(self) -> Plugin | None:
        """None for a built-in network."""
        return None if self.name in ZOO else plugins.find("network", self.name, ZOO)

    @property
    def head_plugins(self) -> tuple[Plugin, ...]:
        losses = [plugins.find("loss", name) for name in self.extra_heads]
        if headless := [loss for loss in losses if loss.head is None]:
            raise headless[0].fault("had a head, and now has none")
        return tuple(loss.head for loss in losses if loss.head)

    @property
    def may_see_komi(self) -> bool:
        return self.planes not in ("rules", "knowledge")

    @property
    def parts(self) -> frozenset[str]:
        return ZOO.get(self.name, frozenset()) - set(self.without)

    @property
    def width_step(self) -> int:
        """Every width is a multiple of this."""
        return math.lcm(2, self.capsules.inputs, self.capsules.outputs) if "capsules" in self.parts else 2

    @pydantic.field_validator("name")
    @classmethod
    def _check_name(cls, name: str) -> str:
        return name if name in ZOO else plugins.find("network", name, ZOO).name

    @pydantic.field_validator("planes")
    @classmethod
    def _check_planes(cls, name: str) -> str:
        return name if name in PLANE_SETS else plugins.find("set of planes", name, PLANE_SETS).name

    @pydantic.field_validator("without", mode="before")
    @classmethod
    def _tidy_parts(cls, parts: Any) -> Any:
        if isinstance(parts, str) or parts is None:
            parts = (parts or "").replace(",", " ").split()
        return sorted(set(map(str, parts))) if isinstance(parts, list | tuple) else parts

    @pydantic.model_validator(mode="after")
    def _check_parts_fit(self) -> Self:
        if lacking := set(self.without) - ZOO.get(self.name, frozenset()):
            raise ValueError(f"{self.name} has no {min(lacking)} to be without")
        for name in ("inputs", "outputs") if "capsules" in self.parts and self.width != AUTO else ():
            if self.width % (count := getattr(self.capsules, name)):
                raise ValueError(f"width {self.width} must be a multiple of capsules.{name}, which is {count}")
        return self

    @pydantic.model_validator(mode="after")
    def _check_plugins_fit(self) -> Self:
        options = self.options.as_dict()
        _ = self.head_plugins
        if (trunk := self.trunk) is None:
            if options:
                raise ValueError(f"{self.name} is built in and takes no options, such as {min(options)}")
            return self
        for name in options:
            if name in _GIVEN or not trunk.accepts("planes", "width", "depth", **{name: None}):
                own = [each for each in list(trunk.signature.parameters)[3:] if each not in _GIVEN]
                raise trunk.fault(f"has no option '{name}'" + (f": {suggest(name, own)}" if own else ""))
        trunk.check_call("planes", "width", "depth", rngs=None, **trunk.wanted(size=None), **options)
        return self


def learns_komi(trained: NetworkConfig, wanted: NetworkConfig) -> bool:
    """Whether weights that were never told the komi can go on as a network that is."""
    return trained.name in ZOO and (trained.planes, wanted.planes) == ("knowledge", "komi")


def network_names() -> list[str]:
    return [*ZOO, *plugins.names("network")]
