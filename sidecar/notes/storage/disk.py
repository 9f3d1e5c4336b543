"""The notes as they are on disk, and when what people have saved, renamed or deleted there is due to be committed."""

import os
import stat
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from sidecar.files import Stamp, read_plain_file, stamp_of
from sidecar.git.notes.repository import NoteRepository, blob_id
from sidecar.notes.paths import folders_of, is_usable_name
from sidecar.notes.storage.head import HeadNotes
from sidecar.system.links import is_real_folder
from sidecar.system.paths import ignores_case

# A missing note may be one step of an editor's save, of a rename, or of `git clean` at work.
STEADY_SECONDS = 0.2
_STEADY_SECONDS_FOR_MANY = 1.0
_MANY_DELETIONS = 10
_MOST_WAITS = 25


@dataclass(frozen=True, slots=True)
class OnDisk:
    """What a path holds: a `blob`, nothing, or something with a `fault`. `plain_blob` is the blob without its CRs."""

    blob: str | None = None
    plain_blob: str | None = None
    fault: str | None = None


NOTHING = OnDisk()


class Disk:
    def __init__(self, root: Path, largest: int) -> None:
        self._root = str(root)
        self._largest = largest
        self._known: dict[str, tuple[Stamp, OnDisk]] = {}
        self._listed: dict[str, Stamp | None] = {}
        self._names: dict[str, tuple[Stamp | None, set[str]]] = {}
        self.folders: frozenset[str] = frozenset()

    def walk(self) -> dict[str, OnDisk]:
        self._listed, self._names = {}, {}
        notes = {path: self._look(path) for path in self._notes_in([""])}
        self._known = {path: known for path, known in self._known.items() if path in notes}
        return notes

    def in_changed_folders(self) -> list[str]:
        """The notes of each folder that has gained or lost a name since it was last listed."""
        return self._notes_in([each for each, stamp in self._listed.items() if stamp_of(self._full(each)) != stamp])

    def look(self, path: str) -> OnDisk:
        folder = os.path.dirname(self._full(path))
        found = self._look(path) if os.path.realpath(folder) == os.path.normpath(folder) else NOTHING
        # Such a disk also opens `Plan.md` where it has `plan.md`, which would then count as two notes.
        may_be_another = found != NOTHING and ignores_case(Path(self._root))
        return NOTHING if may_be_another and not all(map(self._is_spelt_so, (*folders_of(path), path))) else found

    def has(self, path: str) -> bool:
        return os.path.lexists(self._full(path))

    def read(self, path: str) -> bytes | None:
        try:
            return read_plain_file(self._full(path), self._largest + 1)
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None

    def _full(self, path: str) -> str:
        return f"{self._root}/{path}" if path else self._root

    def _is_spelt_so(self, path: str) -> bool:
        """The names are kept, so that many notes of one folder cost one listing."""
        folder, _, name = path.rpartition("/")
        stamp = stamp_of(self._full(folder))
        listed_at, names = self._names.get(folder, (None, set()))
        if listed_at != stamp or name not in names:
            try:
                names = set(os.listdir(self._full(folder)))
            except OSError:
                return True
            self._names[folder] = (stamp, names)
        return name in names

    def _notes_in(self, folders: list[str]) -> list[str]:
        notes = []
        while folders:
            folder = folders.pop()
            for entry in self._list(folder):
                path = f"{folder}/{entry.name}" if folder else entry.name
                if is_real_folder(entry):
                    folders += [] if path in self._listed else [path]
                elif entry.name.lower().endswith(".md") and entry.is_file(follow_symlinks=False):
                    notes.append(path)
        self.folders = frozenset(self._listed)
        return notes

    def _list(self, folder: str) -> list[os.DirEntry[str]]:
        self._listed.pop(folder, None)
        stamp = stamp_of(self._full(folder))
        if stamp is None or not stat.S_ISDIR(stamp.mode):
            return []
        try:
            with os.scandir(self._full(folder)) as listing:
                entries = list(listing)
        except OSError:
            return []
        if folder and any(entry.name == ".git" for entry in entries):
            return []
        self._listed[folder] = stamp
        return [entry for entry in entries if is_usable_name(entry.name)]

    def _look(self, path: str) -> OnDisk:
        try:
            stamp = Stamp.of(self._full(path))
            known = self._known.get(path)
            if known is not None and known[0] == stamp:
                return known[1]
            is_settled = stamp.is_settled()
            found = self._examine(path, stamp)
        except (FileNotFoundError, NotADirectoryError):
            return NOTHING
        except OSError as error:
            return OnDisk(fault=f"cannot be read ({error.strerror})")
        if is_settled:
            self._known[path] = (stamp, found)
        return found

    def _examine(self, path: str, stamp: Stamp) -> OnDisk:
        if stat.S_ISDIR(stamp.mode):
            return NOTHING
        if not stat.S_ISREG(stamp.mode):
            return OnDisk(fault="is a link or a special file")
        if stamp.size > self._largest:
            return OnDisk(fault=f"is larger than limits.note_bytes ({self._largest:,})")
        data = read_plain_file(self._full(path), self._largest)
        return OnDisk(blob_id(data), blob_id(data.replace(b"\r\n", b"\n")) if b"\r\n" in data else None)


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
