"""Flushing and exchanging files, as each operating system does it."""

import ctypes
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_WORKING_FOLDER = -100
_EXCHANGE = 2


def flush_folder(folder: Path) -> None:
    """Makes its renames last. Some file systems cannot, and need not."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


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
