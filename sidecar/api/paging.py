"""Keeps an answer within the size that every editor passes on whole."""

from collections.abc import Sequence

from sidecar.errors import InvalidRequest

MAX_RESULT_BYTES = 25_000
PAGE_BYTES = MAX_RESULT_BYTES - 300


def position_of(cursor: str | None) -> int:
    """Where a cursor points. Cursors are counts of the items already given."""
    if cursor and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 12):
        raise InvalidRequest("That cursor is not one that Sidecar gave; pass next_cursor as it came, or none.")
    return int(cursor or 0)


def page_of(pieces: Sequence[str], cursor: str | None) -> str:
    """As many whole pieces as fit, from the cursor on, ending in a `next_cursor` line if more follow."""
    start = end = position_of(cursor)
    size = 0
    while end < len(pieces):
        size += len(pieces[end].encode())
        if size > PAGE_BYTES and end > start:
            break
        end += 1
    page = "".join(pieces[start:end])
    return page if end >= len(pieces) else f"{page}\nnext_cursor: {end}\n"
