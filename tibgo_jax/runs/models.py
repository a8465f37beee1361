"""Model files: weights in safetensors, with what they were trained for as JSON. No JAX."""

import dataclasses
import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pydantic
import safetensors
import safetensors.numpy

from tibgo_jax.base import plugins
from tibgo_jax.base.errors import UserError
from tibgo_jax.base.files import check_format
from tibgo_jax.base.plugins import Signatures
from tibgo_jax.base.settings import AUTO, Settings
from tibgo_jax.base.version import VERSION
from tibgo_jax.game.rules import Rules
from tibgo_jax.networks.config import PLANE_SETS, NetworkConfig

FORMAT_VERSION = 1
SUFFIX = ".safetensors"
CLASSIC_KINDS = ("patterns", "minimax")
_KEY = "tibgo_jax"
_GROUPS = ("params", "batch_stats")


@dataclasses.dataclass(frozen=True, eq=False)
class Model:
    rules: Rules
    network: NetworkConfig
    params: Mapping[str, Any]  # arrays on the host
    batch_stats: Mapping[str, Any]
    provenance: dict[str, Any]
    signatures: Signatures = dataclasses.field(default_factory=dict)  # of its plug-ins, when it was trained


@dataclasses.dataclass(frozen=True, eq=False)
class ClassicModel:
    """The weights of a player that has no convolutional network. They fit any board."""

    kind: str  # one of `CLASSIC_KINDS`, which is also that player's name
    rules: Rules
    params: Mapping[str, Any]
    provenance: dict[str, Any]


def provenance_of(metrics: Mapping[str, Any], config: Settings, device: str) -> dict[str, Any]:
    """For the model of the iteration whose metrics these are."""
    totals = {key: metrics[key] for key in ("iteration", "games", "positions", "seconds") if key in metrics}
    return totals | {"tibgo-jax": VERSION, "device": device, "config": config.model_dump(mode="json")}


def model_bytes(model: Model | ClassicModel) -> bytes:
    tensors = {f"{group}/{name}": array for group in _GROUPS for name, array in getattr(model, group, {}).items()}
    header: dict[str, Any] = {"format_version": FORMAT_VERSION, "rules": model.rules.model_dump(mode="json")}
    if isinstance(model, ClassicModel):
        header |= {"kind": model.kind}
    else:
        header |= {"planes": model.network.planes, "network": model.network.model_dump(mode="json")}
        header |= {"signatures": model.signatures} if model.signatures else {}
    header |= {"provenance": model.provenance, "crc32": checksum_of(tensors)}
    contiguous = {name: np.ascontiguousarray(array) for name, array in tensors.items()}
    return safetensors.numpy.save(contiguous, {_KEY: json.dumps(header)})


def read_model(path: Path) -> Model:
    if isinstance(model := read_any_model(path), ClassicModel):
        raise UserError(f"{path} holds the weights of a `{model.kind}` player, where a network is needed")
    return model


def read_any_model(path: Path) -> Model | ClassicModel:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})[_KEY])
            check_format(path, header["format_version"], FORMAT_VERSION)
            names = file.keys()
            if odd := {file.get_slice(name).get_dtype() for name in names} - {"F32"}:
                raise UserError(f"{path} holds weights in {min(odd)}, and a model's are float32")
            tensors = {name: file.get_tensor(name) for name in names}
        rules = header["rules"]
        kind = header.get("kind")
        planes, network = (None, None) if kind else (header["planes"], header["network"])
        provenance = dict(header["provenance"])
        signatures = pydantic.TypeAdapter(Signatures).validate_python(header.get("signatures", {}))
        checksum = header["crc32"]
    except UserError:
        raise
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror or error}") from None
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RecursionError):
        raise UserError(f"{path} is not a tibgo-jax model file, or is damaged") from None
    if checksum != checksum_of(tensors):
        raise UserError(f"{path} is damaged: its weights do not match their checksum")
    if broken := [name for name, array in tensors.items() if not np.isfinite(array).all()]:
        raise UserError(f"{path}: the weights '{min(broken).partition('/')[2]}' are not finite")
    if kind and kind not in CLASSIC_KINDS:
        raise UserError(f"{path} is for the player {kind!r}, which this version lacks")
    if not kind and planes not in PLANE_SETS and planes not in plugins.names("set of planes"):
        own = f"for a set of your own, name its file in {plugins.VARIABLE}"
        lacking = f"{path} needs the input planes {planes!r}, which this version lacks ({own})"
        raise UserError("\n".join([lacking, *plugins.faults()]))
    params, batch_stats = (
        {name.partition("/")[2]: array for name, array in tensors.items() if name.startswith(f"{group}/")}
        for group in _GROUPS
    )
    try:
        if kind:
            return ClassicModel(kind, Rules.parse(rules), params, provenance)
        if (shape := NetworkConfig.parse(network)).width == AUTO:
            raise UserError("it states no width")
        return Model(Rules.parse(rules), shape, params, batch_stats, provenance, signatures)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def checksum_of(tensors: Mapping[str, Any]) -> int:
    return zlib.crc32(b"".join(tensors[name].tobytes() for name in sorted(tensors)))
