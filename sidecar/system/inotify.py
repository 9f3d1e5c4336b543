"""Tells at once what has changed in some folders, so that a large worktree need not be checked file by file.

A watcher hands its events over late, and may lose some in silence. Linux queues an inotify event before the change
returns to whoever made it, and marks an overflow, so a queue that is read only on demand misses nothing. It vouches
only for local file systems, and for no write through a hard link elsewhere or a memory map that is still open.
"""

import os
import sys
from collections.abc import Iterable, Set
from pathlib import Path
from typing import Any

LOCAL_FILE_SYSTEMS = frozenset({"ext2", "ext3", "ext4", "xfs", "btrfs", "f2fs", "zfs", "tmpfs", "overlay"})

if sys.platform == "linux":
    from inotify_simple import INotify, flags, masks  # type: ignore[import-untyped]

    _CHANGES = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE | masks.MOVE | flags.CREATE | flags.DELETE
    _BREAKS = flags.DELETE_SELF | flags.MOVE_SELF | flags.UNMOUNT | flags.Q_OVERFLOW | flags.IGNORED
    _WATCHED = _CHANGES | _BREAKS | flags.ONLYDIR | flags.DONT_FOLLOW
else:
    INotify: Any = None
    _BREAKS = _WATCHED = 0


class InotifyQueue:
    """The changes in a worktree's folders. For one thread at a time. Paths are relative to the root, which is ""."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._is_usable = sys.platform == "linux"
        self._queue: Any = None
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
        if self._is_usable and uncovered:
            try:
                self._cover(uncovered)
            except OSError:
                # Watches are short, and the user's editors need them more.
                self.close()
                self._is_usable = False
        return paths, uncovered

    def close(self) -> None:
        """Gives its watches back until the next `read`."""
        if self._queue is not None:
            self._queue.close()
        self._queue = None
        self._folders = {}
        self._covered = set()

    def _changed(self) -> set[str]:
        paths = set()
        for event in self._queue.read(timeout=0) if self._queue else ():
            if event.mask & _BREAKS:
                self.close()
                break
            if event.name:
                paths.add(f"{self._folders[event.wd]}/{event.name}".lstrip("/"))
        return paths

    def _cover(self, folders: Iterable[str]) -> None:
        """Raises `OSError` if the system refuses. A folder that is gone, unreadable or not local is left uncovered."""
        import psutil

        mounts = {each.mountpoint: each.fstype for each in psutil.disk_partitions(all=True)}
        self._is_usable = _is_local(str(self._root), mounts)
        for folder in folders if self._is_usable else ():
            path = str(self._root / folder)
            if not _is_local(path, mounts):
                continue
            self._queue = self._queue or INotify()
            try:
                watch = self._queue.add_watch(path, _WATCHED)
            except (FileNotFoundError, NotADirectoryError, PermissionError):
                continue
            # A folder that has moved along with its parent keeps its watch, under the new name.
            self._covered.discard(self._folders.get(watch, folder))
            self._folders[watch] = folder
            self._covered.add(folder)


def _is_local(path: str, mounts: dict[str, str]) -> bool:
    while path not in mounts and path != "/":
        path = os.path.dirname(path)
    return mounts.get(path) in LOCAL_FILE_SYSTEMS
