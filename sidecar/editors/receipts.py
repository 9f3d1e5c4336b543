"""Remembers what each file held before `connect`, so that `disconnect` can restore the very bytes.

The receipts lie in the state folder, readable by this user alone, since editors' settings can hold keys.
"""

import hashlib
import json
from base64 import b64decode, b64encode
from dataclasses import dataclass
from pathlib import Path

from sidecar.client.location import Location
from sidecar.files import replace_file
from sidecar.system.paths import way_to


def digest(data: bytes | None) -> str:
    return hashlib.sha256(data or b"").hexdigest()


@dataclass(frozen=True)
class Receipt:
    """`original` is None for a file that did not exist; `written` is the digest of what `connect` left."""

    original: bytes | None
    written: str


class Receipts:
    """Lost or damaged receipts count as none: Sidecar's part is then taken out by its marks."""

    def __init__(self, location: Location) -> None:
        self._location = location
        self._file = location.state / "connected.json"
        try:
            stored = json.loads(self._file.read_bytes())
            self._folders = set(map(str, stored["folders"]))
            self._files = {
                name: Receipt(None if original is None else b64decode(original), written)
                for name, (original, written) in stored["files"].items()
            }
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            self._folders, self._files = set(), {}

    def of(self, path: Path) -> Receipt | None:
        return self._files.get(self._name(path))

    def keep(self, path: Path, receipt: Receipt) -> None:
        """Call it before writing `path`: it also notes the folders that must be made."""
        self._files[self._name(path)] = receipt
        self._folders.update(self._name(folder) for folder in path.parents if not folder.exists())
        self._save()

    def settle(self, path: Path) -> None:
        """Forgets `path`, and removes the folders made for it once they are empty."""
        self._files.pop(self._name(path), None)
        for folder in path.parents:
            if self._name(folder) in self._folders and folder.is_dir() and not any(folder.iterdir()):
                folder.rmdir()
                self._folders.remove(self._name(folder))
        if self._file.exists():
            self._save()

    def _name(self, path: Path) -> str:
        return way_to(path, self._location.main)

    def _save(self) -> None:
        files = {
            name: [None if each.original is None else b64encode(each.original).decode(), each.written]
            for name, each in self._files.items()
        }
        self._location.make_state_folder()
        replace_file(self._file, json.dumps({"files": files, "folders": sorted(self._folders)}).encode(), mode=0o600)
