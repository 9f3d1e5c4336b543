"""Compares two versions of a note as git does. Use it on the notes' thread."""

import pygit2

from sidecar.text import plain_lines


def unified_diff(path: str, old: str | None, new: str | None) -> str:
    """None stands for no note. The kind of line end does not count."""
    before, after = (plain_lines(text or "").encode() for text in (old, new))
    patch = pygit2.Patch.create_from(before, after, flag=pygit2.enums.DiffOption.FORCE_TEXT).text or ""
    _, start, hunks = patch.partition("\n@@ ")
    names = f"--- {'/dev/null' if old is None else f'a/{path}'}\n+++ {'/dev/null' if new is None else f'b/{path}'}"
    return names + start + hunks if hunks else ""
