"""Traced programs, kept on disk. JAX's own cache saves the compiling, but only after the seconds of tracing."""

import contextlib
import functools
import hashlib
import importlib.metadata
import os
import pickle
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax

from tibgo_jax.base import plugins
from tibgo_jax.base.errors import UserError
from tibgo_jax.base.files import write_atomically
from tibgo_jax.base.version import IMPORTED_AT

_PACKAGE = Path(__file__).parents[2]
_LIBRARIES = ("jax", "jaxlib", "flax", "optax", "mctx", "chex", "numpy")
_KEPT = 128  # files, of up to a megabyte or so


def kept(function: Callable[..., Any], identity: object, platform: str) -> Callable[..., Any]:
    """The same function, for `jax.jit`, traced once for all processes that share JAX's cache folder.

    Args:
        function: of pytrees of arrays.
        identity: its `repr` must show all that `function` depends on besides its name, its arguments and this package.
        platform: that it will run on. Only a program for this process's own is kept.
    """

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        if platform != jax.default_backend() or (folder := _folder()) is None or (code := _code()) is None:
            return function(*arguments)
        leaves, structure = jax.tree.flatten(arguments)
        shapes = [jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) for leaf in leaves]
        key = code, _settings(), function.__name__, identity, platform, structure, shapes
        path = folder / hashlib.sha256(repr(key).encode()).hexdigest()
        try:
            program, results = pickle.loads(zlib.decompress(path.read_bytes()))  # zlib notices damage
            path.touch()
        except (OSError, zlib.error):
            program, results = traced = _trace(function, structure, shapes)
            _keep(path, zlib.compress(pickle.dumps(traced), 1))
        return results.unflatten(jax.export.deserialize(program).call(*leaves))

    return call


def _trace(function: Callable[..., Any], structure: Any, shapes: list[Any]) -> tuple[bytearray, Any]:
    """The program as a function of flat lists, and the structure of its results."""
    results = []

    @functools.wraps(function)
    def flat(*leaves: jax.Array) -> list[jax.Array]:
        found, result = jax.tree.flatten(function(*structure.unflatten(leaves)))
        results.append(result)
        return found

    return jax.export.export(jax.jit(flat))(*shapes).serialize(), results[0]


def _keep(path: Path, data: bytes) -> None:
    with contextlib.suppress(OSError, UserError):  # a cache that cannot be written only costs time
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, data)
        for oldest in sorted(path.parent.iterdir(), key=os.path.getmtime)[:-_KEPT]:
            oldest.unlink()


def _folder() -> Path | None:
    """None without a local cache, and beside users' code, whose changes nothing here would notice."""
    cache = jax.config.values["jax_compilation_cache_dir"]
    is_usable = cache and "://" not in cache and jax.config.values["jax_enable_compilation_cache"]
    return Path(cache, "traces") if is_usable and not plugins.has_users_code() else None


def _settings() -> list[tuple[str, str]]:
    return sorted((name, str(value)) for name, value in jax.config.values.items() if "cache" not in name)


def _code() -> tuple[str, ...] | None:
    """None once the package has been edited or upgraded under this process, whose code is then not that on disk."""
    paths = sorted(_PACKAGE.rglob("*.py"))
    if any(path.stat().st_mtime > IMPORTED_AT for path in paths):
        return None
    source = hashlib.sha256(b"".join(map(Path.read_bytes, paths)))
    return source.hexdigest(), *map(importlib.metadata.version, _LIBRARIES)
