"""Brings the brain files of one worktree in line with its index. A file that cannot be written stays on the list."""

import logging
import threading
import time
from collections.abc import Iterable

from sidecar.brains.files.disk import BrainFiles, GitIsWriting, places_of
from sidecar.brains.index.entries import Entries

_log = logging.getLogger(__name__)

_AFTER_GIT_SECONDS = 0.5
# The more brains fail, as in a read-only checkout, the more rarely each is tried again.
_AFTER_ERROR_SECONDS = 5
_LONGEST_RETRY_SECONDS = 600


class WriteQueue:
    """The brains that are due to be written. Safe to use from any thread. Until it is `enabled` it touches no file."""

    def __init__(self, index: Entries, brain_files: BrainFiles, stop: threading.Event) -> None:
        self._index = index
        self._brain_files = brain_files
        self._stop = stop
        self._list_lock = threading.Lock()
        self._write_lock = threading.Lock()
        self._due: dict[str, float] = {}
        self.enabled = False
        self.errors: dict[str, str] = {}

    def mark(self, paths: Iterable[str], delay: float = 0) -> None:
        if not self.enabled:
            return
        due = time.monotonic() + delay
        with self._list_lock:
            self._due.update((path, min(due, self._due.get(path, due))) for path in paths)

    def flush(self, *, early: bool = False) -> None:
        """Writes what is due, or with `early` all that is marked. On return no other flush is half done."""
        with self._write_lock:
            now = time.monotonic()
            with self._list_lock:
                paths = [path for path, due in self._due.items() if early or due <= now]
                for path in paths:
                    del self._due[path]
            for path in paths:
                self._publish(path)

    def publish_now(self, path: str, *, tracked_too: bool, force: bool) -> None:
        """Writes one brain: with `tracked_too` even if git tracks it, with `force` even if someone else wrote it."""
        with self._write_lock:
            self._publish(path, tracked_too=tracked_too, force=force)

    def _publish(self, path: str, *, tracked_too: bool = False, force: bool = False) -> None:
        if self._stop.is_set() or not self.enabled:
            return
        try:
            if brain := self._index.brain(path):
                self._brain_files.put(path, brain.entry.digest, brain.text, tracked_too=tracked_too, force=force)
            else:
                for place in places_of(path):
                    self._brain_files.remove(place)
        except GitIsWriting:
            self.mark([path], _AFTER_GIT_SECONDS)
        except OSError as error:
            if not self.errors:
                _log.warning("The brain of %s cannot be written: %s", path, error)
            self.errors[path] = error.strerror or str(error)
            self.mark([path], min(_AFTER_ERROR_SECONDS + len(self.errors), _LONGEST_RETRY_SECONDS))
        else:
            self.errors.pop(path, None)
