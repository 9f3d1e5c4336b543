"""Restores a backup. All is unpacked and checked beside its place first, and only then is the daemon stopped.

This machine's settings say where each piece goes, never the archive. What is replaced is moved aside, not deleted, and
a database that `state.url` names is never overwritten.
"""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from sidecar.api.actors import OWNER
from sidecar.api.backup import Piece, Summary
from sidecar.audit.write import Audit, Event
from sidecar.backup.archive import read_header
from sidecar.backup.note_files import lay_out
from sidecar.backup.prose import import_prose
from sidecar.backup.restrictions import LaterState, carry_over
from sidecar.backup.second_copy import folders
from sidecar.backup.second_copy.pack import pack
from sidecar.backup.swap import Swap, finish_interrupted, is_interrupted, swap_in, unused
from sidecar.backup.verify import Unpacked, opened, unpack_checked
from sidecar.client.location import NOTE_INDEX_NAME, Location
from sidecar.client.socket import OnProgress
from sidecar.config.load import Loaded
from sidecar.errors import Conflict, InvalidRequest, NotFound, SidecarError
from sidecar.git.notes.pack import has_sound_settings
from sidecar.notes.privacy_record import carry_record
from sidecar.notes.storage.folder import NotesFolder, choose_folder, is_users_choice
from sidecar.store.rebuildable import remove_index
from sidecar.store.state.database import State
from sidecar.system.in_use import remove_tree
from sidecar.system.paths import way_to
from sidecar.system.private_folders import make_private_folder
from sidecar.team.membership import state_for
from sidecar.text import printable

_TEAM_DATABASE = (
    "state.url is set, and that database was not touched. To use the restored state, point state.url at an empty "
    "database and run `sidecar state move`, or unset it."
)
_REMOTE = (
    "knowledge.remote is set, so the next sync takes in the remote's newer commits, deletions too; "
    "undo those with `sidecar notes revert`."
)

# Stops the daemon, and keeps any other from starting within the block.
Stopped = Callable[[], AbstractContextManager[object]]


@dataclass(frozen=True)
class Restored:
    """`places` has where each piece went, and `kept` where what it replaced now lies."""

    backup: Summary
    places: dict[Piece, Path]
    kept: list[Path]
    warnings: list[str]


