"""The mesh over which boards are sharded."""

import contextlib
import os
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, PartitionSpec

from tibgo_jax.base.errors import UserError
from tibgo_jax.base.hardware import cgroups

AXIS = "boards"
EVERYWHERE: Any = PartitionSpec()
BY_BOARD: Any = PartitionSpec(AXIS)


def cores() -> int:
    """Those that this process may keep busy."""
    seen = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([seen, *cgroups.core_limits()])


def split_cpu(devices: int | None = None) -> None:
    """Has JAX show the CPU as several devices, by default one a core.

    Operations on small boards are too short for XLA to share among threads, so whole shards run
    side by side instead. It does nothing once JAX has started, or where the user chose a number.
    """
    is_chosen = jax.config.values["jax_num_cpu_devices"] > 0
    if not is_chosen and "xla_force_host_platform_device_count" not in os.environ.get("XLA_FLAGS", ""):
        with contextlib.suppress(RuntimeError):
            jax.config.update("jax_num_cpu_devices", devices or cores())


def board_mesh(count: int) -> Mesh:
    """`count` devices of every process."""
    if count > jax.local_device_count():
        raise UserError(f"hardware.devices asks for {count} here, but JAX finds {jax.local_device_count()}")
    chosen = [device for process in range(jax.process_count()) for device in jax.local_devices(process)[:count]]
    return Mesh(np.array(chosen), (AXIS,))


def platform_of(mesh: Mesh) -> str:
    return str(mesh.devices.flat[0].platform)


def describe(mesh: Mesh) -> str:
    processes = f" in {jax.process_count()} processes" if jax.process_count() > 1 else ""
    if platform_of(mesh) == "cpu":
        return f"CPU ({cores()} cores, {mesh.size} shard{'s' * (mesh.size > 1)}{processes})"
    return f"{mesh.size} × {mesh.devices.flat[0].device_kind}{processes}"
