"""What the host loop asks of a way to learn."""

import abc
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import Executor
from typing import Any

from jax.sharding import Mesh

from tibgo_jax.base.stopping import ShouldStop
from tibgo_jax.config import RunConfig
from tibgo_jax.networks.network import Weights
from tibgo_jax.runs.folder import RunFolder
from tibgo_jax.runs.metrics import Metrics
from tibgo_jax.runs.models import ClassicModel, Model
from tibgo_jax.training.elo_curve import EloCurve
from tibgo_jax.training.events import Event

# One iteration: state -> (state, measures). It may consume its argument.
Iterate = Callable[[Any], tuple[Any, Any]]


class Method(abc.ABC):
    """Its state is any pytree with an `iteration`, int32[], and a `learner`. Its measures have `is_finite`, bool[]."""

    command: str  # after `tibgo`
    description: str  # of what learns, for people
    config: RunConfig
    mesh: Mesh
    origins: Mapping[str, Any]  # for run.json. A run resumes only with the same "checksum" among them.
    blank_state: Any  # the shape, type and sharding of every array

    @abc.abstractmethod
    def compile(self, done: int, background: Executor) -> tuple[Iterate, int]:
        """What runs each iteration after the first `done`, and the bytes that it takes on a device."""

    @abc.abstractmethod
    def first_state(self, should_stop: ShouldStop) -> Generator[Event, None, Any]:
        """Of a new run."""

    @abc.abstractmethod
    def metrics(self, measures: Any, seconds: float, last: Metrics) -> Metrics:
        """For an iteration that took `seconds`. `last` is the line before, whose totals this one carries on."""

    @abc.abstractmethod
    def model(self, weights: Weights, provenance: dict[str, Any]) -> Model | ClassicModel:
        """For `weights` on the host."""

    def usual_seconds(self, measures: Any, seconds: float) -> float:
        """What the next iteration should take, after one that took `seconds`."""
        return seconds

    def elo_curve(self, folder: RunFolder, rows: list[Metrics], background: Executor) -> EloCurve | None:
        """Where the method rates itself as it goes. `rows` are the run's metrics so far."""
        return None
