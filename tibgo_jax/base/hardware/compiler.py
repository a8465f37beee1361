"""`jax.jit` with the options that suit a platform, and the cache of compiled programs."""

import concurrent.futures
import contextlib
import functools
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
from jax.experimental.compilation_cache import compilation_cache
from jax.sharding import Mesh, NamedSharding

from tibgo_jax.base import plugins
from tibgo_jax.base.files import writing
from tibgo_jax.base.hardware import platforms, traces
from tibgo_jax.base.hardware.devices import cores

# JAX 0.10 would drop the barriers of `batch_last.pin` before it fuses.
_SKIPPED_PASSES = "cse_barrier_expander"
if jax.__version_info__ < (0, 12, 1):  # these make one kernel of a small loop, and fail on a barrier in it
    _SKIPPED_PASSES += ",small-while-loop-hoisting"
_CPU_OPTIONS = {
    # YNNPACK's reductions and transposed matmuls are several times slower than XLA's at our sizes.
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_disable_hlo_passes": _SKIPPED_PASSES,
    "xla_backend_optimization_level": 1,  # a third less compiling, for kernels that are as fast
}
# With this, JAX 0.10 gets `arctan` wrong. A test checks each such function that we use, but a user's could be any.
_WIDE_VECTORS = {"xla_cpu_prefer_vector_width": 512}
# Where shards occupy the cores, threads inside an operation only get in their way.
_ONE_THREAD = {
    "xla_cpu_multi_thread_eigen": False,
    "xla_disable_hlo_passes": f"{_SKIPPED_PASSES},cpu-parallel-task-assigner",
}
# XLA would turn CUDA graphs off while it profiles, and launches would look dearer than they are.
GPU_OPTIONS: dict[str, Any] = {"xla_enable_command_buffers_during_profiling": True}
_CACHE_BYTES = 1 << 30


def jit(function: Callable[..., Any], platform: str, shards: int = 1, identity: object = None, **options: Any) -> Any:
    """For whole programs only: JAX refuses compiler options on a nested `jit`.

    With an `identity`, as `traces.kept` takes it, the traced program is kept on disk beside the compiled one.
    """
    function = platforms.targeting(platform)(function)
    if identity is not None:
        function = traces.kept(function, identity, platform)
    wanted: dict[str, Any] = GPU_OPTIONS if platform == "gpu" else {}
    if platform == "cpu":
        wanted = _CPU_OPTIONS | ({} if plugins.has_users_code() else _WIDE_VECTORS)
        wanted |= _ONE_THREAD if 2 * shards > cores() else {}
    users_flags = os.environ.get("XLA_FLAGS", "")
    known = {name: value for name, value in wanted.items() if name not in users_flags and _is_known(name, value)}
    return jax.jit(function, compiler_options=known, **options)


def sharded(
    function: Callable[..., Any],
    mesh: Mesh,
    platform: str,
    ins: Any,
    outs: Any,
    identity: object = None,
    **options: Any,
) -> Any:
    """`jit` of `function` on each device's share. `ins` and `outs` are `shard_map`'s specs."""
    # mctx's loops do not declare which of their values vary by shard.
    mapped = jax.shard_map(function, mesh=mesh, in_specs=ins, out_specs=outs, check_vma=False)
    shardings = jax.tree.map(functools.partial(NamedSharding, mesh), outs)
    identity = None if identity is None else (identity, mesh.size)
    return jit(mapped, platform, mesh.size, identity, out_shardings=shardings, **options)


def side_by_side(*jobs: tuple[Any, tuple[Any, ...]]) -> list[Any]:
    """Compiles each jitted function for its arguments' shapes, while the next is traced. Put the largest first."""
    with concurrent.futures.ThreadPoolExecutor(len(jobs)) as threads:
        compiling = []
        for jitted, arguments in jobs:
            leaves, structure = jax.tree.flatten(arguments)
            shapes = tuple(jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=leaf.sharding) for leaf in leaves)
            compiling.append(threads.submit(_compiler_of(jitted, structure, shapes)))
        return [each.result() for each in compiling]


@contextlib.contextmanager
def background() -> Iterator[concurrent.futures.Executor]:
    """For compiling what is needed later, one program at a time. What has not begun by the end is dropped."""
    thread = concurrent.futures.ThreadPoolExecutor(1)
    try:
        yield thread
    finally:
        thread.shutdown(wait=False, cancel_futures=True)


@functools.lru_cache(maxsize=16)
def _compiler_of(jitted: Any, structure: Any, shapes: tuple[jax.ShapeDtypeStruct, ...]) -> Callable[[], Any]:
    return functools.cache(jitted.lower(*structure.unflatten(shapes)).compile)


@functools.cache
def _is_known(name: str, value: Any) -> bool:
    """The options only add speed, and a later XLA may drop any of them."""
    try:
        jax.jit(lambda: 0, compiler_options={name: value}).lower().compile()
    except jax.errors.JaxRuntimeError:
        return False
    return True


def use_cache(folder: Path | None = None) -> None:
    """Keeps compiled programs in `folder`; by default in the one that JAX was given, or the user's cache folder."""
    if jax.distributed.is_initialized() and jax.process_count() > 1:
        # JAX writes the cache from process 0 alone, so only it might skip compiling. Other GPU hosts would then wait
        # for its share of the autotuning, and on CPUs a cached program's all-reduces can deadlock beside a fresh one's.
        jax.config.update("jax_enable_compilation_cache", False)
        return
    if folder:
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
        compilation_cache.reset_cache()  # JAX may have opened another
    elif jax.config.values["jax_compilation_cache_dir"] is not None or (folder := _usual_cache()) is None:
        return
    _drop_damaged_programs(folder)
    jax.config.update("jax_compilation_cache_dir", str(folder.resolve()))
    jax.config.update("jax_compilation_cache_max_size", _CACHE_BYTES)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)


def _drop_damaged_programs(folder: Path) -> None:
    """JAX warns of an entry that is cut short, but never replaces it. Each is checked once after it changes."""
    stamp = folder / ".checked"
    with contextlib.suppress(OSError):  # a cache that cannot be mended only costs time
        checked = stamp.stat().st_mtime_ns if stamp.exists() else 0
        stamp.touch()
        for path in (path for path in folder.glob("*-cache") if path.stat().st_ctime_ns >= checked):
            from jax._src.compilation_cache import decompress_executable  # zlib or zstd, by what is installed

            data = path.read_bytes()
            try:
                decompress_executable(data)
            except Exception:  # each has errors of its own
                path.unlink()


def _usual_cache() -> Path | None:
    """None without a home to write in. Then every start compiles."""
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tibgo-jax"
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return None
    return folder if os.access(folder, os.W_OK) else None
