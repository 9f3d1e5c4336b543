"""Makes one commit, on disk, in the branch and in git's index, or leaves all three as they were.

A note on disk is replaced only while it still holds what the writer saw, so that no person's save is overwritten.

On Linux and macOS the files are exchanged in one step and the old one is checked afterwards, which leaves no gap
between the check and the write. Linux also tells whether an editor has the file open for writing.

The order is: objects, intent, files, branch, index. The branch is the point of no return. After a failure or a crash
before it, the files are put back; after it, the index is brought in line.
"""

import json
import logging
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from sidecar.errors import SidecarError
from sidecar.files import read_plain_file, stamp_of
from sidecar.git.notes.lock import GitIsBusy, NoteLock, is_commit_under_way
from sidecar.git.notes.repository import Author, Blobs, BranchMoved, NoteRepository
from sidecar.git.notes.trees import Files, differences
from sidecar.notes.paths import folders_of
from sidecar.system.files import exchange, flush_all, flush_folder, leased
from sidecar.system.in_use import move

SCRATCH_NAME = ".sidecar-write"
_log = logging.getLogger(__name__)

_POLL_SECONDS = 0.05
_MANY_FILES = 100


class SavedMeanwhile(Exception):
    """The file is not as the writer saw it, and has been left as it is."""


def swap(path: Path, old: bytes | None, new: bytes | None, *, flush: bool = True) -> None:
    """Turns `old` into `new`, durably unless the caller will `flush` many at once. None stands for no file.

    If it raises, the file is as it was.
    """
    scratch = path.with_name(SCRATCH_NAME)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch.unlink(missing_ok=True)
    try:
        if new is not None:
            write_scratch(scratch, new, like=path, flush=flush)
        if old is None:
            _create(path, scratch)
        else:
            _displace(path, scratch, old, keeps_a_file=new is not None)
    except (FileNotFoundError, FileExistsError):
        raise SavedMeanwhile from None
    finally:
        with suppress(OSError):
            scratch.unlink()
    if flush:
        flush_folder(path.parent)


def write_scratch(scratch: Path, data: bytes, like: Path, *, flush: bool) -> None:
    with scratch.open("xb") as file:
        if stamp := stamp_of(like):
            scratch.chmod(stamp.mode & 0o666)
        file.write(data)
        if flush:
            file.flush()
            os.fsync(file.fileno())


def _create(path: Path, scratch: Path) -> None:
    try:
        os.link(scratch, path)
    except OSError:  # The file exists, or the file system has no hard links or no room for one.
        if os.path.lexists(path):
            raise SavedMeanwhile from None
        move(scratch, path, replace=False)


def _displace(path: Path, scratch: Path, old: bytes, *, keeps_a_file: bool) -> None:
    with _watching_for_writers(path, scratch) as has_writer:
        if has_writer() or read_plain_file(path, len(old) + 1) != old:
            raise SavedMeanwhile
        if not keeps_a_file:
            move(path, scratch)
        elif not exchange(scratch, path):
            move(scratch, path)
            return
        try:
            if has_writer() or read_plain_file(scratch, len(old) + 1) != old:
                raise SavedMeanwhile
        except (SavedMeanwhile, OSError):
            if keeps_a_file:
                exchange(scratch, path)
            else:
                _create(path, scratch)
            raise


@contextmanager
def _watching_for_writers(path: Path, scratch: Path) -> Iterator[Callable[[], bool]]:
    with leased(path) as is_leased:
        if is_leased():
            yield lambda: not is_leased()
            return
    # Either a program is writing, or there are no leases here. A file of our own tells which.
    scratch.touch()
    with leased(scratch) as is_leased:
        yield is_leased


@dataclass(frozen=True)
class Edit:
    """None stands for no file."""

    path: str
    old: bytes | None
    new: bytes | None


@dataclass(frozen=True)
class Landing:
    """A commit that exists already. Of its changed `files`, some are `written` and some kept `absent` from disk."""

    commit: str
    files: Files
    written: list[str]
    absent: list[str]


