"""Decides whether two globs could match one path, whichever files exist. It is pure, and exact.

`?` is one character of a name and `*` any number of them. `**` also crosses slashes, and `**/` may be no folder at all.
Both globs are walked in step, so the time is at worst the product of their lengths.
"""

import re
from collections.abc import Iterator, Sequence

_ONE, _NAME, _DEEP = "?", "*", "**"
# Stands before the `**` and `/` of a whole folder name, which may be skipped together.
_OPTIONAL = ""
_TOKEN = re.compile(r"(?P<folders>(?<![^/])\*{2,}/)|(?P<deep>\*{2,})|.", re.DOTALL)
_WILDCARD = re.compile(r"[*?]")

# A position in each glob, and whether the path so far ends where a name must begin.
_Place = tuple[int, int, bool]


def overlap(first: str, second: str) -> bool:
    """A plain path is a glob too, so this also says whether a glob matches a path."""
    ours, theirs = tail_of(first), tail_of(second)
    if not (ours.startswith(theirs) or theirs.startswith(ours)):
        return False
    left, right = _tokens(first), _tokens(second)
    end = (len(left), len(right), False)
    pending: list[_Place] = [(0, 0, True)]
    seen = set(pending)
    while pending:
        place = pending.pop()
        if place == end:
            return True
        for following in _following(left, right, place):
            if following not in seen:
                seen.add(following)
                pending.append(following)
    return False


def is_plain(glob: str) -> bool:
    return not _WILDCARD.search(glob)


def lies_below(glob: str, path: str) -> bool:
    """Whether `glob` treats the plain `path` as a folder, and matches only what is in it."""
    return is_plain(path) and glob.startswith(f"{path}/")


def head_of(glob: str) -> str:
    """What every matching path starts with."""
    return _WILDCARD.split(glob, maxsplit=1)[0]


def tail_of(glob: str) -> str:
    """What every matching path ends with, backwards."""
    return head_of(glob[::-1]).removesuffix("/")


def _tokens(glob: str) -> list[str]:
    tokens = []
    for match in _TOKEN.finditer(glob):
        tokens += [_OPTIONAL, _DEEP, "/"] if match["folders"] else [_DEEP if match["deep"] else match[0]]
    return tokens


def _following(left: Sequence[str], right: Sequence[str], place: _Place) -> Iterator[_Place]:
    here, there, before_name = place
    for skipped in _skips(left, here):
        yield skipped, there, before_name
    for skipped in _skips(right, there):
        yield here, skipped, before_name
    if here == len(left) or there == len(right):
        return
    ours, theirs = left[here], right[there]
    onward = (here + (ours not in (_NAME, _DEEP)), there + (theirs not in (_NAME, _DEEP)))
    if not before_name and ours in ("/", _DEEP) and theirs in ("/", _DEEP):
        yield *onward, True
    if _share_a_letter(ours, theirs):
        yield *onward, False


def _skips(tokens: Sequence[str], position: int) -> tuple[int, ...]:
    """The positions that are reached without matching a character."""
    token = tokens[position] if position < len(tokens) else None
    if token == _OPTIONAL:
        return position + 1, position + 3
    return (position + 1,) if token in (_NAME, _DEEP) else ()


def _share_a_letter(ours: str, theirs: str) -> bool:
    if ours in ("/", _OPTIONAL) or theirs in ("/", _OPTIONAL):
        return False
    return ours == theirs or ours in (_ONE, _NAME, _DEEP) or theirs in (_ONE, _NAME, _DEEP)
