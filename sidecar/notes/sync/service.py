"""Keeps the notes in step with `knowledge.remote`: soon after each commit, at an interval, and when asked.

With no remote it does nothing. While the remote is away it tries less and less often, and writing goes on.
"""

import asyncio
import logging
import random
import threading
import time
from contextlib import suppress
from functools import partial

from sidecar.api.notes import Round, SyncNotes, iso_time
from sidecar.api.operation import Call, handler
from sidecar.api.reports import SyncStatus
from sidecar.audit.write import Audit, Event
from sidecar.client.location import Location
from sidecar.config.settings import KnowledgeSettings
from sidecar.errors import BadSetting, Conflict, SidecarError
from sidecar.executors import Executor
from sidecar.git.checkout import GitFailed
from sidecar.git.notes.remote import Overtaken, RemoteFailed, shown_url
from sidecar.git.notes.repository import COMMIT_ID
from sidecar.notes.repository import OpenNotes
from sidecar.notes.sync.apply import Received
from sidecar.notes.sync.conflicts import undecided
from sidecar.notes.sync.round import RemoteSync
from sidecar.notes.worker import BackgroundWork, NotesWorker
from sidecar.store.state.database import State

_log = logging.getLogger(__name__)

# A burst of writes goes in one push.
GATHERING_SECONDS = 0.5
# Whoever has pushed leaves the remote alone for a few times as long, or one who must merge first never gets to push.
_YIELDING_TIMES = (2, 6)
LONGEST_YIELD_SECONDS = 10
_FIRST_BACKOFF_SECONDS = 2
_LONGEST_BACKOFF_INTERVALS = 10
# How often a round starts again because a teammate pushed first.
MOST_RACES = 10
_RACE_PAUSE_SECONDS = 0.05
# How long a request waits for a fetch.
CATCH_UP_SECONDS = 5


