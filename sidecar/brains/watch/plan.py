"""Decides which folders of a worktree are watched and which are polled, and says where a change may have gone unseen.

watchfiles cannot add a watch, and renewing them all takes time in proportion to their number. So a new folder is polled
for a moment, and renewals are spaced by what they cost. Without inotify's queue, as on macOS and Windows, no event can
vouch for a read, so every watched folder is in doubt and has its files checked.
"""

import heapq
import logging
import threading
import time
from collections.abc import Iterable, Set

from sidecar.brains.index.path_rules import folders_above
from sidecar.brains.worktree import Worktree
from sidecar.system.folder_watcher import REMEDY_FOR_REFUSAL, FolderWatcher, is_recursive
from sidecar.system.inotify import InotifyQueue
from sidecar.text import counted

_log = logging.getLogger(__name__)

# For folders that hold no source yet.
SPARE_WATCHES = 32
_RENEWAL_FACTOR = 20
_FOLDERS_A_ROUND = 500
# Fewer files are checked one by one in a few milliseconds, which is not worth a second watch on each folder.
FEWEST_FILES_FOR_INOTIFY = 500


class WatchPlan:
    """The watches, for one thread at a time. `polled` folders have sources but no watch; `late` ones await one."""

    def __init__(self, worktree: Worktree, wake: threading.Event) -> None:
        self._worktree = worktree
        self._inotify = InotifyQueue(worktree.root)
        self._round: list[str] = []
        self._next_renewal = 0.0
        self.watcher = FolderWatcher(worktree.root, wake)
        self.polled: set[str] = set()
        self.late: set[str] = set()

    @property
    def polling(self) -> str | None:
        """Why folders with sources are polled instead of watched, if any are."""
        if not self.polled:
            return None
        folders = counted(len(self.polled), "folder")
        if self.watcher.refusal:
            cause = f"Polling {folders}, since the system refused more watches ({self.watcher.refusal})"
            return f"{cause}{REMEDY_FOR_REFUSAL}."
        return f"Polling {folders}, past watch.max_watches ({self._worktree.settings.watch.max_watches})."

    @property
    def is_due(self) -> bool:
        return bool(self.late) and time.monotonic() >= self._next_renewal

    def renew(self, files: Iterable[str]) -> None:
        """Watches the folders that lead to sources, and the newest few of the others, where sources may come next.

        A recursive watch covers all the others at no cost.
        """
        started = time.thread_time()
        was_polling = self.polling
        folders, settings = self._worktree.tree.last.folders, self._worktree.settings.watch
        needed = {"", *folders_above(files)}
        if is_recursive(settings.recursive):
            self._inotify.close()
            self.watcher.watch(needed.union(folders) if settings.max_watches else (), recursive=True)
        else:
            spare = heapq.nlargest(SPARE_WATCHES, folders.keys() - needed, key=folders.__getitem__)
            plan = [*sorted(needed, key=lambda folder: (folder.count("/"), folder)), *spare]
            self._watch(plan[: settings.max_watches])
        self.polled = needed - self.watcher.watched
        self.late = set()
        self._next_renewal = time.monotonic() + (time.thread_time() - started) * _RENEWAL_FACTOR
        if self.polling and not was_polling:
            _log.warning("%s", self.polling)

    def include(self, folders: set[str]) -> None:
        self.late |= folders - self.watcher.watched - self.polled

    def doubts(self) -> tuple[set[str], Set[str]]:
        """The paths that have changed since the last call, and the folders in which anything may have."""
        paths: set[str] = set()
        folders: Set[str] = self.watcher.watched
        if self._worktree.index.size >= FEWEST_FILES_FOR_INOTIFY and not self.watcher.is_recursive:
            paths, folders = self._inotify.read(folders)
        else:
            self._inotify.close()
        if len(self._worktree.tree.last.folders) - len(self.watcher.watched) <= _FOLDERS_A_ROUND:
            paths |= self._worktree.tree.news_in(self._unwatched())
        return paths, folders | self.polled | self.late

    def next_unwatched(self) -> list[str]:
        """A few of the folders that have no watch, each in its turn."""
        if not self._round:
            self._round = self._unwatched()
        folders = self._round[-_FOLDERS_A_ROUND:]
        del self._round[-_FOLDERS_A_ROUND:]
        return folders

    def close(self) -> None:
        self.watcher.close()
        self._inotify.close()

    def _watch(self, folders: list[str]) -> None:
        self.watcher.watch(folders)
        if self.watcher.refusal and self._inotify.is_open:
            # The inotify queue's watches only speed a search up, so they give way.
            self._inotify.close()
            self.watcher.watch(folders)

    def _unwatched(self) -> list[str]:
        return list(self._worktree.tree.last.folders.keys() - self.watcher.watched)
