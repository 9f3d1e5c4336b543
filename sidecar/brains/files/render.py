"""Writes a brain as text. The same entry and collaborators always give the same text, of at most 4 KB."""

import json
import re
import time
from collections.abc import Collection, Iterator, Sequence

from sidecar.brains.index.entry import Entry
from sidecar.brains.index.path_rules import is_test
from sidecar.brains.prose.text import Prose, plain_line
from sidecar.syntax.facts import Symbol
from sidecar.text import clip, one_line

MAX_BYTES = 4096
NOTHING = "_None._"
HEADINGS = ("Purpose", "Key exports", "Collaborators", "Gotchas", "Conventions")

_PLAIN_YAML = re.compile(r"[\w/$(][^#:]*(?::[^\s#:][^#:]*)*(?<!\s)")
_LEADING_NAME = re.compile(r"`([\w$.:]+)(?:\(\))?`")
_METHODS_WHEN_CUT = 6
_COUNT_LINE_BYTES = 24


def render(entry: Entry, imports: Collection[str], importers: Collection[str]) -> str:
    prose = entry.prose or Prose("")
    exports = [symbol for symbol in entry.facts.symbols if symbol.exported]
    collaborators = _collaborators(imports, importers)

    def with_lists(export_lines: Sequence[str], collaborator_lines: Sequence[str]) -> str:
        bodies = (
            purpose_of(entry),
            _bullets(export_lines),
            _bullets(collaborator_lines),
            _bullets([_with_line_number(remark, entry.facts.symbols) for remark in prose.gotchas]),
            _bullets(prose.conventions),
        )
        sections = (f"\n## {heading}\n\n{body or NOTHING}\n" for heading, body in zip(HEADINGS, bodies, strict=True))
        return _frontmatter(entry) + "".join(sections)

    text = with_lists([_export(symbol) for symbol in exports], list(collaborators.values()))
    if len(text.encode()) <= MAX_BYTES:
        return text
    room = MAX_BYTES - len(with_lists((), ()).encode())
    return with_lists(*_cut_to_fit(exports, collaborators, imports, room))


def purpose_of(entry: Entry) -> str:
    return (entry.prose.purpose if entry.prose else "") or clip(plain_line(entry.facts.doc), 400)


def _frontmatter(entry: Entry) -> str:
    fields = {
        "source": _scalar(entry.path),
        "source_hash": f"sha256:{entry.digest}",
        "source_mtime": _timestamp(entry.modified_at),
        "model": _scalar(entry.prose.model if entry.prose else "none"),
        "generated_at": _timestamp(entry.generated_at),
        "prose": entry.state.value,
    }
    if entry.encoding != "utf-8":
        fields["encoding"] = entry.encoding
    return "---\n" + "".join(f"{key}: {value}\n" for key, value in fields.items()) + "---\n"


def _scalar(value: str) -> str:
    return value if _PLAIN_YAML.fullmatch(value) and value.isprintable() else json.dumps(value, ensure_ascii=False)


def _timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(max(0, seconds)))


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _export(symbol: Symbol, most_methods: int | None = None) -> str:
    lines = f"L{symbol.start}" if symbol.start == symbol.end else f"L{symbol.start}-{symbol.end}"
    methods = [member for member in symbol.members if member.exported and member.kind == "method"]
    shown = _largest(methods, most_methods)
    notes = [symbol.doc] if symbol.doc else []
    if shown:
        more = f" and {len(methods) - len(shown)} more" if len(shown) < len(methods) else ""
        notes.append("Methods: " + ", ".join(f"`{method.name}`" for method in shown) + f"{more}.")
    return one_line(f"`{symbol.name}` ({lines})" + (" — " + " ".join(notes) if notes else ""))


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
    """Each list gets half the room, and whatever the other leaves."""
    collaborator_lines = list(collaborators.values())
    export_room = max(room // 2, room - _size(collaborator_lines))
    export_lines = [_export(symbol) for symbol in exports]
    if _size(export_lines) > export_room:
        export_lines = [_export(symbol, _METHODS_WHEN_CUT) for symbol in exports]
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


def _with_line_number(remark: str, symbols: Sequence[Symbol]) -> str:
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
