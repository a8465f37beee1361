"""Setting JAX up for a whole process. Only the commands and `detect_hardware` do: a library call changes no setting."""

from pathlib import Path

from tibgo_jax.base.hardware import accelerators, compiler, devices


def for_training(accelerator: str = "auto", cpu_shards: int | None = None, cache: Path | None = None) -> str:
    """`accelerator` is `hardware.accelerator`. Returns "cpu", "gpu" or "tpu"."""
    devices.split_cpu(cpu_shards)
    found = accelerators.require(accelerator)
    compiler.use_cache(cache)
    return found


def for_playing() -> None:
    """For work that may go on beside a trainer."""
    devices.split_cpu()
    accelerators.share()
    compiler.use_cache()
