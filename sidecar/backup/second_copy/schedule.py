"""Keeps the second copy up to date, on a thread of its own, so that no write waits for it or fails with it.

A change is copied at once. The rest that follows each copy is a multiple of the time that it took, which bounds the
share of the machine that copying takes however large the state grows.
"""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from sidecar.access.permissions import Access
from sidecar.backup.note_files import NoteFiles
from sidecar.backup.second_copy.folders import copies_folder
from sidecar.backup.second_copy.write import HAS_CONTENT, CopyWriter
from sidecar.client.location import Location
from sidecar.errors import SidecarError
from sidecar.files import stamp_of
from sidecar.git.notes.recent_commits import RecentCommits
from sidecar.notes.repository import OpenNotes
from sidecar.notes.worker import NotesWorker
from sidecar.store.state.database import State, StateUnavailable

_log = logging.getLogger(__name__)

_LOOK_SECONDS = 5
_SECONDS_BETWEEN_PASSES = 0.1
_RETRY_SECONDS = 10
_LONGEST_REST_SECONDS = 480
_FIRST_COMMITS_SECONDS = 60
# Each rest, as a multiple of the time that the work took.
_REST_FOR_RIGHTS = 3
_REST_FOR_HISTORY = 10
_REST_FOR_WORK = 50
_REST_FOR_FILES = 1000

_WORK = """
SELECT (SELECT max(number) FROM task_history), (SELECT count(*) FROM proposals),
    (SELECT count(*) FROM proposals WHERE status = 'pending_approval')
"""
_AGENTS = "SELECT name, worker, capabilities, enabled FROM agents UNION ALL SELECT '', '', '', paused FROM dispatcher"


