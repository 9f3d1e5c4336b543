"""JSON answers about tasks and claims that stay within one result, with a `next_cursor` for the rest."""

from collections.abc import Iterator, Sequence
from typing import Any

from sidecar.api.paging import PAGE_BYTES
from sidecar.mcp.knowledge_answers import as_json
from sidecar.tasks.views import Answer

_PIECE_CHARACTERS = 500
_LONG_FIELDS = ("description", "feedback", "reason", "result", "result_refs", "history")
# For the quotes, commas and names around a piece.
_SLACK_BYTES = 4


def list_page(name: str, items: Sequence[Answer], start: int, limit: int) -> str:
    """`items` begin at `start`. One more than `limit` shows that others follow."""
    count = shown_on_page(items, limit)
    more = {"next_cursor": str(start + count)} if count < len(items) else {}
    return as_json({name: items[:count], **more})


def shown_on_page(items: Sequence[Answer], limit: int) -> int:
    """How many of `items` a `list_page` holds."""
    return _fitting(items[:limit], PAGE_BYTES)


def task_page(task: Answer, start: int = 0) -> Answer:
    """The task's long fields go on, page by page, where the last page left off. The first page has all the others."""
    short = {"task_id": task["task_id"]} if start else task
    page = short | {name: task[name][:0] for name in _LONG_FIELDS if name in task}
    pieces = list(_pieces(task))[start:]
    count = _fitting([piece for _, piece in pieces], PAGE_BYTES - _size(page))
    for name, piece in pieces[:count]:
        page[name] += piece
    more = {"next_cursor": str(start + count)} if count < len(pieces) else {}
    return page | ({"partial": True} if start or more else {}) | more


def _pieces(task: Answer) -> Iterator[tuple[str, Any]]:
    for name in _LONG_FIELDS:
        value = task.get(name, ())
        step = _PIECE_CHARACTERS if isinstance(value, str) else 1
        for start in range(0, len(value), step):
            yield name, value[start : start + step]


def _fitting(items: Sequence[object], room: int) -> int:
    """At least one, so that paging always moves on."""
    for count, item in enumerate(items):
        room -= _size(item) + _SLACK_BYTES
        if room < 0:
            return max(count, 1)
    return len(items)


def _size(value: object) -> int:
    return len(as_json(value).encode())
