"""One open knowledge folder: keeps its files, its branch and its index in step. Use it from one thread only.

A person's save is committed before anything is written over it, and a write that meets a save starts again.
"""

import logging
import re
import time
import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import nullcontext, suppress
from itertools import chain

from sidecar.access.permissions import Access
from sidecar.api.actors import OWNER_ON_DISK, Kind
from sidecar.errors import Conflict, InvalidRequest, SidecarError
from sidecar.git.notes.lock import GitIsBusy
from sidecar.git.notes.log import person_at
from sidecar.git.notes.repository import STORAGE_ERRORS, Author, BranchMoved, NoteRepository, blob_id, storage_failure
from sidecar.notes.paths import space_of
from sidecar.notes.privacy_record import PRIVATE_TRAILER, PrivacyRecord
from sidecar.notes.spaces import Spaces
from sidecar.notes.storage.check_out import restore
from sidecar.notes.storage.commit import Committer, Edit, SavedMeanwhile
from sidecar.notes.storage.disk import NOTHING, Disk, DiskEdits
from sidecar.notes.storage.folder import NotesFolder
from sidecar.notes.storage.head import HeadNotes, Unfit, fit_text
from sidecar.notes.storage.records import CommitRecord, Recorder
from sidecar.store.state.database import StateUnavailable
from sidecar.system.paths import as_on_disk, composed
from sidecar.text import counted

_log = logging.getLogger(__name__)

# How long a writer waits for a person's git or editor.
PATIENCE_SECONDS = 2.0
_RETRY_SECONDS = 0.02
_CALM_SECONDS = 0.3
_MANY_BLOBS = 200
# git changes the files and its index before it moves the branch, so a staged save may be a pull in mid-step.
GIT_STEP_SECONDS = 0.5


