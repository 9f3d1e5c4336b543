"""Describes changed symbols: where in each the code differs and, while they are few, the lines themselves."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cache
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from sidecar.api.impact_values import MORE_LINES, ChangedSymbol, ChangeKind
from sidecar.brains.index.path_rules import is_test
from sidecar.impact.changes import Change
from sidecar.impact.versions import Version
from sidecar.syntax.brackets import items_of, split_at_list
from sidecar.text import clip

_QUOTED_BYTES = 1500
_LEAST_ROOM = 30
_LINE_BYTES = 160
_TURN = attrgetter("turn")
_MOST_LINES_MATCHED = 3000
_NO_CODE = re.compile(r"$|//|/\*|\*(?: |/|$)|#(?: |$)")

# The numbers of some old lines, and of the new ones in their place; and the new line at which they stand.
_Edit = tuple[Sequence[int], Sequence[int], int]


class _Row(NamedTuple):
    """A line to quote. Rows are given out by `turn`, which pairs an edit's old lines with its new ones."""

    turn: tuple[int, int]
    mark: str
    version: Version
    number: int


def described(changes: Sequence[Change], *, may_quote: bool) -> list[ChangedSymbol]:
    """Each symbol has its first lines quoted before any has more. Those of tests come last."""
    edits = list(map(_edits, changes))
    masked = cache(lambda version: version.source.text.split("\n"))

    def text_of(row: _Row) -> str:
        return "".join(masked(row.version)[row.number - 1 : row.number]).strip()

    rows = [_rows(change, own, text_of) if may_quote else [] for change, own in zip(changes, edits, strict=True)]
    quoted: list[dict[_Row, str]] = [{} for _ in changes]
    turns = sorted(
        (is_test(changes[place].symbol.path), count, place, list(same))
        for place, own in enumerate(rows)
        for count, (_, same) in enumerate(groupby(sorted(own, key=_TURN), _TURN))
    )
    room, cut = _QUOTED_BYTES, set()
    for _, _, place, same in turns:
        if place in cut or room < _LEAST_ROOM:
            cut.add(place)
            continue
        texts = {row: f"{row.mark} {clip(text_of(row), _LINE_BYTES)}" for row in same}
        if (size := sum(len(text.encode()) + 5 for text in texts.values())) <= room:
            quoted[place] |= texts
            room -= size
        else:
            cut.add(place)
    found = []
    for place, change in enumerate(changes):
        lines = [quoted[place][row] for row in rows[place] if row in quoted[place]]
        diff = [*lines, MORE_LINES] if lines and place in cut else lines
        found.append(replace(_described(change, edits[place]), diff=diff or None))
    return found


def edited_text(change: Change) -> str:
    """Its old and new lines that differ. They are not masked, so never show them."""
    old, new = (each.lines if each else () for each in (change.old, change.new))
    sides = (side for gone, written, _ in _edits(change) for side in ((old, gone), (new, written)))
    return "\n".join(lines[number - 1] for lines, numbers in sides for number in numbers)


def _described(change: Change, edits: Sequence[_Edit]) -> ChangedSymbol:
    kind = change.kind or ChangeKind.MOVED
    old, new = change.old_signatures, change.new_signatures
    is_shown = kind is ChangeKind.SIGNATURE
    was = "; ".join([each for each in old if each not in new] or old) if is_shown else ""
    now = "; ".join([each for each in new if each not in old] or new) if is_shown else ""
    lines = [line for _, written, at in edits for line in written or [at]]
    overloads = [each for each in change.after if any(each.start <= line <= each.end for line in lines)] or change.after
    spans = ((written[0], written[-1]) if written else (at, at) for _, written, at in edits)
    return ChangedSymbol(
        str(change.symbol),
        kind,
        overloads[0].start if overloads else None,
        overloads[-1].end if overloads else None,
        was,
        now,
        _differences(_parts_of(was), _parts_of(now)) or None,
        [str(first) if first == last else f"{first}-{last}" for first, last in spans] or None,
    )


def _differences(before: Sequence[str], after: Sequence[str]) -> list[str]:
    parts = [f"-{each}" for each in before if each not in after] + [f"+{each}" for each in after if each not in before]
    stayed, stays = ([each for each in one if each in other] for one, other in ((before, after), (after, before)))
    moved = [each for each, other in zip(stays, stayed, strict=False) if each != other]
    return [*parts, f"reordered from {moved[0]} on"] if moved else parts


def _parts_of(signature: str | None) -> list[str]:
    """The items of its lists in round brackets, and what stands before, between and after those."""
    parts = []
    while signature:
        before, listed = split_at_list(signature)
        items, signature = items_of(listed, angles=True)
        parts += [before.strip(), *items]
    return list(filter(None, parts))


def _edits(change: Change) -> list[_Edit]:
    old, new = change.old, change.new
    if old is None or new is None or old is new:
        return []
    before, after = _code(old, change.name), _code(new, change.name)
    if not after or len(before) + len(after) > _MOST_LINES_MATCHED:
        return []
    was, now = list(before), list(after)
    steps = SequenceMatcher(None, list(before.values()), list(after.values())).get_opcodes()
    return [(was[a:b], now[c:d], now[min(c, len(now) - 1)]) for step, a, b, c, d in steps if step != "equal"]


def _code(version: Version, name: str) -> dict[int, str]:
    """Its own lines by number, without indents, blank lines and lines of comment."""
    numbers = (number for first, last in version.own_spans(name) for number in range(first, last + 1))
    lines = ((number, "".join(version.lines[number - 1 : number]).strip()) for number in numbers)
    return {number: line for number, line in lines if not _NO_CODE.match(line)}


def _head(version: Version, name: str, shown: str) -> Iterator[tuple[Version, int]]:
    """The first lines of each definition, as far as `shown` has them."""
    for each in version.symbols[name] if shown else ():
        for number, line in enumerate(version.lines[each.line - 1 : each.end], each.line):
            if line.strip().rstrip(" :{;,") not in shown:
                break
            yield version, number


def _rows(change: Change, edits: Sequence[_Edit], text_of: Callable[[_Row], str]) -> list[_Row]:
    """Without what the signatures already show."""
    if change.old is None or change.new is None:
        return []
    shown = " ".join(change.old_signatures + change.new_signatures) if change.kind is ChangeKind.SIGNATURE else ""
    heads = {row for version in (change.old, change.new) for row in _head(version, change.name, shown)}
    found = []
    for count, (was, now, at) in enumerate(edits):
        gone = [number for number in was if (change.old, number) not in heads]
        written = [number for number in now if (change.new, number) not in heads]
        rows = [_Row((count, step), f"{at}-", change.old, number) for step, number in enumerate(gone)]
        rows += [_Row((count, step), f"{number}+", change.new, number) for step, number in enumerate(written)]
        if not shown or any(text_of(row).rstrip(" :{;,") not in shown for row in rows):
            found += rows
    return found
