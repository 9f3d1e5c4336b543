"""Words `impact`'s answer. Each section has a share of bytes, and says how much of it was cut."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from sidecar.api.impact_values import (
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

_TESTS_SHOWN = 6
_SYMBOLS_A_LINE = 12
_FILES_A_SYMBOL = 5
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
    tests = [f"{each.path}  {each.why}" for each in impact.tests]
    rest = [f"… and {len(tests) - _TESTS_SHOWN} more"] if tests[_TESTS_SHOWN:] else []
    lines = [
        f"{impact.subject}: {counted(len(impact.files), 'file')}, {counted(len(impact.changed), 'symbol')}.",
        *_fitted(_changed(impact), 2400, "files; narrow `paths`"),
        *_section("Collisions", collision_lines(impact.collisions), 900, "collisions"),
        *_section("Left behind", _left_behind(behind), 2400, "uses; narrow `paths`"),
        *_section("Users outside the diff", _users(others), 1100, "symbols with users; ask find_references"),
        *([] if impact.users or not impact.changed or impact.incomplete else ["No users outside the diff."]),
        *(
            _section("Tests, best first", [*tests[:_TESTS_SHOWN], *rest], 1500, "tests")
            or ["No test was found for it."]
        ),
        *_section("Notes", map(_note, impact.notes), 500, "notes"),
        *_section("Claims", map(_claim, impact.claims), 400, "claims"),
        *_fitted(impact.incomplete, 1200, "gaps"),
    ]
    return "\n".join(lines)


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
    fitted = _fitted(lines, size, rest)
    return [f"{heading}:", *(f"  {line}" for line in "\n".join(fitted).split("\n"))] if fitted else []


def _fitted(blocks: Iterable[str | Sequence[str]], size: int, rest: str) -> list[str]:
    """A block is one line or several, and is given whole or not at all."""
    texts = [
        "\n".join(clip(printable(line), _LINE_BYTES) for line in ([block] if isinstance(block, str) else block))
        for block in blocks
    ]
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


def _changed(impact: Impact) -> Iterator[Sequence[str]]:
    """The files in which something may break others come first."""
    symbols = _grouped(impact.changed, lambda each: each.symbol.partition("::")[0])
    risky = {ChangeKind.SIGNATURE, ChangeKind.REMOVED}

    def rank(path: str) -> tuple[bool, bool]:
        return risky.isdisjoint(each.change for each in symbols.get(path, ())), path not in symbols

    for file in sorted(impact.files, key=lambda each: rank(each.path)):
        own = symbols.get(file.path, [])
        remark = "" if own and file.change in ("changed", "unchanged") else f" ({file.change})"
        yield [file.path + remark, *_symbol_lines(own)]


def _symbol_lines(symbols: Sequence[ChangedSymbol]) -> Iterator[str]:
    groups = _grouped(symbols, lambda each: each.change)
    resigned = groups.pop(ChangeKind.SIGNATURE, [])
    for each in resigned[:_SYMBOLS_A_LINE]:
        old, new = (clip(text, _SIGNATURE_BYTES) for text in (each.old_signature, each.new_signature))
        yield f"  signature {_placed(each)}: {old}  ->  {new}"
    if resigned[_SYMBOLS_A_LINE:]:
        yield f"  signature {_some(list(map(_placed, resigned[_SYMBOLS_A_LINE:])), _SYMBOLS_A_LINE)}"
    for kind in ChangeKind:
        if kind in groups:
            yield f"  {kind} {_some(list(map(_placed, groups[kind])), _SYMBOLS_A_LINE)}"


def _placed(symbol: ChangedSymbol) -> str:
    name = symbol.symbol.partition("::")[2]
    if symbol.line is None or symbol.change is ChangeKind.UNCHANGED:
        return name
    return f"{name} L{symbol.line}" + (f"-{symbol.end_line}" if symbol.end_line != symbol.line else "")


def _left_behind(users: Sequence[User]) -> Iterator[str]:
    for each in users:
        where = " ".join(filter(None, [f"{each.path}:{each.line}", each.symbol, "" if each.certain else "(possible)"]))
        name = each.of.partition("::")[2]
        line = f"{where}  {each.text}".rstrip()
        yield line if name.rpartition(".")[2] in each.text else f"{line} [{name}]"


def _users(users: Sequence[User]) -> Iterator[str]:
    """Possible ones are named only where there are few."""
    for symbol, uses in _grouped(users, lambda each: each.of).items():
        certain = [each for each in uses if each.certain]
        possible = [each for each in uses if not each.certain]
        parts = [_places(certain)] if certain else []
        if possible:
            is_few = len({each.path for each in possible}) <= _USES_A_FILE
            parts.append(f"possibly {_places(possible)}" if is_few else f"{len(possible):,} possible")
        yield f"{symbol.partition('::')[2]} ({len(uses):,}): {'; '.join(parts)}"


def _places(uses: Sequence[User]) -> str:
    files = []
    for path, own in _grouped(uses, lambda each: each.path).items():
        firsts = [same[0] for same in _grouped(own, lambda each: each.symbol or str(each.line)).values()]
        is_short = len(firsts) <= _USES_A_FILE
        places = ", ".join(f"{each.line} {each.symbol}".strip() for each in firsts)
        files.append(f"{path}:{places}" if is_short else f"{path} ({len(own):,})")
    rest = [f"+{counted(len(files) - _FILES_A_SYMBOL, 'file')}"] if files[_FILES_A_SYMBOL:] else []
    return "; ".join([*files[:_FILES_A_SYMBOL], *rest])


def _note(note: CitingNote) -> str:
    return f"{note.path} cites {_some(note.cites, _USES_A_FILE)}" + (" (outdated)" if note.outdated else "")


def _claim(claim: ClaimOnFile) -> str:
    why = f": {clip(one_line(claim.note), 100)}" if claim.note else ""
    return f"{claim.holder}{' (you)' if claim.is_own else ''} holds {claim.key}{why}"
