"""Settings of a network. The defaults are the paper's sizes. No JAX."""

from typing import Literal, Self

import pydantic
from pydantic import Field

from tibgo_jax.settings import Settings


class CapsuleConfig(Settings):
    """The bridge reads the trunk as `inputs` capsules, and routes them through two layers."""

    inputs: int = Field(default=8, ge=1)
    hidden: int = Field(default=8, ge=1, le=256)
    hidden_length: int = Field(default=16, ge=1, le=256)
    outputs: int = Field(default=3, ge=1)
    rounds: int = Field(default=3, ge=1, le=16)


class NetworkConfig(Settings):
    name: Literal["tinynet", "resnet"] = "tinynet"
    planes: Literal["rules", "knowledge"] = "rules"
    heads: Literal["pooled", "paper"] = "pooled"
    width: int = Field(default=72, ge=2, le=2048, multiple_of=2)
    depth: int = Field(default=3, ge=1, le=64)
    capsules: CapsuleConfig = CapsuleConfig()

    @pydantic.model_validator(mode="after")
    def _check_parts_fit(self) -> Self:
        for name in ("inputs", "outputs") if self.name == "tinynet" else ():
            if self.width % (count := getattr(self.capsules, name)):
                raise ValueError(f"width {self.width} must be a multiple of capsules.{name}, which is {count}")
        return self
