"""Writes one checkout's second copy. Everything here blocks, and is for one thread.

A copy is only ever replaced by what follows from it. When the state or the notes do not, as after a loss or a restore,
the copy is kept as superseded and a new one begins. A checkout that has gone changes no more than its last state.
"""

import os
import shutil
import sqlite3
from collections.abc import Collection
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from sqlalchemy import select

from sidecar.api.backup import Piece
from sidecar.backup import format
from sidecar.backup.restrictions import LaterState
from sidecar.backup.second_copy import folders
from sidecar.backup.second_copy.folders import Copy, CopyRecord
from sidecar.client.location import Location
from sidecar.errors import SidecarError
from sidecar.files import Stamp, stamp_of
from sidecar.git.checkout import GitFailed
from sidecar.git.identity import first_commits_of, origin_of
from sidecar.git.notes.pack import has_commit, head_of, mirror, prepare_mirror
from sidecar.git.notes.recent_commits import RecentCommits
from sidecar.store.state.database import State
from sidecar.store.state.tables import audit
from sidecar.system.files import flush_folder
from sidecar.system.in_use import move, remove_tree
from sidecar.system.private_folders import make_private_folder
from sidecar.system.shells import for_shell

_LOCK_SECONDS = 5
_WORTH_KEEPING = (
    *(f"SELECT 1 FROM {table}" for table in ("tasks", "proposals", "grants", "tokens", "agents")),
    "SELECT 1 FROM spaces WHERE private",
    "SELECT 1 FROM principals WHERE kind = 'token' OR NOT enabled",
)
HAS_CONTENT = f"{' UNION ALL '.join(_WORTH_KEEPING)} LIMIT 1"


def has_content(copy: Copy) -> bool:
    """A state that cannot be read may have some."""
    state = LaterState(copy.folder / folders.STATE)
    if Piece.NOTES in copy.pieces():
        return True
    return state.file.exists() and (bool(state.rows(HAS_CONTENT)) or not state.is_sound())


class Loss(NamedTuple):
    """A copy that has what its checkout has lost: `only` one piece, or else all."""

    folder: Path
    only: Piece | None

    def __str__(self) -> str:
        lost = {Piece.STATE: "The state is not the one", Piece.NOTES: "The notes are not those"}
        subject = lost[self.only] if self.only else "The state and the notes are not those"
        option = f" --only {self.only}" if self.only else ""
        return (
            f"{subject} that the second copy was made of, so that copy is kept; "
            f"`sidecar restore {for_shell([self.folder.as_posix()])}{option} --force` brings it back, "
            f"and `sidecar projects forget {self.folder.name}` deletes it."
        )


def _loss_of_state(copy: Copy) -> Loss:
    head, _ = head_of(copy.folder / folders.HISTORY)
    history = Path(copy.record.history or os.devnull)
    has_notes = head is None or ((history / "HEAD").exists() and has_commit(history, head))
    return Loss(copy.folder, Piece.STATE if has_notes else None)


