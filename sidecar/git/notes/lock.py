"""Holds git's own `index.lock` for the length of a commit, so that a person's git and Sidecar take turns.

Sidecar's lock says whose it is and what was under way, so one left by a crash can be cleared, and a person's never is.
"""

import os
import shutil
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pygit2
from filelock import FileLock, Timeout
from pygit2.enums import FileMode

from sidecar.errors import Conflict
from sidecar.files import Stamp, read_plain_file, stamp_of
from sidecar.git.notes.repository import Blobs, NoteRepository
from sidecar.git.notes.trees import Files, update_index
from sidecar.system.in_use import move, remove_file

_MARK = b"Sidecar is committing a note.\n"
_LARGEST_INTENT = 100_000_000
# An editor that was left open must not keep everyone else out for good.
_LONGEST_COMMIT_NS = 600_000_000_000


class GitIsBusy(Conflict):
    """A person's git is at work in the notes, and Sidecar stands back."""


class NoteLock:
    """`recover` is given what a crashed holder passed to `intend`, and runs under the lock."""

    def __init__(self, repository: NoteRepository, recover: Callable[[bytes], None]) -> None:
        self._repository = repository
        self._recover = recover
        self.git_dir = repository.git_dir
        self._path = self.git_dir / "index.lock"
        # Several projects may share one folder. The system frees this lock when its holder dies.
        self._among_sidecars = FileLock(self.git_dir / "sidecar.turn")
        self._draft = self.git_dir / "sidecar.index"
        self._index: tuple[Stamp | None, pygit2.Index] | None = None
        self._read: tuple[Stamp | None, pygit2.Index] | None = None
        self._is_unfinished = False

    def is_marked(self) -> bool:
        """Whether a Sidecar holds the lock, or held it when it died."""
        try:
            return read_plain_file(self._path, len(_MARK)) == _MARK
        except OSError:
            return False

    @contextmanager
    def held(self, patience: float) -> Iterator[None]:
        """If work that was intended fails, the lock stays, and the next holder recovers as from a crash."""
        try:
            self._among_sidecars.acquire(timeout=patience, poll_interval=0.005)
        except Timeout:
            raise GitIsBusy("Another Sidecar is writing in the knowledge folder; try again in a moment.") from None
        try:
            if self.is_marked():
                self._clear_up()
            self._take(time.monotonic() + patience)
            self._is_unfinished = False
            try:
                yield
            finally:
                if not self._is_unfinished:
                    with suppress(OSError):  # The work stands, and the next holder clears the lock.
                        remove_file(self._path)
        finally:
            self._among_sidecars.release()

    def intend(self, intent: bytes) -> None:
        with self._path.open("ab") as file:
            file.write(intent)
        self._is_unfinished = True

    def finish(self) -> None:
        self._is_unfinished = False

    def stage(self, blobs: Blobs) -> None:
        """Brings git's index in line for these paths alone. Without it, the person's next commit would undo ours."""
        index = self._current_index()
        self._index = self._read = None
        for path, blob in blobs.items():
            if blob is not None:
                index.add(pygit2.IndexEntry(path, pygit2.Oid(hex=blob), FileMode.BLOB))
            elif path in index:
                index.remove(path)
        index.write()
        move(self._draft, self.git_dir / "index")
        self._index = (stamp_of(self.git_dir / "index"), index)

    def stage_files(self, files: Files, absent: Collection[str]) -> None:
        """As `stage`, for files of any kind and name. Those that are `absent` have been kept off the disk."""
        self._current_index().write()
        self._index = self._read = None
        update_index(self.git_dir, self._draft, files, absent)
        move(self._draft, self.git_dir / "index")

    def is_staged(self, path: str, blob: str | None) -> bool:
        """Whether the index holds this blob for `path`, or lacks `path` if there is none. It needs no lock."""
        with suppress(KeyError, FileNotFoundError, pygit2.GitError):
            return str(self._index_to_read()[path].id) == blob
        return blob is None

    def has_conflicts(self) -> bool:
        """Whether the index has unmerged files, as after a `git stash pop` that did not apply."""
        return self._current_index().conflicts is not None

    def _index_to_read(self) -> pygit2.Index:
        stamp = stamp_of(self.git_dir / "index")
        if self._index is not None and self._index[0] == stamp:
            return self._index[1]
        if self._read is None or self._read[0] != stamp:
            self._read = (stamp, pygit2.Index(str(self.git_dir / "index")))
        return self._read[1]

    def _current_index(self) -> pygit2.Index:
        """A copy under another name, since libgit2 would want `index.lock` for itself to write the real one."""
        real = self.git_dir / "index"
        stamp = stamp_of(real)
        if self._index is None or self._index[0] != stamp:
            index = None
            with suppress(FileNotFoundError, pygit2.GitError):
                shutil.copyfile(real, self._draft)
                index = pygit2.Index(str(self._draft))
            self._draft.unlink(missing_ok=True)
            if index is None:
                index = pygit2.Index(str(self._draft))
                self._repository.fill(index)
            self._index = (stamp, index)
        return self._index[1]

    def _take(self, deadline: float) -> None:
        while self._path.exists() or not _create_whole(self._path, _MARK):
            if time.monotonic() >= deadline:
                raise GitIsBusy(
                    "Someone's git command is at work in the knowledge folder; try again when it has finished, "
                    "or delete that repository's index.lock if none is running."
                )
            time.sleep(0.01)

    def _clear_up(self) -> None:
        Path(f"{self._draft}.lock").unlink(missing_ok=True)
        if intent := read_plain_file(self._path, _LARGEST_INTENT).removeprefix(_MARK):
            if branch := self._repository.branch():
                (self.git_dir / f"{branch}.lock").unlink(missing_ok=True)
            self._recover(intent)
        remove_file(self._path)


def is_commit_under_way(git_dir: Path, folder: Path) -> bool:
    """Whether a person's `git commit` waits for its message, which no lock shows.

    A message that is newer than the last commit may be of one that was given up, so the processes decide.
    """
    message, moved = (stamp_of(git_dir / name) for name in ("COMMIT_EDITMSG", "logs/HEAD"))
    oldest = max(moved.mtime_ns if moved else 0, time.time_ns() - _LONGEST_COMMIT_NS)
    return message is not None and message.mtime_ns > oldest and any(_commits_in(folder, pid) for pid in psutil.pids())


def _commits_in(folder: Path, pid: int) -> bool:
    with suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        return process.name() in ("git", "git.exe") and folder.samefile(process.cwd()) and "commit" in process.cmdline()
    return False


def _create_whole(path: Path, data: bytes) -> bool:
    """Makes the file unless it exists. Where there are hard links, it never stands empty."""
    draft = path.with_name("sidecar.claim")
    draft.unlink(missing_ok=True)
    draft.write_bytes(data)
    try:
        try:
            os.link(draft, path)
        except OSError:  # The file exists, or the file system has no hard links.
            with path.open("xb") as file:
                file.write(data)
    except FileExistsError:
        return False
    finally:
        draft.unlink()
    return True
