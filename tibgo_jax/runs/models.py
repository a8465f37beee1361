"""Model files: weights in safetensors, with what they were trained for as JSON. No JAX."""

import dataclasses
import json
import zlib
from pathlib import Path
from typing import Any, get_args

import numpy as np
import safetensors
import safetensors.numpy

from tibgo_jax.errors import UserError
from tibgo_jax.networks.config import NetworkConfig
from tibgo_jax.rules.config import Rules
from tibgo_jax.runs.files import check_format, write_atomically

FORMAT_VERSION = 1
SUFFIX = ".safetensors"
_KEY = "tibgo_jax"
_GROUPS = ("params", "batch_stats")


@dataclasses.dataclass(frozen=True, eq=False)
class Model:
    rules: Rules
    network: NetworkConfig
    params: dict[str, np.ndarray]
    batch_stats: dict[str, np.ndarray]
    provenance: dict[str, Any]


def write_model(path: Path, model: Model) -> None:
    tensors = {f"{group}/{name}": array for group in _GROUPS for name, array in getattr(model, group).items()}
    header = {
        "format_version": FORMAT_VERSION,
        "rules": model.rules.model_dump(mode="json"),
        "planes": model.network.planes,
        "network": model.network.model_dump(mode="json"),
        "provenance": model.provenance,
        "crc32": _checksum(tensors),
    }
    contiguous = {name: np.ascontiguousarray(array) for name, array in tensors.items()}
    write_atomically(path, safetensors.numpy.save(contiguous, {_KEY: json.dumps(header)}))


def read_model(path: Path) -> Model:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})[_KEY])
            check_format(path, header["format_version"], FORMAT_VERSION)
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        rules, planes, network = header["rules"], header["planes"], header["network"]
        provenance, checksum = dict(header["provenance"]), header["crc32"]
    except UserError:
        raise
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror or error}") from None
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RecursionError):
        raise UserError(f"{path} is not a tibgo-jax model file, or is damaged") from None
    if checksum != _checksum(tensors):
        raise UserError(f"{path} is damaged: its weights do not match their checksum")
    if planes not in get_args(NetworkConfig.model_fields["planes"].annotation):
        raise UserError(f"{path} needs the input planes {planes!r}, which this version lacks")
    params, batch_stats = (
        {name.partition("/")[2]: array for name, array in tensors.items() if name.startswith(f"{group}/")}
        for group in _GROUPS
    )
    try:
        return Model(Rules.parse(rules), NetworkConfig.parse(network), params, batch_stats, provenance)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def _checksum(tensors: dict[str, np.ndarray]) -> int:
    return zlib.crc32(b"".join(tensors[name].tobytes() for name in sorted(tensors)))
