"""Fitting a run to the hardware at hand: how many devices, which sizes, and whether their memory is enough."""

import dataclasses
import functools
import math

import jax
from jax.sharding import Mesh

from tibgo_jax.base.errors import OutOfMemoryError, UserError
from tibgo_jax.base.hardware import accelerators, devices, memory
from tibgo_jax.config import Config
from tibgo_jax.training import limits
from tibgo_jax.training.selfplay import probe, recipe
from tibgo_jax.training.selfplay.iteration import Iteration, Program
from tibgo_jax.training.selfplay.recipe import Machine

_SHRINKING = 0.75  # of the memory that did not fit: the next try has this, less its usual margin
_LEAST_EXAMPLES = 32  # on a device


def mesh_for(config: Config) -> Mesh:
    """All accelerators; on a CPU, as many cores as the batches keep busy."""
    processes = jax.process_count()
    count = config.hardware.devices or processes * jax.local_device_count()
    if count % processes:
        raise UserError(f"hardware.devices does not divide among {processes} processes")
    if jax.default_backend() == "cpu" and not config.hardware.devices:
        count = recipe.busy_shards((config.selfplay.boards, config.learner.batch_size), count, processes)
    config.check_shards(count)
    return devices.board_mesh(count // processes)


def with_precision(config: Config) -> Config:
    """Unlike the sizes, it follows the device from one start to the next."""
    return config.filled({"hardware.precision": accelerators.fastest_precision(jax.local_devices()[0])})


def check_possible(config: Config) -> None:
    """Before anything compiles, the timing of the machine included."""
    mesh = mesh_for(config)
    if has := memory.available(mesh):
        limits.check_sizes(config, has * mesh.size / memory.sharing(mesh))


def for_new_run(config: Config) -> tuple[Config, Machine]:
    return recipe.choose_by_timing(config, functools.partial(probe.measure, mesh=mesh_for(config)))


def with_less_memory(config: Config, failed: Config, machine: Machine) -> Config | None:
    """The choice for `config` that takes well under what `failed` did, if there is one."""
    less = _SHRINKING * recipe.forecast(failed, machine).device_bytes
    try:
        return recipe.choose(config, dataclasses.replace(machine, memory=less))
    except OutOfMemoryError:
        return None


def with_half_the_batch(config: Config) -> Config | None:
    """The one size that can shrink once a run has saved, since no array of its state depends on it."""
    shards = mesh_for(config).size
    half = config.learner.batch_size // shards // 2
    return config.with_values({"learner.batch_size": shards * half}) if half >= _LEAST_EXAMPLES else None


def replay_bytes(program: Program) -> int:
    """In the memory of one device."""
    shards = jax.tree.leaves(program.blank_state.replay)
    of_one_shard = sum(math.prod(a.sharding.shard_shape(a.shape)) * a.dtype.itemsize for a in shards)
    return of_one_shard * memory.sharing(program.mesh)


def check_memory(program: Program, compiled: Iteration | None = None) -> int:
    """Refuses a run that cannot fit, and returns its bytes. Before compiling, only the replay is known."""
    replay = replay_bytes(program)
    needed = max(memory.needed(each, program.mesh) for each in (compiled.play, compiled.learn)) if compiled else replay
    if 2 * replay > needed:
        advice = f"The replay buffer takes {replay / 1e9:.1f} GB: lower replay.moves_per_board or selfplay.boards"
    else:
        advice = "Most is working memory: lower learner.batch_size, selfplay.boards or search.simulations"
    memory.require(needed, program.mesh, "this run", advice, OutOfMemoryError)
    return needed
