"""Replaces a note on disk only while it still holds what the writer saw, so that no person's save is overwritten.

On Linux and macOS the files are exchanged in one step and the old one is checked afterwards, which leaves no gap
between the check and the write. Linux also tells whether an editor has the file open for writing.
"""

import ctypes
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sidecar.files import read_plain_file, stamp_of

SCRATCH_NAME = ".sidecar-write"

_WORKING_FOLDER = -100
_EXCHANGE = 2


class SavedMeanwhile(Exception):
    """The file is not as the writer saw it, and has been left as it is."""


def swap(path: Path, old: bytes | None, new: bytes | None, *, flush: bool = True) -> None:
    """Turns `old` into `new`, durably unless the caller will `flush` many at once. None stands for no file.

    If it raises, the file is as it was.
    """
    scratch = path.with_name(SCRATCH_NAME)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch.unlink(missing_ok=True)
    try:
        if new is not None:
            _write(scratch, new, like=path, flush=flush)
        if old is None:
            _create(path, scratch)
        else:
            _displace(path, scratch, old, keeps_a_file=new is not None)
    except (FileNotFoundError, FileExistsError):
        raise SavedMeanwhile from None
    finally:
        with suppress(OSError):
            scratch.unlink()
    if flush:
        _flush_folder(path.parent)


def _write(scratch: Path, data: bytes, like: Path, *, flush: bool) -> None:
    with scratch.open("xb") as file:
        if stamp := stamp_of(like):
            scratch.chmod(stamp.mode & 0o666)
        file.write(data)
        if flush:
            file.flush()
            os.fsync(file.fileno())


def _create(path: Path, scratch: Path) -> None:
    try:
        os.link(scratch, path)
    except OSError:  # The file exists, or the file system has no hard links or no room for one.
        if os.path.lexists(path):
            raise SavedMeanwhile from None
        scratch.rename(path)


def _displace(path: Path, scratch: Path, old: bytes, *, keeps_a_file: bool) -> None:
    with _watching_for_writers(path, scratch) as has_writer:
        if has_writer() or read_plain_file(path, len(old) + 1) != old:
            raise SavedMeanwhile
        if not keeps_a_file:
            path.rename(scratch)
        elif not _exchange(scratch, path):
            scratch.replace(path)
            return
        try:
            if has_writer() or read_plain_file(scratch, len(old) + 1) != old:
                raise SavedMeanwhile
        except (SavedMeanwhile, OSError):
            if keeps_a_file:
                _exchange(scratch, path)
            else:
                _create(path, scratch)
            raise


def _exchange(one: Path, other: Path) -> bool:
    """False where the system cannot."""
    library = ctypes.CDLL(None) if os.name == "posix" else None
    if rename := getattr(library, "renameat2", None):
        return not rename(_WORKING_FOLDER, bytes(one), _WORKING_FOLDER, bytes(other), _EXCHANGE)
    if rename := getattr(library, "renamex_np", None):
        return not rename(bytes(one), bytes(other), _EXCHANGE)
    return False


@contextmanager
def _watching_for_writers(path: Path, scratch: Path) -> Iterator[Callable[[], bool]]:
    with _leased(path) as is_leased:
        if is_leased():
            yield lambda: not is_leased()
            return
    # Either a program is writing, or there are no leases here. A file of our own tells which.
    scratch.touch()
    with _leased(scratch) as is_leased:
        yield is_leased


@contextmanager
def _leased(path: Path) -> Iterator[Callable[[], bool]]:
    """Takes a lease, which a program that has the file open for writing prevents, and one that opens it breaks."""
    if sys.platform != "linux":
        yield lambda: False
        return

    import fcntl

    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        with suppress(OSError):
            # A broken lease raises a signal, and the default one would end the process.
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        yield lambda: fcntl.fcntl(descriptor, fcntl.F_GETLEASE) == fcntl.F_RDLCK
    finally:
        os.close(descriptor)


def _flush_folder(folder: Path) -> None:
    with suppress(OSError):  # Not every system can.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
