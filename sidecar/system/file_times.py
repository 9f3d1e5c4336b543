"""When a file was made and when it last changed. It needs only the standard library."""

import os
import sys
from contextlib import suppress
from pathlib import Path


def last_change_ns(mtime_ns: int, ctime_ns: int) -> int:
    """On Windows, `ctime_ns` is when it was made."""
    return max(mtime_ns, ctime_ns) if sys.platform == "win32" else ctime_ns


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
