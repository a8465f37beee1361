"""Inference and training steps, and the matmul rate that bounds them."""

import dataclasses
import math
import statistics
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.extend.core import jaxprs_in_params

from tibgo_jax.base.hardware.devices import AXIS
from tibgo_jax.config import LearnerConfig
from tibgo_jax.networks.network import Network
from tibgo_jax.tools.bench.timing import Bench, Workload
from tibgo_jax.training import learner as learning
from tibgo_jax.training.batches import Batch

_REPEATS = 4  # in one run: self-play and learning also loop on the device, and pay for one call


def positions_per_second(bench: Bench, network: Network) -> float:
    return statistics.median(bench.rates([inference(bench, network, bench.batch(64))])[0])


def form(network: Network) -> str:
    return "plain Flax" if network.kernels == "plain" else f"{network.kernels.replace('_', '-')} kernels"


def inference(bench: Bench, network: Network, boards: int) -> Workload:
    def run(weights: Any, planes: jax.Array) -> Any:
        return planes, lax.map(network.predictor(weights), planes.reshape(_REPEATS, -1, *planes.shape[1:]))

    planes = _planes(network, _REPEATS * boards)
    return bench.workload(form(network), len(planes), run, network.init(0), planes)


def training(bench: Bench, network: Network, examples: int) -> Workload:
    config = LearnerConfig()
    points = network.size**2
    policy = np.full((examples, points + 1), 1 / (points + 1), np.float32)
    values = np.ones(examples, np.float32)
    fields = _planes(network, examples), policy > 0, policy, values, values, np.sign(policy[:, 1:])
    batch = Batch(*map(jax.device_put, fields))

    def run(learner: learning.Learner, batch: Batch) -> Any:
        after = lax.scan(lambda now, _: learning.update(network, now, batch, config, AXIS), learner, length=_REPEATS)
        return batch, jax.tree.map(lambda a: a[None], after)

    learner = learning.start(network.init(0), config)
    return bench.workload(form(network), _REPEATS * examples, run, learner, batch)


def matmul_ceiling(bench: Bench, network: Network) -> Workload:
    """Large square matmuls, counted in positions' worth of the network's convolutions and linear layers."""
    side = 1024 if bench.platform == "cpu" else 8192
    matrices = jnp.full((bench.mesh.size, side, side), 1 / side, network.precision)
    units = bench.mesh.size * 2 * side**3 // flops(network)
    return bench.workload("matmul ceiling", units, lambda _, a: (a, a[0] @ a[0]), None, matrices)


def flops(network: Network) -> int:
    """For one position: two for each multiply-add of a convolution or a linear layer."""
    plain = dataclasses.replace(network, kernels="plain")
    return _count_flops(jax.make_jaxpr(plain.predict)(plain.shapes(), _planes(plain, 1)).jaxpr)


def _count_flops(program: Any) -> int:
    total = 0
    for op in program.eqns:
        if op.primitive.name == "conv_general_dilated":
            kernel = op.invars[1].aval
            outputs = op.params["dimension_numbers"].rhs_spec[0]
            total += 2 * op.outvars[0].aval.size * kernel.size // kernel.shape[outputs]
        elif op.primitive.name == "dot_general":
            (summed, _), _ = op.params["dimension_numbers"]
            total += 2 * op.outvars[0].aval.size * math.prod(op.invars[0].aval.shape[axis] for axis in summed)
        total += op.params.get("length", 1) * sum(map(_count_flops, jaxprs_in_params(op.params)))
    return total


def _planes(network: Network, boards: int) -> np.ndarray:
    return np.random.default_rng(0).random((boards, network.size, network.size, network.planes)) < 0.3
