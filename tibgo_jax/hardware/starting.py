"""Starting JAX, once a command has checked its input."""

from tibgo_jax.hardware import accelerators, compiler


def for_training(accelerator: str = "auto") -> None:
    """`accelerator` is `hardware.accelerator`."""
    accelerators.require(accelerator)
    compiler.use_cache()


def for_playing() -> None:
    """For work that may go on beside a trainer."""
    accelerators.share()
    compiler.use_cache()