class _Timing:
    """When a job last ended, and how long it took."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._ended = -float("inf")
        self._took = 0.0

    def has_rested(self, multiple: float, at_least: float = 0) -> bool:
        return self._clock() - self._ended >= min(max(self._took * multiple, at_least), _LONGEST_REST_SECONDS)

    @contextmanager
    def working(self) -> Iterator[None]:
        started = self._clock()
        yield
        self._ended = self._clock()
        self._took = self._ended - started


class CopySchedule:
    """Decides when each part is copied. A project that is not set up gets a copy only once it has content."""

    def __init__(
        self,
        location: Location,
        state: State,
        access: Access,
        worker: NotesWorker,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._location = location
        self._state = state
        self._access = access
        self._worker = worker
        self._writer = CopyWriter(location, state)
        self._thread = threading.Thread(target=self._run, name="second-copy", daemon=True)
        self._recent = RecentCommits()
        self._reader = ThreadPoolExecutor(1, "recent-commits")  # One thread, so that they are read in order.
        self._woken = threading.Event()
        self._stop = threading.Event()
        self._history, self._files, self._database, self._commits = (_Timing(clock) for _ in range(4))
        self._notes: OpenNotes | None = None
        self._copied_to: Path | None = None
        self._copied: dict[str, object] = {}
        self._seen: dict[str, object] = {}
        self._directory = access.registry.current
        self._is_behind = False
        self._failure: str | None = None
        self._is_set_up = False

    @property
    def folder(self) -> Path | None:
        copy = self._writer.copy
        return copy.folder if copy else None

    @property
    def problems(self) -> list[str]:
        loss = self._writer.loss
        return [str(each) for each in (self._failure, loss if loss and loss.folder.exists() else None) if each]

    def start(self) -> None:
        self._state.written.subscribe(self._woken.set)
        self._access.registry.changed.subscribe(self._woken.set)
        self._worker.changed.subscribe(self._on_commit)
        self._thread.start()

    def configure(self, *, set_up: bool) -> None:
        self._is_set_up = set_up
        self._woken.set()

    def _on_commit(self, paths: list[str]) -> None:
        """Reads it at once, since the copying thread may be busy for longer than a clone lasts."""
        if (notes := self._worker.opened) is not None and not self._stop.is_set():
            self._reader.submit(self._recent.read, notes.repository.git_dir)
        self._woken.set()

    def close(self) -> None:
        """Blocks for the last copy. Call it while the state and the notes are still open."""
        self._stop.set()
        self._woken.set()
        if self._thread.is_alive():
            self._thread.join()
        self._reader.shutdown()
        self._copy_what_is_due(is_last=True)
        self._writer.close()

    def _run(self) -> None:
        while not self._stop.is_set():
            self._woken.clear()
            self._copy_what_is_due()
            self._stop.wait(_RETRY_SECONDS if self._failure else _SECONDS_BETWEEN_PASSES)
            if not (self._is_behind or self._failure or self._stop.is_set()):
                self._woken.wait(_LOOK_SECONDS)

    def _copy_what_is_due(self, *, is_last: bool = False) -> None:
        """When nothing is due, it writes nothing."""
        self._is_behind = False
        failures: list[str] = []
        with _noting(failures):
            if self._open():
                # Each goes on without the others, as when the notes were deleted with the checkout.
                for step in (self._copy_history, self._copy_state, self._copy_files, self._copy_identity):
                    with _noting(failures):
                        step(is_last)
                if self.folder != self._copied_to:  # The copy was superseded, and the new one lacks some pieces.
                    self._copy_what_is_due(is_last=is_last)
                    return
        failure = next(iter(failures), None) if self._writer.has_checkout() else None
        if failure not in (None, self._failure):
            _log.warning("%s", failure)
        self._failure = failure

    def _open(self) -> bool:
        if not self._writer.is_open():
            if not (self._writer.has_checkout() and (self._is_set_up or self._has_content())):
                return False
            self._writer.open()
            self._writer.copy_identity(with_commits=False)
        if self.folder != self._copied_to:
            self._copied_to, self._copied = self.folder, {}
        return True

    def _has_content(self) -> bool:
        notes = self._worker.opened
        if notes is not None and notes.committed.head is not None:
            return True
        if not self._writer.has_own_state():
            return False
        with self._state.reading() as connection:
            return connection.exec_driver_sql(HAS_CONTENT).first() is not None

    def _copy_history(self, is_last: bool) -> None:
        notes = self._worker.opened
        if not self._writer.has_checkout():
            if is_last and self._recent.has_any():
                self._writer.copy_recent_commits(self._recent)
            return
        if notes is None:
            return
        if notes is not self._notes:
            self._notes = notes
            self._writer.forget_history()
        git_dir, head = notes.repository.git_dir, notes.committed.head
        # git replaces a reference by a rename, which shows in its folder's time.
        marks = [stamp_of(path) for path in sorted([*git_dir.glob("refs/*"), *git_dir.glob("sidecar.sync-*")])]
        if (now := (git_dir, head, marks)) == self._copied.get("history"):
            return
        if is_last or "history" not in self._copied or self._history.has_rested(_REST_FOR_HISTORY):
            with self._history.working():
                self._writer.copy_history(git_dir, head)
            self._copied["history"] = now
            self._recent.note_mirrored(head)
        else:
            self._is_behind = True

    def _copy_state(self, is_last: bool) -> None:
        if not self._writer.has_own_state():
            return
        # The directory is renewed a moment after the write that changed it.
        if self._state.writes != self._seen.get("writes") or self._access.registry.current is not self._directory:
            self._seen = self._marks()
        changed = {name for name, mark in self._seen.items() if mark != self._copied.get(name)}
        rested = {
            "rights": self._database.has_rested(_REST_FOR_RIGHTS),
            "work": self._database.has_rested(_REST_FOR_WORK),
            "writes": self._database.has_rested(0, _LONGEST_REST_SECONDS) or "writes" not in self._copied,
        }
        if changed and (is_last or any(rested[name] for name in changed)):
            with self._database.working():
                self._writer.copy_state()
            self._copied |= self._seen
        elif changed - {"writes"}:
            self._is_behind = True
        if is_last:
            self._writer.mark_final()

    def _marks(self) -> dict[str, object]:
        """Values that change with any write, with a task or a proposal, and with a right."""
        writes, directory = self._state.writes, self._access.registry.current
        with self._state.reading() as connection:
            work, agents = (connection.exec_driver_sql(query).all() for query in (_WORK, _AGENTS))
        self._directory = directory
        tokens = [replace(token, signed_in_at=None) for token in directory.tokens.values()]
        rights = (directory.principals, directory.spaces, directory.grants, tokens, agents)
        return {"writes": writes, "work": work, "rights": rights}

    def _copy_files(self, is_last: bool) -> None:
        if not self._writer.has_checkout() or not (is_last or self._files.has_rested(_REST_FOR_FILES, 1)):
            return
        self._writer.copy_settings()
        notes = self._worker.opened
        if notes is None or notes is not self._notes:
            return
        folder = notes.folder
        # A folder elsewhere outlives the clone, and may hold any amount.
        if any(map(folder.path.is_relative_to, (self._location.main, self._location.state))):
            committed = set(notes.committed.entries) - set(notes.saves.held)
            with self._files.working():
                paths = [path for path in NoteFiles(folder.path, {}).files if path not in committed]
            self._writer.copy_files(folder.path, paths, committed)

    def _copy_identity(self, is_last: bool) -> None:
        if not self._writer.has_checkout():
            return
        is_due = is_last or self._commits.has_rested(0, _FIRST_COMMITS_SECONDS)
        with self._commits.working() if is_due else nullcontext():
            self._writer.copy_identity(with_commits=is_due)


@contextmanager
def _noting(failures: list[str]) -> Iterator[None]:
    try:
        yield
    except StateUnavailable:
        pass  # The state reports that by itself.
    except Exception as error:
        if not isinstance(error, SidecarError | OSError | sqlite3.Error):
            _log.exception("Unexpected failure in the second copy")
        reason = str(getattr(error, "strerror", None) or error).rstrip(".")
        failures.append(
            f"The second copy in {copies_folder()} is behind ({reason}), so deleting this clone would lose notes or "
            "tasks; check the permissions and the free space there."
        )