class Restoration:
    """One restore of the `wanted` pieces from `file`, which is an archive or the folder of a second copy."""

    def __init__(self, location: Location, loaded: Loaded, file: Path, wanted: Collection[Piece]) -> None:
        self._file = file
        self._copy = folders.read_copy(file)
        self._pieces = self._copy.pieces().intersection(wanted) if self._copy else frozenset(wanted)
        if not self._pieces:
            raise NotFound(f"The copy in {file} holds no {' or '.join(sorted(set(wanted)))}; nothing was changed.")
        self._location = location
        self._settings = loaded.settings
        self._state_file = location.state / "state.db"
        self._parts = location.state / "restoring"
        self._stamp = time.strftime("%Y-%m-%d-%H%M%S")
        self._kept = unused(location.state / "replaced" / self._stamp)
        self._folder: NotesFolder | None = None
        if Piece.NOTES in self._pieces:
            self._folder = choose_folder(location, loaded.settings.knowledge.folder, is_trusted=is_users_choice(loaded))

    def run(self, stopped: Stopped, on_progress: OnProgress, *, force: bool) -> Restored:
        if self._copy is None:
            read_header(self._file)
        self._location.make_state_folder()
        with self._alone():
            if is_interrupted(self._location):
                with stopped():
                    finish_interrupted(self._location)
            self._refuse_to_replace(force)
            try:
                unpacked = self._stage(on_progress)
                with stopped():
                    self._refuse_to_replace(force)
                    return self._put_in_place(unpacked)
            except OSError as error:
                outcome = "`sidecar up` finishes it" if is_interrupted(self._location) else "nothing was replaced"
                raise SidecarError(
                    f"The restore failed ({error}), and {outcome}; check the permissions and the free space."
                ) from None
            finally:
                if not is_interrupted(self._location):
                    self._clear_stage()

    @contextmanager
    def _alone(self) -> Iterator[None]:
        try:
            held = FileLock(self._location.state / "restoring.lock", mode=0o600).acquire(timeout=0)
        except Timeout:
            raise Conflict("Another restore is at work in this repository; wait until it has finished.") from None
        with held:
            yield

    def _refuse_to_replace(self, force: bool) -> None:
        folder = self._folder
        if folder is not None and os.path.ismount(folder.path):
            raise InvalidRequest(
                f"The knowledge folder {folder.path} is a mount point, which cannot be moved aside; "
                "restore where it is a plain folder, or pass --only state --only prose."
            )
        present = [self._state_file] if Piece.STATE in self._pieces and self._state_file.exists() else []
        if folder is not None and _holds_anything(folder):
            present.append(folder.path)
        if present and not force:
            raise Conflict(
                f"Restoring would replace {' and '.join(map(str, present))}; "
                "pass --force, which keeps what it replaces."
            )

    def _notes_swap(self, folder: NotesFolder) -> Swap:
        """Notes are staged and kept out of the worktree's sight if a rename can reach there, else beside the folder."""
        location, path = self._location, folder.path
        is_near = path.is_relative_to(location.main) and location.main.stat().st_dev == location.state.stat().st_dev
        if is_near or path.is_relative_to(location.state):
            return Swap(self._parts / "notes", path, self._kept / "notes")
        kept = unused(path.with_name(f"{path.name}.replaced-{self._stamp}"))
        return Swap(path.with_name(f".{path.name}.restoring"), path, kept)

    def _clear_stage(self) -> None:
        for staged in (self._parts, *([self._notes_swap(self._folder).staged] if self._folder else [])):
            remove_tree(staged, ignore_errors=True)

    def _stage(self, on_progress: OnProgress) -> Unpacked:
        self._clear_stage()
        make_private_folder(self._parts)
        folder = self._folder
        notes = self._notes_swap(folder).staged if folder else None
        if notes is not None:
            notes.mkdir(parents=True)
        with tempfile.TemporaryDirectory(dir=self._parts) as scratch:
            file = pack(self._copy, self._pieces, Path(scratch)) if self._copy else self._file
            unpacked = unpack_checked(file, self._parts, notes, on_progress)
        if folder is not None and notes is not None:
            on_progress("Laying out the notes", 0, 0)
            lay_out(notes, unpacked.git_dir, unpacked.header.history.head, unpacked.contents.notes)
            _join_to_history(folder, notes, unpacked.git_dir)
        return replace(unpacked, summary=replace(unpacked.summary, file=printable(str(self._file))))

    def _put_in_place(self, unpacked: Unpacked) -> Restored:
        location, folder = self._location, self._folder
        places: dict[Piece, Path] = {}
        swaps: list[Swap] = []
        warnings: list[str] = []
        if Piece.STATE in self._pieces:
            places[Piece.STATE] = self._state_file
            swaps.append(Swap(unpacked.state, self._state_file, self._kept / self._state_file.name))
            warnings += [_TEAM_DATABASE] if self._settings.state.url else []
            is_final = self._copy is not None and self._copy.record.is_final
            default = self._settings.access.local_agents
            warnings += carry_over(unpacked.state, self._later_states(), default, trusts_local_grants=is_final)
            self._record(State(unpacked.state), unpacked.summary)
        if folder is not None:
            places[Piece.NOTES] = folder.path
            restored_history = unpacked.git_dir if folder.history else self._notes_swap(folder).staged / ".git"
            carry_record(folder.history or folder.pointer, restored_history)
            if folder.history is not None:
                swaps.append(Swap(unpacked.git_dir, folder.history, self._kept / unpacked.git_dir.name))
            swaps.append(self._notes_swap(folder))
            folder.hide()
            remove_index(location.state / NOTE_INDEX_NAME)
            warnings += [_REMOTE] if self._settings.knowledge.remote else []
        if Piece.PROSE in self._pieces:
            places[Piece.PROSE] = location.index_file
            warnings += import_prose(unpacked.prose, location.index_file)
        swap_in(location, swaps)
        if folder is not None and folder.history is not None:
            with suppress(OSError):  # So that git works in the notes that were kept.
                replace(folder, path=swaps[-1].kept, history=swaps[-2].kept).point_to_history()
        if Piece.STATE not in self._pieces:
            try:
                self._record(state_for(location, self._settings.state), unpacked.summary)
            except SidecarError as error:
                warnings.append(f"The restore has no audit record: {error}")
        return Restored(unpacked.summary, places, [swap.kept for swap in swaps if swap.kept.exists()], warnings)

    def _later_states(self) -> list[LaterState]:
        """The state in use comes first. Beside a team's, `state.db` is one that was left behind."""
        location, is_in_team = self._location, self._settings.state.url is not None
        found = [LaterState(self._state_file, may_lag=is_in_team)]
        if is_in_team:
            with suppress(SidecarError), opened(state_for(location, self._settings.state)) as team:
                team.copy_to(self._parts / "team.db")
                found.insert(0, LaterState(self._parts / "team.db"))
        is_final = (location.state / folders.FINAL_MARK).exists() and not is_in_team
        for copy in folders.copies_of(location):
            is_complete = is_final and copy.record.is_final and not copy.record.is_superseded
            found.append(LaterState(copy.folder / folders.STATE, may_lag=not is_complete))
        return found

    def _record(self, state: State, summary: Summary) -> None:
        details = {"made": summary.created_at, "head": summary.head, "pieces": sorted(self._pieces)}
        with opened(state), state.writing() as connection:
            Audit(state).record(connection, Event(OWNER, "backup.restore", summary.file, details=details))


def _holds_anything(folder: NotesFolder) -> bool:
    """`sidecar init` makes a folder for each space, and those alone are nothing to lose."""
    has_files = any(set(files) - {".git"} for _, _, files in os.walk(folder.path))
    return has_files or (folder.history is not None and folder.history.exists())


def _join_to_history(folder: NotesFolder, staged: Path, git_dir: Path) -> None:
    """The repository that is replaced hands on what no backup holds: its remotes, hooks and own ignore rules."""
    former = folder.history or folder.pointer
    if former.is_dir() and has_sound_settings(former):
        shutil.copy(former / "config", git_dir)
        remove_tree(git_dir / "info")
        for name in ("hooks", "info"):
            if (former / name).is_dir():
                shutil.copytree(former / name, git_dir / name, symlinks=True, dirs_exist_ok=True)
    if folder.path.is_dir():
        shutil.copymode(folder.path, staged)
    if folder.history is None:
        shutil.move(git_dir, staged / ".git")
    else:
        (staged / ".git").write_bytes(os.fsencode(f"gitdir: {way_to(folder.history, folder.path)}\n"))
