"""Packs a second copy as an archive, so that it comes back through the same checks and renames as a backup."""

from pathlib import Path

import sidecar
from sidecar.api.backup import Piece
from sidecar.audit.write import moment
from sidecar.backup import format
from sidecar.backup.archive import writing
from sidecar.backup.create import sync_marks
from sidecar.backup.format import FolderListing, Header
from sidecar.backup.note_files import NoteFiles
from sidecar.backup.second_copy import folders
from sidecar.backup.second_copy.folders import Copy
from sidecar.backup.verify import opened
from sidecar.git.notes.pack import Tips, files_at, head_of, read_tips, write_pack
from sidecar.git.notes.repository import create_repository
from sidecar.store.state.database import State
from sidecar.text import printable


def pack(copy: Copy, pieces: frozenset[Piece], scratch: Path) -> Path:
    """Gives the archive, which is in `scratch`. All but `pieces` are empty there."""
    state, git_dir, files = (copy.folder / name for name in (folders.STATE, folders.HISTORY, folders.FILES))
    if Piece.STATE not in pieces:
        with opened(State(state := scratch / format.STATE)):
            pass
    head, branch = head_of(git_dir) if Piece.NOTES in pieces else (None, None)
    if head is None:
        create_repository(git_dir := scratch / folders.HISTORY)
    tips = read_tips(git_dir, head, branch) if head else Tips(None, None, {})
    write_pack(git_dir, tips, scratch / format.HISTORY)
    (scratch / format.PROSE).touch()
    uncommitted = NoteFiles(files, {}).files if Piece.NOTES in pieces else []
    when, places = copy.copied_at(), (printable(copy.record.path), printable(str(copy.folder)))
    header = Header(format.FORMAT, sidecar.__version__, moment(when), *places, tips, None, sync_marks(git_dir))
    with writing(file := scratch / "copy.tar.gz") as archive:
        archive.describe(format.HEADER, header, when)
        archive.add(format.STATE, state)
        for name in (format.HISTORY, format.PROSE):
            archive.add(name, scratch / name)
        for path in uncommitted:
            archive.add(format.NOTES + path, files / path)
        archive.finish(
            FolderListing(dict.fromkeys(files_at(git_dir, head).keys() - set(uncommitted), when), {}, (), ()), when
        )
    return file
