"""Tells what changes directly in a chosen list of folders.

On Linux each of them has a watch, so that ignored trees cost none. Elsewhere one recursive watch covers the root, and
the events of other folders are dropped: many watches make FSEvents close descriptors that are not its own, and on
Windows they keep folders from being renamed.

Events can be lost: on overflow, between two lists, and in a folder just made. `Events.lost` says so when it is known.
"""

import os
import sys
import threading
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from watchfiles import Change

# The documented low-level class. Unlike `watch()`, it tells when the watches stand and whether they failed.
from watchfiles._rust_notify import RustNotify

# watchfiles wakes once a step even when nothing happens, so the step is longer while the folders rest.
STEP_MS = 40
_RESTING_STEP_MS = 85
_RESTING_AFTER_SECONDS = 20
_LONGEST_BATCH_MS = 200
_OVERFLOW_SUSPECTED = 1000
# About what the 16 KB buffer of a watch on Windows holds. If that overflows, the watch may end without a word.
_FLOOD = 100
_FLOOD_IS_OVER_SECONDS = 1.0
_MORE_WATCHES = "; raise fs.inotify.max_user_watches and max_user_instances for instant updates"
REMEDY_FOR_REFUSAL = _MORE_WATCHES if sys.platform == "linux" else ""


@dataclass(frozen=True)
class Events:
    """`paths` changed somehow; of these, `vanished` were deleted, moved away or replaced at some point.

    `flooded` comes once after a flood of events, ignored ones too. The watch should then be renewed.
    """

    paths: frozenset[str] = frozenset()
    vanished: frozenset[str] = frozenset()
    lost: bool = False
    flooded: bool = False


def is_recursive(asked: bool) -> bool:
    """Only Linux has the choice."""
    return asked or sys.platform != "linux"


class FolderWatcher:
    """The watches on a list of folders, for one thread. Paths are relative to the root, which is the empty string."""

    def __init__(self, root: Path, stop: threading.Event) -> None:
        self._root = root
        self._stop = stop
        self._notify: RustNotify | None = None
        self.watched: frozenset[str] = frozenset()
        self._last_event = time.monotonic()
        self._last_flood: float | None = None
        self.is_recursive = False
        self.may_be_dead = False
        self.refusal: str | None = None

    @property
    def count(self) -> int:
        """How many watches it has asked of the system."""
        return min(len(self.watched), 1) if self.is_recursive else len(self.watched)

    def watch(self, folders: Collection[str], *, recursive: bool = False) -> None:
        """Replaces the watches. If the system refuses, nothing is watched and `refusal` says why.

        A recursive watch stays, unless it `may_be_dead`.
        """
        if self._notify and self.is_recursive and is_recursive(recursive) and folders and not self.may_be_dead:
            self.watched = frozenset(folders)
            return
        self.close()
        self.may_be_dead = False
        self.refusal = None
        self.is_recursive = is_recursive(recursive)
        tops = [""] if self.is_recursive and folders else folders
        for _ in range(3):
            present = [folder for folder in tops if os.access(self._root / folder, os.R_OK | os.X_OK)]
            if not present:
                return
            paths = [str(self._root / name) for name in present]
            try:
                self._notify = RustNotify(paths, False, False, 0, self.is_recursive, False)
            except (OSError, RuntimeError) as error:
                self.refusal = str(error).partition(" about ")[0].rstrip(". ")
                if isinstance(error, FileNotFoundError):
                    continue
                return
            self.watched = frozenset(folders if self.is_recursive else present)
            self.refusal = None
            return

    def wait(self, seconds: float) -> Events:
        """The next batch of events, or an empty one after `seconds`."""
        if self._notify is None:
            self._stop.wait(seconds)
            return Events()
        deadline = time.monotonic() + seconds
        while (events := self._next_batch(self._notify, deadline - time.monotonic())) == Events():
            if time.monotonic() >= deadline or self._stop.is_set():
                break
        return events

    def _next_batch(self, notify: RustNotify, seconds: float) -> Events:
        step = _RESTING_STEP_MS if time.monotonic() - self._last_event > _RESTING_AFTER_SECONDS else STEP_MS
        try:
            changes = notify.watch(_LONGEST_BATCH_MS, step, max(1, int(seconds * 1000)), self._stop)
        except (OSError, RuntimeError):
            # A name that is not UTF-8 breaks the watcher until it is rebuilt. A search still goes by `watched`.
            notify.close()
            self._notify = None
            return Events(lost=True)
        changes = set() if isinstance(changes, str) else changes
        # Names are counted, not characters, since macOS may give the root in another Unicode form.
        depth = str(self._root).count(os.sep) + 1
        relative = [(kind, "/".join(path.split(os.sep)[depth:])) for kind, path in changes]
        if self.is_recursive:
            relative = [(kind, path) for kind, path in relative if self._is_wanted(kind, path)]
        if relative:
            self._last_event = time.monotonic()
        return Events(
            frozenset(path for _, path in relative),
            frozenset(path for kind, path in relative if self._has_vanished(kind, path)),
            lost=len(relative) >= _OVERFLOW_SUSPECTED,
            flooded=self.is_recursive and self._ends_a_flood(len(changes)),
        )

    def _has_vanished(self, kind: int, path: str) -> bool:
        # On macOS, a rename away and another into its place are both told as an addition, and nothing inside is told.
        return kind == Change.deleted or (kind == Change.added and bool(path) and path in self.watched)

    def _is_wanted(self, kind: int, path: str) -> bool:
        # Windows calls a folder modified whenever something in it is.
        is_echo = sys.platform == "win32" and kind == Change.modified and path in self.watched
        return path.rpartition("/")[0] in self.watched and not is_echo

    def _ends_a_flood(self, events: int) -> bool:
        if events >= _FLOOD:
            self._last_flood = time.monotonic()
        elif self._last_flood is not None and time.monotonic() - self._last_flood >= _FLOOD_IS_OVER_SECONDS:
            self._last_flood, self.may_be_dead = None, True
            return True
        return False

    def close(self) -> None:
        if self._notify is not None:
            self._notify.close()
        self._notify = None
        self.watched = frozenset()
