"""Words `impact`'s answer. Each section has a share of bytes, and says how much of it was cut."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from sidecar.api.impact_values import (
    MORE_LINES,
    ChangedSymbol,
    ChangeKind,
    CitingNote,
    ClaimOnFile,
    Collision,
    CollisionKind,
    Impact,
    User,
)
from sidecar.text import clip, counted, one_line, printable

T = TypeVar("T")

TESTS_SHOWN = 6
# The users take what the other sections leave of the first, and at least the second.
_ANSWER_BYTES = 4000
_USERS_BYTES = 1800
# The changed symbols take what is left of the first, and at least the second. Quoted lines come on top.
_LONG_ANSWER_BYTES = 6000
_CHANGED_BYTES = 2400
_RANGES_A_SYMBOL = 4
_SYMBOLS_A_KIND = 36
_CUT_FILES_NAMED = 12
_SYMBOLS_A_LINE = 12
_FILES_A_SYMBOL = 7
_FILES_NAMED = 3
_USES_A_FILE = 3
_SIGNATURE_BYTES = 240
_LINE_BYTES = 700
_VERBS = {
    ChangeKind.SIGNATURE: "changes the signature of",
    ChangeKind.REMOVED: "removes",
    ChangeKind.CHANGED: "changes",
    ChangeKind.ADDED: "adds",
    ChangeKind.MOVED: "moves",
}


def text_of(impact: Impact) -> str:
    if not impact.files:
        hint = "Give `base` for a branch's commits, or `paths` for what a change there would touch."
        return "\n".join([f"{impact.subject}: no changes. {hint}", *impact.incomplete])
    behind = [each for each in impact.users if each.left_behind]
    others = [each for each in impact.users if not each.left_behind]
    tests = [
        f"{each.path}  {each.why}" + (f"; see {', '.join(each.cases)}" if each.cases else "") for each in impact.tests
    ]
    rest = [f"… and {len(tests) - TESTS_SHOWN} more"] if tests[TESTS_SHOWN:] else []
    quoted = sum(len(line.encode()) for each in impact.changed for line in each.diff or ())
    title = f"{impact.subject}: {counted(len(impact.files), 'file')}, {counted(len(impact.changed), 'symbol')}."
    before = [
        *_section("Collisions", collision_lines(impact.collisions), 900, "collisions"),
        *(_section("Left behind", _left_behind(behind), 2400, "uses; narrow `paths`") or _all_fit(impact)),
    ]
    after = [
        *([] if impact.users or not impact.changed or impact.incomplete else ["No users outside the diff."]),
        *(_section("Tests, best first", [*tests[:TESTS_SHOWN], *rest], 2000, "tests") or ["No test was found for it."]),
        *_section("Notes", map(_note, impact.notes), 500, "notes"),
        *_section("Claims", map(_claim, impact.claims), 400, "claims"),
        *_fitted(list(map(_line, impact.incomplete)), 1200, "gaps"),
    ]
    files = dict(_changed(impact))
    least = _changed_lines(files, _CHANGED_BYTES + quoted)
    room = max(_USERS_BYTES, _ANSWER_BYTES - _size([title, *least, *before, *after]))
    users = _section("Users outside the diff", _users(others), room, "symbols with users; ask find_references")
    below = [*before, *users, *after]
    changed = _changed_lines(files, max(_CHANGED_BYTES, _LONG_ANSWER_BYTES - _size(below)) + quoted)
    # A diff that is far too large has to be narrowed anyway.
    is_huge = len(impact.files) - len(changed) >= _CUT_FILES_NAMED
    return "\n".join([title, *(least if is_huge else changed), *below])


def _size(lines: Sequence[str]) -> int:
    return len("\n".join(lines).encode())


def _changed_lines(files: Mapping[str, str], size: int) -> list[str]:
    """The files that do not fit are named."""
    fitted = _fitted(list(files.values()), size, "files")
    if fitted and fitted[-1].startswith("… and "):
        cut = _some(list(files)[len(fitted) - 1 :], _CUT_FILES_NAMED)
        fitted[-1] += f"; narrow `paths`: {_line(cut)}"
    return fitted


def _all_fit(impact: Impact) -> list[str]:
    if all(each.change is ChangeKind.UNCHANGED for each in impact.changed):
        return []
    return ["No use that was found is left behind." if impact.incomplete else "No use is left behind."]


def collision_lines(collisions: Sequence[Collision]) -> list[str]:
    """Branches that collide in the same way share a line."""
    groups = _grouped(collisions, lambda each: f"{each.kind}{each.change}{each.symbol}{each.signature}{each.use}")
    return [_collision(same[0], ", ".join(each.branch for each in same)) for same in groups.values()]


def _collision(collision: Collision, branches: str) -> str:
    what = f"{_VERBS[collision.change]} {collision.symbol}"
    signature = f" to `{clip(collision.signature, _SIGNATURE_BYTES)}`" if collision.signature else ""
    fit = " (the call still fits)" if collision.still_fits else ""
    match collision.kind:
        case CollisionKind.SAME_SYMBOL:
            return f"branch {branches} {what}{signature}, which this work changes too"
        case CollisionKind.CHANGED_THERE:
            return f"branch {branches} {what}{signature}"
        case CollisionKind.USED_HERE:
            return f"branch {branches} {what}{signature}, which this work uses at {collision.use}{fit}"
    return f"this work {what}, which branch {branches} uses in its changes at {collision.use}{fit}"


def _section(heading: str, lines: Iterable[str], size: int, rest: str) -> list[str]:
    fitted = _fitted(list(map(_line, lines)), size, rest)
    return [f"{heading}:", *(f"  {line}" for line in "\n".join(fitted).split("\n"))] if fitted else []


def _line(text: str) -> str:
    return clip(printable(text), _LINE_BYTES)


def _fitted(texts: list[str], size: int, rest: str) -> list[str]:
    """A text is one line or several, and is given whole or not at all."""
    for count, text in enumerate(texts):
        size -= len(text.encode())
        if size < 0 and count:
            return [*texts[:count], f"… and {len(texts) - count:,} more {rest}"]
    return texts


def _grouped(items: Iterable[T], key: Callable[[T], str]) -> dict[str, list[T]]:
    groups: dict[str, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _some(texts: Sequence[str], most: int) -> str:
    return ", ".join([*texts[:most], *([f"+{len(texts) - most:,} more"] if texts[most:] else [])])


def _changed(impact: Impact) -> Iterator[tuple[str, str]]:
    """The files in which something may break others come first."""
    symbols = _grouped(impact.changed, lambda each: each.symbol.partition("::")[0])
    risky = {ChangeKind.SIGNATURE, ChangeKind.REMOVED}

    def rank(path: str) -> tuple[bool, bool]:
        return risky.isdisjoint(each.change for each in symbols.get(path, ())), path not in symbols

    for file in sorted(impact.files, key=lambda each: rank(each.path)):
        own = symbols.get(file.path, [])
        remark = "" if own and file.change in ("changed", "unchanged") else f" ({file.change})"
        yield file.path, "\n".join(map(_line, [file.path + remark, *_symbol_lines(own)]))


def _symbol_lines(symbols: Sequence[ChangedSymbol]) -> Iterator[str]:
    groups = _grouped(symbols, lambda each: each.change)
    resigned = groups.pop(ChangeKind.SIGNATURE, [])
    alike = list(_grouped(resigned, _signature_change).items())
    for change, same in alike[:_SYMBOLS_A_LINE]:
        names = [_placed(replace(each, edited=None) if same[1:] else each) for each in same]
        yield f"  signature {_some(names, _SYMBOLS_A_LINE)}: {change}"
        yield from (f"    {line}" for line in (() if same[1:] else same[0].diff or ()))
    yield from _listed(ChangeKind.SIGNATURE, [each for _, same in alike[_SYMBOLS_A_LINE:] for each in same])
    for kind in ChangeKind:
        for each in groups.get(kind, ()):
            if each.diff:
                yield from (f"  {kind} {_placed(each)}", *(f"    {line}" for line in each.diff))
        yield from _listed(kind, [each for each in groups.get(kind, ()) if not each.diff])


def _signature_change(symbol: ChangedSymbol) -> str:
    """Both signatures if they are short. Of long ones, the parameters and other parts that differ."""
    old, new = symbol.old_signature, symbol.new_signature
    if len(old) + len(new) <= _SIGNATURE_BYTES:
        return f"{old}  ->  {new}"
    return clip("; ".join(symbol.differences or ()), 2 * _SIGNATURE_BYTES)


def _listed(kind: ChangeKind, symbols: Sequence[ChangedSymbol]) -> Iterator[str]:
    names = list(map(_placed, symbols))
    for start in range(0, min(len(names), _SYMBOLS_A_KIND), _SYMBOLS_A_LINE):
        end = start + _SYMBOLS_A_LINE
        yield f"  {kind} {_some(names[start : end if end < _SYMBOLS_A_KIND else None], _SYMBOLS_A_LINE)}"


def _placed(symbol: ChangedSymbol) -> str:
    name = symbol.symbol.partition("::")[2]
    if symbol.line is None or symbol.change is ChangeKind.UNCHANGED:
        return name
    span = f"{symbol.line}" + (f"-{symbol.end_line}" if symbol.end_line != symbol.line else "")
    is_told = (symbol.diff and symbol.diff[-1] != MORE_LINES) or symbol.edited in ([span], [str(symbol.line)])
    edited = f" (at {_some(symbol.edited, _RANGES_A_SYMBOL)})" if symbol.edited and not is_told else ""
    return f"{name} L{span}{edited}"


def _left_behind(users: Sequence[User]) -> Iterator[str]:
    """A row for each line. The files in which all are only possible come next, and common names' counts last."""
    common = _grouped((each for each in users if each.common_name), lambda each: each.of)
    users = [each for each in users if not each.common_name]
    sure = {each.path for each in users if each.certain}
    ordered = sorted(users, key=lambda each: (each.path not in sure, each.path, each.line))
    for place, same in _grouped(ordered, lambda each: f"{each.path}:{each.line}").items():
        text = same[0].text
        where = [place, same[0].symbol, "" if any(each.certain for each in same) else "(possible)"]
        names = dict.fromkeys(each.of.partition("::")[2] for each in same)
        unspelled = [name for name in names if name.rpartition(".")[2] not in text]
        line = f"{' '.join(filter(None, where))}  {text}".rstrip()
        yield f"{line} [{_some(unspelled, _USES_A_FILE)}]" if unspelled else line
    for symbol, uses in common.items():
        places = ", ".join(f"{each.path}:{each.line}" for each in uses[:_USES_A_FILE])
        located = counted(len({each.path for each in uses}), "file") if uses[_USES_A_FILE:] else places
        yield f"{symbol.partition('::')[2]} is a common name: {counted(len(uses), 'possible use')} in {located}"


