"""Prose on its way between the index and an archive, where it is lines of JSON and owes nothing to the index's form."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from sidecar.store.brain_index import Index
from sidecar.system.sqlite_address import sqlite_address

_ALL_PROSE = """
SELECT fingerprint, record, group_concat(digest) FROM contents JOIN prose USING (fingerprint) GROUP BY fingerprint
"""


def export_prose(index_file: Path, target: Path) -> list[str]:
    """Gives warnings. Prose can be made again, so a damaged index must not cost the backup of all else."""
    with target.open("w", encoding="utf-8") as lines:
        if not index_file.exists():
            return []
        try:
            with closing(sqlite3.connect(sqlite_address(index_file, "mode=ro"), uri=True)) as index:
                for fingerprint, record, digests in index.execute(_ALL_PROSE):
                    line = {"fingerprint": fingerprint, "digests": digests.split(","), "edition": json.loads(record)}
                    print(json.dumps(line), file=lines)
        except (sqlite3.Error, ValueError) as error:
            return [f"The prose cannot be read from {index_file.name} ({error}), so the backup lacks some or all."]
    return []


def count_prose(source: Path) -> int:
    """Raises `ValueError` for a line that is not prose."""
    return sum(1 for _ in _read(source))


def import_prose(source: Path, index_file: Path) -> list[str]:
    """Adds what the index lacks and replaces nothing, then gives warnings. The daemon must be down."""
    with closing(Index(index_file)) as index:
        is_richer = False
        for fingerprint, digests, record in _read(source):
            for digest in digests:
                if index.prose_by_digest(digest) is None:
                    index.save_prose(digest, fingerprint, index.prose_by_fingerprint(fingerprint) or record)
                    is_richer = True
        # Prose is looked up when a file is examined, and a file that is on record is not examined again.
        for root in index.worktrees() if is_richer else ():
            index.remove_worktree(root)
            index.add_worktree(root)
        return [index.problem] if index.problem else []


def _read(source: Path) -> Iterator[tuple[str, list[str], bytes]]:
    with source.open(encoding="utf-8") as lines:
        for line in lines:
            match json.loads(line):
                case {"fingerprint": str(fingerprint), "digests": list(digests), "edition": dict(edition)}:
                    yield fingerprint, list(map(str, digests)), json.dumps(edition).encode()
                case _:
                    raise ValueError("a line is not prose")
