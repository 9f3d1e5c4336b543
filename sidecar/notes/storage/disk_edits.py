"""Finds what people have saved, renamed and deleted on disk, and decides when each is due to be committed."""

import time
from collections.abc import Collection
from dataclasses import dataclass

from sidecar.git.notes.repository import NoteRepository
from sidecar.notes.storage.disk import NOTHING, Disk, OnDisk
from sidecar.notes.storage.head import HeadNotes

# A missing note may be one step of an editor's save, of a rename, or of `git clean` at work.
STEADY_SECONDS = 0.2
_STEADY_SECONDS_FOR_MANY = 1.0
_MANY_DELETIONS = 10
_MOST_WAITS = 25


@dataclass(frozen=True)
class DiskEdit:
    """`since` is when the note was first seen like this, on the monotonic clock."""

    found: OnDisk
    since: float


class DiskEdits:
    """`waiting` has each note that differs from its committed version, but for those `held` as unfit."""

    def __init__(self, disk: Disk, committed: HeadNotes, repository: NoteRepository) -> None:
        self._disk = disk
        self._committed = committed
        self._repository = repository
        self.waiting: dict[str, DiskEdit] = {}
        self.held: dict[str, tuple[OnDisk, str]] = {}

    def deleted(self) -> list[str]:
        return [path for path, save in self.waiting.items() if save.found == NOTHING]

    def is_every_note_missing(self) -> bool:
        """It stops at the first note that is there."""
        notes = self._committed.entries
        return bool(notes) and not any(path in self.held or self._disk.has(path) for path in notes)

    def is_emptied(self) -> bool:
        """Whether all notes went at once, and not by a rename. A lone note counts if the spaces' folders went too."""
        notes = self._committed.entries
        deleted = self.deleted()
        arrived = {save.found.blob for save in self.waiting.values()}
        if len(deleted) < len(notes) or any(entry.blob in arrived for entry in notes.values()):
            return False
        return len(deleted) > 1 or (len(self.waiting) == 1 and len(self._disk.folders) <= 1)

    def look_at(self, paths: Collection[str]) -> None:
        for path in paths:
            self._note(path, self._disk.look(path))

    def look_everywhere(self) -> None:
        found = self._disk.walk()
        for path, on_disk in found.items():
            self._note(path, on_disk)
        self.look_at({*self._committed.entries, *self.waiting, *self.held} - found.keys())

    def wait_until_steady(self) -> None:
        """Returns when no more notes go missing or come back. It has then looked everywhere."""
        for _ in range(_MOST_WAITS):
            self.look_everywhere()
            deleted = self.deleted()
            newest = max((self.waiting[path].since for path in deleted), default=None)
            steady = _STEADY_SECONDS_FOR_MANY if len(deleted) > _MANY_DELETIONS else STEADY_SECONDS
            if newest is None or time.monotonic() - newest >= steady:
                return
            time.sleep(STEADY_SECONDS)

    def with_renames(self, paths: Collection[str]) -> list[str]:
        """Those of `paths` that wait. A new or missing one brings along all that may be the other half of a rename."""
        due = self.waiting.keys() & paths
        if not due.isdisjoint(renames := self._possible_renames()):
            due |= renames
        return sorted(due)

    def rested(self, seconds: float) -> list[str]:
        """A new note waits for any deletion, since together they may be a rename."""
        now = time.monotonic()
        due = {path for path, save in self.waiting.items() if now - save.since >= seconds}
        return sorted(due if due.issuperset(self.deleted()) else due - self._possible_renames())

    def hold(self, path: str, reason: str) -> None:
        self.held[path] = (self.waiting.pop(path).found, reason)

    def is_committed(self, path: str, found: OnDisk) -> bool:
        blob = self._committed.blob_of(path)
        if found.fault or blob is None:
            return found == NOTHING
        return blob == found.blob or (blob == found.plain_blob and self._repository.converts_line_ends(path))

    def _possible_renames(self) -> set[str]:
        deleted = set(self.deleted())
        return deleted | (self.waiting.keys() - self._committed.entries.keys()) if deleted else set()

    def _note(self, path: str, found: OnDisk) -> None:
        if self.is_committed(path, found):
            self.waiting.pop(path, None)
            self.held.pop(path, None)
        elif path not in self.held or self.held[path][0] != found:
            self.held.pop(path, None)
            if path in self.waiting and self.waiting[path].found == found:
                return
            self.waiting[path] = DiskEdit(found, time.monotonic())
            if path not in self._committed.entries and self._repository.is_ignored(path):
                del self.waiting[path]
            elif found.fault:
                self.hold(path, found.fault)
