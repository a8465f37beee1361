"""What the training loop tells whoever is watching. No JAX."""

import dataclasses
from pathlib import Path
from typing import Any

from tibgo_jax.base.stopping import StopReason
from tibgo_jax.runs.metrics import Metrics


@dataclasses.dataclass(frozen=True)
class Sized:
    """A new run has chosen what its config left to it."""

    reason: str  # what it found, and expects
    choices: dict[str, Any]  # by dotted key


@dataclasses.dataclass(frozen=True)
class Started:
    run_dir: Path
    device: str
    description: str
    iteration: int  # 0 for a new run
    will_compile: bool


@dataclasses.dataclass(frozen=True)
class Warned:
    warning: str


@dataclasses.dataclass(frozen=True)
class Compiled:
    seconds: float
    device_bytes: int


@dataclasses.dataclass(frozen=True)
class Pretrained:
    updates: int
    total: int
    loss: float


@dataclasses.dataclass(frozen=True)
class Iterated:
    metrics: Metrics
    seconds_left: float  # infinite for a run without a limit


@dataclasses.dataclass(frozen=True)
class Finished:
    run_dir: Path
    iteration: int
    reason: StopReason


Event = Sized | Started | Warned | Compiled | Pretrained | Iterated | Finished
