"""Merges two edits of one note line by line, and never writes a marker into it.

It is bolder than git where notes need it: edits of neighbouring lines merge, and lines that both sides add at one place
are all kept. Encodings and line ends do not count as differences.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar

import pygit2

from sidecar.errors import InvalidRequest
from sidecar.notes.storage.encoding import SavedText
from sidecar.notes.sync.trailers import Appended
from sidecar.text import plain_lines

T = TypeVar("T")


@dataclass(frozen=True)
class Merged:
    """Both have all that fits together. Where the edits clash, `present` has the remote's and `other` the local one."""

    present: SavedText
    other: SavedText


@dataclass(frozen=True, order=True)
class _Hunk:
    """`lines` take the place of the base's from `start` to before `end`."""

    start: int
    end: int
    is_local: bool
    lines: list[str]


def merge_texts(base: SavedText | None, remote: SavedText, local: SavedText, appended: int = Appended.NO) -> Merged:
    """There is no `base` if both sides made the note."""
    if base is None and not appended:
        longer = _longer(_lines(remote), _lines(local), 0)
        whole = remote if longer == _lines(remote) else local
        return Merged(remote, local) if longer is None else Merged(whole, whole)
    base = base or SavedText()
    old = _lines(base)
    present: list[str] = []
    other: list[str] = []
    done = 0
    for group in _overlapping([*_hunks(old, _lines(remote), False), *_hunks(old, _lines(local), True)]):
        start, end = group[0].start, max(hunk.end for hunk in group)
        kept, offered = _settled(old, group, start, end, appended == Appended.ON_BOTH_SIDES)
        present += old[done:start] + kept
        other += old[done:start] + offered
        done = end
    return Merged(*(_saved(lines + old[done:], base, remote, local) for lines in (present, other)))


def with_both(base: str, theirs: str, mine: str) -> tuple[str, bool]:
    """A text that loses no line which either side wrote, and whether their edits clashed."""
    merged = merge_texts(SavedText(base), SavedText(theirs), SavedText(mine))
    return lines_of_both(merged.present.text, merged.other.text), merged.present != merged.other


def lines_of_both(one: str, other: str) -> str:
    """What the two share stands once. Where they differ, the lines of `one` come first."""
    old, lines, done = _lines(SavedText(one)), [], 0
    for hunk in _hunks(old, _lines(SavedText(other)), True):
        lines += old[done : hunk.end] + hunk.lines
        done = hunk.end
    return "\n".join(lines + old[done:]) + ("\n" if one.endswith("\n") else "")


def _settled(old: list[str], group: list[_Hunk], start: int, end: int, appended: bool) -> tuple[list[str], list[str]]:
    if len(group) == 1:
        return group[0].lines, group[0].lines
    remote, local = (
        _applied(old, [each for each in group if each.is_local is side], start, end) for side in (False, True)
    )
    # Two appends of the same words are two entries, while the same mending on both sides is one.
    longer = None if appended and start == end else _longer(remote, local, end - start)
    if longer is not None:
        return longer, longer
    return (remote + local, remote + local) if start == end else (remote, local)


def _longer(one: list[str], other: list[str], replaced: int) -> list[str] | None:
    """The side that did all that the other did, and at most added to it."""
    shorter, longer = sorted((one, other), key=len)
    return longer if one == other or (len(shorter) >= replaced and longer[: len(shorter)] == shorter) else None


def _applied(old: list[str], hunks: list[_Hunk], start: int, end: int) -> list[str]:
    lines: list[str] = []
    for hunk in hunks:
        lines += old[start : hunk.start] + hunk.lines
        start = hunk.end
    return lines + old[start:end]


def _overlapping(hunks: list[_Hunk]) -> list[list[_Hunk]]:
    groups: list[list[_Hunk]] = []
    reached = -1
    for hunk in sorted(hunks):
        if hunk.start < reached or (groups and hunk.end == groups[-1][0].start):
            groups[-1].append(hunk)
        else:
            groups.append([hunk])
        reached = max(reached, hunk.end)
    return groups


def _hunks(old: list[str], new: list[str], is_local: bool) -> Iterator[_Hunk]:
    if new[: len(old)] == old:
        yield from [_Hunk(len(old), len(old), is_local, new[len(old) :])] if new != old else []
        return
    before, after = ("".join(f"{line}\n" for line in lines).encode(errors="surrogatepass") for lines in (old, new))
    for hunk in pygit2.Patch.create_from(before, after, flag=pygit2.enums.DiffOption.FORCE_TEXT, context_lines=0).hunks:
        # A hunk counts lines from 1, but an empty side names the line before it.
        start = hunk.old_start - bool(hunk.old_lines)
        first = hunk.new_start - bool(hunk.new_lines)
        yield _Hunk(start, start + hunk.old_lines, is_local, new[first : first + hunk.new_lines])


def _lines(saved: SavedText) -> list[str]:
    return plain_lines(saved.raw).removesuffix("\n").split("\n") if saved.raw else []


def _saved(lines: list[str], *sides: SavedText) -> SavedText:
    """In the way that the note is saved, or that one side has changed to. `sides` are base, remote and local."""
    ending = _changed(*("\n" if not side.raw or side.raw.endswith(("\n", "\r")) else "" for side in sides))
    styles = [(side.encoding, side.mark, "\r" in side.raw) for side in sides]
    like = sides[styles.index(_changed(*styles), 1)]
    saved = like.rewritten("\n".join(lines) + ending if lines else "")
    try:
        saved.to_bytes()
    except InvalidRequest:
        return SavedText(saved.text)  # The encoding cannot hold the other side's text, so the note becomes UTF-8.
    return saved


def _changed(base: T, remote: T, local: T) -> T:
    return local if remote == base else remote
