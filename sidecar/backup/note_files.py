"""The files of the knowledge folder: which of them the history lacks, and how the folder is laid out again.

Files are compared with their blobs byte for byte, with none of git's filters, so each comes back exactly as it was.
"""

import hashlib
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from sidecar.backup.archive import create_file
from sidecar.backup.format import FolderListing, is_plain_path
from sidecar.git.notes.pack import CommittedFile, files_at
from sidecar.git.notes.repository import NoteRepository
from sidecar.notes.storage.commit import SCRATCH_NAME
from sidecar.system.links import is_link
from sidecar.system.paths import can_be_held
from sidecar.text import printable


class NoteFiles:
    """One look at the folder. It follows no link, and says in `warnings` what it had to leave out."""

    def __init__(self, folder: Path, committed: Mapping[str, CommittedFile]) -> None:
        self._folder = folder
        self._committed = committed
        self._unchanged: dict[str, float] = {}
        self._links: dict[str, str] = {}
        self._folders: list[str] = []
        self.warnings: list[str] = []
        self.files = sorted(self._walk()) if folder.exists() else []

    def listing(self) -> FolderListing:
        return FolderListing(self._unchanged, self._links, tuple(sorted(self._folders)), tuple(self.warnings))

    def copy_if_uncommitted(self, path: str, copy: Path) -> bool:
        """A file that has gone since the look counts as deleted, and one that cannot be read as unchanged."""
        committed = self._committed.get(path)
        try:
            source = (self._folder / path).open("rb")
        except FileNotFoundError:
            return False
        except OSError as error:
            self._leave_out(path, f"cannot be read ({error.strerror})")
            return False
        with source:
            status = os.fstat(source.fileno())
            prefix = b"blob %d\0" % status.st_size
            if committed and hashlib.file_digest(source, lambda: hashlib.sha1(prefix)).hexdigest() == committed.blob:
                self._unchanged[path] = status.st_mtime
                return False
            source.seek(0)
            with create_file(copy, bool(status.st_mode & 0o100), status.st_mtime) as target:
                shutil.copyfileobj(source, target)
        return True

    def _walk(self) -> Iterator[str]:
        waiting = [""]
        while waiting:
            folder = waiting.pop()
            for entry in self._entries(folder):
                path = f"{folder}/{entry.name}" if folder else entry.name
                if path == ".git" or entry.name == SCRATCH_NAME:
                    continue
                if not is_plain_path(path):
                    self._leave_out(path, "belongs to another git repository, or has a name that git reserves")
                elif is_link(entry.path):
                    self._links[path] = os.readlink(entry.path)
                elif entry.is_dir():
                    self._folders.append(path)
                    waiting.append(path)
                elif entry.is_file():
                    yield path
                else:
                    self._leave_out(path, "is not a plain file")

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(self._folder / folder) as entries:
                return list(entries)
        except FileNotFoundError:
            return []
        except OSError as error:
            self._leave_out(folder or ".", f"cannot be read ({error.strerror})")
            return []

    def _leave_out(self, path: str, reason: str) -> None:
        self.warnings.append(f"{printable(path)} in the knowledge folder {reason}, so the backup lacks it.")
        for name in self._committed:
            if path in (name, ".") or name.startswith(f"{path}/"):
                self._unchanged[name] = self._folder.stat().st_mtime


def lay_out(folder: Path, git_dir: Path, head: str | None, listing: FolderListing) -> None:
    """Completes a folder that has the uncommitted files. Links come last, so that nothing is written through one.

    What this system cannot hold stays in the history alone, as it does after a sync.
    """
    committed = files_at(git_dir, head)
    repository = NoteRepository(git_dir)
    try:
        for path, modified_at in listing.unchanged.items():
            if not can_be_held(path):
                continue
            with create_file(folder / path, committed[path].is_executable, modified_at) as file:
                file.write(repository.read(committed[path].blob))
    finally:
        repository.close()
    for path in filter(can_be_held, (*listing.folders, *map(os.path.dirname, listing.links))):
        (folder / path).mkdir(parents=True, exist_ok=True)
    for path in filter(can_be_held, listing.links):
        (folder / path).symlink_to(listing.links[path])
