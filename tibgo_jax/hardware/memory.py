"""Whether a compiled program fits on its devices."""

import contextlib
import os
import sys
from pathlib import Path
from typing import Any

from jax.sharding import Mesh

from tibgo_jax.errors import UserError
from tibgo_jax.hardware.devices import platform_of


def needed(compiled: Any, mesh: Mesh) -> int:
    """Bytes on one accelerator; on a CPU, for all of this process's shards."""
    use = compiled.memory_analysis()
    if use is None:
        return 0
    per_device = (
        use.argument_size_in_bytes + use.output_size_in_bytes - use.alias_size_in_bytes + use.temp_size_in_bytes
    )
    return int(per_device) * sharing(mesh)


def sharing(mesh: Mesh) -> int:
    """How many of the mesh's devices draw on the same memory."""
    return len(mesh.local_devices) if platform_of(mesh) == "cpu" else 1


def available(mesh: Mesh) -> int | None:
    """Bytes, counted as in `needed`; None where the system does not say."""
    if platform_of(mesh) != "cpu":
        return (mesh.local_devices[0].memory_stats() or {}).get("bytes_limit")
    limits = []
    with contextlib.suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for container_limit in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path(container_limit).read_text()))
    return min(limits, default=None)


def require(needed: int, mesh: Mesh, what: str, advice: str) -> None:
    if (has := available(mesh)) is not None and needed > has:
        raise UserError(f"{what} needs {needed / 1e9:.1f} GB on a device that has {has / 1e9:.1f} GB. {advice}")


def peak(mesh: Mesh) -> int | None:
    """The most bytes so far on one accelerator, or of this process on a CPU."""
    if platform_of(mesh) != "cpu":
        return (mesh.local_devices[0].memory_stats() or {}).get("peak_bytes_in_use")
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
