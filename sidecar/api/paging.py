"""Keeps an answer within the size that every editor passes on whole."""

from collections.abc import Iterable, Sequence

from sidecar.api.codec import to_json_text
from sidecar.errors import InvalidRequest

MAX_RESULT_BYTES = 25_000
PAGE_BYTES = MAX_RESULT_BYTES - 300


def position_of(cursor: str | None) -> int:
    """Where a cursor points. Cursors are counts of the items already given."""
    if cursor and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 12):
        raise InvalidRequest("That cursor is not one that Sidecar gave; pass next_cursor as it came, or none.")
    return int(cursor or 0)


def json_size(value: object) -> int:
    """The bytes that it takes as an item of a list, with its comma."""
    return len(to_json_text(value).encode()) + 1


def count_fitting(sizes: Iterable[int], room: int = PAGE_BYTES) -> int:
    """How many of the first items fit. The very first always does, so that paging moves on."""
    count = 0
    for size in sizes:
        room -= size
        if room < 0 and count:
            break
        count += 1
    return count


def page_of(pieces: Sequence[str], cursor: str | None) -> str:
    """As many whole pieces of text as fit, from the cursor on, ending in a `next_cursor` line if more follow."""
    start = position_of(cursor)
    end = start + count_fitting(len(piece.encode()) for piece in pieces[start:])
    page = "".join(pieces[start:end])
    return page if end >= len(pieces) else f"{page}\nnext_cursor: {end}\n"


def list_page(name: str, items: Sequence[object], cursor: str | None) -> str:
    """A JSON object with as many of `items` as fit under `name`, from the cursor on."""
    return window_page(name, items[position_of(cursor) :], cursor)


def window_page(name: str, items: Sequence[object], cursor: str | None, *, more: bool = False) -> str:
    """As `list_page`, for `items` that begin at the cursor. `more` says that others follow them."""
    count = count_fitting(map(json_size, items))
    rest = {"next_cursor": str(position_of(cursor) + count)} if more or count < len(items) else {}
    return to_json_text({name: items[:count], **rest})
