"""Builds the addresses of pages, and keeps a redirect within them."""

import re
from urllib.parse import quote, urlencode

HOME = "/admin"

# No dot segments and no backslashes, with which a browser would leave the pages.
_WITHIN = re.compile(rf"{HOME}(?:/(?!(?:\.|%2e){{1,2}}(?:[/?#]|$))[^/?#\\]*)*(?:[?#].*)?", re.IGNORECASE)


def url(*parts: str, **query: object) -> str:
    """`url("notes/edit", path="a.md")` is /admin/notes/edit?path=a.md. What is None or empty is left out."""
    path = "/".join([HOME, *(quote(part, errors="replace") for part in parts)])
    given = {name: value for name, value in query.items() if value is not None and value != ""}
    return f"{path}?{urlencode(given, safe='/', errors='replace')}" if given else path


def within_the_pages(address: str, otherwise: str = HOME) -> str:
    return address if address.isprintable() and _WITHIN.fullmatch(address) else otherwise
