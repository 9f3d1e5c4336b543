"""Packs a second copy as an archive, so that it comes back through the same checks and renames as a backup."""

import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import sidecar
from sidecar.access.audit import moment
from sidecar.backup import copies, layout
from sidecar.backup.archive import writing
from sidecar.backup.checking import opened
from sidecar.backup.copies import Copy
from sidecar.backup.layout import Header, Listing
from sidecar.backup.note_files import Survey
from sidecar.backup.pieces import Piece
from sidecar.backup.taking import sync_marks
from sidecar.client.location import Location
from sidecar.errors import NotFound
from sidecar.git.note_pack import Tips, files_at, head_of, read_tips, write_pack
from sidecar.git.note_repository import create_repository
from sidecar.store.state.database import State
from sidecar.text import printable


def pieces_in(copy: Copy) -> frozenset[Piece]:
    files = {Piece.STATE: [copies.STATE], Piece.NOTES: [copies.HISTORY, copies.FILES]}
    return frozenset(piece for piece, names in files.items() if any((copy.folder / name).exists() for name in names))


@contextmanager
def packed(copy: Copy, wanted: Collection[Piece], location: Location) -> Iterator[tuple[Path, frozenset[Piece]]]:
    """The archive, and those of the `wanted` pieces that it has. The others are empty there."""
    pieces = pieces_in(copy).intersection(wanted)
    if not pieces:
        raise NotFound(f"The copy in {copy.folder} holds no {' or '.join(sorted(wanted))}; nothing was changed.")
    location.make_state_folder()
    with tempfile.TemporaryDirectory(prefix="packing-", dir=location.state) as name:
        yield _pack(copy, pieces, Path(name)), pieces


def _pack(copy: Copy, pieces: frozenset[Piece], scratch: Path) -> Path:
    state, git_dir, files = (copy.folder / name for name in (copies.STATE, copies.HISTORY, copies.FILES))
    if Piece.STATE not in pieces:
        with opened(State(state := scratch / layout.STATE)):
            pass
    head, branch = head_of(git_dir) if Piece.NOTES in pieces else (None, None)
    if head is None:
        create_repository(git_dir := scratch / copies.HISTORY)
    tips = read_tips(git_dir, head, branch) if head else Tips(None, None, {})
    write_pack(git_dir, tips, scratch / layout.HISTORY)
    (scratch / layout.PROSE).touch()
    uncommitted = Survey(files, {}).files if Piece.NOTES in pieces else []
    when, places = copy.copied_at(), (printable(copy.record.path), printable(str(copy.folder)))
    header = Header(layout.FORMAT, sidecar.__version__, moment(when), *places, tips, None, sync_marks(git_dir))
    with writing(file := scratch / "copy.tar.gz") as archive:
        archive.describe(layout.HEADER, header, when)
        archive.add(layout.STATE, state)
        for name in (layout.HISTORY, layout.PROSE):
            archive.add(name, scratch / name)
        for path in uncommitted:
            archive.add(layout.NOTES + path, files / path)
        archive.finish(
            Listing(dict.fromkeys(files_at(git_dir, head).keys() - set(uncommitted), when), {}, (), ()), when
        )
    return file
