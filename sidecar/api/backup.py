"""Taking a backup, and what is told of backups. Checking and restoring one need no daemon."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from sidecar.api.operation import Operation


class Piece(StrEnum):
    """A part of a backup that can be restored alone."""

    STATE = "state"
    NOTES = "notes"
    PROSE = "prose"


@dataclass(frozen=True)
class Summary:
    """What checking an archive has found. `audit_fault` is None if the chain of its audit log holds."""

    file: str
    bytes: int
    format: int
    created_at: str
    repository: str
    knowledge_folder: str
    notes: int
    uncommitted_files: int
    commits: int
    head: str | None
    audit_records: int
    audit_checkpoint: str
    audit_fault: str | None
    prose: int
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class BackupReport:
    """The daily backups. `latest` is the newest that is known to be in `folder`, and `kept` counts them."""

    folder: str | None = None
    latest: Path | None = None
    kept: int = 0


class TakeBackup(Operation[Summary], name="backup", needs_state=False):
    """Saves the state, the notes and the prose in a verified archive. With `force` it replaces `file`."""

    file: str
    force: bool = False
