"""Fitting a run to the hardware: how many devices, and whether their memory is enough."""

import math
from typing import Any

import jax

from tibgo_jax.config import Config
from tibgo_jax.errors import UserError
from tibgo_jax.hardware import memory
from tibgo_jax.training.iteration import Program

_CPU_SHARD = 32  # the fewest boards, or examples, that still fill a core's vector loops


def shards_per_process(config: Config) -> int:
    """All its accelerators; on a CPU, as many cores as the batches keep busy."""
    processes, available = jax.process_count(), jax.local_device_count()
    if config.hardware.devices:
        if config.hardware.devices % processes:
            raise UserError(f"hardware.devices does not divide among {processes} processes")
        return config.hardware.devices // processes
    sizes = config.selfplay.boards, config.learner.batch_size
    if jax.default_backend() == "cpu":
        shards = range(processes, processes * available + 1, processes)
        busy = [n for n in shards if all(size % n == 0 and size >= n * _CPU_SHARD for size in sizes)]
        available = max(busy, default=processes) // processes
    config.check_shards(available * processes)
    return available


def replay_bytes(program: Program) -> int:
    """In the memory of one device."""
    shards = jax.tree.leaves(program.blank_state.replay)
    of_one_shard = sum(math.prod(a.sharding.shard_shape(a.shape)) * a.dtype.itemsize for a in shards)
    return of_one_shard * memory.sharing(program.mesh)


def check_memory(program: Program, compiled: Any | None = None) -> int:
    """Refuses a run that cannot fit, and returns its bytes. Before compiling, only the replay is known."""
    replay = replay_bytes(program)
    needed = memory.needed(compiled, program.mesh) if compiled else replay
    if 2 * replay > needed:
        advice = f"The replay buffer takes {replay / 1e9:.1f} GB: lower replay.moves_per_board or selfplay.boards"
    else:
        advice = "Most is working memory: lower learner.batch_size, selfplay.boards or search.simulations"
    memory.require(needed, program.mesh, "this run", advice)
    return needed
