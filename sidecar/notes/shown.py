"""Remembers which changes to its code each reader was last shown of a note. Only the notes' thread uses it.

The owner is one reader, at the command line and in the pages, and that record outlasts the daemon. An agent's belongs
to its connection.
"""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from sidecar.api.actors import Kind
from sidecar.api.operation import Call
from sidecar.files import replace_file

_MOST_REMEMBERED = 20_000


class Shown:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._to_others: dict[str, list[str]] = {}

    @cached_property
    def _to_owner(self) -> dict[str, list[str]]:
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads(self._file.read_bytes()))
        return {}

    def of(self, call: Call, path: str) -> list[str] | None:
        return self._record(call).get(_key(call, path))

    def keep(self, call: Call, marks: Mapping[str, Iterable[str]]) -> None:
        """`marks` are by note. Where there are none, the note is forgotten."""
        record, has_changed = self._record(call), False
        for path, own in marks.items():
            before, now = record.pop(_key(call, path), []), sorted(set(own))
            record |= {_key(call, path): now} if now else {}
            has_changed |= before != now
        while len(record) > _MOST_REMEMBERED:
            del record[next(iter(record))]
        if has_changed and call.actor.kind is Kind.OWNER:
            with suppress(OSError):  # Reading goes on while the disk is full.
                replace_file(self._file, json.dumps(record).encode(), mode=0o600)

    def _record(self, call: Call) -> dict[str, list[str]]:
        return self._to_owner if call.actor.kind is Kind.OWNER else self._to_others


def _key(call: Call, path: str) -> str:
    reader = () if call.actor.kind is Kind.OWNER else (call.actor.name, call.actor.holder)
    return "\0".join([*reader, str(call.root), path])
