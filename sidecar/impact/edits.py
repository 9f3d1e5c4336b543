"""Describes changed symbols: where in each the code differs and, while they are few, the lines themselves."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from sidecar.api.impact_values import ChangedSymbol, ChangeKind
from sidecar.brains.index.path_rules import is_test
from sidecar.impact.changes import Change
from sidecar.impact.versions import Version
from sidecar.text import clip

_QUOTED_BYTES = 1500
_LINE_BYTES = 160
_MOST_LINES_MATCHED = 3000
_NO_CODE = re.compile(r"$|//|/\*|\*(?: |/|$)|#(?: |$)")

# The numbers of some old lines, and of the new ones in their place; and the new line at which they stand.
_Edit = tuple[Sequence[int], Sequence[int], int]


def described(changes: Sequence[Change], *, may_quote: bool) -> list[ChangedSymbol]:
    """A symbol's lines are quoted all or not at all, and those of tests last."""
    found = {}
    room = _QUOTED_BYTES if may_quote else 0
    for place, change in sorted(enumerate(changes), key=lambda each: is_test(each[1].symbol.path)):
        edits = _edits(change)
        found[place] = _described(change, edits)
        quoted = _quoted(change, edits) if room else []
        if (size := sum(len(line.encode()) + 5 for line in quoted)) <= room:
            found[place] = replace(found[place], diff=quoted or None)
            room -= size
    return [found[place] for place in sorted(found)]


def _described(change: Change, edits: Sequence[_Edit]) -> ChangedSymbol:
    kind = change.kind or ChangeKind.MOVED
    old, new = change.old_signatures, change.new_signatures
    is_shown = kind is ChangeKind.SIGNATURE
    lines = [line for _, written, at in edits for line in written or [at]]
    overloads = [each for each in change.after if any(each.start <= line <= each.end for line in lines)] or change.after
    spans = ((written[0], written[-1]) if written else (at, at) for _, written, at in edits)
    return ChangedSymbol(
        str(change.symbol),
        kind,
        overloads[0].start if overloads else None,
        overloads[-1].end if overloads else None,
        "; ".join([each for each in old if each not in new] or old) if is_shown else "",
        "; ".join([each for each in new if each not in old] or new) if is_shown else "",
        [str(first) if first == last else f"{first}-{last}" for first, last in spans] or None,
    )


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


def _quoted(change: Change, edits: Sequence[_Edit]) -> list[str]:
    """With secrets masked, and without what the signatures already show."""
    if not edits or change.old is None or change.new is None:
        return []
    old, new = change.old.source.text.split("\n"), change.new.source.text.split("\n")
    shown = " ".join(change.old_signatures + change.new_signatures) if change.kind is ChangeKind.SIGNATURE else ""
    found = []
    for gone, written, at in edits:
        rows = [(f"{at}-", old[number - 1 : number]) for number in gone]
        rows += [(f"{number}+", new[number - 1 : number]) for number in written]
        texts = [(mark, "".join(line).strip()) for mark, line in rows]
        if not shown or any(text.rstrip(" :{;,") not in shown for _, text in texts):
            found += [f"{mark} {clip(text, _LINE_BYTES)}" for mark, text in texts]
    return found
