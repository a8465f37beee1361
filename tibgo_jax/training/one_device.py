"""What the methods without a search share: a learner on one device, fed from games."""

import abc
from collections.abc import Generator
from concurrent.futures import Executor
from typing import Any

import jax
import jax.numpy as jnp
from flax import struct
from jax.sharding import NamedSharding

from tibgo_jax.base.hardware import compiler, devices, memory
from tibgo_jax.base.stopping import ShouldStop
from tibgo_jax.config import FitConfig, RunConfig
from tibgo_jax.networks.loading import network_for
from tibgo_jax.networks.network import Arrays, Network, Weights
from tibgo_jax.runs.metrics import Metrics
from tibgo_jax.runs.models import ClassicModel, Model
from tibgo_jax.runs.weights import starting_weights
from tibgo_jax.training import learner as learning
from tibgo_jax.training.events import Event
from tibgo_jax.training.learner import Learner
from tibgo_jax.training.method import Iterate, Method


class State(struct.PyTreeNode):
    """All that such a run needs to go on."""

    learner: Learner
    pool: Weights | None  # earlier weights, stacked
    iteration: jax.Array  # int32[]: how many are finished


class Measures(struct.PyTreeNode):
    figures: Arrays  # each a scalar
    is_finite: jax.Array  # bool[]


class OneDeviceMethod(Method):
    def __init__(
        self,
        config: RunConfig,
        source: str,
        checksum: int,
        weights: Weights,
        pool: Weights | None = None,
        data: Any = None,
    ) -> None:
        """`data` are arrays that each iteration is given: it would compile them in if it held them."""
        self.config = config
        self.mesh = devices.board_mesh(1)
        self.origins = {"source": source, "checksum": f"{checksum:08x}"}
        start = State(learning.start(weights, config.learner), pool, jnp.int32(0))
        self.blank_state, self._data = jax.device_put((start, data), NamedSharding(self.mesh, devices.EVERYWHERE))

    @abc.abstractmethod
    def step(self, state: State, key: jax.Array, data: Any) -> tuple[State, Arrays]:
        """One iteration, traced. Among its figures are "loss" and "games"."""

    def compile(self, done: int, background: Executor) -> tuple[Iterate, int]:
        def iterate(state: State, data: Any) -> tuple[State, Measures]:
            number = state.iteration + 1
            state, figures = self.step(state, jax.random.fold_in(jax.random.key(self.config.seed), number), data)
            return state.replace(iteration=number), Measures(figures, learning.is_finite(state.learner, figures))

        compiled = compiler.jit(iterate, devices.platform_of(self.mesh)).lower(self.blank_state, self._data).compile()
        return lambda state: compiled(state, self._data), memory.needed(compiled, self.mesh)

    def first_state(self, should_stop: ShouldStop) -> Generator[Event, None, State]:
        yield from ()
        return self.blank_state

    def metrics(self, measures: Measures, seconds: float, last: Metrics) -> Metrics:
        return {name: value.item() for name, value in measures.figures.items()}

    def model(self, weights: Weights, provenance: dict[str, Any]) -> Model | ClassicModel:
        if isinstance(self.config, FitConfig):
            return Model(self.config.rules, self.config.network, weights.params, weights.batch_stats, provenance)
        return ClassicModel(self.command.removeprefix("fit "), self.config.rules, weights.params, provenance)


def network_and_weights(config: FitConfig, model: Model | None) -> tuple[Network, Weights]:
    network = network_for(config.network, config.rules, config.hardware, jax.default_backend())
    if model is None:
        return network, network.init(config.seed)
    return network, starting_weights(network, model, config.seed)
