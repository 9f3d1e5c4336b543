"""Writes a brain as text. The same entry and collaborators always give the same text, of at most 4 KB."""

import json
import re
import time
from collections.abc import Collection, Iterator, Sequence
from enum import Enum, auto

from sidecar.brains.index.entry import Entry
from sidecar.brains.index.path_rules import is_test
from sidecar.brains.prose.text import Prose, plain_line
from sidecar.syntax.facts import Symbol
from sidecar.syntax.signature import cut_to, without_value
from sidecar.text import clip, one_line

MAX_BYTES = 4096
NOTHING = "_None._"
HEADINGS = ("Purpose", "Key exports", "Collaborators", "Gotchas", "Conventions")

_PLAIN_YAML = re.compile(r"[\w/$(][^#:]*(?::[^\s#:][^#:]*)*(?<!\s)")
_LEADING_NAME = re.compile(r"`([\w$.:]+)(?:\(\))?`")
_METHODS_WHEN_CUT = 6
_COUNT_LINE_BYTES = 24
_FEW_PATHS_BYTES = 400


class _Detail(Enum):
    """How much is said of each export, from the most to the least."""

    DOCS = auto()
    SIGNATURES = auto()
    METHOD_LINES = auto()
    FEW_METHODS = auto()


def render(entry: Entry, imports: Collection[str], importers: Collection[str]) -> str:
    prose = entry.prose or Prose("")
    exports = [symbol for symbol in entry.facts.symbols if symbol.exported]
    collaborators = _collaborators(imports, importers)

    def with_lists(export_lines: Sequence[str], collaborator_lines: Sequence[str]) -> str:
        bodies = (
            purpose_of(entry),
            _bullets(export_lines),
            _bullets(collaborator_lines),
            _bullets([with_line_number(remark, entry.facts.symbols) for remark in prose.gotchas]),
            _bullets(prose.conventions),
        )
        sections = (f"\n## {heading}\n\n{body or NOTHING}\n" for heading, body in zip(HEADINGS, bodies, strict=True))
        return frontmatter(entry) + "".join(sections)

    text = with_lists([_export(symbol, _Detail.DOCS) for symbol in exports], list(collaborators.values()))
    if len(text.encode()) <= MAX_BYTES:
        return text
    room = MAX_BYTES - len(with_lists((), ()).encode())
    return with_lists(*_cut_to_fit(exports, collaborators, imports, room))


def purpose_of(entry: Entry) -> str:
    return (entry.prose.purpose if entry.prose else "") or clip(plain_line(entry.facts.doc), 400)


def frontmatter(entry: Entry, *, is_brief: bool = False) -> str:
    """A brief one has no hash and no times, and names a model only if one has written."""
    fields = {
        "source": _scalar(entry.path),
        "source_hash": f"sha256:{entry.digest}",
        "source_mtime": _timestamp(entry.modified_at),
        "model": _scalar(entry.prose.model if entry.prose else "none"),
        "generated_at": _timestamp(entry.generated_at),
        "prose": entry.state.value,
    }
    if is_brief:
        fields = {key: fields[key] for key in (("source", "model", "prose") if entry.prose else ("source", "prose"))}
    if entry.encoding != "utf-8":
        fields["encoding"] = entry.encoding
    return "---\n" + "".join(f"{key}: {value}\n" for key, value in fields.items()) + "---\n"


def _scalar(value: str) -> str:
    return value if _PLAIN_YAML.fullmatch(value) and value.isprintable() else json.dumps(value, ensure_ascii=False)


def _timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(max(0, seconds)))


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _export(symbol: Symbol, detail: _Detail) -> str:
    methods = [member for member in symbol.members if member.exported and member.kind in ("method", "constructor")]
    notes = list(filter(None, (_signature(symbol), symbol.doc if detail is _Detail.DOCS else "")))
    has_rows = detail in (_Detail.DOCS, _Detail.SIGNATURES)
    if methods and not has_rows:
        shown = _largest(methods, _METHODS_WHEN_CUT if detail is _Detail.FEW_METHODS else None)
        more = f" and {len(methods) - len(shown)} more" if len(shown) < len(methods) else ""
        notes.append("Methods: " + ", ".join(f"`{method.name}` {_lines(method)}" for method in shown) + f"{more}.")
    head = f"`{symbol.name}` ({_lines(symbol)})" + (" — " + " ".join(notes) if notes else "")
    rows = (f"{_lines(method)} {_signature(method) or f'`{method.name}`'}" for method in methods if has_rows)
    return "\n  - ".join(map(one_line, (head, *rows)))


