"""What the training loop tells whoever is watching. No JAX."""

import dataclasses
from pathlib import Path

from tibgo_jax.config import Config
from tibgo_jax.runs.metrics import Metrics


@dataclasses.dataclass(frozen=True)
class Started:
    config: Config
    run_dir: Path
    device: str
    parameters: int
    iteration: int  # 0 for a new run
    will_compile: bool


@dataclasses.dataclass(frozen=True)
class Note:
    warning: str


@dataclasses.dataclass(frozen=True)
class Compiled:
    seconds: float
    device_bytes: int


@dataclasses.dataclass(frozen=True)
class Studied:
    updates: int
    total: int
    loss: float


@dataclasses.dataclass(frozen=True)
class Iterated:
    metrics: Metrics
    seconds_left: float  # infinite for a run without a limit


@dataclasses.dataclass(frozen=True)
class Fitted:
    """An iteration of `tibgo fit` or `tibgo reinforce`."""

    metrics: Metrics


@dataclasses.dataclass(frozen=True)
class Finished:
    run_dir: Path
    iteration: int
    reason: str  # "complete", "time" or "interrupted"


def reason_to_stop(is_complete: bool, is_stopped: bool, is_late: bool) -> str | None:
    return "complete" if is_complete else "interrupted" if is_stopped else "time" if is_late else None


Report = Started | Note | Compiled | Studied | Iterated | Fitted | Finished
