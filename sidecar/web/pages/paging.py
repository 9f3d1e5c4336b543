"""Cuts a long list into sheets, chosen by the query's `page`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar
from urllib.parse import urlencode

from sidecar.web.pages.request import PageRequest

ROWS = 50

T = TypeVar("T")


@dataclass(frozen=True)
class Sheet(Generic[T]):
    """`earlier` and `later` are the addresses of its neighbours, and `span` says which rows it has."""

    rows: Sequence[T]
    earlier: str | None
    later: str | None
    span: str


def offset_of(visit: PageRequest, size: int = ROWS) -> int:
    return (max(visit.number("page", 1), 1) - 1) * size


def sheet_of_all(visit: PageRequest, rows: Sequence[T], size: int = ROWS) -> Sheet[T]:
    """Past the end it gives the last sheet, as when that one's successor has just been emptied."""
    offset = min(offset_of(visit, size), max(len(rows) - 1, 0) // size * size)
    return _sheet(visit, rows[offset : offset + size + 1], offset, size, f" of {len(rows):,}")


def sheet_of_window(visit: PageRequest, rows: Sequence[T]) -> Sheet[T]:
    """`rows` begin at `offset_of`, and are one more than `ROWS` if another sheet follows."""
    return _sheet(visit, rows, offset_of(visit), ROWS, "")


def with_query(visit: PageRequest, **changes: object) -> str:
    """The address of this page with some of its query changed."""
    query = {name: value for name, value in {**visit.given, **changes}.items() if value}
    return f"?{urlencode(query)}"


def _sheet(visit: PageRequest, rows: Sequence[T], offset: int, size: int, total: str) -> Sheet[T]:
    number, shown = offset // size + 1, rows[:size]
    earlier = with_query(visit, page=number - 1) if offset else None
    later = with_query(visit, page=number + 1) if len(rows) > size else None
    return Sheet(shown, earlier, later, f"{offset + 1:,}–{offset + len(shown):,}{total}" if shown else "")
