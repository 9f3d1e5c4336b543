"""What a worktree knew at one moment besides its entries, so that a restart reads only the files that differ.

Nothing in it is taken on trust: it serves only the very code that wrote it, only entries that are still as they were,
and only files that still have their stamps. Without one, a start hashes every file and builds the graph again.
"""

import marshal
import zlib
from dataclasses import dataclass, field
from typing import Any, Self


@dataclass
class Snapshot:
    """Its values are of built-in types alone, which `marshal` reads several times faster than any checked format."""

    # The import graph: its files, each with its entry's digest if it has one; its manifests; and what it worked out.
    files: dict[str, str] = field(default_factory=dict)
    manifests: dict[str, str] = field(default_factory=dict)
    links: Any = None
    # What was found: a checksum of each entry, each doc's digest and time, why files were skipped, and other code.
    checksums: dict[str, int] = field(default_factory=dict)
    docs: dict[str, tuple[str, float]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    other_code: dict[str, str] = field(default_factory=dict)
    # Under which settings, and from which stamps of sources and of brain files.
    settings: str = ""
    stamps: dict[str, tuple[int, ...]] = field(default_factory=dict)
    brain_stamps: dict[str, tuple[int, ...]] = field(default_factory=dict)
    # The sources whose brain files may not say what is known.
    unwritten: set[str] = field(default_factory=set)
    shown_to_git: frozenset[str] = frozenset()

    def packed(self) -> bytes:
        return zlib.compress(marshal.dumps(vars(self)), 1)

    @classmethod
    def unpacked(cls, data: bytes | None) -> Self:
        """An empty one in place of one that is missing, or that fails zlib's checksum."""
        try:
            return cls(**marshal.loads(zlib.decompress(data or b"")))
        except zlib.error:
            return cls()
