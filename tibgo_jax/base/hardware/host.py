"""What is known of the machine before JAX starts. No JAX."""

import contextlib
import importlib.metadata
import importlib.util
import os

from tibgo_jax.base.hardware import cgroups

_RUNTIMES = ("libtpu", "jax_plugins")


def memory() -> int | None:
    """Bytes that this process may have."""
    limits = []
    with contextlib.suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    return min([*limits, *cgroups.memory_limits()], default=None)


def may_have_accelerator() -> bool:
    """Whether JAX has a runtime for one, and leave to use it."""
    if os.environ.get("JAX_PLATFORMS") == "cpu":
        return False
    return bool(importlib.metadata.entry_points(group="jax_plugins") or any(map(importlib.util.find_spec, _RUNTIMES)))
