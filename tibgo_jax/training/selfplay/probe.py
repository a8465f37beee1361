"""Measuring a machine, for `recipe` to choose from."""

import math
import time
from typing import Any

import jax
import numpy as np
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from tibgo_jax.base.hardware import accelerators, cluster, compiler, devices, host, memory
from tibgo_jax.config import Config
from tibgo_jax.networks.loading import network_for
from tibgo_jax.networks.network import Network, Weights
from tibgo_jax.training.selfplay.recipe import Machine

_CPU_BOARDS = 64
_ACCELERATOR_POINTS = 1 << 17  # over all boards of a batch: enough to hide the kernels' launches
_BATCHES = 4  # in one call, as self-play loops on the device
_SECONDS = 0.7
_ANY_HOST_BYTES = 16 << 30  # where the system does not say
_COMPILER_BYTES = 2.5e9  # of a CPU's memory go to Python, JAX and compiling


def measure(config: Config, mesh: Mesh) -> Machine:
    """Times the config's network on all devices at once. Every process gets the figures of the weakest."""
    platform = devices.platform_of(mesh)
    precision = accelerators.fastest_precision(mesh.local_devices[0])
    hardware = config.filled({"hardware.precision": precision}).hardware
    speed, compile_seconds = _speed(network_for(config.network, config.rules, hardware, platform), mesh.local_mesh)
    free = (memory.available(mesh) or math.inf) - (_COMPILER_BYTES if platform == "cpu" else 0)
    host_megabytes = ((host.memory() or _ANY_HOST_BYTES) >> 20) // len(mesh.local_devices)
    figures = cluster.gather([math.ceil(speed), math.ceil(1000 * compile_seconds), host_megabytes]).astype(float)
    return Machine(
        platform=platform,
        devices=mesh.size,
        memory=free / memory.sharing(mesh),
        precision=precision,
        width=config.network.width,
        speed=figures[:, 0].min().item(),
        compile_seconds=figures[:, 1].max().item() / 1000,
        host_memory=figures[:, 2].min().item() * 2**20,
    )


def inference(network: Network, mesh: Mesh, platform: str) -> tuple[Any, Weights, jax.ShapeDtypeStruct]:
    """A jitted function of weights and planes [batches, boards, size, size, planes], and their shapes."""

    def predict(weights: Weights, planes: jax.Array) -> Any:
        return lax.map(network.predictor(weights), planes)

    by_board = PartitionSpec(None, devices.AXIS)
    boards = _CPU_BOARDS if platform == "cpu" else 2 ** round(math.log2(_ACCELERATOR_POINTS / network.size**2))
    shape = _BATCHES, mesh.size * boards, network.size, network.size, network.planes
    weights = jax.tree.map(
        lambda a: jax.ShapeDtypeStruct(a.shape, a.dtype, sharding=NamedSharding(mesh, devices.EVERYWHERE)),
        network.shapes(),
    )
    planes = jax.ShapeDtypeStruct(shape, bool, sharding=NamedSharding(mesh, by_board))
    specs = (devices.EVERYWHERE, by_board), by_board
    return compiler.sharded(predict, mesh, platform, *specs, network), weights, planes


def _speed(network: Network, mesh: Mesh) -> tuple[float, float]:
    """Evaluations a second on one device, by the median call; and the seconds until the first had ended."""
    started = time.perf_counter()
    predict, *shapes = inference(network, mesh, devices.platform_of(mesh))
    weights, planes = jax.tree.map(lambda a: jax.device_put(np.full(a.shape, 0.01, a.dtype), a.sharding), shapes)
    jax.block_until_ready(predict(weights, planes))
    compile_seconds = time.perf_counter() - started
    seconds: list[float] = []
    while sum(seconds) < _SECONDS:
        began = time.perf_counter()
        jax.block_until_ready(predict(weights, planes))
        seconds.append(time.perf_counter() - began)
    return math.prod(planes.shape[:2]) / mesh.size / float(np.median(seconds)), compile_seconds
