"""Whole training states, through Orbax. No other module knows Orbax's API."""

import concurrent.futures
import contextlib
import errno
import functools
import os
import re
import shutil
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp

from tibgo_jax.base.errors import UserError
from tibgo_jax.base.files import check_format, listing, reading, writing
from tibgo_jax.base.hardware import cluster, devices
from tibgo_jax.base.settings import AUTO
from tibgo_jax.runs import array_store, migrations
from tibgo_jax.runs.folder import SAVING, RunFolder, is_whole, whole_checkpoints

FORMAT_VERSION = 3
_PART_BYTES = 32 << 20  # of an array, that a thread checks at a time
_THREADS = 16  # at most
_BYTES_A_SECOND = 0.5e6  # written, on average
_LEAST_SECONDS, _MOST_SECONDS = 60, 1800


class Checkpoints:
    """One folder an iteration, with a marker beside it while it is written.

    Orbax's usual way is to rename the folder at the end, which mounted drives and buckets refuse or get wrong.
    """

    def __init__(self, folder: Path, keep: int, blank: Any) -> None:
        """`blank` has the shape, type and sharding of each array of a state."""
        self._folder = folder.resolve()
        self._keep = keep
        self._blank = blank
        self._reader = ocp.StandardCheckpointer()  # unlike the writer, it does not insist on a commit file
        self._writer = ocp.StandardCheckpointer(temporary_path_class=ocp.path.atomicity.CommitFileTemporaryPath)
        self._newest_bytes = 0
        self._unmeasured: Path | None = None
        self._unproved: tuple[Path, int] | None = None  # with its checksum

    def iterations(self) -> list[int]:
        return whole_checkpoints(self._folder)

    def save(self, iteration: int, state: Any) -> None:
        """Returns once the arrays are copied; they are written in the background."""
        self.wait()
        arrays = _by_name(state)
        metadata = {"format_version": FORMAT_VERSION, "checksum": _checksum(arrays, _by_name(self._blank))}
        with _writing(self._folder):
            if cluster.is_leader():  # only the leader makes the folder
                self._folder.mkdir(parents=True, exist_ok=True)
                self._path(iteration).with_suffix(SAVING).touch()
            self._writer.save(self._path(iteration), arrays, custom_metadata=metadata)
        self._unmeasured = self._path(iteration)
        self._unproved = self._path(iteration), metadata["checksum"]

    def interval(self, every_seconds: float) -> float:
        """`checkpoints.every_seconds`. At `auto` a large checkpoint is rarer, as the folder may be on a network."""
        if every_seconds != AUTO:
            return every_seconds
        return min(max(_LEAST_SECONDS, self._newest_bytes / _BYTES_A_SECOND), _MOST_SECONDS)

    def check(self) -> None:
        """Raises the fault of a background save as soon as there is one, and notes the size of a finished one."""
        with _writing(self._folder):
            self._writer.check_for_errors()
            if self._unmeasured and is_whole(self._unmeasured):
                self._newest_bytes = sum(path.stat().st_size for path in self._unmeasured.rglob("*") if path.is_file())
                self._unmeasured = None

    def wait(self) -> None:
        """Finishes the save in progress and reads it back. Only then does it drop the oldest."""
        with _writing(self._folder):
            self._writer.wait_until_finished()
            if cluster.is_leader():
                self._prove()
                self._clear_markers()
                for iteration in self.iterations()[: -self._keep]:
                    # A mount can fail this while it uploads. What is left goes next time, and is no reason to stop.
                    shutil.rmtree(self._path(iteration), ignore_errors=True)

    def restore(self, warn: Callable[[str], None]) -> Any:
        """The state in the newest sound checkpoint; None if there is none at all."""
        state, damaged = self._newest_sound()
        for path in damaged:
            warn(f"the checkpoint {path} is damaged; going on from iteration {self.iterations()[-1 - len(damaged)]}")
        self._tidy(damaged)
        return state

    def peek(self) -> Any:
        """Like `restore`, for a run that is another trainer's: it at most adds an index that is missing."""
        state, _ = self._newest_sound()
        if state is None:
            raise UserError(f"there is no checkpoint in {self._folder}")
        return state

    def _newest_sound(self) -> tuple[Any, list[Path]]:
        """Also returns the damaged ones that are newer."""
        paths = [self._path(iteration) for iteration in reversed(self.iterations())]
        for path in paths if cluster.is_leader() else ():
            _unless_damaged(array_store.join, path)
        cluster.gather([0])
        damaged: list[Path] = []
        for path in paths:
            if (state := _unless_damaged(self._read, path)) is not None:
                return state, damaged
            damaged.append(path)
        if damaged:
            advice = RunFolder(self._folder.parent).how_to_go_on()
            raise UserError(f"every checkpoint in {self._folder} is damaged. {advice}")
        return None, []

    def _read(self, path: Path) -> Any:
        about: Any = self._reader.metadata(path)
        metadata = about.custom_metadata or {}
        version = int(metadata["format_version"])
        check_format(path, version, FORMAT_VERSION)
        blank = migrations.blank_of_version(version, self._blank)
        wanted = _by_name(blank)
        lacked = migrations.lacking(version, wanted, about.item_metadata.keys())
        held = {name: like for name, like in wanted.items() if name not in lacked}
        arrays = self._reader.restore(path, held)
        if _checksum(arrays, held) != metadata["checksum"]:
            raise ValueError("wrong checksum")
        arrays |= migrations.made_up(lacked, arrays)
        stored = jax.tree.unflatten(jax.tree.structure(blank), [arrays[name] for name in wanted])
        return migrations.upgraded(version, stored, self._blank)

    def _prove(self) -> None:
        if not self._unproved:
            return
        path, checksum = self._unproved
        array_store.join(path)

        def crc(name: str, slot: Any) -> int:
            shards = array_store.shards(path, name)
            if _is_by_board(slot):
                return sum(map(_crc_by_board, shards))
            return functools.reduce(lambda total, shard: zlib.crc32(shard.tobytes(), total), shards, 0)

        with concurrent.futures.ThreadPoolExecutor(min(devices.cores(), _THREADS)) as threads:
            found = sum(threads.map(crc, *zip(*_by_name(self._blank).items(), strict=True)))
        if found % 2**32 != checksum:
            raise UserError(f"{path} does not read back as it was written, so the checkpoints before it are kept")
        self._unproved = None

    def _tidy(self, damaged: list[Path]) -> None:
        """Sets damaged checkpoints aside, and removes what killed saves left behind."""
        cluster.gather([0])  # every process has finished reading
        if not cluster.is_leader():
            return
        with _writing(self._folder):
            self._clear_markers()
            for path in damaged:
                shutil.rmtree(path.with_suffix(".damaged"), ignore_errors=True)
                path.rename(path.with_suffix(".damaged"))

    def _clear_markers(self) -> None:
        """Call it while no save is going on."""
        for marker in (path for path in listing(self._folder) if path.suffix == SAVING):
            if (path := marker.with_suffix("")).is_dir() and not is_whole(path):
                shutil.rmtree(path)
            marker.unlink()

    def _path(self, iteration: int) -> Path:
        return self._folder / str(iteration)


