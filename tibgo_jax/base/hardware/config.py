"""How a run uses its devices. None of it changes the weights' meaning. No JAX."""

import re
from typing import Literal, Self

import pydantic
from pydantic import Field

from tibgo_jax.base.settings import Auto, Settings


class HardwareConfig(Settings):
    devices: int | None = Field(default=None, ge=1, le=65_536)  # None: every accelerator, or a shard a CPU core
    # `auto` insists on an accelerator only where the machine has one, and `optional` never.
    accelerator: Literal["auto", "gpu", "tpu", "optional"] = "auto"
    precision: Auto[Literal["float32", "bfloat16", "float16"]] = "float32"
    kernels: Literal["auto", "batch_last", "fused", "plain"] = "auto"

    def kernels_on(self, platform: str) -> str:
        return {"cpu": "batch_last", "gpu": "fused"}.get(platform, "plain") if self.kernels == "auto" else self.kernels


class Cluster(Settings):
    """How the processes of one run find each other. With no coordinator, JAX looks for a cluster itself."""

    coordinator: str | None = None
    processes: int | None = Field(default=None, ge=1, le=65_536)
    process_id: int | None = Field(default=None, ge=0)

    @pydantic.model_validator(mode="after")
    def _check(self) -> Self:
        if self.coordinator is None and self.processes is None and self.process_id is None:
            return self
        if self.coordinator is None or self.processes is None or self.process_id is None:
            raise ValueError("--coordinator, --processes and --process-id go together")
        port = re.fullmatch(r"\S+:([0-9]{1,5})", self.coordinator)
        if not port or not 0 < int(port[1]) < 65_536:
            raise ValueError(f"--coordinator takes HOST:PORT, not {self.coordinator!r}")
        if self.process_id >= self.processes:
            raise ValueError(f"--process-id counts from 0, so it must be below {self.processes}")
        return self
