"""Flushing and exchanging files, as each operating system does it."""

import ctypes
import os
import signal
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_WORKING_FOLDER = -100
_EXCHANGE = 2


def flush_folder(folder: Path) -> None:
    """Makes its renames last. Some file systems cannot, and need not."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
            if sys.platform == "darwin":
                import fcntl

                # There `fsync` only hands data to the drive. This empties the drive's cache, of earlier files too.
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        finally:
            os.close(descriptor)


def flush_all(*places: Path) -> None:
    """Makes these files, and all in these folders, last. One flush of the whole system costs less than one for each."""
    if sys.platform != "win32":
        os.sync()
        if places:
            flush_folder(places[0].parent)
        return
    for place in places:
        below = (Path(folder, name) for folder, _, names in os.walk(place) for name in names)
        for path in (place, *below):
            with suppress(OSError):
                _flush_file(path)


def _flush_file(path: Path) -> None:
    """Windows flushes only what is open for writing, and git's objects are read-only."""
    mode = path.lstat().st_mode
    if not stat.S_ISREG(mode):
        return
    with ExitStack() as afterwards:
        if not mode & stat.S_IWRITE:
            path.chmod(mode | stat.S_IWRITE)
            afterwards.callback(path.chmod, mode)
        with path.open("r+b") as file:
            os.fsync(file.fileno())


def exchange(one: Path, other: Path) -> bool:
    """False where the system cannot."""
    libc = ctypes.CDLL(None) if os.name == "posix" else None
    if rename := getattr(libc, "renameat2", None):
        return not rename(_WORKING_FOLDER, bytes(one), _WORKING_FOLDER, bytes(other), _EXCHANGE)
    if rename := getattr(libc, "renamex_np", None):
        return not rename(bytes(one), bytes(other), _EXCHANGE)
    return False


@contextmanager
def leased(path: Path) -> Iterator[Callable[[], bool]]:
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
