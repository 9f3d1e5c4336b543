"""When a file was made and when it last changed. It needs only the standard library."""

import os
import sys
from contextlib import suppress
from pathlib import Path

if sys.platform == "win32":
    import ctypes
    from ctypes.wintypes import DWORD, HANDLE, INT, LPCWSTR, LPVOID

    _READ_ATTRIBUTES, _SHARE_ALL, _EXISTING, _FOLDERS_TOO, _THE_LINK_ITSELF = 0x80, 7, 3, 0x2000000, 0x200000
    _BASIC_FACTS, _NO_HANDLE, _TICKS_BEFORE_1970 = 0, -1, 116_444_736_000_000_000
    _system = ctypes.WinDLL("kernel32")
    _system.CreateFileW.argtypes = (LPCWSTR, DWORD, DWORD, LPVOID, DWORD, DWORD, HANDLE)
    _system.CreateFileW.restype = ctypes.c_ssize_t
    _system.GetFileInformationByHandleEx.argtypes = (HANDLE, INT, LPVOID, DWORD)
    _system.CloseHandle.argtypes = (HANDLE,)

    def last_change_ns(path: str | Path, status: os.stat_result, follow: bool) -> int:
        """A time that moves even if the writer keeps the file's date. Here `st_ctime` is when the file was made."""
        facts = (ctypes.c_int64 * 5)()
        flags = _FOLDERS_TOO | (0 if follow else _THE_LINK_ITSELF)
        handle = _system.CreateFileW(os.fspath(path), _READ_ATTRIBUTES, _SHARE_ALL, None, _EXISTING, flags, None)
        if handle != _NO_HANDLE:
            _system.GetFileInformationByHandleEx(handle, _BASIC_FACTS, facts, ctypes.sizeof(facts))
            _system.CloseHandle(handle)
        _made, _read, _written, changed, _attributes = facts
        # FAT keeps no such time.
        return int(changed - _TICKS_BEFORE_1970) * 100 if changed else max(status.st_mtime_ns, status.st_ctime_ns)

else:

    def last_change_ns(path: str | Path, status: os.stat_result, follow: bool) -> int:
        """A time that moves even if the writer keeps the file's date."""
        return status.st_ctime_ns


def made_at_ns(path: Path) -> int:
    """When it was made, or 0 if it is missing or the file system does not say. On Linux only `statx` tells."""
    if sys.platform == "win32":
        # Before Python 3.12 it is called `st_ctime`.
        status = os.stat(path) if os.path.exists(path) else None
        return getattr(status, "st_birthtime_ns", status.st_ctime_ns) if status else 0
    if sys.platform != "linux":
        return int(getattr(os.stat(path), "st_birthtime", 0) * 1e9) if os.path.exists(path) else 0
    import ctypes
    import struct

    from_working_folder, birth_time, answer = -100, 0x800, ctypes.create_string_buffer(256)
    with suppress(AttributeError):
        ctypes.CDLL(None).statx(from_working_folder, os.fsencode(path), 0, birth_time, answer)
    known, seconds, nanoseconds = struct.unpack_from("=I76xqI", answer)
    return int(seconds * 10**9 + nanoseconds) if known & birth_time else 0
