"""What an archive holds, as docs/backup.md describes it. Every later release must go on reading each format here.

A field that an older release can do without may be added within a format, since readers pass over unknown ones.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from sidecar.api.actors import Actor
from sidecar.git.notes.pack import Tips

FORMAT = 1

HEADER = "sidecar-backup.json"
STATE = "state.db"
HISTORY = "history.pack"
PROSE = "prose.jsonl"
NOTES = "notes/"
CONTENTS = "contents.json"
# The files of the notes' git folder that say how far each remote had been synced.
SYNC_MARK = re.compile(r"sidecar\.sync-[0-9a-z]+")


@dataclass(frozen=True)
class Header:
    """The first member. Its paths are for people to read, and decide nothing. `series` marks a daily backup.

    Without `sync_marks`, a restore would push back commits that someone has since purged from the remote.
    """

    format: int
    sidecar: str
    created_at: str
    repository: str
    knowledge_folder: str
    history: Tips
    series: str | None = None
    sync_marks: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class FolderListing:
    """The knowledge folder, but for the files that are members. `unchanged` has the times of those as committed."""

    unchanged: Mapping[str, float]
    links: Mapping[str, str]
    folders: tuple[str, ...]
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Contents:
    """The last member, so that an archive without it is known to be cut short."""

    sha256: Mapping[str, str]
    notes: FolderListing


@dataclass(frozen=True)
class BackupRequest:
    """An archive to be written. `series` goes into its header."""

    actor: Actor
    target: Path
    overwrite: bool = False
    series: str | None = None


def is_plain_path(path: str) -> bool:
    """Whether a path stays below the folder that it is joined to, and out of git's own files."""
    names = path.replace("\\", "/").split("/")
    is_odd = any(name in ("", ".", "..") or name.rstrip(". ").lower() == ".git" for name in names)
    return not is_odd and "\0" not in path
