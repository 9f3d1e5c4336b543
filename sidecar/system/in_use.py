"""Reads, renames and removes files that other programs use too. It needs only the standard library.

Windows refuses to rename or remove a file that anyone has open, as editors and virus scanners do for a moment.
"""

import errno
import os
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from sidecar.system.links import is_link

_PAUSES = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.6) if sys.platform == "win32" else ()


def move(source: str | Path, target: str | Path, *, replace: bool = True) -> None:
    """A rename that waits up to two seconds for another program to close either file."""
    rename = os.replace if replace else os.rename
    _patiently(lambda: rename(source, target))


def remove_file(file: Path) -> None:
    """It waits as `move` does. The file need not be there."""
    _patiently(lambda: file.unlink(missing_ok=True))


def remove_tree(folder: str | Path, *, ignore_errors: bool = False) -> None:
    """Windows also refuses to remove a read-only file, and git makes all its objects so."""
    import shutil

    if sys.platform == "win32" and not is_link(folder):
        for parent, folders, names in os.walk(folder):
            folders[:] = (name for name in folders if not is_link(os.path.join(parent, name)))
            for path in (os.path.join(parent, name) for name in names):
                with suppress(OSError):
                    if not os.lstat(path).st_mode & stat.S_IWRITE:
                        os.chmod(path, stat.S_IWRITE)
    try:
        _patiently(lambda: shutil.rmtree(folder))
    except OSError:
        if not ignore_errors:
            raise
        shutil.rmtree(folder, ignore_errors=True)


def _patiently(change: Callable[[], None]) -> None:
    for pause in _PAUSES:
        with suppress(PermissionError):
            return change()
        time.sleep(pause)
    return change()


if sys.platform == "win32":
    _READ, _SHARE_ALL, _EXISTING, _NO_HANDLE, _IN_USE = 0x80000000, 7, 3, -1, 32

    def open_unobtrusively(path: str, flags: int) -> int:
        """An opener for reading that follows no link, and leaves others free to rename or delete the file."""
        import ctypes
        import msvcrt

        mode = os.lstat(path).st_mode
        if stat.S_ISLNK(mode) or stat.S_ISDIR(mode):
            number = errno.ELOOP if stat.S_ISLNK(mode) else errno.EISDIR
            raise OSError(number, os.strerror(number), path)
        # A writer may keep it to itself for a moment. A scan cannot wait long for each such file.
        pauses = iter(_PAUSES[:5])
        while (handle := _create_file()(path, _READ, _SHARE_ALL, None, _EXISTING, 0, None)) == _NO_HANDLE:
            error = ctypes.WinError(ctypes.get_last_error())
            if error.winerror != _IN_USE or (pause := next(pauses, None)) is None:
                error.filename = path
                raise error
            time.sleep(pause)
        return msvcrt.open_osfhandle(handle, flags)

    @cache
    def _create_file() -> Callable[..., int]:
        import ctypes
        from ctypes.wintypes import DWORD, HANDLE, LPCWSTR, LPVOID

        create = ctypes.WinDLL("kernel32", use_last_error=True).CreateFileW
        create.argtypes = (LPCWSTR, DWORD, DWORD, LPVOID, DWORD, DWORD, HANDLE)
        create.restype = ctypes.c_ssize_t
        return create

else:

    def open_unobtrusively(path: str, flags: int) -> int:
        """An opener for reading that follows no link, and waits on no pipe."""
        return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)
