"""Writing files so that a crash leaves the old contents, and reading them so that an error is never an absence."""

import contextlib
import errno
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tibgo_jax.base.errors import UserError
from tibgo_jax.base.version import VERSION

PARTIAL = ".tibgo-*.partial"  # a file while it is written; the star is random
_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.ELOOP)
_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+):[/\\]+")  # `Path` drops one slash; a single letter is a Windows drive


def local_path(given: str | os.PathLike[str]) -> Path:
    """Refuses a URL, which would quietly become a local folder named for its scheme."""
    text = os.fspath(given)
    if url := _URL.match(text):
        mount = (
            "gcsfuse --implicit-dirs BUCKET FOLDER"
            if url[1].lower() == "gs"
            else "rclone mount REMOTE: FOLDER --vfs-cache-mode writes"
        )
        raise UserError(
            f"{url[1]}://{text[url.end() :]} is a URL, and only paths will do. "
            f"Mount the bucket, as with `{mount}`, and name a path in FOLDER."
        )
    return Path(os.path.expanduser(text))


def write_atomically(path: Path, data: bytes) -> None:
    """Through a link, and with the permissions of the file that it replaces. A user's file goes through `Output`."""
    with writing(path):
        target = Path(os.path.realpath(path))
        partial = target.with_name(PARTIAL.replace("*", secrets.token_hex(8)))
        try:
            with partial.open("xb") as file:
                with contextlib.suppress(OSError):  # it is new, or its file system has no permissions
                    shutil.copymode(target, partial)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            with contextlib.suppress(OSError):
                partial.unlink()


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turns a failure to write into a message that names the place and the cause."""
    try:
        yield
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror or error}") from None


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """As `writing`. A file that cannot be read just now is neither absent nor damaged."""
    try:
        yield
    except OSError as error:
        raise UserError(f"cannot read {error.filename or path}: {error.strerror or error}") from None


def exists(path: Path) -> bool:
    """Unlike Python's own, it does not take an error of the system for a no."""
    with reading(path):
        try:
            path.stat()
        except OSError as error:
            if error.errno not in _ABSENT:
                raise
            return False
        except ValueError:  # no file can have that name
            return False
    return True


def listing(folder: Path) -> list[Path]:
    """Empty if there is no such folder. Unlike `glob`, it does not hide an error of the system."""
    with reading(folder):
        return list(folder.iterdir()) if exists(folder) else []


def check_format(path: Path, found: Any, newest: int) -> None:
    if not isinstance(found, int) or found < 1:
        raise UserError(f"{path} is damaged: it states no format version")
    if found > newest:
        raise UserError(
            f"{path} has format version {found}, but tibgo-jax {VERSION} reads only up to "
            f"version {newest}: upgrade tibgo-jax"
        )
