"""Takes fetched commits into the notes, as one step that a crash finishes or undoes. The remote is not trusted.

Links, submodules and huge files stay in git alone, and so do dot files that are not on disk already. Nothing is written
through a link. A save that is withheld from git takes in the remote's edits on disk, or is kept under another name.

It merges and never rebases, so every commit that a writer was given stays in the history.
"""

import logging
import os
import stat
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from sidecar.errors import Conflict
from sidecar.files import read_plain_file, stamp_of
from sidecar.git.notes.log import commits_between, read_log
from sidecar.git.notes.repository import COMMITTER_EMAIL, Author, BranchMoved, blob_id
from sidecar.git.notes.trees import Difference, TreeFile, changed_tree, differences
from sidecar.notes.paths import folders_of, is_note, is_spelt_otherwise, is_usable_name, space_of
from sidecar.notes.privacy_record import PRIVATE_TRAILER
from sidecar.notes.repository import OpenNotes
from sidecar.notes.storage.commit import Edit, Landing, SavedMeanwhile, swap
from sidecar.notes.storage.encoding import SavedText
from sidecar.notes.storage.records import CommitRecord
from sidecar.notes.sync.merge_lines import merge_texts
from sidecar.notes.sync.merge_trees import Merge, name_apart
from sidecar.notes.sync.trailers import SYNC, Arrival, trailers_for
from sidecar.system.paths import folded
from sidecar.text import printable

_SOMETHING_ELSE = "?"
_log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 0.5
_MOST_TRIES = 5
_MOST_READ_FOR_PRIVACY = 500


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


@dataclass(frozen=True)
class Received:
    commits: int = 0
    set_apart: tuple[str, ...] = ()

    def __add__(self, other: "Received") -> "Received":
        return Received(self.commits + other.commits, self.set_apart + other.set_apart)


def take_in_remote(notes: OpenNotes, tip: str) -> Received:
    """Afterwards the branch has `tip` in its history."""
    for _ in range(_MOST_TRIES):
        if notes.repository.contains(notes.committed.head, tip):
            return Received()
        try:
            return _attempt(notes, tip)
        except (SavedMeanwhile, BranchMoved, FileNotFoundError):
            notes.catch_up()
    raise Conflict("Another program keeps writing the notes that the remote has changed; close it, or wait for it.")


def _attempt(notes: OpenNotes, tip: str) -> Received:
    repository, git_dir = notes.repository, notes.repository.git_dir
    notes.prepare_to_write()
    notes.committer.stand_back_if_needed()
    head = notes.committed.head
    record = CommitRecord(SYNC, "note.merge", "Merge the notes from the remote", notes.folder.location.main)
    commit, merge = tip, None
    if head and not repository.contains(tip, head):
        commit, merge = _merge(notes, record, head, tip)
    changes = differences(git_dir, head, commit)
    notes.take_in(list(filter(is_note, changes)))
    if notes.committed.head != head:
        raise BranchMoved

    _keep_private(notes, tip, head)
    with notes.committer.locked(head, _PATIENCE_SECONDS):
        on_disk = FilesToWrite(notes, changes)
        on_disk.copy_aside()
        Arrival(tip, head).announce(git_dir)
        files = {path: change.new for path, change in changes.items()}
        notes.committer.land(head, Landing(commit, files, on_disk.written, on_disk.absent), on_disk.edits())
    notes.follow_own_commit(record)
    notes.take_in([*on_disk.withheld, *on_disk.set_apart])

    set_apart = tuple(map(printable, [*(merge.set_apart if merge else ()), *on_disk.set_apart]))
    for path in set_apart:
        _log.warning("Two versions of a file could not be merged, so one is kept as %s", path)
    return Received(len(commits_between(git_dir, tip, head)), set_apart)


def _merge(notes: OpenNotes, record: CommitRecord, head: str, tip: str) -> tuple[str, Merge]:
    """A merge commit that no branch points to yet."""
    repository = notes.repository
    merge = Merge(repository, notes.largest, head, tip, notes.spaces.private())
    with notes.committer.locked(head, _PATIENCE_SECONDS):
        tree = changed_tree(repository.git_dir, tip, merge.files)
    message = notes.message_for(record, trailers_for(merge.clashes))
    return repository.commit_tree(tree, [head, tip], Author("Sidecar", COMMITTER_EMAIL), message), merge


def _keep_private(notes: OpenNotes, tip: str, head: str | None) -> None:
    """A teammate's private space is private here before its notes land, if it is new here or they wrote in it."""
    commits = read_log(notes.repository.git_dir, tip, head, _MOST_READ_FOR_PRIVACY)
    named: set[str] = set()
    written: set[str] = set()
    for commit in commits:
        keys = set(commit.trailers.get(PRIVATE_TRAILER, "").split("/"))
        spaces = {folded(space_of(change.path)) for change in commit.changes}
        named |= keys
        written |= {key for key in keys if folded(key) in spaces}
    notes.spaces.follow_teammates(named, written)
