"""Compiles a config's training iteration for a GPU that is not here, and prints its memory, kernels and bytes moved.

It needs JAX's CUDA plugin (pip install -e '.[cuda]'), and no driver. The figures are compiled, not measured.
"""

import argparse
import dataclasses
import functools
import math
import re
import sys
import time
import types
from pathlib import Path

import hlo
import jax
import numpy as np
from jax.experimental import topologies
from jax.sharding import Mesh

from tibgo_jax import UserError, load_config
from tibgo_jax.base.hardware import accelerators, compiler, memory
from tibgo_jax.base.hardware.devices import AXIS
from tibgo_jax.base.outputs import Output
from tibgo_jax.config import Config, as_text
from tibgo_jax.networks.loading import network_for
from tibgo_jax.training.selfplay import probe, recipe
from tibgo_jax.training.selfplay.iteration import Program

MEMORY_SHARE = 0.75  # what JAX takes of a card
# Stand-ins for a clock. Neither is measured.
BANDWIDTH_SHARE = 0.6
LAUNCH_SECONDS = 5e-6


@dataclasses.dataclass(frozen=True)
class Card:
    name: str
    capability: str
    gigabytes: float
    gigabytes_a_second: float
    gigahertz: float
    multiprocessors: int
    float_units: int  # this and the next two are for each multiprocessor
    threads: int
    shared_kibibytes: int
    cache_mebibytes: int

    @property
    def memory(self) -> float:
        return MEMORY_SHARE * 1e9 * self.gigabytes

    def seconds(self, cost: hlo.Loop) -> float:
        return cost.bytes / (BANDWIDTH_SHARE * 1e9 * self.gigabytes_a_second) + cost.kernels * LAUNCH_SECONDS


CARDS = {
    "t4": Card("Tesla T4", "7.5", 15.8, 320, 1.59, 40, 64, 1024, 64, 4),
    "l4": Card("NVIDIA L4", "8.9", 23.6, 300, 2.04, 58, 128, 1536, 100, 48),
    "a100": Card("NVIDIA A100-SXM4-40GB", "8.0", 42.4, 1555, 1.41, 108, 64, 2048, 164, 40),
    "h100": Card("NVIDIA H100 80GB HBM3", "9.0", 84.9, 3352, 1.98, 132, 128, 2048, 228, 50),
}


def mesh_of(card: Card, count: int) -> Mesh:
    """Devices that can be compiled for but run nothing, from XLA's `GpuTargetConfigProto`."""
    major, minor = card.capability.split(".")
    reserved = 1 if int(major) >= 8 else 0  # KiB of a block's shared memory, which CUDA keeps
    facts = {
        "core_count": card.multiprocessors,
        "fpus_per_core": card.float_units,
        "clock_rate_ghz": card.gigahertz,
        "device_memory_size": int(1e9 * card.gigabytes),
        "memory_bandwidth": int(1e9 * card.gigabytes_a_second),
        "l2_cache_size": card.cache_mebibytes << 20,
        "shared_memory_per_core": card.shared_kibibytes << 10,
        "shared_memory_per_block_optin": (card.shared_kibibytes - reserved) << 10,
        "shared_memory_per_block": 48 << 10,
        "threads_per_core_limit": card.threads,
        "threads_per_block_limit": 1024,
        "threads_per_warp": 32,
        "registers_per_core_limit": 1 << 16,
        "registers_per_block_limit": 1 << 16,
        "block_dim_limit_x": 2**31 - 1,
        "block_dim_limit_y": 2**16 - 1,
        "block_dim_limit_z": 2**16 - 1,
        "cuda_compute_capability": f"{{ major: {major} minor: {minor} }}",
    }
    target = [
        f"gpu_device_info {{ {' '.join(f'{key}: {value}' for key, value in facts.items())} }}",
        f'platform_name: "CUDA" device_description_str: "{card.name}"',
        "runtime_version { major: 12 minor: 8 } dnn_version_info { major: 9 minor: 19 }",
    ]
    try:
        topology = topologies.get_topology_desc("gpu", "cuda", target_config=" ".join(target), topology=f"1x1x{count}")
    except (NotImplementedError, RuntimeError) as error:
        raise UserError(
            f"XLA's CUDA compiler did not start ({error}): pip install 'jax[cuda12]=={jax.__version__}'"
        ) from None
    return Mesh(np.array(topology.devices), (AXIS,))


def estimated_machine(card: Card, mesh: Mesh, config: Config) -> recipe.Machine:
    """In place of `probe.measure`: the program that it would time, at the speed that its bytes and kernels allow."""
    network = network_for(config.network, config.rules, config.hardware, "gpu")
    predict, weights, planes = probe.inference(network, mesh, "gpu")
    cost = hlo.cost_of(predict.lower(weights, planes).compile().as_text())
    speed = math.prod(planes.shape[:2]) / mesh.size / card.seconds(cost)
    return recipe.Machine("gpu", mesh.size, card.memory, network.precision, config.network.width, speed)


