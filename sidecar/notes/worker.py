"""The one thread on which the notes are read and written, with its background work: settled saves, rescans, packing.

Requests run there in order, so each sees all that went before it. One that has begun finishes even if it is cancelled.
"""

import asyncio
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from sidecar.access.permissions import Access
from sidecar.client.location import Location
from sidecar.config.load import Loaded
from sidecar.config.settings import Settings
from sidecar.errors import DaemonUnavailable, SidecarError
from sidecar.executors import Executor
from sidecar.git.notes.log import loose_objects, pack
from sidecar.git.notes.repository import STORAGE_ERRORS, storage_failure
from sidecar.notes.paths import is_note, is_usable_name
from sidecar.notes.privacy_record import PrivacyRecord
from sidecar.notes.repository import OpenNotes
from sidecar.notes.storage.folder import choose_folder, folder_of, is_users_choice
from sidecar.notes.storage.records import Recorder
from sidecar.signals import Signal, on_this_loop
from sidecar.store.note_index import IndexLost
from sidecar.system.folder_watcher import FolderWatcher, is_recursive

# A person who has run `git add` gets the time to commit it in their own words.
_STAGED_SECONDS = 10
# How long there must have been no commit before packing.
QUIET_SECONDS_BEFORE_PACKING = 20
_LOOSE_WHEN_QUIET = 1000
# With more loose objects than this, packing does not wait for quiet.
LOOSE_AT_MOST = 8000
_POLL_SECONDS = 2
# A rescan may take this share of the time, at most.
_RESCAN_SHARE = 0.0005
_POLL_SHARE = 0.01
_log = logging.getLogger(__name__)

# How often the watcher passes on its events, and saves that have settled are committed.
TICK_SECONDS = 0.5
_SECONDS_AFTER_FAILURE = 5

P = ParamSpec("P")
T = TypeVar("T")


class BackgroundWork:
    """Any thread may add to `hints` the paths that the watcher saw change, or None if it lost some."""

    def __init__(self, notes: OpenNotes) -> None:
        self._notes = notes
        self._rescanned = time.monotonic()
        self._rescan_took = 0.0
        self._unpacked: tuple[str | None, float] = (None, 0)
        self._packed_at: str | None = None
        self.hints: deque[str | None] = deque()
        self.is_watched = True

    def tend(self, settings: Settings) -> None:
        notes = self._notes
        if self.is_watched:
            rest = max(settings.watch.rescan_seconds, self._rescan_took / _RESCAN_SHARE)
        else:
            rest = max(_POLL_SECONDS, self._rescan_took / _POLL_SHARE)
        if time.monotonic() - self._rescanned > rest:
            self.hints.append(None)
        self._follow_hints()
        notes.committer.clear_up()  # Its failure shows in `status`, which a reader's does not.
        if notes.saves.waiting:
            notes.saves.look_at(list(notes.saves.waiting))
            for_person = _STAGED_SECONDS if notes.has_staged_saves() else 0
            notes.take_in(notes.saves.rested(max(settings.knowledge.settle_seconds, for_person)))
        if not notes.saves.waiting:
            notes.obstacle = None
        self._pack_if_due()

    def take_in_known(self) -> None:
        """Commits every save that shows without looking at each note."""
        notes = self._notes
        notes.saves.look_at([path for path in notes.disk.in_changed_folders() if path not in notes.committed.entries])
        notes.register_spaces()
        self._follow_hints()
        notes.take_in(list(notes.saves.waiting))

    def take_in_all(self) -> None:
        self.hints.append(None)
        self._follow_hints()
        self._notes.take_in(list(self._notes.saves.waiting))

    def _follow_hints(self) -> None:
        notes = self._notes
        hints = {self.hints.popleft() for _ in range(len(self.hints))}
        if any(hint is None or self._is_folder(hint) for hint in hints):
            started = time.thread_time()
            notes.saves.look_everywhere()
            notes.register_spaces()
            self._rescan_took = time.thread_time() - started
            self._rescanned = time.monotonic()
        else:
            notes.saves.look_at([hint for hint in hints if hint and is_note(hint)])

    def _is_folder(self, path: str) -> bool:
        notes = self._notes
        is_visible = all(map(is_usable_name, path.split("/")))
        return path in notes.disk.folders or (is_visible and (notes.folder.path / path).is_dir())

    def _pack_if_due(self) -> None:
        head, git_dir = self._notes.committed.head, self._notes.repository.git_dir
        if head == self._packed_at:
            return
        if head != self._unpacked[0]:
            self._unpacked = (head, time.monotonic())
        is_quiet = time.monotonic() - self._unpacked[1] > QUIET_SECONDS_BEFORE_PACKING
        is_due = loose_objects(git_dir) > (_LOOSE_WHEN_QUIET if is_quiet else LOOSE_AT_MOST)
        if is_quiet or is_due:
            self._packed_at = head
            if is_due:
                pack(git_dir)
            self._notes.repository.reopen()  # Someone else's git may have packed, too.


