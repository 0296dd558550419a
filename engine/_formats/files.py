"""Opening, replacing and blaming files."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterator
from typing import BinaryIO

from engine._runtime.errors import MXNetError

PathLike = str | os.PathLike[str]


class FormatError(MXNetError):
    """A file is truncated, damaged or of another format."""


class FileError(OSError, MXNetError):
    """The system refused a file operation. MXNet programs catch MXNetError for that, and others OSError."""


class MissingFileError(FileNotFoundError, FileError):
    """A file or its folder does not exist."""


def damaged(name: str, offset: int, problem: str) -> FormatError:
    return FormatError(f"{name}, offset {offset}: {problem}")


def local_path(uri: PathLike) -> str:
    path = os.fsdecode(uri).removeprefix("file://")
    if path.startswith(("s3://", "hdfs://", "viewfs://", "azure://", "http://", "https://")):
        raise MXNetError(f"cannot open {path}: engine reads and writes local files only")
    return path


@contextlib.contextmanager
def file_errors(path: str) -> Iterator[None]:
    """Raise the block's OSError as a FileError that names `path`."""
    try:
        yield
    except FileError:
        raise
    except OSError as error:
        kind = MissingFileError if error.errno == errno.ENOENT else FileError
        raise kind(error.errno, error.strerror or str(error), path) from None


@contextlib.contextmanager
def blaming(place: object) -> Iterator[None]:
    """Say where the data came from, if the block finds it damaged."""
    try:
        yield
    except FormatError as error:
        raise FormatError(f"{place}: {error}") from None


def read_bytes(uri: PathLike) -> bytes:
    path = local_path(uri)
    with file_errors(path), open(path, "rb") as file:
        return file.read()


@contextlib.contextmanager
def replacing(uri: PathLike) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `uri` if the block succeeds. Otherwise nothing changes.

    A symbolic link keeps pointing at its target, which keeps its mode and, where we may set them, its owner and group.
    """
    path = local_path(uri)
    with file_errors(path):
        old = os.stat(path) if os.path.exists(path) else None
        if old and not stat.S_ISREG(old.st_mode):
            with open(path, "wb") as device:  # a pipe, or /dev/null: renaming over it would destroy it
                yield device
            return
        if old and not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        target = os.path.realpath(path)
        temporary = os.path.join(os.path.dirname(target), f".saving-{os.urandom(8).hex()}")
        try:
            with open(
                temporary, "xb", opener=lambda name, flags: os.open(name, flags, 0o600 if old else 0o666)
            ) as file:
                if old:
                    _take_permissions(file.fileno(), old)
                yield file
                file.flush()
                os.fsync(file.fileno())  # or a power cut could leave the new name on an empty file
            os.replace(temporary, target)
        except BaseException:
            with contextlib.suppress(OSError):
                os.unlink(temporary)
            raise


def _take_permissions(descriptor: int, old: os.stat_result) -> None:
    # Only root can give a file away, and some file systems have neither owners nor modes.
    with contextlib.suppress(OSError):
        os.fchown(descriptor, -1, old.st_gid)
        os.fchown(descriptor, old.st_uid, -1)
    with contextlib.suppress(OSError):
        os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
