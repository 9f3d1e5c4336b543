"""Words the answers of the `knowledge` tools as JSON, a page at a time."""

import json
from collections.abc import Sequence
from typing import Any

from sidecar.api.paging import PAGE_BYTES, position_of

_MOST_OUTDATED = 20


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
