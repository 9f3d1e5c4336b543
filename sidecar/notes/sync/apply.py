"""Takes fetched commits into the notes, as one step that a crash finishes or undoes. Use it on the notes' thread.

It merges and never rebases, so every commit that a writer was given stays in the history.
"""

import logging
from dataclasses import dataclass

from sidecar.access.names import folded
from sidecar.errors import Conflict
from sidecar.git.notes.log import commits_between, read_log
from sidecar.git.notes.repository import COMMITTER_EMAIL, Author, BranchMoved
from sidecar.git.notes.trees import changed_tree, differences
from sidecar.notes.paths import is_note, space_of
from sidecar.notes.privacy_record import PRIVATE_TRAILER
from sidecar.notes.repository import OpenNotes
from sidecar.notes.storage.atomic_write import SavedMeanwhile
from sidecar.notes.storage.commit import Landing
from sidecar.notes.storage.records import CommitRecord
from sidecar.notes.sync.files_to_write import FilesToWrite
from sidecar.notes.sync.merge_trees import Merge
from sidecar.notes.sync.trailers import SYNC, Arrival, trailers_for
from sidecar.text import printable

_log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 0.5
_MOST_TRIES = 5
_MOST_READ_FOR_PRIVACY = 500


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
