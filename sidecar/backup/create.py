"""Takes a backup of a repository that may be in use.

The notes' thread is held while the branch is read, the uncommitted notes are copied and the state is saved. Each commit
and its records are made on that thread, so the three agree. The slow rest is done afterwards, from fixed commits.
"""

import asyncio
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import sidecar
from sidecar.access.permissions import Access
from sidecar.api.actors import Permission
from sidecar.api.backup import Summary
from sidecar.audit.write import Audit, Event, moment
from sidecar.backup import format
from sidecar.backup.archive import writing
from sidecar.backup.format import BackupRequest, Header
from sidecar.backup.note_files import NoteFiles
from sidecar.backup.prose import export_prose
from sidecar.backup.verify import unpack_checked
from sidecar.client.location import Location, short_hash
from sidecar.client.socket import OnProgress
from sidecar.errors import Conflict, InvalidRequest, SidecarError
from sidecar.executors import Executor
from sidecar.git.notes.pack import files_at, read_tips, write_pack
from sidecar.notes.paths import is_note
from sidecar.notes.repository import OpenNotes
from sidecar.notes.worker import NotesWorker
from sidecar.store.state.database import State, StateUnavailable
from sidecar.system.files import flush_folder
from sidecar.system.in_use import move, remove_tree
from sidecar.system.private_folders import make_private_folder
from sidecar.text import printable


@dataclass(frozen=True)
class _Snapshot:
    """`notes` are the uncommitted ones, whose copies lie in the scratch folder."""

    at: float
    header: Header
    git_dir: Path
    found: NoteFiles
    notes: list[str]


class Backups:
    """Takes backups one at a time, on the event loop. One that is cancelled leaves nothing behind."""

    def __init__(self, location: Location, state: State, access: Access, audit: Audit, worker: NotesWorker) -> None:
        self._location = location
        self._state = state
        self._access = access
        self._audit = audit
        self._worker = worker
        self._scratch = location.state / "backing-up"
        self._one_at_a_time = asyncio.Lock()

    async def take(self, request: BackupRequest, on_progress: OnProgress) -> Summary:
        """`on_progress` is called on other threads."""
        self._access.require(request.actor, Permission.ADMIN, action="backup.create")
        abandoned = threading.Event()

        def step(message: str, done: int, total: int) -> None:
            if abandoned.is_set():
                raise SidecarError("The backup was called off.")
            on_progress(message, done, total)

        async with self._one_at_a_time:
            work = asyncio.create_task(self._take(request, step))
            try:
                return await asyncio.shield(work)
            finally:
                abandoned.set()
                await asyncio.gather(work, return_exceptions=True)

    async def close(self) -> None:
        async with self._one_at_a_time:
            pass

    async def _take(self, request: BackupRequest, step: OnProgress) -> Summary:
        if not self._state.is_usable:
            raise StateUnavailable(f"No backup was made: {self._state.problem}")
        try:
            snapshot = await self._worker.run(lambda opened: self._snapshot(opened, request))
            summary = await Executor.BACKUP.run(self._finish, request, snapshot, step)
        finally:
            await Executor.BACKUP.run(remove_tree, self._scratch, ignore_errors=True)
        return await Executor.BACKUP.run(self._record, request, summary)

    def _snapshot(self, opened: OpenNotes, request: BackupRequest) -> _Snapshot:
        folder, repository = opened.folder.path, opened.repository
        with _explained(request.target):
            _check_target(request, (folder, self._location.state))
            remove_tree(self._scratch, ignore_errors=True)
            make_private_folder(self._scratch)
            tips = read_tips(repository.git_dir, opened.committed.head, repository.branch())
            found = NoteFiles(folder, files_at(repository.git_dir, tips.head))
            notes = [
                path
                for path in filter(is_note, found.files)
                if found.copy_if_uncommitted(path, self._scratch / format.NOTES / path)
            ]
            if operation := repository.operation():
                found.warnings.append(f"The notes were in a {operation}, which cannot be continued after a restore.")
            self._audit.flush()
            self._state.copy_to(self._scratch / format.STATE)
            marks = sync_marks(repository.git_dir)
        now, places = time.time(), (printable(str(self._location.main)), printable(str(folder)))
        header = Header(format.FORMAT, sidecar.__version__, moment(now), *places, tips, request.series, marks)
        return _Snapshot(now, header, repository.git_dir, found, notes)

    def _finish(self, request: BackupRequest, snapshot: _Snapshot, step: OnProgress) -> Summary:
        target = request.target
        # The name is the same at each try, so that what a killed one left is cleared by the next.
        partial = target.with_name(f".sidecar-{short_hash(self._location.state)}.partial")
        try:
            with _explained(target):
                partial.unlink(missing_ok=True)
                self._write(partial, snapshot, step)
                remove_tree(self._scratch)
                make_private_folder(self._scratch)
                summary = unpack_checked(partial, self._scratch, None, step).summary
                _publish(partial, request)
        finally:
            with suppress(OSError):
                partial.unlink()
        return replace(summary, file=printable(str(target)))

    def _write(self, path: Path, snapshot: _Snapshot, step: OnProgress) -> None:
        scratch, found = self._scratch, snapshot.found
        step("Packing the history", 0, 0)
        write_pack(snapshot.git_dir, snapshot.header.history, scratch / format.HISTORY)
        found.warnings += export_prose(self._location.index_file, scratch / format.PROSE)
        with writing(path) as archive:
            archive.describe(format.HEADER, snapshot.header, snapshot.at)
            step("Writing", 0, 0)
            notes = (format.NOTES + note for note in snapshot.notes)
            for name in (format.STATE, format.HISTORY, format.PROSE, *notes):
                archive.add(name, scratch / name)
            copy = scratch / "attachment"
            for attachment in (file for file in found.files if not is_note(file)):
                step("Writing", 0, 0)
                if found.copy_if_uncommitted(attachment, copy):
                    archive.add(format.NOTES + attachment, copy)
                    copy.unlink()
            archive.finish(found.listing(), snapshot.at)

    def _record(self, request: BackupRequest, summary: Summary) -> Summary:
        details = {"head": summary.head, "checkpoint": summary.audit_checkpoint, "bytes": summary.bytes}
        try:
            with self._state.writing() as connection:
                self._audit.record(connection, Event(request.actor, "backup.create", summary.file, details=details))
        except StateUnavailable as error:
            return replace(summary, warnings=(*summary.warnings, f"The backup has no audit record: {error}"))
        return summary


