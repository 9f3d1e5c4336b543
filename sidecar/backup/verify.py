"""Proves an archive by unpacking it: its digests, the database's pages and audit chain, and each object of the history.

Taking a backup, checking one and restoring one all go through here, so what passes once can be restored.
"""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sidecar.api.audit import ChainCheck
from sidecar.api.backup import Summary
from sidecar.audit.verify import verify_chain
from sidecar.backup import format
from sidecar.backup.archive import BadArchive, unpack
from sidecar.backup.format import Contents, Header
from sidecar.backup.prose import count_prose
from sidecar.client.socket import OnProgress
from sidecar.errors import InvalidRequest, SidecarError
from sidecar.git.checkout import GitFailed
from sidecar.git.notes.pack import files_at, rebuild
from sidecar.notes.paths import is_note
from sidecar.store.state.database import State
from sidecar.store.state.migrate import MIGRATIONS, known_revisions
from sidecar.text import printable

# A full disk must not make a sound archive pass for a damaged one.
_OF_THE_DISK = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")


@dataclass(frozen=True)
class Unpacked:
    """The database is at this release's schema, and `git_dir` is a whole repository."""

    header: Header
    contents: Contents
    summary: Summary
    state: Path
    git_dir: Path
    prose: Path


def check(file: Path, on_progress: OnProgress) -> Summary:
    """Changes nothing, and needs no repository."""
    try:
        with tempfile.TemporaryDirectory(prefix="sidecar-check-") as scratch:
            return unpack_checked(file, Path(scratch), None, on_progress).summary
    except OSError as error:
        raise SidecarError(
            f"{file} could not be checked ({error.strerror or error}); see that it can be read, "
            "and that the temporary folder, which TMPDIR sets, has room for its contents."
        ) from None


def unpack_checked(file: Path, parts: Path, notes: Path | None, on_progress: OnProgress) -> Unpacked:
    """`parts` and `notes` are empty folders. A broken audit chain is reported, and left for the caller to judge."""
    header, contents = unpack(file, parts, notes, on_progress)
    state, git_dir, prose = parts / format.STATE, parts / "knowledge.git", parts / format.PROSE
    on_progress("Checking the state", 0, 0)
    verdict = _check_state(file, state)
    on_progress("Checking the history", 0, 0)
    commits = _check_history(file, header, contents, git_dir)
    try:
        editions = count_prose(prose)
    except ValueError:
        raise BadArchive(file, "its prose cannot be read") from None
    uncommitted = [name.removeprefix(format.NOTES) for name in contents.sha256 if name.startswith(format.NOTES)]
    summary = Summary(
        file=printable(str(file)),
        bytes=file.stat().st_size,
        format=header.format,
        created_at=header.created_at,
        repository=header.repository,
        knowledge_folder=header.knowledge_folder,
        notes=sum(map(is_note, (*contents.notes.unchanged, *uncommitted))),
        uncommitted_files=len(uncommitted),
        commits=commits,
        head=header.history.head,
        audit_records=verdict.records,
        audit_checkpoint=verdict.checkpoint,
        audit_fault=verdict.fault,
        prose=editions,
        warnings=contents.notes.warnings,
    )
    return Unpacked(header, contents, summary, state, git_dir, prose)


@contextmanager
def opened(state: State) -> Iterator[State]:
    state.open()
    try:
        state.wait_for_first_attempt()
        if not state.is_usable:
            raise SidecarError(str(state.problem))
        yield state
    finally:
        state.close()


def _check_state(file: Path, path: Path) -> ChainCheck:
    path.chmod(0o600)
    try:
        with closing(sqlite3.connect(path)) as database:
            (verdict,) = database.execute("PRAGMA integrity_check(1)").fetchone()
            if verdict != "ok":
                raise BadArchive(file, f"in its database, {verdict.splitlines()[-1]}")
            (revision,) = database.execute("SELECT max(version_num) FROM alembic_version").fetchone()
            database.execute("PRAGMA journal_mode = WAL")
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorname", "").startswith(_OF_THE_DISK):
            raise OSError(str(error)) from None
        raise BadArchive(file, f"its database cannot be read: {error}") from None
    known = known_revisions(MIGRATIONS)
    if revision not in known:
        raise InvalidRequest(
            f"{file} was made by a newer Sidecar (schema {revision}, and this one knows up to {known[-1]}); "
            "upgrade Sidecar, then try again."
        )
    with opened(State(path)) as state:
        return verify_chain(state)


def _check_history(file: Path, header: Header, contents: Contents, git_dir: Path) -> int:
    tips = header.history
    names = (*tips.objects, *tips.shallow)
    if not all(len(name) == 40 and name.isalnum() for name in names):
        raise BadArchive(file, "its header names something that is no commit")
    if tips.branch is not None and tips.references.get(tips.branch) != tips.head:
        raise BadArchive(file, "its branch is not at its head")
    pack = git_dir.with_name(format.HISTORY)
    try:
        commits = rebuild(git_dir, tips, pack)
        absent = contents.notes.unchanged.keys() - files_at(git_dir, tips.head).keys()
    except GitFailed as error:
        reason = str(error).rpartition(";")[0]
        raise SidecarError(
            f"The history in {file} cannot be rebuilt: {reason}; check the free space, or use another backup."
        ) from None
    if absent:
        raise BadArchive(file, f"its history lacks {min(absent)}")
    pack.unlink()
    for name, text in header.sync_marks.items():
        if not format.SYNC_MARK.fullmatch(name) or not text.isascii():
            raise BadArchive(file, f"{name} has no place in a backup")
        (git_dir / name).write_bytes(text.encode())
    return commits
