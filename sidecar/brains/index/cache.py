"""Keeps entries and prose in the index. Prose is found by content, whatever the file's name, branch or worktree."""

import time
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from sidecar.brains.index.entry import Entry
from sidecar.brains.index.snapshot import Snapshot
from sidecar.brains.prose.text import Prose
from sidecar.store.brain_index import Index, prose_in
from sidecar.syntax.facts import Shape
from sidecar.system.code_stamp import LOADED_CODE

_UNUSED_PROSE_SECONDS = 365 * 24 * 3600

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Edition:
    """Prose with what the next edit needs: the digest of each unit that it covers, and how far it has drifted.

    `patched_bytes` and `patches` count the partial updates since the model last read the whole file.
    """

    prose: Prose
    units: dict[str, str]
    patched_bytes: int = 0
    patches: int = 0


def unit_digests(shape: Shape) -> dict[str, str]:
    return {unit.name: unit.digest[:16] for unit in shape.units}


class EntryCache:
    """Entries and prose as records of the index. Safe to use from any thread."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self._entries = TypeAdapter(Entry)
        self._editions = TypeAdapter(Edition)

    def entries(self, root: str) -> Iterator[tuple[Entry, int]]:
        """Each with its checksum."""
        for record in self.index.files(root).values():
            if entry := _parse(self._entries, record):
                yield entry, zlib.crc32(record)

    def save_entries(self, root: str, entries: Mapping[str, Entry | None]) -> None:
        if entries:
            records = {path: self._record(entry) if entry else None for path, entry in entries.items()}
            self.index.save_files(root, records)

    def checksum(self, entry: Entry) -> int:
        return zlib.crc32(self._record(entry))

    def snapshot(self, root: str) -> Snapshot:
        return Snapshot.unpacked(self.index.snapshot(root, LOADED_CODE))

    def save_snapshot(self, root: str, snapshot: Snapshot) -> None:
        if snapshot != self.snapshot(root):
            self.index.save_snapshot(root, LOADED_CODE, snapshot.packed())

    def by_digest(self, digest: str) -> Edition | None:
        return _parse(self._editions, self.index.prose_by_digest(digest))

    def by_fingerprint(self, fingerprint: str) -> Edition | None:
        return _parse(self._editions, self.index.prose_by_fingerprint(fingerprint))

    def in_indexes(self, files: Iterable[Path], fingerprint: str) -> list[Edition]:
        """What the daemons of those index files have for this content."""
        return list(filter(None, (_parse(self._editions, prose_in(file, fingerprint)) for file in files)))

    def save(self, digest: str, edition: Edition) -> None:
        record = self._editions.dump_json(edition)
        self.index.save_prose(digest, edition.prose.fingerprint, record)

    def prune(self, fingerprints_in_use: Collection[str]) -> None:
        self.index.prune_prose(fingerprints_in_use, time.time() - _UNUSED_PROSE_SECONDS)

    def _record(self, entry: Entry) -> bytes:
        return self._entries.dump_json(entry, exclude_defaults=True)


def _parse(adapter: TypeAdapter[T], record: bytes | None) -> T | None:
    """A record that cannot be read is as good as lost, and will be made again."""
    try:
        return None if record is None else adapter.validate_json(record)
    except ValidationError:
        return None