class NotesWorker:
    """Runs jobs on the open notes, in a thread of its own, since git's objects and the index are for one thread only.

    Make it on the event loop. `changed` says there which notes have changed.
    """

    def __init__(self, location: Location, loaded: Loaded, access: Access, recorder: Recorder) -> None:
        self._location = location
        self._access = access
        self._recorder = recorder
        self._loop = asyncio.get_running_loop()
        self._thread = ThreadPoolExecutor(1, "notes")
        self._stop = threading.Event()
        self._woken = threading.Event()
        self._watching = threading.Thread(target=self._watch, name="notes-watcher", daemon=True)
        self._opened_for: tuple[str, bool, int] | None = None
        self._background: BackgroundWork | None = None
        self._loaded = loaded
        self._is_set_up = False
        self.opened: OpenNotes | None = None
        self.problem: str | None = None
        self.changed: Signal[list[str]] = Signal()
        self._announce = on_this_loop(self.changed.emit)

    @property
    def settings(self) -> Settings:
        return self._loaded.settings

    def configure(self, loaded: Loaded, *, set_up: bool) -> None:
        self._loaded = loaded
        self._is_set_up = set_up
        self._woken.set()

    def find_private_spaces(self) -> None:
        """Blocks. Call it before anyone is served: the notes open later, and tasks and claims do not wait for them."""
        with suppress(SidecarError, OSError):  # Opening the notes reports it.
            self._access.privacy.record = PrivacyRecord(folder_of(self._location, self._loaded))
            self._access.privacy.reconcile()

    def start(self) -> None:
        self._watching.start()

    async def close(self) -> None:
        self._stop.set()
        self._woken.set()
        if self._watching.is_alive():
            await Executor.NOTES.run(self._watching.join)
        await self._loop.run_in_executor(self._thread, self._close_notes)
        self._thread.shutdown()

    async def run(self, job: Callable[[OpenNotes], T], *, sees: Callable[[BackgroundWork], None] | None = None) -> T:
        """Runs `job` on the notes as git has them now, after `sees` has taken in saves on disk."""
        if self._stop.is_set():
            raise DaemonUnavailable("The daemon is stopping; try again in a moment.")
        return await self._loop.run_in_executor(self._thread, self._do, job, sees)

    def _do(self, job: Callable[[OpenNotes], T], sees: Callable[[BackgroundWork], None] | None) -> T:
        def attempt(notes: OpenNotes, background: BackgroundWork) -> T:
            notes.catch_up(wants_folder=self._is_set_up)
            if sees is not None:
                sees(background)
            return job(notes)

        try:
            notes, background = self._open()
            try:
                return attempt(notes, background)
            except IndexLost:
                notes.committed.reload()
                return attempt(notes, background)
        except STORAGE_ERRORS as error:
            raise storage_failure(error) from error

    def _open(self) -> tuple[OpenNotes, BackgroundWork]:
        loaded = self._loaded
        is_trusted = is_users_choice(loaded)
        wanted = (loaded.settings.knowledge.folder, is_trusted, loaded.settings.limits.note_bytes)
        if (
            self.opened is None
            or self._background is None
            or wanted != self._opened_for
            or self.opened.folder.is_replaced()
        ):
            self._close_notes()
            folder = choose_folder(self._location, wanted[0], is_trusted=is_trusted)
            self._recorder.owes = True
            self.opened = OpenNotes(folder, wanted[2], self._access, self._recorder, self._announce)
            self._background = BackgroundWork(self.opened)
            self._opened_for = wanted
        return self.opened, self._background

    def _close_notes(self) -> None:
        if self.opened is not None:
            self.opened.close()
        self.opened = self._background = None

    def _watch(self) -> None:
        watcher: FolderWatcher | None = None
        watched_for: BackgroundWork | None = None
        while not self._stop.is_set():
            self._woken.clear()
            self._tend()
            notes, background = self.opened, self._background
            if background is not watched_for:
                if watcher is not None:
                    watcher.close()
                watcher = FolderWatcher(notes.folder.path, self._stop) if notes else None
                watched_for = background
            if watcher and notes and background:
                self._renew_watches(watcher, notes, background)
            self._woken.wait(_SECONDS_AFTER_FAILURE if self.problem else TICK_SECONDS)
            if watcher and background:
                _pass_on_events(watcher, background)
        if watcher is not None:
            watcher.close()

    def _tend(self) -> None:
        problem = None
        try:
            self._thread.submit(self._do, lambda _: None, lambda background: background.tend(self.settings)).result()
        except SidecarError as error:
            problem = str(error)
        except Exception as error:
            _log.exception("Unexpected failure in the notes")
            problem = f"Keeping the notes failed ({error!r}); `sidecar logs` has the details."
        if problem not in (None, self.problem):
            _log.warning("%s", problem)
        self.problem = problem

    def _renew_watches(self, watcher: FolderWatcher, notes: OpenNotes, background: BackgroundWork) -> None:
        folders, settings = notes.disk.folders, self.settings.watch
        needed = 1 if is_recursive(settings.recursive) else len(folders)
        wanted = folders if needed <= settings.max_watches else frozenset()
        if watcher.watched != wanted and watcher.refusal is None:
            watcher.watch(wanted, recursive=settings.recursive)
            background.hints.append(None)
        background.is_watched = watcher.watched == folders


class _HasWorker(Protocol):
    _worker: NotesWorker


S = TypeVar("S", bound=_HasWorker)


def on_notes_thread(
    *, sees: Callable[[BackgroundWork], None] | None = None
) -> Callable[[Callable[Concatenate[S, OpenNotes, P], T]], Callable[Concatenate[S, P], Coroutine[Any, Any, T]]]:
    """Makes `def method(self, notes, ...)` a job for `self._worker.run`. It is called as `await it.method(...)`."""

    def decorate(method: Callable[Concatenate[S, OpenNotes, P], T]) -> Callable[Concatenate[S, P], Any]:
        @wraps(method)
        async def run(self: S, /, *arguments: P.args, **keywords: P.kwargs) -> T:
            return await self._worker.run(lambda notes: method(self, notes, *arguments, **keywords), sees=sees)

        return run

    return decorate


def _pass_on_events(watcher: FolderWatcher, background: BackgroundWork) -> None:
    """Events gather while nobody waits for them, so asking once a tick costs less than waiting and loses none."""
    events = watcher.wait(0)
    background.hints.extend(events.paths)
    if events.lost or events.flooded or events.vanished & watcher.watched:
        watcher.close()
        background.hints.append(None)
