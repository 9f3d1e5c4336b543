"""Writes and reads the archive file: a gzipped tar of plain files, streamed, so that its size costs no memory.

Reading trusts nothing: it takes only the members that the format names, and compares each with its recorded digest.
"""

import gzip
import hashlib
import io
import json
import os
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import IO, TypeVar

from pydantic import TypeAdapter

from sidecar.backup import format
from sidecar.backup.format import Contents, FolderListing, Header
from sidecar.client.socket import OnProgress
from sidecar.errors import InvalidRequest, NotFound
from sidecar.system.paths import can_be_held
from sidecar.text import clip, printable

_CHUNK_BYTES = 1 << 18
_LARGEST_DESCRIPTION = 256 << 20
# Most of the bytes are packs and attachments, which no higher level makes smaller.
_COMPRESSION = 3
_PARTS = (format.STATE, format.HISTORY, format.PROSE)

T = TypeVar("T")


class BadArchive(InvalidRequest):
    def __init__(self, file: Path, fault: str) -> None:
        super().__init__(f"{file} is damaged or was altered ({clip(printable(fault), 300)}); use another backup.")


class ArchiveWriter:
    def __init__(self, tar: tarfile.TarFile) -> None:
        self._tar = tar
        self._digests: dict[str, str] = {}

    def add(self, name: str, source: Path) -> None:
        """`source` is a copy that nobody else writes."""
        with source.open("rb") as file:
            status = os.fstat(file.fileno())
            self._add(name, file, 0o700 if status.st_mode & 0o100 else 0o600, status.st_mtime)

    def describe(self, name: str, value: Header | Contents, when: float) -> None:
        self._add(name, io.BytesIO(json.dumps(asdict(value), indent=1).encode()), 0o600, when)

    def finish(self, listing: FolderListing, when: float) -> None:
        self.describe(format.CONTENTS, Contents(dict(self._digests), listing), when)

    def _add(self, name: str, file: io.BufferedIOBase, mode: int, when: float) -> None:
        self._digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
        member = tarfile.TarInfo(name)
        member.size = file.seek(0, os.SEEK_END)
        member.mode = mode
        member.mtime = int(when)
        file.seek(0)
        self._tar.addfile(member, file)