@contextmanager
def _explained(target: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        reason = getattr(error, "strerror", None) or error
        raise SidecarError(
            f"The backup {target} could not be made ({reason}); "
            "check the permissions and the free space, there and in the repository."
        ) from None


def sync_marks(git_dir: Path) -> dict[str, str]:
    marks = (file for file in git_dir.iterdir() if format.SYNC_MARK.fullmatch(file.name))
    return {file.name: file.read_text("ascii", "ignore") for file in marks}


def _check_target(request: BackupRequest, own_folders: tuple[Path, ...]) -> None:
    target = request.target
    if folder := next(filter(target.is_relative_to, own_folders), None):
        raise InvalidRequest(f"A backup cannot lie in {folder}, which it is a backup of; choose a place outside it.")
    if not target.parent.is_dir():
        raise InvalidRequest(f"The folder {target.parent} does not exist; create or mount it, or choose another.")
    if target.exists() and not target.is_file():
        raise InvalidRequest(f"{target} is a folder or a device; name a file, such as sidecar.tar.gz.")
    if target.exists() and not request.overwrite:
        raise _exists(target)


def _exists(target: Path) -> Conflict:
    return Conflict(f"{target} exists already; choose another name, or pass --force to replace it.")


def _publish(partial: Path, request: BackupRequest) -> None:
    """A hard link fails if the name is taken. Where there are none, as on a FAT drive, a last look must do."""
    target = request.target
    try:
        os.link(partial, target)
    except OSError:
        if os.path.lexists(target) and not request.overwrite:
            raise _exists(target) from None
        move(partial, target)
    flush_folder(target.parent)