@contextlib.contextmanager
def _writing(folder: Path) -> Iterator[None]:
    """TensorStore, under Orbax, fails with a ValueError."""
    try:
        with writing(folder):
            yield
    except UserError:
        raise
    except ValueError as error:
        number = _error_number(error)
        cause = os.strerror(number) if number else str(error).partition("\n")[0][:200]
        raise UserError(f"cannot write {folder}: {cause}") from None


def _unless_damaged(read: Callable[[Path], Any], checkpoint: Path) -> Any:
    """None only if `read` fails twice, while the system has no trouble with any of the checkpoint's files."""
    for _ in range(2):
        try:
            return read(checkpoint)
        except (UserError, MemoryError, jax.errors.JaxRuntimeError):
            raise
        except Exception as error:  # Damage surfaces as whatever Orbax, TensorStore or a parser happens to raise.
            if (number := _error_number(error)) and number != errno.ENOENT:
                raise UserError(f"cannot read {checkpoint}: {os.strerror(number)}") from None
            _read_through(checkpoint)
    return None


def _read_through(path: Path) -> None:
    """Raises whatever error of the system the libraries have hidden."""
    with reading(path):
        if path.is_dir():
            for each in listing(path):
                _read_through(each)
            return
        with path.open("rb") as file:
            while file.read(_PART_BYTES):
                pass


def _error_number(error: BaseException | None) -> int | None:
    """The system's, if one lies behind the error. TensorStore has it in its message."""
    if error is None or isinstance(error, OSError):
        return getattr(error, "errno", None)
    number = re.search(r"(?:os_error_code='|OS error )(\d+)", str(error))
    return int(number[1]) if number else _error_number(error.__cause__)


def _by_name(state: Any) -> dict[str, Any]:
    """Each array by its path. A state's `STORED_AS` has the names that the format keeps for renamed fields."""
    paths = {
        jax.tree_util.keystr(path, simple=True, separator="."): leaf for path, leaf in jax.tree.leaves_with_path(state)
    }
    return {getattr(state, "STORED_AS", {}).get(path, path): leaf for path, leaf in paths.items()}


def _checksum(arrays: dict[str, jax.Array], slots: dict[str, Any]) -> int:
    """Orbax does not notice a changed byte. Summed by board, this is the same under any sharding."""
    parts: list[tuple[jax.Array, slice | None]] = []
    for name, slot in slots.items():
        for data in (shard.data for shard in arrays[name].addressable_shards if shard.replica_id == 0):
            parts += [(data, boards) for boards in _parts_of(data)] if _is_by_board(slot) else [(data, None)]
    with concurrent.futures.ThreadPoolExecutor(min(devices.cores(), _THREADS)) as threads:
        total = sum(threads.map(_crc, *zip(*parts, strict=True)))
    return int(cluster.gather([total % 2**32]).sum(dtype=np.uint64)) % 2**32


def _is_by_board(slot: Any) -> bool:
    return any(getattr(slot.sharding, "spec", ()))


def _parts_of(rings: jax.Array) -> list[slice]:
    step = max(1, len(rings) * _PART_BYTES // rings.nbytes)
    return [slice(first, first + step) for first in range(0, len(rings), step)]


def _crc(data: jax.Array, boards: slice | None) -> int:
    """Of the whole, or summed over some boards. JAX keeps the host's copy of an array, so it is asked for a part."""
    if boards is None:
        return zlib.crc32(np.asarray(data).tobytes())
    return _crc_by_board(np.asarray(data if data.nbytes <= _PART_BYTES else data[boards]))


def _crc_by_board(boards: np.ndarray) -> int:
    return sum(zlib.crc32(board.tobytes()) for board in boards)
