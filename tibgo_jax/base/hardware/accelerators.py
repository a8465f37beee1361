"""Starting JAX on the accelerator that the machine has. Left alone, JAX falls back to the CPU and trains on."""

import importlib.metadata
import os
import subprocess
import sys
from typing import Any

import jax
from jax._src import hardware_utils  # JAX has no public way to see a TPU that it cannot start

from tibgo_jax.base.errors import UserError

_CUDA_VERSIONS = (12, 13)
_ON_THE_CPU = "To train on the CPU all the same, use the config `cpu`, or set JAX_PLATFORMS=cpu."


def require(wanted: str = "auto") -> str:
    """Starts JAX, and returns "cpu", "gpu" or "tpu". `wanted` is `hardware.accelerator`."""
    try:
        backend = jax.default_backend()
    except RuntimeError as error:
        advice = "If another program holds the device, end it. To train on the CPU instead, set JAX_PLATFORMS=cpu."
        raise UserError(f"JAX cannot start the accelerator: {_first_line(error)}\n{advice}") from None
    found = backend if backend in ("cpu", "tpu") else "gpu"
    is_cpu_chosen = jax.config.values["jax_platforms"] == "cpu"
    if found == "cpu" and wanted != "optional" and not is_cpu_chosen and (unused := _present()):
        cure = _gpu_cure() if unused == "gpu" else f"Install its runtime: pip install 'jax[tpu]=={jax.__version__}'"
        raise UserError(f"this machine has a {unused.upper()}, but JAX cannot use it. {cure}\n{_ON_THE_CPU}")
    if wanted in ("gpu", "tpu") and found != wanted:
        cure = "Unset JAX_PLATFORMS" if is_cpu_chosen else "In Colab, choose one under Runtime > Change runtime type"
        raise UserError(
            f"this config is for a {wanted.upper()} (hardware.accelerator), and JAX finds none. {cure}; "
            "or use the config `base`, which sizes itself for any hardware."
        )
    return found


def share() -> None:
    """Starts JAX for work that may go on beside a trainer, which holds most of a GPU's memory, or a whole TPU."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    try:
        jax.devices()
    except RuntimeError as error:
        print(f"Using the CPU, as the accelerator is not to be had: {_first_line(error)}", file=sys.stderr)
        jax.config.update("jax_platforms", "cpu")


def fastest_precision(device: Any) -> str:
    """NVIDIA's cards have units for float16 from compute capability 7, and for bfloat16 from 8."""
    if device.platform != "gpu":
        return "bfloat16" if device.platform == "tpu" else "float32"
    major = str(getattr(device, "compute_capability", "")).partition(".")[0]
    if not major.isdecimal():  # another maker's
        return "bfloat16"
    return "bfloat16" if int(major) >= 8 else "float16" if int(major) == 7 else "float32"


def _present() -> str | None:
    if hardware_utils.num_available_tpu_chips_and_device_id()[0]:
        return "tpu"
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1", "NoDevFiles"):  # the last is Slurm's word for none
        return None
    try:
        listed = subprocess.run(["nvidia-smi", "-L"], capture_output=True, timeout=30, check=False).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    return "gpu" if listed.startswith(b"GPU") or b"version mismatch" in listed else None


def _gpu_cure() -> str:
    jaxlib = importlib.metadata.version("jaxlib")
    plugins = {
        cuda: each.version
        for cuda in _CUDA_VERSIONS
        for each in importlib.metadata.distributions(name=f"jax-cuda{cuda}-plugin")
    }
    if jaxlib in plugins.values():
        return (
            "Its CUDA plugin did not start, and JAX's log above says why. Most often NVIDIA's driver needs an update."
        )
    cuda = max(plugins, default=_CUDA_VERSIONS[0])
    cause = f"Its CUDA plugin is {plugins[cuda]}, and jaxlib {jaxlib}" if plugins else "It has no CUDA plugin"
    return f"{cause}: pip install 'jax[cuda{cuda}]=={jax.__version__}', and in a notebook restart the kernel."


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