def _lines(symbol: Symbol) -> str:
    return f"L{symbol.start}" if symbol.start == symbol.end else f"L{symbol.start}-{symbol.end}"


def _signature(symbol: Symbol) -> str:
    """Nothing if it says no more than the name. A value is left out: a brain is served without the source grant."""
    signature = without_value(cut_to(symbol.signature), symbol.name, symbol.kind).replace("`", "'")
    return "" if signature.removeprefix(f"{symbol.kind} ") in ("", symbol.name) else f"`{signature}`"


def _largest(symbols: Sequence[Symbol], count: int | None) -> list[Symbol]:
    """The `count` longest of `symbols`, in their own order."""
    return [symbols[place] for place in sorted(_by_size(symbols)[:count])]


def _by_size(symbols: Sequence[Symbol]) -> list[int]:
    return sorted(range(len(symbols)), key=lambda place: symbols[place].start - symbols[place].end)


def _collaborators(imports: Collection[str], importers: Collection[str]) -> dict[str, str]:
    lines = {path: f"`{path}` — imported here" for path in sorted(imports)}
    for path in sorted(importers):
        lines[path] = f"`{path}` — imported here, imports this" if path in lines else f"`{path}` — imports this"
    return lines


def _cut_to_fit(
    exports: Sequence[Symbol], collaborators: dict[str, str], imports: Collection[str], room: int
) -> tuple[list[str], list[str]]:
    """The exports come first. The collaborators keep room for a few paths, and get whatever is left."""
    collaborator_lines = list(collaborators.values())
    export_room = room - min(_size(collaborator_lines), _FEW_PATHS_BYTES, room // 2)
    for detail in _Detail:
        export_lines = [_export(symbol, detail) for symbol in exports]
        if _size(export_lines) <= export_room:
            break
    export_lines = _best_that_fit(export_lines, _by_size(exports), export_room)

    # The rank rests on names alone, so that a brain changes only when its own collaborators do.
    paths = list(collaborators)
    rank = sorted(
        range(len(paths)), key=lambda at: (paths[at] not in imports, is_test(paths[at]), paths[at].count("/"))
    )
    return export_lines, _best_that_fit(collaborator_lines, rank, room - _size(export_lines))


def _best_that_fit(lines: list[str], rank: Sequence[int], room: int) -> list[str]:
    if _size(lines) <= room:
        return lines
    room -= _COUNT_LINE_BYTES
    kept = []
    for place in rank:
        room -= _size([lines[place]])
        if room < 0:
            break
        kept.append(place)
    return [*(lines[place] for place in sorted(kept)), f"… and {len(lines) - len(kept)} more"]


def _size(lines: Sequence[str]) -> int:
    return sum(len(line.encode()) + len("- \n") for line in lines)


def with_line_number(remark: str, symbols: Sequence[Symbol]) -> str:
    """Adds the current line of the symbol that opens `remark`, if exactly one has that name."""
    opening = _LEADING_NAME.match(remark)
    if opening is None:
        return remark
    wanted = "." + opening[1].replace("::", ".")
    lines = [start for name, start in _starts(symbols, "") if name.endswith(wanted)]
    return f"{opening[0]} (L{lines[0]}){remark[opening.end() :]}" if len(lines) == 1 else remark


def _starts(symbols: Sequence[Symbol], owner: str) -> Iterator[tuple[str, int]]:
    for symbol in symbols:
        yield f"{owner}.{symbol.name}", symbol.start
        yield from _starts(symbol.members, f"{owner}.{symbol.name}")
