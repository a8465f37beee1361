"""`jax.jit` with the options that suit a platform, and the cache of compiled programs."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax

_CPU_OPTIONS = {
    "xla_cpu_prefer_vector_width": 512,
    # YNNPACK's reductions and transposed matmuls are several times slower than XLA's at our sizes.
    "xla_cpu_experimental_ynn_fusion_type": "",
    # JAX 0.10 would drop the barriers of `batch_last.pin` before it fuses.
    "xla_disable_hlo_passes": "cse_barrier_expander",
}
_CACHE_BYTES = 1 << 30


def jit(function: Callable[..., Any], platform: str, **options: Any) -> Any:
    """For whole programs only: JAX refuses compiler options on a nested `jit`."""
    return jax.jit(function, compiler_options=_cpu_options() if platform == "cpu" else None, **options)


@functools.cache
def _cpu_options() -> dict[str, Any]:
    """Those that this XLA knows. They only add speed, and a later release may drop any of them."""
    known = {}
    for name, value in _CPU_OPTIONS.items():
        try:
            jax.jit(lambda: 0, compiler_options={name: value}).lower().compile()
        except jax.errors.JaxRuntimeError:
            continue
        known[name] = value
    return known


def use_cache() -> None:
    """Keeps compiled programs in the user's cache folder, unless JAX was given a folder already."""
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
