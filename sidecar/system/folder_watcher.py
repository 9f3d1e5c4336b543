"""Watches a chosen list of folders, each without its subfolders, so that ignored trees cost no watches.

Events can be lost: on overflow, between two lists, and in a folder just made. `Events.lost` says so when it is known.
"""

import os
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


@dataclass(frozen=True)
class Events:
    """`paths` changed somehow; of these, `vanished` were deleted or moved away at some point."""

    paths: frozenset[str] = frozenset()
    vanished: frozenset[str] = frozenset()
    lost: bool = False


class FolderWatcher:
    """The watches on a list of folders, for one thread. Paths are relative to the root, which is the empty string."""

    def __init__(self, root: Path, stop: threading.Event) -> None:
        self._root = root
        self._stop = stop
        self._notify: RustNotify | None = None
        self.watched: frozenset[str] = frozenset()
        self._last_event = time.monotonic()
        self.refusal: str | None = None

    def watch(self, folders: Collection[str]) -> None:
        """Replaces the watches. If the system refuses, nothing is watched and `refusal` says why."""
        self.close()
        self.refusal = None
        for _ in range(3):
            present = [folder for folder in folders if os.access(self._root / folder, os.R_OK | os.X_OK)]
            if not present:
                return
            try:
                self._notify = RustNotify([str(self._root / name) for name in present], False, False, 0, False, False)
            except (OSError, RuntimeError) as error:
                self.refusal = str(error).partition(" about ")[0].rstrip(". ")
                if isinstance(error, FileNotFoundError):
                    continue
                return
            self.watched = frozenset(present)
            self.refusal = None
            return

    def wait(self, seconds: float) -> Events:
        """The next batch of events, or an empty one after `seconds`."""
        if self._notify is None:
            self._stop.wait(seconds)
            return Events()
        step = _RESTING_STEP_MS if time.monotonic() - self._last_event > _RESTING_AFTER_SECONDS else STEP_MS
        try:
            changes = self._notify.watch(_LONGEST_BATCH_MS, step, max(1, int(seconds * 1000)), self._stop)
        except (OSError, RuntimeError):
            # A name that is not UTF-8 breaks the watcher until it is rebuilt. A search still goes by `watched`.
            self._notify.close()
            self._notify = None
            return Events(lost=True)
        if isinstance(changes, str):
            return Events()
        self._last_event = time.monotonic()
        prefix = len(str(self._root)) + 1
        relative = [(kind, path[prefix:].replace(os.sep, "/")) for kind, path in changes]
        return Events(
            frozenset(path for _, path in relative),
            frozenset(path for kind, path in relative if kind == Change.deleted),
            lost=len(changes) >= _OVERFLOW_SUSPECTED,
        )

    def close(self) -> None:
        if self._notify is not None:
            self._notify.close()
        self._notify = None
        self.watched = frozenset()
