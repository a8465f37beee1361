"""What the training loop tells whoever is watching. No JAX."""

import dataclasses
from pathlib import Path

from tibgo_jax.config import Config
from tibgo_jax.runs.metrics import Metrics
from tibgo_jax.stopping import Ending
from tibgo_jax.training.recipe import Machine


@dataclasses.dataclass(frozen=True)
class Sized:
    """A new run has chosen what its config left to it."""

    config: Config
    keys: list[str]
    machine: Machine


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
    reason: Ending


Report = Sized | Started | Note | Compiled | Studied | Iterated | Fitted | Finished