class Sync:
    """Decides when to sync, and knows how the last round went. Make and use it on the event loop."""

    def __init__(self, location: Location, worker: NotesWorker, state: State, audit: Audit) -> None:
        self._location = location
        self._worker = worker
        self._state = state
        self._audit = audit
        self._settings = KnowledgeSettings()
        self._is_set_up = False
        self._remote_sync: RemoteSync | None = None
        self._one_round = asyncio.Lock()
        self._woken = asyncio.Event()
        self._stop = threading.Event()
        self._failures = 0
        self._yields_until = 0.0
        self._fault: str | None = None
        self._last_success: str | None = None
        worker.changed.subscribe(self._on_commit)

    def configure(self, settings: KnowledgeSettings, *, set_up: bool) -> None:
        if (settings, set_up) == (self._settings, self._is_set_up):
            return
        self._settings = settings
        self._is_set_up = set_up
        self._remote_sync = self._fault = self._last_success = None
        self._failures = 0
        self._stop.set()
        self._woken.set()

    async def run(self) -> None:
        while True:
            self._woken.clear()
            is_on = self._settings.remote is not None and self._is_set_up
            if is_on:
                await self._round_in_background()
            with suppress(TimeoutError):
                async with asyncio.timeout(self._rest() if is_on else None):
                    await self._woken.wait()
                await asyncio.sleep(GATHERING_SECONDS)
            await asyncio.sleep(self._yields_until - time.monotonic())

    @handler
    async def now(self, call: Call, asked: SyncNotes) -> Round:
        """One round, which takes along the saves that have not settled yet."""
        if self._settings.remote is None:
            raise BadSetting(
                "The notes have no remote; set knowledge.remote to the address of a git repository in "
                f"{self._location.state / 'config.toml'}."
            )
        if asked.rejoin or asked.allow_secrets:
            await Executor.SYNC.run(self._record, Event(call.actor, "note.overrule", details=vars(asked)))
        await self._worker.run(lambda _: None, sees=BackgroundWork.take_in_all)
        sent, received = await self._round(asked)
        conflicts = await Executor.SYNC.run(undecided, self._state)
        return Round(sent, received.commits, conflicts, received.set_apart, await Executor.SYNC.run(self._status))

    async def catch_up(self) -> None:
        """Fetches if that can be done in a moment."""
        if self._settings.remote is not None and not self._failures:
            with suppress(SidecarError, TimeoutError):
                async with asyncio.timeout(CATCH_UP_SECONDS):
                    await self._round(SyncNotes())

    async def catch_up_to(self, commit: str | None) -> None:
        """Catches up if a caller names a commit that is not here yet, as one that a teammate's daemon gave."""
        if commit and self._settings.remote is not None and await self._worker.run(partial(_lacks, commit.strip())):
            await self.catch_up()

    async def status(self) -> SyncStatus | None:
        """For the owner. It waits neither for the remote nor for the notes' thread."""
        return None if self._settings.remote is None else await Executor.SYNC.run(self._status)

    def _status(self) -> SyncStatus:
        remote_sync, notes = self._remote_sync, self._worker.opened
        ahead = behind = 0
        if remote_sync and notes:
            with suppress(GitFailed):
                ahead, behind = remote_sync.distance(notes.committed.head)
        remote = shown_url(self._settings.remote or "")
        held = notes.spaces.held(self._settings.push_private) if notes else []
        pushed = [key for key in notes.spaces.private() if key not in held] if notes else []
        branch = remote_sync.branch if remote_sync else None
        return SyncStatus(remote, branch, ahead, behind, self._last_success, self._fault, pushed, held)

    def _on_commit(self, _: list[str]) -> None:
        remote_sync, notes = self._remote_sync, self._worker.opened
        if remote_sync and notes and not self._failures and notes.committed.head != remote_sync.tip:
            self._woken.set()

    def _rest(self) -> float:
        interval = self._settings.sync_seconds
        if not self._failures:
            return interval
        doubled = min(_FIRST_BACKOFF_SECONDS, interval) * 2.0 ** min(self._failures - 1, 30)
        return min(doubled, interval * _LONGEST_BACKOFF_INTERVALS)

    async def _round_in_background(self) -> None:
        try:
            await self._round(SyncNotes())
        except SidecarError:
            pass  # `status` shows it.
        except Exception as error:
            _log.exception("Unexpected failure in the notes' sync")
            self._fault = f"Syncing the notes failed ({error!r}); `sidecar logs` has the details."
            self._failures += 1

    async def _round(self, asked: SyncNotes) -> tuple[int, Received]:
        async with self._one_round:
            settings = self._settings
            stop = self._stop = threading.Event()
            try:
                remote_sync = await self._sync_for(settings)
                remote_sync.sent, remote_sync.received = 0, Received()
                await self._exchange(remote_sync, stop, asked)
            except SidecarError as error:
                if settings is not self._settings:
                    raise SidecarError("The settings changed during the sync; try again.") from None
                self._note_fault(error)
                raise
            finally:
                stop.set()
            self._note_success()
            return remote_sync.sent, remote_sync.received

    async def _sync_for(self, settings: KnowledgeSettings) -> RemoteSync:
        git_dir = await self._worker.run(lambda notes: notes.repository.git_dir)
        if settings is not self._settings or settings.remote is None:
            raise SidecarError("The settings changed during the sync; try again.")
        if self._remote_sync is None or self._remote_sync.git_dir != git_dir:
            self._remote_sync = RemoteSync(self._location, self._worker, settings, git_dir)
        return self._remote_sync

    async def _exchange(self, remote_sync: RemoteSync, stop: threading.Event, asked: SyncNotes) -> None:
        tips = set()
        for race in range(1, MOST_RACES + 1):
            began = time.monotonic()
            try:
                await remote_sync.exchange(stop, asked)
                break
            except Overtaken:
                tips.add(remote_sync.tip)
                if race == MOST_RACES and len(tips) == 1:
                    raise  # Nobody is pushing: the remote's branch is locked.
                if race == MOST_RACES:
                    self._woken.set()
                    raise Conflict("Teammates keep pushing notes first; the sync goes on trying by itself.") from None
            await asyncio.sleep(random.uniform(0, race * _RACE_PAUSE_SECONDS))
        if remote_sync.sent:
            took = time.monotonic() - began
            self._yields_until = began + took + min(took * random.uniform(*_YIELDING_TIMES), LONGEST_YIELD_SECONDS)

    def _note_fault(self, error: SidecarError) -> None:
        if self._fault is None:
            _log.warning("%s", error)
        self._fault = str(error)
        self._failures = self._failures + 1 if isinstance(error, RemoteFailed) else 0

    def _note_success(self) -> None:
        if self._fault is not None:
            _log.info("The notes are in step with their remote again")
            self._woken.set()  # Commits that were made while backing off woke nobody.
        self._fault = None
        self._failures = 0
        self._last_success = iso_time(self._state.now())

    def _record(self, event: Event) -> None:
        with self._state.writing() as connection:
            self._audit.record(connection, event)


def _lacks(given: str, notes: OpenNotes) -> bool:
    commit = notes.repository.find_commit(given)
    if commit is None:
        return COMMIT_ID.fullmatch(given) is not None
    return not notes.repository.contains(notes.committed.head, commit)
