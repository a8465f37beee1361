"""The TensorStore database in which Orbax keeps a checkpoint's arrays, for what Orbax itself cannot do."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorstore

from tibgo_jax.base.files import exists, listing


def join(checkpoint: Path) -> None:
    """Gives the checkpoint its index of all processes' arrays, if it lacks one.

    Orbax looks for their parts by a pattern, so it finds none in a folder whose name has brackets.
    """
    if exists(checkpoint / "manifest.ocdbt"):
        return
    parts = [path for path in listing(checkpoint) if path.name.startswith("ocdbt.process_")]
    context = tensorstore.Context()  # it refers to the parts' data in place only if they share one
    whole = tensorstore.KvStore.open(_spec(checkpoint), context=context).result()
    with tensorstore.Transaction(atomic=True) as transaction:
        for part in parts:
            store = tensorstore.KvStore.open(_spec(part), context=context).result()
            store.experimental_copy_range_to(whole.with_transaction(transaction)).result()


def shards(checkpoint: Path, name: str) -> Iterator[np.ndarray]:
    """An array as it is on disk, one device's share at a time. Orbax would put all of it on the devices."""
    spec = {"driver": "zarr", "kvstore": _spec(checkpoint) | {"path": name}}
    array: Any = tensorstore.open(spec, read=True).result()
    if not array.shape:
        yield array.read().result()
        return
    rows = array.chunk_layout.read_chunk.shape[0]
    for first in range(0, array.shape[0], rows):
        yield array[first : min(first + rows, array.shape[0])].read().result()


def _spec(folder: Path) -> dict[str, Any]:
    return {"driver": "ocdbt", "base": {"driver": "file", "path": f"{folder.as_posix()}/"}}
