"""Gives a new clone the notes and the state of an earlier clone of its repository, if that one has gone.

A copy that may belong here, by its path or its first commit, is only named.

The daemon's lock is held, and nothing is open yet. The copy becomes the new clone's first, so after a kill the next
start goes on with it. Every daemon's start imports this, so the backup code is loaded only when there is a copy.
"""

import os
import shutil
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from sidecar.api.backup import Piece
from sidecar.backup.second_copy import folders
from sidecar.backup.second_copy.folders import Copy
from sidecar.backup.swap import finish_interrupted, is_interrupted
from sidecar.client.location import Location
from sidecar.config.load import load_settings
from sidecar.errors import SidecarError
from sidecar.git.identity import Identity, first_commits_of, origin_of
from sidecar.notes.storage.folder import NotesFolder, folder_of
from sidecar.system.shells import for_shell
from sidecar.text import counted

# The daemon of a clone that was just deleted is still making its last copy.
_LAST_COPY_SECONDS = 15


def recover(location: Location) -> None:
    """Leaves a notice of what it did, or could not do. Only a mistake in the settings is raised."""
    unfinished = location.state / "recovering"
    if not unfinished.exists() and not _is_new(location):
        return
    load_settings(location, os.environ)
    notice: list[str] = []
    try:
        copy = folders.current_copy(location) or _take_copy(location, unfinished, notice)
        if copy is not None:
            notice[:0] = _bring_back(location, copy)
    except (SidecarError, OSError) as error:
        notice.append(
            f"An earlier clone's notes and tasks were not brought back ({error}); see `sidecar projects list`."
        )
    with suppress(OSError):
        if notice:
            folders.leave_notice(location, notice)
        unfinished.unlink(missing_ok=True)


def _is_new(location: Location) -> bool:
    is_used = any((location.state / name).exists() for name in (folders.CHECKOUT_ID, folders.STATE))
    return not is_used and not is_interrupted(location)


def _take_copy(location: Location, unfinished: Path, notice: list[str]) -> Copy | None:
    """That of the same path, or else the newest."""
    left = [copy for copy in folders.all_copies() if not copy.record.is_superseded and not copy.record.has_checkout()]
    if not left:
        return None
    here, own = str(location.main), Identity(origin_of(location), first_commits_of(location))
    left.sort(key=lambda copy: (copy.record.path == here, copy.copied_at()), reverse=True)
    taken = None
    for copy in left:
        was_here = copy.record.path == here
        is_same = own.is_same_as(copy.record.identity, at_same_path=was_here)
        if not (was_here or is_same or own.shares_history_with(copy.record.identity)):
            continue
        from sidecar.backup.second_copy.write import has_content

        with suppress(Timeout), FileLock(copy.folder / folders.LOCK, mode=0o600).acquire(_LAST_COPY_SECONDS):
            if is_same and taken is None and has_content(copy) and (taken := _adopt(location, copy, unfinished)):
                continue
        if has_content(copy):
            notice.append(
                f"The notes and tasks of {copy.record.path}, which has gone, were left in their copy; "
                f"if they belong here, run `sidecar restore {for_shell([copy.folder.as_posix()])} --force`."
            )
    return taken


def _adopt(location: Location, seen: Copy, unfinished: Path) -> Copy | None:
    """The old checkout, should it return, has its own notes and state still, and makes itself a new copy."""
    with folders.assigning():
        copy = folders.read_copy(seen.folder)
        if copy is None or copy.record.has_checkout():
            return None
        unfinished.write_bytes(os.fsencode(copy.record.path))
        record = replace(copy.record, checkout=folders.new_checkout_id(location))
        return copy.with_record(folders.placed(record, location))


def _bring_back(location: Location, copy: Copy) -> list[str]:
    """Each piece by itself, so that damage to one does not cost the other."""
    from sidecar.backup.restore import Restoration
    from sidecar.backup.restrictions import RIGHTS, LaterState

    finish_interrupted(location)
    brought, warnings = [], []
    settings = location.state / folders.SETTINGS
    has_settings = (copy.folder / folders.SETTINGS).exists()
    if has_settings and settings.exists():
        warnings.append(f"The earlier clone's own settings were not applied, since {settings} exists.")
    elif has_settings:
        shutil.copy2(copy.folder / folders.SETTINGS, settings)
    loaded = load_settings(location, os.environ)
    for piece in (each for each in Piece if each in copy.pieces()):
        try:
            folder = None
            if piece is Piece.NOTES:
                folder = folder_of(location, loaded)
                if _has_history(folder):
                    continue
            elif loaded.settings.state.url or (location.state / folders.STATE).exists():
                continue
            restoration = Restoration(location, loaded, copy.folder, [piece])
            restored = restoration.run(nullcontext, lambda *_: None, force=True)
            if folder is None:
                warnings += [line for line in restored.warnings if line != RIGHTS]
                tasks = LaterState(location.state / folders.STATE).rows("SELECT count(*) AS count FROM tasks")
                brought.append(counted(tasks[0]["count"], "task"))
            else:
                notes = restored.backup.notes - _held_back(copy, loaded.settings.limits.note_bytes)
                brought.insert(0, counted(notes, "note"))
                warnings += _put_back_saves(restored.kept, folder)
        except (SidecarError, OSError) as error:
            warnings.append(f"The {piece} in {copy.folder} could not be brought back: {error}")
    earlier = os.fsdecode((location.state / "recovering").read_bytes())
    said = f"Restored {' and '.join(brought)} from the second copy of the earlier clone at {earlier}, which has gone."
    return [said, *warnings] if brought else warnings


def _held_back(copy: Copy, largest: int) -> int:
    """How many of the copy's files are named like notes, but were never committed and will not be."""
    from sidecar.backup.note_files import NoteFiles
    from sidecar.git.notes.pack import files_at, head_of
    from sidecar.notes.paths import is_note
    from sidecar.notes.storage.head import Unfit, fit_text

    history, files = copy.folder / folders.HISTORY, copy.folder / folders.FILES
    head, _ = head_of(history)
    held = 0
    for path in filter(is_note, set(NoteFiles(files, {}).files).difference(files_at(history, head))):
        try:
            with (files / path).open("rb") as file:
                fit_text(file.read(largest + 1), largest)
        except Unfit:
            held += 1
    return held


def _has_history(folder: NotesFolder) -> bool:
    """As a vault has that outlived the clone."""
    from sidecar.git.notes.pack import head_of

    return folder.is_laid_out() if folder.history is None else head_of(folder.history)[0] is not None


def _put_back_saves(kept: list[Path], folder: NotesFolder) -> list[str]:
    """Files that were saved in the folder before this first start stay, unless the copy has one of that name."""
    from sidecar.backup.note_files import NoteFiles

    warnings = []
    for former in (each for each in kept if not (each / "HEAD").exists()):
        for path in NoteFiles(former, {}).files:
            if os.path.lexists(folder.path / path):
                warnings.append(f"The copy has {path} too, so the one that was here is kept as {former / path}.")
            else:
                (folder.path / path).parent.mkdir(parents=True, exist_ok=True)
                (former / path).rename(folder.path / path)
    return warnings
