"""Words the answers of the `knowledge` tools as JSON, a page at a time."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from sidecar.api.paging import PAGE_BYTES, position_of
from sidecar.errors import InvalidRequest
from sidecar.notes.values import Document

_MOST_OUTDATED = 20
_CURSOR = re.compile(r"(?:([0-9a-f]{40}):)?(\d{1,10})", re.ASCII)


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def fields_of(value: Any) -> dict[str, Any]:
    """A value's fields, without those that have nothing to say."""
    fields = {name: each for name, each in vars(value).items() if each not in (None, [])}
    return fields | ({"outdated": fields["outdated"][:_MOST_OUTDATED]} if "outdated" in fields else {})


def list_page(name: str, items: Sequence[object], cursor: str | None) -> str:
    start = position_of(cursor)
    page: list[object] = []
    size = 0
    for item in items[start:]:
        fields = item if isinstance(item, str) else fields_of(item)
        size += len(as_json(fields).encode()) + 1
        if size > PAGE_BYTES and page:
            return as_json({name: page, "next_cursor": str(start + len(page))})
        page.append(fields)
    return as_json({name: page})


def place_of(cursor: str | None) -> tuple[str | None, int]:
    """A cursor into a note names the commit too, so that all pages are of one version."""
    match = _CURSOR.fullmatch(cursor or "0")
    if match is None:
        raise InvalidRequest("That cursor is not one that Sidecar gave; pass next_cursor as it came, or none.")
    return match[1], int(match[2])


def document_page(document: Document, start: int) -> str:
    """Only a whole note, or its last page, has `git_commit`."""
    if start and start >= len(document.content):
        raise InvalidRequest("That cursor lies past the end of the note; read it again from the start.")
    fields: dict[str, Any] = {"path": document.path, "space": document.space, "content": ""}
    fields |= {"outdated": document.outdated[:_MOST_OUTDATED]}
    fields |= {"warning": document.warning} if document.warning else {}
    fields["content"] = _as_much_as_fits(document.content[start : start + PAGE_BYTES], fields)
    end = start + len(fields["content"])
    if end < len(document.content):
        return as_json(fields | {"partial": True, "next_cursor": f"{document.commit}:{end}"})
    if document.is_section:
        return as_json(fields | {"partial": True})
    return as_json(fields | {"git_commit": document.commit} | ({"partial": True} if start else {}))


def _as_much_as_fits(text: str, beside: Mapping[str, object]) -> str:
    room = max(PAGE_BYTES - len(as_json(beside).encode()), PAGE_BYTES // 10)
    while (size := len(as_json(text).encode())) > room:
        text = text[: len(text) * room // size]
        text = text[: text.rfind("\n", len(text) // 2) + 1 or None]
    return text