def _users(users: Sequence[User]) -> Iterator[str]:
    """Possible ones are named only where there are few. Symbols that have only many of those share the last line."""
    counts = []
    for symbol, uses in _grouped(users, lambda each: each.of).items():
        certain = [each for each in uses if each.certain]
        possible = [each for each in uses if not each.certain]
        parts = [_places(certain)] if certain else []
        if possible:
            is_few = len({each.path for each in possible}) <= _USES_A_FILE and len("".join(parts)) < _LINE_BYTES // 2
            if not certain and not is_few:
                counts.append(f"{symbol.partition('::')[2]} ({len(uses):,})")
                continue
            parts.append(f"possibly {_places(possible)}" if is_few else f"{len(possible):,} possible")
        yield f"{symbol.partition('::')[2]} ({len(uses):,}): {'; '.join(parts)}"
    if counts:
        yield f"only possible users: {_some(counts, _SYMBOLS_A_LINE)}"


def _places(uses: Sequence[User]) -> str:
    """The definitions around them are named only in the first few files."""
    files: list[str] = []
    for path, own in _grouped(uses, lambda each: each.path).items():
        firsts = [same[0] for same in _grouped(own, lambda each: each.symbol or str(each.line)).values()]
        is_short = len(firsts) <= _USES_A_FILE
        places = ", ".join(f"{each.line} {each.symbol if len(files) < _FILES_NAMED else ''}".strip() for each in firsts)
        files.append(f"{path}:{places}" if is_short else f"{path} ({len(own):,})")
    rest = [f"+{counted(len(files) - _FILES_A_SYMBOL, 'file')}"] if files[_FILES_A_SYMBOL:] else []
    return "; ".join([*files[:_FILES_A_SYMBOL], *rest])


def _note(note: CitingNote) -> str:
    return f"{note.path} cites {_some(note.cites, _USES_A_FILE)}" + (" (outdated)" if note.outdated else "")


def _claim(claim: ClaimOnFile) -> str:
    why = f": {clip(one_line(claim.note), 100)}" if claim.note else ""
    return f"{claim.holder}{' (you)' if claim.is_own else ''} holds {claim.key}{why}"