class Committer:
    def __init__(self, folder: Path, repository: NoteRepository, largest_file: int = sys.maxsize) -> None:
        self._largest_file = largest_file
        self._folder = folder
        self._repository = repository
        self.lock = NoteLock(repository, self._recover)

    def clear_up(self) -> None:
        """Recovers from a crash, if one has left its lock."""
        if self.lock.is_marked():
            with suppress(GitIsBusy), self.lock.held(patience=0):
                pass

    @contextmanager
    def locked(self, parent: str | None, patience: float) -> Iterator[None]:
        """Keeps everyone else's git out, with the branch still at `parent`."""
        self.stand_back_if_needed()
        self._wait_for_persons_commit(time.monotonic() + patience)
        with self.lock.held(patience):
            self.stand_back_if_needed()
            if self.lock.has_conflicts():
                raise GitIsBusy("The knowledge folder has unmerged files; a person must resolve them with git.")
            if self._repository.head() != parent:
                raise BranchMoved
            yield

    def commit(self, parent: str | None, blobs: Blobs, author: Author, message: str, edits: Sequence[Edit] = ()) -> str:
        """Call it while `locked`. `edits` are to be made on disk too."""
        branch = self._repository.branch()
        if branch is None:
            raise BranchMoved
        commit = self._repository.draft_commit(parent, blobs, author, message)
        intent = json.dumps({"commit": commit, "parent": parent, "paths": list(blobs), "edits": bool(edits)})
        self.lock.intend(intent.encode())
        made = []
        try:
            for edit in edits:
                swap(self._folder / edit.path, edit.old, edit.new)
                made.append(edit)
            self._repository.advance(branch, parent, commit)
        except Exception:
            self._undo(made)
            self.lock.finish()
            raise
        self._finish(lambda: self.lock.stage(blobs))
        return commit

    def land(self, parent: str | None, landing: Landing, edits: Iterable[Edit]) -> None:
        """Call it while `locked`. `edits` are those of the written files."""
        branch = self._repository.branch()
        if branch is None:
            raise BranchMoved
        intent = {"commit": landing.commit, "parent": parent, "paths": landing.written, "edits": True}
        self.lock.intend(json.dumps(intent | {"absent": landing.absent}).encode())
        is_many = len(landing.written) > _MANY_FILES
        begun = []
        try:
            for edit in edits:
                begun.append(edit.path)
                self._swap_and_prune(edit, flush=not is_many)
            if is_many:
                flush_all(*(self._folder / path for path in begun))
            self._repository.advance(branch, parent, landing.commit)
        except Exception:
            self._put_back(begun, parent, landing.commit)
            self.lock.finish()
            raise
        self._finish(lambda: self.lock.stage_files(landing.files, landing.absent))

    def stand_back_if_needed(self) -> None:
        if operation := self._repository.operation():
            raise GitIsBusy(f"The knowledge folder is in an unfinished {operation}; a person must finish or abort it.")
        if self._repository.branch() is None:
            raise GitIsBusy("The knowledge folder is on no branch; a person must run `git switch` there.")

    def _wait_for_persons_commit(self, deadline: float) -> None:
        """It holds no lock while its editor is open, and fails if the branch has moved meanwhile."""
        while is_commit_under_way(self._repository.git_dir, self._folder):
            if time.monotonic() >= deadline:
                raise GitIsBusy("A `git commit` in the knowledge folder waits for its message; try again after it.")
            time.sleep(_POLL_SECONDS)

    def _finish(self, stage: Callable[[], None]) -> None:
        try:
            stage()
        except Exception as error:
            _log.warning("The notes are committed, but git's index must wait: %s", error)
        else:
            self.lock.finish()

    def _swap_and_prune(self, edit: Edit, *, flush: bool = True) -> None:
        """As git does, it removes the folders that a deletion leaves empty, since a file may need their name."""
        swap(self._folder / edit.path, edit.old, edit.new, flush=flush)
        with suppress(OSError):
            for folder in reversed(folders_of(edit.path) if edit.new is None else []):
                (self._folder / folder).rmdir()

    def _put_back(self, paths: Sequence[str], parent: str | None, commit: str) -> None:
        for path in reversed(paths):
            new, old = self._bytes(commit, path), self._bytes(parent, path)
            if new is None or os.path.lexists(self._folder / path):
                with suppress(SavedMeanwhile, FileExistsError, NotADirectoryError, IsADirectoryError):
                    self._swap_and_prune(Edit(path, new, old))

    def _undo(self, edits: Sequence[Edit]) -> None:
        """If it fails, the lock stays, and its next holder tries again."""
        for edit in reversed(edits):
            try:
                swap(self._folder / edit.path, edit.new, edit.old)
            except (SavedMeanwhile, OSError) as error:
                raise SidecarError(
                    f"The change to {edit.path} failed and is not yet undone on disk, so it may still take effect; "
                    "check the free space, and read the note before you try again."
                ) from error

    def _recover(self, written: bytes) -> None:
        try:
            intent = json.loads(written)
        except ValueError:
            return  # Cut short, so nothing had been changed yet.
        _log.info("Clearing up after the interrupted commit %s", intent["commit"])
        head, paths = self._repository.head(), intent["paths"]
        for path in paths:
            with suppress(FileNotFoundError, NotADirectoryError):
                (self._folder / path).with_name(SCRATCH_NAME).unlink()
        if head and head != intent["parent"] and "absent" in intent:
            changes = differences(self._repository.git_dir, intent["parent"], head)
            files = {path: change.new for path, change in changes.items()}
            self.lock.stage_files(files, [path for path in intent["absent"] if files.get(path)])
        elif head != intent["parent"]:
            self.lock.stage(self._repository.blobs_at(head, paths))
        elif intent["edits"] and self._folder.is_dir() and self._repository.find_commit(intent["commit"]):
            self._put_back(paths, head, intent["commit"])

    def _bytes(self, commit: str | None, path: str) -> bytes | None:
        blob = self._repository.blob_at(commit, path)
        return self._repository.read(blob) if blob and self._repository.size(blob) <= self._largest_file else None
