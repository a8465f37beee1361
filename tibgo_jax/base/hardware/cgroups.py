"""The limits that a container or a Slurm job puts on this process, which the system's totals do not show. No JAX."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path

_MEMBERSHIP = Path("/proc/self/cgroup")
_ROOT = Path("/sys/fs/cgroup")


def memory_limits() -> list[int]:
    """In bytes."""
    texts = [*_read("", "memory.max"), *_read("memory", "memory.limit_in_bytes")]
    return [int(text) for text in texts if text.isdecimal()]


def core_limits() -> list[int]:
    first_version = zip(_read("cpu", "cpu.cfs_quota_us"), _read("cpu", "cpu.cfs_period_us"), strict=False)
    quotas = [*(text.split() for text in _read("", "cpu.max")), *first_version]
    return [math.ceil(int(quota) / int(period)) for quota, period in quotas if quota.isdecimal()]


def _read(controller: str, name: str) -> Iterator[str]:
    """That file of our group and of each above it. Version 2 of cgroups names no controller."""
    lines = _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []
    for _, controllers, path in (line.split(":", 2) for line in lines):
        if controller in controllers.split(","):
            for group in (Path(path), *Path(path).parents):
                with contextlib.suppress(OSError):
                    yield (_ROOT / controller / group.relative_to("/") / name).read_text().strip()
