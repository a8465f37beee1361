"""Whether a compiled program fits on its devices."""

import contextlib
import re
import sys
from collections.abc import Iterator
from typing import Any

import jax
from jax.sharding import Mesh

from tibgo_jax.base.errors import OutOfMemoryError, UserError
from tibgo_jax.base.hardware import cluster, host
from tibgo_jax.base.hardware.devices import platform_of

_UNKNOWN = 2**32 - 1
_EXHAUSTED = re.compile(
    r"RESOURCE_EXHAUSTED|out.of.memory|ALLOC_FAILED|bad_alloc", re.IGNORECASE
)  # JAX has no type for it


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
    """Bytes, counted as in `needed`; None where the system does not say. The least of the mesh's processes."""
    own = (_own_limit(mesh) or _UNKNOWN << 20) >> 20
    megabytes = int(cluster.gather([own]).min()) if mesh.is_multi_process else own
    return None if megabytes == _UNKNOWN else megabytes << 20


def _own_limit(mesh: Mesh) -> int | None:
    if platform_of(mesh) != "cpu":
        return (mesh.local_devices[0].memory_stats() or {}).get("bytes_limit")
    return host.memory()


def require(needed: int, mesh: Mesh, what: str, advice: str, refusal: type[UserError] = UserError) -> None:
    if (has := available(mesh)) is not None and needed > has:
        raise refusal(f"{what} needs {needed / 1e9:.1f} GB on a device that has {has / 1e9:.1f} GB. {advice}")


@contextlib.contextmanager
def named_exhaustion() -> Iterator[None]:
    """Turns an allocation that failed, in the compiler or on the device, into an error that says what to do."""
    try:
        yield
    except (MemoryError, jax.errors.JaxRuntimeError, ValueError) as error:
        if isinstance(error, UserError) or not (isinstance(error, MemoryError) or _EXHAUSTED.search(str(error))):
            raise
        # Only one process may have seen it, so several cannot agree to try again.
        refusal = OutOfMemoryError if jax.process_count() == 1 else UserError
        raise refusal(
            f"out of memory ({str(error).partition(chr(10))[0][:200] or 'on the host'}). End other programs that use "
            "the device, or lower learner.batch_size, selfplay.boards or replay.moves_per_board"
        ) from None


def peak(mesh: Mesh) -> int | None:
    """The most bytes so far on one accelerator, or of this process on a CPU."""
    if platform_of(mesh) != "cpu":
        return (mesh.local_devices[0].memory_stats() or {}).get("peak_bytes_in_use")
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
