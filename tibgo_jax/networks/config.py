"""Settings of a network. The defaults are the paper's sizes. No JAX."""

import math
from collections.abc import Callable
from typing import Any, Literal, Self

import pydantic
from pydantic import Field

from tibgo_jax.base import plugins
from tibgo_jax.base.errors import UserError, suggest
from tibgo_jax.base.settings import AUTO, Auto, Settings

OptionalPart = Literal["coordinate_attention", "squeeze_excitation", "gate", "capsules"]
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
    planes: Literal["rules", "knowledge", "komi"] = "rules"
    heads: Literal["pooled", "paper"] = "pooled"
    width: Auto[int] = Field(default=72, ge=2, le=2048, multiple_of=2)
    depth: int = Field(default=3, ge=1, le=64)
    capsules: CapsuleConfig = CapsuleConfig()
    without: tuple[OptionalPart, ...] = ()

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
        if name not in ZOO and name not in plugins.trunks():
            own = f"for one of your own, name its file in {plugins.VARIABLE}"
            raise ValueError(f"no network named {name!r}: {suggest(name, network_names())} ({own})")
        return name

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


def learns_komi(trained: NetworkConfig, wanted: NetworkConfig) -> bool:
    """Whether weights that were never told the komi can go on as a network that is."""
    return trained.name in ZOO and (trained.planes, wanted.planes) == ("knowledge", "komi")


def network_names() -> list[str]:
    return [*ZOO, *plugins.trunks()]


def register_network(name: str, trunk: Callable[..., Any]) -> None:
    """Makes a Flax NNX module a choice for `network.name`, under either set of heads.

    Args:
        name: a word that no built-in network has.
        trunk: `trunk(planes, width, depth, rngs=rngs)` builds the module, which maps [B, size, size, planes] to
            [B, size, size, width].
    """
    if isinstance(name, str) and name in ZOO:
        raise UserError(f"'{name}' is a built-in network: choose another name")
    plugins.add(name, trunk)