class CopyWriter:
    """The writer of one checkout's copy. Make it before the state is opened, so that a lost one is told of at once."""

    def __init__(self, location: Location, state: State) -> None:
        self._location = location
        self._state = state
        self._lock: FileLock | None = None
        self._lock_file = stamp_of(location.lock_file)
        self._history_checked: Path | None = None
        self._git_settings: Stamp | None = None
        self._has_read_commits = False
        self._missing: set[str] = set()
        self.copy: Copy | None = None
        self.loss: Loss | None = None
        is_missing = not state.is_shared and not (state.path.exists() and state.path.stat().st_size)
        if is_missing and (copy := folders.current_copy(location)) and has_content(copy):
            self.loss = _loss_of_state(copy)

    def is_open(self) -> bool:
        """False too once someone has deleted the copy, or taken it while the checkout was out of reach."""
        return self.copy is not None and folders.read_copy(self.copy.folder) == self.copy

    def has_checkout(self) -> bool:
        """Whether the state folder is still the one that this daemon started in."""
        now, then = stamp_of(self._location.lock_file), self._lock_file
        return now is not None and then is not None and now.inode == then.inode

    def open(self) -> None:
        """Finds or makes the checkout's copy, and holds it until `close`."""
        self.close()
        if self._state.is_usable:  # First, since the data folder may not be writable.
            (self._location.state / folders.FINAL_MARK).unlink(missing_ok=True)
        with folders.assigning():
            if copy := folders.current_copy(self._location):
                self._hold(copy)
            else:
                record = folders.placed(CopyRecord(folders.new_checkout_id(self._location), "", "", ""), self._location)
                self._hold(folders.new_copy(self._location, record))
        self._git_settings, self._has_read_commits = None, False
        self._change(folders.placed(self._opened.record, self._location))
        if self._state.is_usable:
            self._change(replace(self._opened.record, is_final=False))
        if self.has_own_state() and not self._follows_from_copy():
            self._supersede(_loss_of_state(self._opened))

    def close(self) -> None:
        if self._lock is not None:
            self._lock.release()
        self._lock = self.copy = self._history_checked = None

    def mark_final(self) -> None:
        self._change(replace(self._opened.record, is_final=True))
        if self.has_checkout():
            (self._location.state / folders.FINAL_MARK).touch(0o600)

    def copy_identity(self, *, with_commits: bool) -> None:
        """git is asked only if its settings have changed, or the first commits are still unknown."""
        location, record = self._location, self._opened.record
        if location.common_dir is None:
            return
        settings = stamp_of(location.common_dir / "config")
        with suppress(GitFailed):  # The brains report a repository that git cannot read.
            if settings is not None and settings != self._git_settings:
                record = replace(record, origin=origin_of(location))
                self._git_settings = settings
            if with_commits and not (self._has_read_commits and record.first_commits):
                record = replace(record, first_commits=first_commits_of(location) or record.first_commits)
                self._has_read_commits = True
        if self.has_checkout():
            self._change(record)

    def copy_settings(self) -> None:
        """They may name the notes' folder, and hold limits that a new clone must not lose."""
        source, target = self._location.state / folders.SETTINGS, self._opened.folder / folders.SETTINGS
        if source.exists():
            _copy_if_changed(source, target)
        elif target.exists() and self._is_deleted(f"/{folders.SETTINGS}"):
            target.unlink()

    def copy_history(self, git_dir: Path, head: str | None) -> None:
        if git_dir != self._history_checked:
            copied, _ = head_of(self._opened.folder / folders.HISTORY)
            if copied is not None and not has_commit(git_dir, copied):
                former = self._opened.record.history
                is_loss = former in (None, str(git_dir)) or not os.path.exists(former or "")
                self._supersede(Loss(self._opened.folder, Piece.NOTES) if is_loss else None)
            self._change(replace(self._opened.record, history=str(git_dir)))
            self._history_checked = git_dir
        if head is not None:
            target = self._opened.folder / folders.HISTORY
            mirror(git_dir, target)
            for mark in (file for file in git_dir.iterdir() if format.SYNC_MARK.fullmatch(file.name)):
                _copy_if_changed(mark, target / mark.name)

    def copy_recent_commits(self, recent: RecentCommits) -> None:
        """In the place of `copy_history`, once the checkout has gone."""
        target = self._opened.folder / folders.HISTORY
        prepare_mirror(target)
        recent.write_to(target)
        for path in target.rglob("*"):  # libgit2 goes by the umask.
            path.chmod(path.stat().st_mode & 0o700)

    def forget_history(self) -> None:
        """Call it when the notes have been opened anew, since they may be others."""
        self._history_checked = None

    def copy_files(self, folder: Path, paths: Collection[str], committed: Collection[str]) -> None:
        """Keeps `paths`, which the history lacks, and no others."""
        target = self._opened.folder / folders.FILES
        kept = {file.relative_to(target).as_posix() for file in target.rglob("*") if file.is_file()}
        self._missing.difference_update(paths)
        for path in kept.difference(paths):
            if path in committed or self._is_deleted(path):
                (target / path).unlink()
                with suppress(OSError):
                    os.removedirs((target / path).parent)
        for path in paths:
            if not os.access(folder / path, os.R_OK):
                continue
            for parent in reversed(Path(folders.FILES, path).parents[:-1]):
                make_private_folder(self._opened.folder / parent, exist_ok=True)
            with suppress(FileNotFoundError):
                _copy_if_changed(folder / path, target / path)

    def copy_state(self) -> None:
        if not self._follows_from_copy():
            self._supersede(_loss_of_state(self._opened))
        target = self._opened.folder / folders.STATE
        partial = target.with_name(f"{target.name}.partial")
        partial.unlink(missing_ok=True)
        partial.touch(0o600)
        try:
            # A connection that is open already can still read a database whose folder was deleted.
            with self._state.reading() as connection, closing(sqlite3.connect(partial)) as copy:
                source = connection.connection.driver_connection
                assert source is not None
                source.backup(copy)
            fresh, former = LaterState(partial), LaterState(target)
            if not fresh.is_sound() or (former.last_record() and not fresh.continues(former)):
                raise SidecarError(f"{self._state.path} is damaged, so the copy from before is kept.")
            move(partial, target)
        finally:
            partial.unlink(missing_ok=True)
        flush_folder(target.parent)

    @property
    def _opened(self) -> Copy:
        assert self.copy is not None
        return self.copy

    def _hold(self, copy: Copy) -> None:
        lock = FileLock(copy.folder / folders.LOCK, thread_local=False, mode=0o600)
        lock.acquire(timeout=_LOCK_SECONDS)
        self.close()
        self._lock, self.copy = lock, copy

    def _change(self, record: CopyRecord) -> None:
        self.copy = self._opened.with_record(record)

    def _is_deleted(self, name: str) -> bool:
        """Only at the second look, since the whole checkout may be on its way out."""
        was_missing = name in self._missing
        self._missing.add(name)
        return was_missing and self.has_checkout()

    def has_own_state(self) -> bool:
        return not self._state.is_shared and self._state.is_usable and self._state.is_current

    def _follows_from_copy(self) -> bool:
        last = LaterState(self._opened.folder / folders.STATE).last_record()
        if last is None:
            return True
        with self._state.reading() as connection:
            asked = connection.exec_driver_sql("SELECT hash FROM audit WHERE number = ?", (last["number"],))
            return bool(asked.scalar() == last["hash"])

    def _was_restored_since(self, copy: Copy) -> bool:
        since = (LaterState(copy.folder / folders.STATE).last_record() or {}).get("at", "")
        with self._state.reading() as connection:
            restores = select(audit.c.number).where(audit.c.action == "backup.restore", audit.c.at > since)
            return connection.scalar(restores.limit(1)) is not None

    def _supersede(self, loss: Loss | None) -> None:
        """It is no loss if the settings name other notes now, or the owner has restored a backup."""
        former = self._opened
        if not self.has_checkout():
            raise SidecarError("The checkout has gone, so its copy stays as it is.")
        is_kept = has_content(former)
        with folders.assigning():
            former.with_record(replace(former.record, is_superseded=True))
            self._hold(folders.new_copy(self._location, former.record))
        if not is_kept:
            remove_tree(former.folder)
        elif loss and not self._was_restored_since(former):
            self.loss = loss


def _copy_if_changed(source: Path, target: Path) -> None:
    """The copy takes the source's time, by which the next look knows it."""
    status, kept = source.stat(), stamp_of(target)
    if kept is not None and (kept.size, kept.mtime_ns) == (status.st_size, status.st_mtime_ns):
        return
    partial = target.with_name(".sidecar-partial")
    try:
        partial.touch(0o600)
        shutil.copyfile(source, partial)
        os.utime(partial, ns=(status.st_atime_ns, status.st_mtime_ns))
        move(partial, target)
    finally:
        partial.unlink(missing_ok=True)
