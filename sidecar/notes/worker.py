"""The one thread on which the notes are read and written, and the watcher that gives it background work.

Requests run there in order, so each sees all that went before it. One that has begun finishes even if it is cancelled.
"""

import asyncio
import logging
import threading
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
from sidecar.git.notes.repository import STORAGE_ERRORS, storage_failure
from sidecar.notes.privacy_record import PrivacyRecord
from sidecar.notes.repository import OpenNotes
from sidecar.notes.storage.background import BackgroundWork
from sidecar.notes.storage.folder import choose_folder, folder_of, is_users_choice
from sidecar.notes.storage.records import Recorder
from sidecar.signals import Signal, on_this_loop
from sidecar.store.note_index import IndexLost
from sidecar.system.folder_watcher import FolderWatcher

_log = logging.getLogger(__name__)

# How often the watcher passes on its events, and saves that have settled are committed.
TICK_SECONDS = 0.5
_SECONDS_AFTER_FAILURE = 5

P = ParamSpec("P")
T = TypeVar("T")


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
        folders = notes.disk.folders
        wanted = folders if len(folders) <= self.settings.watch.max_watches else frozenset()
        if watcher.watched != wanted and watcher.refusal is None:
            watcher.watch(wanted)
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
    if events.lost or events.vanished & watcher.watched:
        watcher.close()
        background.hints.append(None)
