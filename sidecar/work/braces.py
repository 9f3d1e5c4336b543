"""Spells out the `{a,b}` groups of a key. It is pure. Braces with no comma or no partner are plain text."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

_MARK = re.compile(r"[{,}]")


def expand(text: str, exists: Callable[[str], bool]) -> Iterator[str]:
    """Gives the spellings one at a time, so that the caller can stop at its limit.

    A group is plain text too if it is part of a name that `exists`, which is asked of the text up to that name's end.
    """
    pending = [text]
    while pending:
        text = pending.pop()
        marks = next((marks for marks in _groups(text) if not exists(_through_name(text, marks[-1]))), None)
        if marks is None:
            yield text
        else:
            choices = [text[start + 1 : end].strip() for start, end in pairwise(marks)]
            pending += [text[: marks[0]] + choice + text[marks[-1] + 1 :] for choice in reversed(choices)]


def _groups(text: str) -> list[list[int]]:
    """The positions of each group's braces and commas, an outer group before those in it."""
    unclosed: list[list[int]] = []
    groups = []
    for mark in _MARK.finditer(text):
        if mark[0] == "{":
            unclosed.append([mark.start()])
        elif unclosed:
            unclosed[-1].append(mark.start())
            if mark[0] == "}":
                groups.append(unclosed.pop())
    return sorted(marks for marks in groups if len(marks) > 2)


def _through_name(text: str, position: int) -> str:
    return text[:position] + re.split(r"[/\\]", text[position:], maxsplit=1)[0]
