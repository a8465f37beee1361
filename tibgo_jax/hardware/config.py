"""How a run uses its devices. None of it changes the weights' meaning. No JAX."""

from typing import Literal

from pydantic import Field

from tibgo_jax.settings import Settings


class HardwareConfig(Settings):
    devices: int | None = Field(None, ge=1, le=65_536)  # None: every accelerator, or a shard a CPU core
    precision: Literal["float32", "bfloat16"] = "float32"
    kernels: Literal["auto", "batch_last", "plain"] = "auto"

    def uses_batch_last(self, platform: str) -> bool:
        return platform == "cpu" if self.kernels == "auto" else self.kernels == "batch_last"