class OpenNotes:
    """`on_change` is told the paths of the notes that each new commit changed."""

    def __init__(
        self,
        folder: NotesFolder,
        largest: int,
        access: Access,
        recorder: Recorder,
        on_change: Callable[[list[str]], None],
    ) -> None:
        self.folder = folder
        self.largest = largest
        self._access = access
        self._recorder = recorder
        self._on_change = on_change
        self._is_attached = False
        self.has_caught_up = False
        self.repository = NoteRepository.made_if_missing(folder.history or folder.pointer)
        access.privacy.record = PrivacyRecord(folder)
        self.disk = Disk(folder.path, largest)
        self.committed = HeadNotes(folder, self.repository, largest)
        self.saves = DiskEdits(self.disk, self.committed, self.repository)
        self.committer = Committer(folder.path, self.repository, self.committed.largest_file)
        self.spaces = Spaces(access, self.disk)
        self.obstacle: str | None = None

    def close(self) -> None:
        self.committed.index.close()
        self.repository.close()

    def catch_up(self, *, wants_folder: bool = False) -> None:
        """Takes in a crash, a lost folder and other people's commits. It costs next to nothing when there is none."""
        self.folder.check_history()
        self.spaces.reconcile()
        with suppress(SidecarError, *STORAGE_ERRORS):  # Reading goes on; every commit clears up first.
            self.committer.clear_up()
        with suppress(StateUnavailable):  # Reading goes on; a write insists on the records.
            self._follow_branch()
            self._record_what_is_owed()
        self.has_caught_up = True
        if not (self._is_attached and self.folder.is_laid_out()):
            self._lay_out(wants_folder)
        elif self.obstacle is None and self.saves.is_every_note_missing():
            self.take_in(list(self.committed.entries))

    def register_spaces(self) -> None:
        """Makes a space of each top folder."""
        self.spaces.register_folders(self.committed.entries)

    def take_in(self, paths: Collection[str], patience: float = 0) -> None:
        """Commits what people have saved at `paths`, settled or not. If it cannot, `obstacle` says why.

        Only a writer has `patience`, and is given the failure too.
        """
        self.saves.look_at(paths)
        due = [path for path in paths if path in self.saves.waiting]
        if not due:
            return
        try:
            self.committer.stand_back_if_needed()
            if any(path not in self.committed.entries or self.saves.waiting[path].found == NOTHING for path in due):
                self.saves.wait_until_steady()
                self.register_spaces()
                self._mend_if_emptied(patience)
            self._commit_saves(self.saves.with_renames(due), patience)
        except (GitIsBusy, *STORAGE_ERRORS) as error:
            self.obstacle = str(error if isinstance(error, GitIsBusy) else storage_failure(error))
            if patience:
                raise
        except BranchMoved:
            self._follow_branch()
            self.saves.look_at(due)

    def spelling_of(self, path: str) -> str:
        """The name of the note, present or deleted, that `path` names in any Unicode form. It stays in its space."""
        entries = self.committed.entries
        if path.isascii() or path in entries:
            return path
        on_disk, key, wanted = as_on_disk(self.folder.path, path), self._access.space_key, composed(path)
        present = [on_disk] if self.disk.has(on_disk) else []
        present += sorted(each for each in entries if composed(each) == wanted)
        forms = (on_disk, wanted, unicodedata.normalize("NFD", path))
        deleted = (each for each in forms if next(self.committed.index.revisions(each), None))
        spellings = chain(present, deleted, [on_disk])
        return next((each for each in spellings if key(space_of(each)) == key(space_of(path))), path)

    def has_staged_saves(self) -> bool:
        return any(self._is_staged(path) for path in self.saves.waiting)

    def change(self, record: CommitRecord, paths: Sequence[str], plan: Callable[[], Sequence[Edit]]) -> str | None:
        """Commits the edits that `plan` makes of the notes at `paths`, if any. `plan` may be asked more than once."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                self.take_in(paths, PATIENCE_SECONDS)
                edits = [edit for edit in plan() if edit.old != edit.new]
                return self._commit_edits(record, edits) if edits else None
            except (SavedMeanwhile, BranchMoved):
                if time.monotonic() > deadline:
                    raise Conflict(
                        f"Another program is writing {paths[0]} or its branch; try again in a moment."
                    ) from None
                time.sleep(_RETRY_SECONDS)
                self.catch_up()

    def current(self, path: str) -> bytes | None:
        """For a plan: the note's bytes on disk, which are those of its committed version."""
        if path in self.saves.held:
            raise Conflict(f"{self.warning_for(path)} Write to it when a person has mended it.")
        if path not in self.committed.entries and self._is_attached and self.repository.is_ignored(path):
            raise InvalidRequest(f"{path} is ignored by the knowledge folder's .gitignore; choose another path.")
        data = self.disk.read(path)
        blob = self.committed.blob_of(path)
        if blob != (None if data is None else blob_id(data)):
            found = self.disk.look(path)
            if data is None or found.blob != blob_id(data) or not self.saves.is_committed(path, found):
                raise SavedMeanwhile
        if blob is not None and self.committed.entries[path].withheld:
            self.committed.text_of(path, blob)
        return data

    def warning_for(self, path: str) -> str | None:
        if held := self.saves.held.get(path):
            return f"The save of {path} on disk {held[1]}, so it is neither committed nor served."
        if path in self.saves.waiting:
            return f"{path} has a newer save on disk, which is not committed yet. {self.obstacle or ''}".strip()
        return None

    def prepare_to_write(self) -> None:
        self._record_what_is_owed()
        if not self._is_attached:
            self._lay_out(is_wanted=True)

    def message_for(self, record: CommitRecord, trailers: Mapping[str, str] | None = None) -> str:
        """It names the private spaces, so that they are private too wherever the commit is synced to."""
        private = {PRIVATE_TRAILER: "/".join(keys)} if (keys := self.spaces.private()) else {}
        return self._recorder.message_for(record, {**private, **(trailers or {})})

    def follow_own_commit(self, record: CommitRecord) -> None:
        """The commit stands, so no failure here may make the caller think otherwise. `catch_up` makes up for it."""
        self.obstacle = None
        try:
            self._follow_branch(record)
        except (SidecarError, *STORAGE_ERRORS) as error:
            _log.warning("A commit is made, but its record must wait: %s", error)

    def _is_staged(self, path: str) -> bool:
        return self.committer.lock.is_staged(path, self.saves.waiting[path].found.blob)

    def _record_what_is_owed(self) -> None:
        if self._recorder.owes:
            self._recorder.repair(self.repository, self.committed)

    def _follow_branch(self, record: CommitRecord | None = None) -> None:
        news = self.committed.catch_up()
        if news.paths or news.commits:
            self._on_change(news.paths)
            self.saves.look_at([path for path in news.paths if path in self.saves.waiting or path in self.saves.held])
            self._recorder.record(self.repository, news, self.committed, record)
            self.spaces.register({space_of(path) for path in news.paths}, news.former)

    def _lay_out(self, is_wanted: bool) -> None:
        folder = self.folder
        if not folder.is_laid_out():
            if not (is_wanted or self.committed.head or folder.path.is_dir()):
                return
            if self._is_attached:
                time.sleep(_CALM_SECONDS)  # Whatever removed the folder may be removing the whole clone.
            spaces = self._access.spaces(OWNER_ON_DISK)
            if blobs := {path: entry.blob for path, entry in self.committed.entries.items()}:
                restore(folder, self.committer.lock, blobs, spaces)
            folder.make(spaces)
        folder.hide()
        folder.point_to_history()
        self.repository.attach(folder.path)
        self._is_attached = True
        self.saves.look_everywhere()
        self.register_spaces()

    def _mend_if_emptied(self, patience: float) -> None:
        deleted = self.saves.deleted()
        is_there = self.folder.is_laid_out()
        if not deleted or (is_there and not self.saves.is_emptied()):
            return
        if is_there:
            # git empties the folder too, on its way to another branch, but it drops the notes from its index as well.
            with self.committer.locked(self.committed.head, patience):
                if all(map(self._is_staged, deleted)):
                    return
        if self.folder.history is not None:
            self.folder.pointer.unlink(missing_ok=True)
            self._lay_out(is_wanted=True)
        elif not is_there or len(deleted) > 1:
            for path in deleted:
                self.saves.hold(path, "is a deletion of every note at once (commit it yourself, or `git restore .`)")

    def _commit_saves(self, paths: Sequence[str], patience: float) -> None:
        if not paths:
            return
        parent = self.committed.head
        if staged := [self.saves.waiting[path].since for path in paths if self._is_staged(path)]:
            time.sleep(max(0, max(staged) + GIT_STEP_SECONDS - time.monotonic()))
        with self.committer.locked(parent, patience):
            with self.repository.flushing_once() if len(paths) > _MANY_BLOBS else nullcontext():
                blobs = self._store_saves(paths)
            if not blobs:
                return
            record = CommitRecord(OWNER_ON_DISK, "note.save", self._describe(blobs), self.folder.location.main)
            self.committer.commit(parent, blobs, self._person(), self.message_for(record))
        self.follow_own_commit(record)

    def _store_saves(self, paths: Sequence[str]) -> dict[str, str | None]:
        """Leaves out a note that has changed again since it was looked at."""
        blobs: dict[str, str | None] = {}
        for path in paths:
            expected = self.saves.waiting[path].found.blob
            data = None if expected is None else self.disk.read(path)
            if expected is None and self.disk.look(path) == NOTHING:
                blobs[path] = None
            elif data is not None and blob_id(data) == expected:
                try:
                    fit_text(data, self.largest)
                except Unfit as reason:
                    self.saves.hold(path, str(reason))
                else:
                    blobs[path] = self.repository.store(data)
        return blobs

    def _person(self) -> Author:
        return person_at(self.repository.git_dir)

    def _describe(self, blobs: dict[str, str | None]) -> str:
        added = [path for path, blob in blobs.items() if blob and path not in self.committed.entries]
        deleted = [path for path, blob in blobs.items() if blob is None]
        if len(blobs) == 1:
            return f"{'Add' if added else 'Delete' if deleted else 'Edit'} {next(iter(blobs))}"
        if len(blobs) == 2 and added and deleted and blobs[added[0]] == self.committed.blob_of(deleted[0]):
            return f"Move {deleted[0]} to {added[0]}"
        return f"Save {counted(len(blobs), 'note')}"

    def _commit_edits(self, record: CommitRecord, edits: Sequence[Edit]) -> str:
        self.prepare_to_write()
        parent = self.committed.head
        name = record.author or record.actor.name
        is_owner = record.author is None and record.actor.kind is Kind.OWNER
        author = self._person() if is_owner else Author(name, f"{re.sub('[ @]', '-', name)}@sidecar.invalid")
        with self.committer.locked(parent, PATIENCE_SECONDS):
            blobs = {edit.path: None if edit.new is None else self.repository.store(edit.new) for edit in edits}
            commit = self.committer.commit(parent, blobs, author, self.message_for(record), edits)
        self.follow_own_commit(record)
        return commit
