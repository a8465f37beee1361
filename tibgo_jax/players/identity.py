"""What a player is, as a short text that changes whenever its play may. No JAX."""

import dataclasses
import hashlib
import json
import shutil
import zlib
from pathlib import Path
from typing import Any

from tibgo_jax.base.errors import UserError
from tibgo_jax.base.files import reading
from tibgo_jax.game.rules import Rules
from tibgo_jax.players.specs import EngineSpec, PlayerSpec, SearchSpec, split_options
from tibgo_jax.runs.folder import find_model
from tibgo_jax.runs.models import Model, checksum_of


def identity(spec: PlayerSpec, rules: Rules) -> str:
    """It follows from the search and the weights, since a name may come to mean others."""
    if isinstance(spec, EngineSpec):
        files = [shutil.which(spec.command[0]) or "", *spec.command[1:]]
        return fingerprint([spec.command, *map(_what_it_names, files)])
    if not isinstance(spec, SearchSpec):
        return spec.name
    models = [model for model in ((spec.guide or spec).model_for(rules.size), spec.classic) if model]
    weights = [checksum_of({**model.params, **getattr(model, "batch_stats", {})}) for model in models]
    networks = [[model.network.model_dump(), model.signatures] for model in models if isinstance(model, Model)]
    knowledge = spec.knowledge and dataclasses.asdict(spec.knowledge)
    return fingerprint([weights, networks, spec.search.model_dump(), knowledge, bool(spec.guide)])


def _what_it_names(word: str) -> int | None:
    """The checksum of the file, or of the model of ours, that a word of an engine's command means."""
    try:
        path = find_model(split_options(word)[0])
    except UserError:
        return None
    return file_checksum(path)


def fingerprint(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=dict).encode()).hexdigest()[:10]


def file_checksum(path: Path) -> int:
    with reading(path):
        return zlib.crc32(path.read_bytes())