@contextmanager
def writing(path: Path) -> Iterator[ArchiveWriter]:
    """Makes a new file that only its owner can read, which is on the disk when the block ends."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        with (
            gzip.GzipFile("", "wb", _COMPRESSION, file) as packed,
            tarfile.open(fileobj=packed, mode="w", format=tarfile.PAX_FORMAT, encoding="utf-8") as tar,
        ):
            yield ArchiveWriter(tar)
        file.flush()
        os.fsync(file.fileno())


def read_header(file: Path) -> Header:
    with _reading(file) as (tar, _):
        return _header_of(file, tar)[0]


def unpack(file: Path, parts: Path, notes: Path | None, on_progress: OnProgress) -> tuple[Header, Contents]:
    """Puts the state, the history and the prose into `parts`, and the uncommitted files into `notes` if given."""
    size = file.stat().st_size if file.exists() else 0
    with _reading(file) as (tar, position):
        header, digest = _header_of(file, tar)
        digests = {format.HEADER: digest}
        while (member := tar.next()) is not None and member.name != format.CONTENTS:
            if member.name in digests:
                raise BadArchive(file, f"it has {member.name} twice")
            place = _place_of(file, member, parts, notes)
            digests[member.name] = _extract(tar, member, place, lambda: on_progress("Checking", position(), size))
        if member is None:
            raise BadArchive(file, "it is cut short")
        contents = _parse(file, Contents, json.loads(_description(file, tar, member)))
        if tar.next() is not None:
            raise BadArchive(file, f"it goes on after {format.CONTENTS}")
        # gzip compares its own checksum only at the very end.
        while tar.fileobj.read(_CHUNK_BYTES):
            pass
    _compare(file, digests, contents)
    return header, contents


@contextmanager
def _reading(file: Path) -> Iterator[tuple[tarfile.TarFile, Callable[[], int]]]:
    if file.is_dir():
        raise InvalidRequest(f"{file} is a folder; name a backup, or restore a copy from `sidecar projects list`.")
    if not file.is_file():
        raise NotFound(f"There is no file {file}; name one that `sidecar backup` made.")
    with ExitStack() as stack:
        raw = stack.enter_context(file.open("rb"))
        packed = stack.enter_context(gzip.GzipFile(fileobj=raw))
        try:
            try:
                tar = stack.enter_context(tarfile.open(fileobj=packed, mode="r|", encoding="utf-8"))
            except (gzip.BadGzipFile, tarfile.TarError):
                raise _foreign(file) from None
            yield tar, raw.tell
        except EOFError:
            raise BadArchive(file, "it is cut short") from None
        except (gzip.BadGzipFile, tarfile.TarError, zlib.error, ValueError, OverflowError, RecursionError) as error:
            raise BadArchive(file, str(error)) from None


def _foreign(file: Path) -> InvalidRequest:
    return InvalidRequest(f"{file} is not a Sidecar backup; name a file that `sidecar backup` made.")


def _header_of(file: Path, tar: tarfile.TarFile) -> tuple[Header, str]:
    member = tar.next()
    if member is None or member.name != format.HEADER:
        raise _foreign(file)
    data = _description(file, tar, member)
    fields = json.loads(data)
    number = fields.get("format") if isinstance(fields, dict) else None
    if not isinstance(number, int) or number < 1:
        raise BadArchive(file, "it names no format")
    if number > format.FORMAT:
        raise InvalidRequest(
            f"{file} was made by a newer Sidecar (format {number}, and this one knows up to {format.FORMAT}); "
            "upgrade Sidecar, then try again."
        )
    header = _parse(file, Header, fields)
    datetime.fromisoformat(header.created_at)  # Raises for what is no time.
    return header, hashlib.sha256(data).hexdigest()


def _description(file: Path, tar: tarfile.TarFile, member: tarfile.TarInfo) -> bytes:
    if not member.isreg() or member.size > _LARGEST_DESCRIPTION:
        raise BadArchive(file, f"{member.name} is not a plain file of a likely size")
    return _content(tar, member).read()


def _parse(file: Path, kind: type[T], fields: object) -> T:
    try:
        return TypeAdapter(kind).validate_python(fields)
    except ValueError:
        raise BadArchive(file, f"its {kind.__name__.lower()} cannot be read") from None


def _content(tar: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes]:
    return tar.extractfile(member) or io.BytesIO()


def _place_of(file: Path, member: tarfile.TarInfo, parts: Path, notes: Path | None) -> Path | None:
    path = member.name.removeprefix(format.NOTES)
    is_note = path != member.name and format.is_plain_path(path)
    if member.type != tarfile.REGTYPE or not (is_note or member.name in _PARTS):
        raise BadArchive(file, f"{member.name} has no place in a backup")
    if not is_note:
        return parts / member.name
    if notes and not can_be_held(path):
        raise InvalidRequest(
            f"{file} has the uncommitted file `{printable(path)}`, whose name Windows cannot hold; "
            "rename it where the backup was made, and make another."
        )
    return notes / path if notes else None


def _extract(tar: tarfile.TarFile, member: tarfile.TarInfo, place: Path | None, on_chunk: Callable[[], None]) -> str:
    digest = hashlib.sha256()
    content = _content(tar, member)
    with ExitStack() as stack:
        copy = stack.enter_context(create_file(place, bool(member.mode & 0o100), member.mtime)) if place else None
        while chunk := content.read(_CHUNK_BYTES):
            on_chunk()
            digest.update(chunk)
            if copy is not None:
                copy.write(chunk)
    return digest.hexdigest()


@contextmanager
def create_file(path: Path, is_executable: bool, modified_at: float) -> Iterator[IO[bytes]]:
    """A new file, with its folders. It never writes through a link or over another file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o777 if is_executable else 0o666)) as file:
        yield file
    os.utime(path, (modified_at, modified_at))


def _compare(file: Path, found: dict[str, str], contents: Contents) -> None:
    for name in sorted({*found, *contents.sha256, *_PARTS}):
        if name not in found:
            raise BadArchive(file, f"{name} is missing")
        if found[name] != contents.sha256.get(name):
            raise BadArchive(file, f"{name} is not as it was written")
    listing = contents.notes
    paths = {*listing.unchanged, *listing.links, *listing.folders}
    paths |= {name.removeprefix(format.NOTES) for name in found if name.startswith(format.NOTES)}
    for path in sorted(paths):
        folders = (path[:end] for end, letter in enumerate(path) if letter == "/")
        if not format.is_plain_path(path) or any(folder in listing.links for folder in folders):
            raise BadArchive(file, f"{path} leads out of the knowledge folder")
