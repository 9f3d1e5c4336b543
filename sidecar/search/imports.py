"""Tells a file's import lines by their text, since they make poor hits."""

import re
from collections.abc import Sequence

_MOST_LINES = 300
_IMPORT = re.compile(
    r"""\s*(?:import\b(?!\s*[.=]|\()|import\($|from \S+ import\b|(?:pub )?use [\w\\:]"""
    r"""|using (?:static )?[\w.]+(?:;| =)"""
    r"""|package [\w.]+;?$|#\s*include\b|require(?:_relative)? ["']|(?:const|let|var) [^=]+= require\()"""
)


def import_lines(lines: Sequence[str]) -> set[int]:
    """Their numbers, with those of the names that an import lists in brackets."""
    found: set[int] = set()
    for first in [number for number, is_import in enumerate(map(_IMPORT.match, lines), 1) if is_import]:
        if first in found:
            continue
        last = first
        if closer := {"{": "}", "(": ")"}.get(lines[first - 1].rstrip()[-1]):
            following = enumerate(lines[first : first + _MOST_LINES], first + 1)
            last = next((number for number, line in following if line.startswith(closer)), first)
        found.update(range(first, last + 1))
    return found
