"""The notes as they are on disk. It follows no link, and reads a file again only when its stamp has changed."""

import os
import stat
import time
from dataclasses import dataclass
from pathlib import Path

from sidecar.files import Stamp, read_plain_file, stamp_of
from sidecar.git.notes.repository import blob_id
from sidecar.notes.paths import is_usable_name

_TRUSTED_AGE_NS = 2_000_000_000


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
        self.folders: frozenset[str] = frozenset()

    def walk(self) -> dict[str, OnDisk]:
        self._listed = {}
        notes = {path: self._look(path) for path in self._notes_in([""])}
        self._known = {path: known for path, known in self._known.items() if path in notes}
        return notes

    def in_changed_folders(self) -> list[str]:
        """The notes of each folder that has gained or lost a name since it was last listed."""
        return self._notes_in([each for each, stamp in self._listed.items() if stamp_of(self._full(each)) != stamp])

    def look(self, path: str) -> OnDisk:
        folder = os.path.dirname(self._full(path))
        return self._look(path) if os.path.realpath(folder) == folder else NOTHING

    def has(self, path: str) -> bool:
        return os.path.lexists(self._full(path))

    def read(self, path: str) -> bytes | None:
        try:
            return read_plain_file(self._full(path), self._largest + 1)
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None

    def _full(self, path: str) -> str:
        return f"{self._root}/{path}" if path else self._root

    def _notes_in(self, folders: list[str]) -> list[str]:
        notes = []
        while folders:
            folder = folders.pop()
            for entry in self._list(folder):
                path = f"{folder}/{entry.name}" if folder else entry.name
                if entry.is_dir(follow_symlinks=False):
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
            stamp = Stamp.of(os.lstat(self._full(path)))
            known = self._known.get(path)
            if known is not None and known[0] == stamp:
                return known[1]
            is_old = time.time_ns() - stamp.ctime_ns > _TRUSTED_AGE_NS
            found = self._examine(path, stamp)
        except (FileNotFoundError, NotADirectoryError):
            return NOTHING
        except OSError as error:
            return OnDisk(fault=f"cannot be read ({error.strerror})")
        if is_old:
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