def step_costs(texts: dict[str, str]) -> tuple[hlo.Loop, hlo.Loop, hlo.Loop]:
    """Of a move, a simulation within it, and an update. A loop whose length is data counts as one trip."""

    def heaviest(loop: hlo.Loop) -> hlo.Loop:
        return max(loop.inner, key=lambda each: each.total_bytes, default=loop)

    move = heaviest(heaviest(hlo.cost_of(texts["play"])))
    return move, heaviest(move), heaviest(hlo.cost_of(texts["learn"]))


def step_line(name: str, loop: hlo.Loop, share: int, unit: str) -> str:
    unknown = sum(each.trips is None for each in loop.below())
    return (
        f"{name}: {loop.kernels:,} kernels, {loop.bytes / share / 1e6:.2f} MB {unit}, {unknown} loops of unknown length"
    )


def report(card: Card, asked: Config, hlo_file: Output | None) -> bool:
    """Returns whether the run fits."""
    mesh = mesh_of(card, asked.hardware.devices or 1)
    device = types.SimpleNamespace(platform="gpu", compute_capability=card.capability)
    config = asked.filled({"hardware.precision": accelerators.fastest_precision(device)})
    print(f"{mesh.size} × {card.name}, JAX {jax.__version__}. Compiled, not measured; figures are for one device.")
    if config.open_keys:
        config, machine = recipe.choose_by_timing(config, functools.partial(estimated_machine, card, mesh))
        expected = recipe.forecast(config, machine)
        print(f"Chosen at an estimated {machine.speed:,.0f} evaluations a second:")
        print(*(f"  {key}={as_text(config.value_at(key))}" for key in asked.open_keys), sep="\n")
        print(f"Expected: {expected.device_bytes / 1e9:.2f} GB, and {expected.iteration_seconds:.2f} s an iteration")

    program = Program(config, mesh, "gpu")
    began = time.process_time()
    learn, play = compiler.side_by_side(*program.jobs().values())
    print(f"Traced and compiled in {time.process_time() - began:.0f} CPU-seconds")
    texts = {"play": play.as_text(), "learn": learn.as_text()}
    if hlo_file:
        hlo_file.write("".join(texts.values()).encode())
    needed = max(memory.needed(each, mesh) for each in (play, learn))
    fits = needed <= card.memory
    print(
        f"Memory: {needed / 1e9:.2f} GB, {'within' if fits else 'OVER'} the {card.memory / 1e9:.1f} GB that JAX takes"
    )
    move, simulation, update = step_costs(texts)
    print(step_line("A simulation", simulation, config.selfplay.boards // mesh.size, "a board"))
    line = step_line("An update", update, config.learner.batch_size // mesh.size, "an example")
    print(f"{line}, {len(re.findall(r' all-reduce(?:-start)?[(]', texts['learn']))} all-reduces")
    steps = (config.selfplay.moves, move), (config.learner.updates, update)
    kernels, moved = sum(n * loop.kernels for n, loop in steps), sum(n * loop.bytes for n, loop in steps)
    iteration = hlo.Loop("", 1, kernels, moved, [])
    seconds = card.seconds(iteration)
    least = iteration.bytes / 1e9 / card.gigabytes_a_second
    print(
        f"An iteration: {iteration.kernels:,} kernels, {iteration.bytes / 1e9:,.0f} GB moved, "
        f"{least:.2f} s at the full bandwidth"
    )
    iterations = min(60 * recipe.budget_minutes(config, "gpu") / seconds, config.iterations or math.inf)
    print(
        f"At {BANDWIDTH_SHARE:.0%} of that and {LAUNCH_SECONDS * 1e6:.0f} µs a kernel: {seconds:.2f} s, and "
        f"{iterations * config.learner.updates:,.0f} updates in {recipe.budget_minutes(config, 'gpu'):g} minutes"
    )
    return fits


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("card", choices=CARDS)
    parser.add_argument("config", help="a YAML file or a shipped config")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="hardware.devices=8 for eight")
    parser.add_argument("--hlo", type=Path, metavar="FILE", help="write the compiled program")
    parser.add_argument("--force", action="store_true", help="replace that file if it exists")
    arguments = parser.parse_args()
    jax.config.update("jax_platforms", "cpu")
    try:
        output = arguments.hlo and Output.claim(arguments.hlo, ".hlo", overwrite=arguments.force)
        sys.exit(0 if report(CARDS[arguments.card], load_config(arguments.config, arguments.set), output) else 1)
    except UserError as error:
        parser.exit(2, f"error: {error}\n")
