"""Decides which of the files that arrive are written to the disk. The remote is not trusted.

Links, submodules and huge files stay in git alone, and so do dot files that are not on disk already. Nothing is written
through a link. A save that is withheld from git takes in the remote's edits on disk, or is kept under another name.
"""

import os
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

from sidecar.access.names import folded
from sidecar.errors import Conflict
from sidecar.files import read_plain_file, stamp_of
from sidecar.git.notes.repository import blob_id
from sidecar.git.notes.trees import Difference, TreeFile
from sidecar.notes.paths import folders_of, is_note, is_spelt_otherwise, is_usable_name
from sidecar.notes.repository import OpenNotes
from sidecar.notes.storage.atomic_write import SavedMeanwhile, swap
from sidecar.notes.storage.commit import Edit
from sidecar.notes.storage.encoding import SavedText
from sidecar.notes.sync.merge_lines import merge_texts
from sidecar.notes.sync.merge_trees import name_apart
from sidecar.text import printable

_SOMETHING_ELSE = "?"


class FilesToWrite:
    """`written` has deletions first, and `set_apart` the withheld saves that give way, by their new names.

    Raises `Conflict` if a note cannot be put in its place.
    """

    def __init__(self, notes: OpenNotes, changes: Mapping[str, Difference]) -> None:
        self._notes = notes
        self._root = notes.folder.path
        self._largest = notes.committed.largest_file
        self._leaving: set[str] = set()
        self._new: dict[str, tuple[str | None, str | None]] = {}
        self._merged: dict[str, bytes] = {}
        self.absent: list[str] = []
        self.withheld: list[str] = []
        self.set_apart: dict[str, str] = {}
        for path, change in sorted(changes.items(), key=lambda item: item[1].new is not None):
            self._decide(path, change)
        self.written = list(self._new)

    def copy_aside(self) -> None:
        """Call it before the edits are made."""
        for name, path in self.set_apart.items():
            data = self._as_seen(path)
            if not self._notes.disk.has(name):
                swap(self._root / name, None, data)
            elif read_plain_file(self._root / name, self._largest) != data:
                raise Conflict(f"The remote has changed {path}, and {name} is in the way of its save here; move it.")

    def edits(self) -> Iterator[Edit]:
        """One at a time, since a first sync may bring more than fits in memory."""
        for path, (_, blob) in self._new.items():
            new = None if blob is None else self._notes.repository.read(blob)
            yield Edit(path, self._as_seen(path), self._merged.get(path, new))

    def _as_seen(self, path: str) -> bytes | None:
        seen = self._new[path][0]
        data = None if seen is None else read_plain_file(self._root / path, self._largest)
        if data is not None and blob_id(data) != seen:
            raise SavedMeanwhile
        return data

    def _decide(self, path: str, change: Difference) -> None:
        names = path.split("/")
        if {name.lower() for name in names} & {"", ".", "..", ".git"}:
            raise Conflict(f"The remote has a file named `{printable(path)}`; someone must take it out with git.")
        old, new = self._blob_for_disk(change.old), self._blob_for_disk(change.new)
        found = self._found(path, old)
        if not all(map(is_usable_name, names)) and found in (None, _SOMETHING_ELSE):
            new = old = None
        if change.new and new is None:
            self.absent.append(path)
        if found == new or (old is None and new is None):
            return
        if found == old or (is_note(path) and old and self._is_unchanged_note(path)):
            self._new[path] = (found, new)
            self._leaving.update([folded(path)] if new is None else [])
        elif path in self._notes.saves.held and found and found != _SOMETHING_ELSE:
            self._keep_withheld(path, old, new, found)
        elif is_note(path):
            reason = self._notes.warning_for(path) or f"Something that is not committed is in the way of {path}."
            raise Conflict(f"{reason} The remote has changed that note, so the sync waits; mend or move what is there.")

    def _keep_withheld(self, path: str, old: str | None, new: str | None, found: str) -> None:
        """Left as it is, the save would undo the remote's edits once it is mended. It does outlast a deletion."""
        self.withheld.append(path)
        if new is None:
            return
        self._new[path] = (found, new)
        read = self._notes.repository.read
        versions = (read(old) if old else None, read(new), self._as_seen(path))
        base, remote, saved = (None if data is None else SavedText.of(data) for data in versions)
        merged = merge_texts(base, remote, saved) if base and remote and saved else None
        if merged and merged.present == merged.other:
            self._merged[path] = merged.present.to_bytes()
        else:
            self.set_apart[name_apart(path, found)] = path

    def _is_unchanged_note(self, path: str) -> bool:
        """It may differ from its blob by the line ends that git converts."""
        return self._notes.saves.is_committed(path, self._notes.disk.look(path))

    def _blob_for_disk(self, file: TreeFile | None) -> str | None:
        return file.blob if file and file.is_plain and self._notes.repository.size(file.blob) <= self._largest else None

    def _found(self, path: str, old: str | None) -> str | None:
        """The blob of the plain file that is there, or None if there is room once the deletions are done."""
        for each in (*folders_of(path), path):
            stamp = stamp_of(self._root / each)
            if stamp is None or (old is None and folded(each) in self._leaving):
                return None
            is_folder = stat.S_ISDIR(stamp.mode)
            if is_spelt_otherwise(self._root, each) or is_folder == (each == path):
                return None if is_folder and self._is_left_empty(each) else _SOMETHING_ELSE
        if not stamp or not stat.S_ISREG(stamp.mode) or stamp.size > self._largest:
            return _SOMETHING_ELSE
        return blob_id(read_plain_file(self._root / path, self._largest))

    def _is_left_empty(self, folder: str) -> bool:
        """Whether the deletions take the folder with them."""
        for inner, folders, files in os.walk(self._root / folder):
            paths = (Path(inner, name).relative_to(self._root).as_posix() for name in files)
            if not (folders or files) or not self._leaving.issuperset(map(folded, paths)):
                return False
        return True
