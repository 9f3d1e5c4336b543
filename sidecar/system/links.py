"""Tells links from folders. It needs only the standard library.

Windows has a second kind of link, the junction. It takes no privilege, so pnpm and `npm link` make it, and Python takes
it for a plain folder.
"""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path


def is_link(path: str | Path) -> bool:
    return os.path.islink(path) or is_junction(path)


def is_real_folder(entry: os.DirEntry[str]) -> bool:
    return entry.is_dir(follow_symlinks=False) and not is_junction(entry)


def is_junction(path: str | Path | os.DirEntry[str]) -> bool:
    if sys.platform == "win32":
        with suppress(OSError, ValueError):
            status = path.stat(follow_symlinks=False) if isinstance(path, os.DirEntry) else os.lstat(path)
            return status.st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT
    return False
