"""Ties a state folder that lies outside `.git` to its project, whose path alone does not tell it from a later one.

The state folder records the project's place, when its folder was made, and an id that the project carries too. The
time of making outlasts a rename and `git clean`; the id outlasts a move to another disk. A folder that has lost the id
and all that it held is another project. Finding changes nothing.
"""

import itertools
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from sidecar.files import read_plain_file, replace_file
from sidecar.system.file_times import made_at_ns

_RECORD = "project.json"
# The id stands in a comment of the file that hides it from git.
_ID_FILE = Path(".brain", "id", ".gitignore")
_FORMER_MARKER = Path(".brain", "last-root")
_LONGEST_FILE = 65_536
_MOST_ENTRIES = 32


class _Record(NamedTuple):
    """`entries` are some of the project's top files and folders, each with its time of making."""

    root: str
    inode: int
    born_ns: int
    id: str
    is_marked: bool
    entries: Mapping[str, int] = MappingProxyType({})


def short_hash(path: Path) -> str:
    import hashlib  # Loads OpenSSL, which the proxy rarely needs.

    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


def recorded_root(state: Path) -> Path | None:
    """Where the project of this state folder last stood."""
    return Path(record.root) if (record := _record_in(state)) else None


def existing_state(projects: Path, root: Path, keys: list[Path]) -> Path | None:
    """The folder in `projects` that belongs to `root`. One that has no record yet is named after one of `keys`."""
    states = {state: _record_in(state) for state in sorted(projects.glob("*"))}
    if not states:
        return None
    records = {state: record for state, record in states.items() if record}
    inode, born_ns, carried = os.stat(root).st_ino, made_at_ns(root), _id_in(root)
    for state, record in records.items():
        # Inodes are used again at once, so without a time of making they count only where there is nothing else.
        is_decisive = born_ns or (record.root == str(root) and not record.is_marked)
        if is_decisive and (record.inode, record.born_ns) == (inode, born_ns):
            still_there = (born and made_at_ns(root / name) == born for name, born in record.entries.items())
            if record.id == carried or not record.is_marked or any(still_there):
                return state
    for state, record in records.items():
        if record.id == carried and (record.root == str(root) or _id_in(Path(record.root)) != carried):
            return state
    unrecorded = [state for state in states if state not in records]
    earlier = Path(os.fsdecode(marked)) if (marked := _read(root / _FORMER_MARKER)) else None
    if earlier and (earlier == root or not os.path.exists(earlier)) and projects / short_hash(earlier) in unrecorded:
        return projects / short_hash(earlier)
    names = tuple(map(short_hash, keys)) if unrecorded else ()
    return next(
        (each for each in unrecorded if each.name.startswith(names) and not 0 < made_at_ns(each) < born_ns), None
    )


def unused_state(projects: Path, root: Path) -> Path:
    name = short_hash(root)
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return next(projects / each for each in names if not os.path.lexists(projects / each))


def tie(state: Path, root: Path, *, marks_project: bool) -> None:
    """Writes only what has changed, and into the project only where it has a `.brain` folder."""
    former = _record_in(state)
    # Not random, so that two processes that start at once agree.
    own_id = former.id if former else short_hash(state / f"{os.stat(state).st_ino}-{made_at_ns(state)}")
    id_file = root / _ID_FILE
    if marks_project and os.path.realpath(id_file.parent) == str(id_file.parent):
        with suppress(OSError):
            if _id_in(root) != own_id:
                id_file.parent.mkdir(exist_ok=True)
                replace_file(id_file, f"# {own_id}\n# This ties the folder to its notes and tasks.\n*\n".encode())
    entries = {name: made_at_ns(root / name) for name in sorted(os.listdir(root))[:_MOST_ENTRIES]}
    record = _Record(str(root), os.stat(root).st_ino, made_at_ns(root), own_id, _id_in(root) == own_id, entries)
    if record != former:
        replace_file(state / _RECORD, json.dumps(record._asdict()).encode())
    if marks_project and record.is_marked:
        with suppress(OSError):
            (root / _FORMER_MARKER).unlink()


def _record_in(state: Path) -> _Record | None:
    with suppress(ValueError, TypeError):
        return _Record(**json.loads(_read(state / _RECORD)))
    return None


def _id_in(root: Path) -> str:
    return _read(root / _ID_FILE)[2:18].decode(errors="replace")


def _read(file: Path) -> bytes:
    with suppress(OSError, ValueError):
        return read_plain_file(file, _LONGEST_FILE)
    return b""
