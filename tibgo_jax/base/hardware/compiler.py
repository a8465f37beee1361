"""`jax.jit` with the options that suit a platform, and the cache of compiled programs."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
from jax.sharding import Mesh

from tibgo_jax.base import plugins
from tibgo_jax.base.hardware.devices import cores

# JAX 0.10 would drop the barriers of `batch_last.pin` before it fuses.
_SKIPPED_PASSES = "cse_barrier_expander"
if jax.__version_info__ < (0, 12, 1):  # these make one kernel of a small loop, and fail on a barrier in it
    _SKIPPED_PASSES += ",small-while-loop-hoisting"
_CPU_OPTIONS = {
    # YNNPACK's reductions and transposed matmuls are several times slower than XLA's at our sizes.
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_disable_hlo_passes": _SKIPPED_PASSES,
}
# With this, JAX 0.10 gets `arctan` wrong. A test checks each such function that we use, but a user's could be any.
_WIDE_VECTORS = {"xla_cpu_prefer_vector_width": 512}
# Where shards occupy the cores, threads inside an operation only get in their way.
_ONE_THREAD = {
    "xla_cpu_multi_thread_eigen": False,
    "xla_disable_hlo_passes": f"{_SKIPPED_PASSES},cpu-parallel-task-assigner",
}
_CACHE_BYTES = 1 << 30


def jit(function: Callable[..., Any], platform: str, shards: int = 1, **options: Any) -> Any:
    """For whole programs only: JAX refuses compiler options on a nested `jit`."""
    if platform != "cpu":
        return jax.jit(function, **options)
    wanted: dict[str, Any] = _CPU_OPTIONS | ({} if plugins.has_users_code() else _WIDE_VECTORS)
    wanted |= _ONE_THREAD if 2 * shards > cores() else {}
    known = {name: value for name, value in wanted.items() if _is_known(name, value)}
    return jax.jit(function, compiler_options=known, **options)


def sharded(function: Callable[..., Any], mesh: Mesh, platform: str, ins: Any, outs: Any, **options: Any) -> Any:
    """`jit` of `function` on each device's share. `ins` and `outs` are `shard_map`'s specs."""
    # mctx's loops do not declare which of their values vary by shard.
    mapped = jax.shard_map(function, mesh=mesh, in_specs=ins, out_specs=outs, check_vma=False)
    return jit(mapped, platform, mesh.size, **options)


@functools.cache
def _is_known(name: str, value: Any) -> bool:
    """The options only add speed, and a later XLA may drop any of them."""
    try:
        jax.jit(lambda: 0, compiler_options={name: value}).lower().compile()
    except jax.errors.JaxRuntimeError:
        return False
    return True


def use_cache() -> None:
    """Keeps compiled programs in the user's cache folder, unless JAX was given a folder already."""
    if jax.distributed.is_initialized() and jax.default_backend() == "cpu":
        # Only process 0 would have a cached program, and beside a fresh one its all-reduces can deadlock.
        jax.config.update("jax_enable_compilation_cache", False)
        return
    if jax.config.values["jax_compilation_cache_dir"] is not None:
        return
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tibgo-jax"
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return  # without a home to write in, every start compiles
    if os.access(folder, os.W_OK):
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_compilation_cache_max_size", _CACHE_BYTES)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)
