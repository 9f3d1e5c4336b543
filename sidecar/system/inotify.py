"""Tells at once what has changed in some folders, so that a large worktree need not be checked file by file.

A watcher hands its events over late, and may lose some in silence. Linux queues an inotify event before the change
returns to whoever made it, and marks an overflow, so a queue that is read only on demand misses nothing. It vouches
only for local file systems, and for no write through a hard link elsewhere or a memory map that is still open.
"""

import ctypes
import os
import struct
import sys
from collections.abc import Iterator, Set
from contextlib import suppress
from pathlib import Path

# From <sys/inotify.h>: modify, attrib, close_write, moved_from, moved_to, create, delete; onlydir, dont_follow.
_CHANGES = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200 | 0x1000000 | 0x2000000
# The watched folder was deleted, moved or unmounted, the queue overflowed, or the watch ended.
_BREAKS = 0x400 | 0x800 | 0x2000 | 0x4000 | 0x8000
_EVENT = struct.Struct("iIII")
_READ_BYTES = 1 << 20
# From <linux/magic.h> and OpenZFS: ext2 to ext4, XFS, Btrfs, F2FS, ZFS, tmpfs and overlayfs.
_LOCAL_SYSTEMS = frozenset({0xEF53, 0x58465342, 0x9123683E, 0xF2F52010, 0x2FC12FC1, 0x01021994, 0x794C7630})


class InotifyQueue:
    """For one thread at a time. Paths are relative to the root, which is the empty string."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._libc = ctypes.CDLL(None) if sys.platform == "linux" else None
        if self._libc is not None and not _is_local(self._libc, os.fsencode(root)):
            self._libc = None
        self._queue: int | None = None
        self._folders: dict[int, str] = {}
        self._covered: set[str] = set()

    @property
    def is_open(self) -> bool:
        return self._queue is not None

    def read(self, folders: Set[str]) -> tuple[set[str], Set[str]]:
        """The paths that have changed since the last call, and those of `folders` for which it cannot tell."""
        if len(self._covered) > 2 * len(folders):
            self.close()
        paths = self._changed()
        uncovered = folders - self._covered
        if self._libc is not None and not all(self._cover(self._libc, folder) for folder in uncovered):
            # Watches are short, and the user's editors need them more.
            self.close()
            self._libc = None
        return paths, uncovered

    def close(self) -> None:
        """Gives its watches back until the next `read`."""
        if self._queue is not None:
            os.close(self._queue)
        self._queue = None
        self._folders = {}
        self._covered = set()

    def _changed(self) -> set[str]:
        paths = set()
        for watch, kind, name in self._events():
            if kind & _BREAKS:
                self.close()
                break
            if name:
                paths.add(f"{self._folders[watch]}/{name}".lstrip("/"))
        return paths

    def _events(self) -> Iterator[tuple[int, int, str]]:
        """One read takes a whole queue of the usual length, so a writer that never rests cannot hold a caller here."""
        is_full = True
        while is_full and self._queue is not None:
            data = b""
            with suppress(BlockingIOError):
                data = os.read(self._queue, _READ_BYTES)
            is_full = len(data) > _READ_BYTES // 2
            end = 0
            while end < len(data):
                watch, kind, _, size = _EVENT.unpack_from(data, end)
                end += _EVENT.size + size
                yield watch, kind, os.fsdecode(data[end - size : end].rstrip(b"\0"))

    def _cover(self, libc: ctypes.CDLL, folder: str) -> bool:
        """False if the system refuses. A folder that is gone, unreadable or not local is merely left uncovered."""
        path = os.fsencode(os.path.join(self._root, folder).rstrip("/"))
        if not _is_local(libc, path):
            return True
        if self._queue is None:
            if (queue := libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)) < 0:
                return False
            self._queue = queue
        watch = libc.inotify_add_watch(self._queue, path, _CHANGES | _BREAKS)
        if watch < 0:
            return os.path.islink(path) or not (os.path.isdir(path) and os.access(path, os.R_OK))
        # A folder that has moved along with its parent keeps its watch, under the new name.
        self._covered.discard(self._folders.get(watch, folder))
        self._folders[watch] = folder
        self._covered.add(folder)
        return True


def _is_local(libc: ctypes.CDLL, path: bytes) -> bool:
    # Room for a `struct statfs`, whose first field is the kind of file system.
    status = (ctypes.c_ulong * 64)()
    return libc.statfs(path, status) == 0 and status[0] in _LOCAL_SYSTEMS
