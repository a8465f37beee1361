"""The files that a user asks for. Each is claimed before the work, and replaces nothing without leave. No JAX."""

import contextlib
import dataclasses
import os
import re
import secrets
import stat
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Self

from tibgo_jax.base.errors import UserError
from tibgo_jax.base.files import local_path, write_atomically, writing

# Endings that promise a format. Any other, or none, may name any output.
_FORMATS = re.compile(
    r"\.(safetensors|onnx|pt|pth|ckpt|h5|hdf5|keras|tflite|pb|gguf|mlmodel|msgpack|np[yz]|pkl|pickle|parquet|sgf|gib|ngf"
    r"|[ct]sv|xlsx?|ods|jsonl?|ya?ml|py|html?|md|pdf|docx?|svg|png|jpe?g|zip|tar|t?gz|xz)",
    re.IGNORECASE,
)
IsOwn = Callable[[bytes], bool]  # whether a file's contents are an earlier output that may be replaced


@dataclasses.dataclass(frozen=True)
class Output:
    path: Path
    overwrite: bool
    is_own: IsOwn | None

    @classmethod
    def claim(
        cls, given: str | os.PathLike[str], suffix: str, *, overwrite: bool = False, is_own: IsOwn | None = None
    ) -> Self:
        """Refuses whatever would later stop the writing. `suffix` is that of the format, as ".sgf"."""
        output = cls(local_path(given), overwrite, is_own)
        path = output.path
        with writing(path):
            if "\0" in str(path):
                raise UserError(f"{str(path)!r} is not a path")
            if os.path.isdir(path):
                raise UserError(f"cannot write {path}: it is a folder")
            if output.is_stream():
                return output
            if _FORMATS.fullmatch(path.suffix) and not suffix.startswith(path.suffix.lower()):
                raise UserError(f"{path} would hold {suffix[1:]}, not {path.suffix[1:]}: end its name with {suffix}")
            if not os.path.isdir(output._target.parent):
                raise UserError(f"cannot write {path}: there is no folder {path.parent}")
            if not os.access(output._target.parent, os.W_OK):
                raise UserError(f"cannot write {path}: its folder is read-only")
            if output._is_taken():
                made = ", and is not as tibgo-jax wrote it" if is_own else ""
                advice = "choose another name, or replace it with --force (in Python, overwrite=True)"
                raise UserError(f"{path} exists{made}: {advice}")
        return output

    def write(self, data: bytes) -> None:
        """If another file has come to be there meanwhile, both are kept."""
        with writing(self.path):
            if self.is_stream():
                with self.path.open("ab") as stream:
                    stream.write(data)
            elif self._is_taken():
                beside = self._beside("")
                write_atomically(beside, data)
                raise UserError(f"{self.path} was written by something else meanwhile, so the result is in {beside}")
            else:
                write_atomically(self.path, data)

    def for_a_part(self) -> Self:
        """Beside this one. Interrupted work replaces nothing, and leaves the name free for the same command."""
        return self if self.is_stream() else dataclasses.replace(self, path=self._beside("-part"), overwrite=False)

    def check_apart(self, other: "Output") -> None:
        if self._target == other._target and not self.is_stream():
            raise UserError(f"{self.path} is named for two outputs: give each its own file")

    @property
    def _target(self) -> Path:
        return Path(os.path.realpath(self.path))

    def _beside(self, mark: str) -> Path:
        return self.path.with_stem(f"{self.path.stem[:100]}{mark}-{secrets.token_hex(4)}")

    def _status(self) -> os.stat_result | None:
        try:
            return self.path.stat()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def is_stream(self) -> bool:
        """A pipe, a terminal, or the file that our own output is redirected to, which a new file would cut off."""
        if (status := self._status()) is None:
            return False
        with contextlib.suppress(OSError):
            if any(os.path.samestat(status, os.fstat(descriptor)) for descriptor in (1, 2)):
                return True
        return stat.S_ISFIFO(status.st_mode) or stat.S_ISCHR(status.st_mode)

    def _is_taken(self) -> bool:
        """An empty file, as `mktemp` leaves, holds nothing to lose."""
        if (status := self._status()) is None:
            return False
        if not stat.S_ISREG(status.st_mode):
            raise UserError(f"cannot write {self.path}: it is not a file")
        return not (self.overwrite or status.st_size == 0 or (self.is_own and self.is_own(self.path.read_bytes())))


def sealed(page: bytes) -> bytes:
    """With a last line by which `is_unchanged` will know it."""
    return page + b"<!-- tibgo-jax crc32 %08x -->\n" % zlib.crc32(page)


def is_unchanged(page: bytes) -> bool:
    """Whether it is a report of ours that nobody has edited."""
    return page == sealed(page[: -len(sealed(b""))])
