"""The code's part of `read_symbol`: a symbol's source, what it calls, and who uses it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from sidecar.errors import Conflict, InvalidRequest, NotFound
from sidecar.symbols.call_paths import call_path_rows
from sidecar.symbols.callees import calls_row
from sidecar.symbols.folding import MOST_COMMENT_LINES, folded_row, long_docstring
from sidecar.symbols.listing import around, by_file, by_line, numbers_of, shortened, symbol_rows
from sidecar.symbols.outline import outline, span_of
from sidecar.symbols.spelling import Lines, Spelling, lines_spelt, symbols_spelt
from sidecar.symbols.usage import also_fitting, choices, count_of, likeliest
from sidecar.symbols.view import CodeView
from sidecar.syntax.notebooks import NOTEBOOK
from sidecar.syntax.resolver import extension_of, folder_of
from sidecar.syntax.scripts import extension_for
from sidecar.syntax.symbols.references import Reference, find_references, overridden
from sidecar.syntax.symbols.table import CONTAINER_KINDS, TYPE_KINDS, Definition
from sidecar.syntax.symbols.values import Symbol
from sidecar.text import clip, counted, one_line

# A class or a file that is longer gives its outline.
_WHOLE_BYTES = 4000
_MOST_HEAD_LINES = 12
_MOST_FILE_HEAD_LINES = 80
_MOST_COMMENT_LINES = 60
_LINES_AROUND = 10
_LINE_CHARACTERS = 600
_ROW_BYTES = 1200
_MOST_ANSWERED = 4
_SHORT_BYTES = 3000
_MOST_PARTS = 8
# Telling uses from namesakes costs time for each file that has the name.
_MOST_FILES_COUNTED = 60
_MOST_USERS_NAMED = 4
_USERS_BYTES = 160
_VALUES_BYTES = 240

_PYTHON = frozenset({".py", ".pyi", ".pyw", ".ipynb"})
_LITERAL = re.compile(r"""=.*(?:["'`/]|\b\d)""")
_LINE_COMMENT = re.compile(r"\s*//(?!!)")


@dataclass(frozen=True)
class Reading:
    """`rows` are lines of the answer. `names` are the definitions in `path` that remarks and notes may be about."""

    rows: Sequence[str]
    path: str = ""
    names: Sequence[str] = ()
    symbol: Symbol | None = None


def readings_of(view: CodeView, spelling: Spelling, beside: Sequence[str] = ()) -> list[Reading]:
    """One for each symbol that is meant, or one that lists them. `beside` is what else the same call asks for."""
    if spelling.onward:
        return [Reading(call_path_rows(view, spelling))]
    if (lines := lines_spelt(view, spelling)) and not _means_a_definition(view, lines):
        return [_read_lines(view, lines)]
    try:
        symbols = symbols_spelt(view, spelling)
    except NotFound:
        if "->" in spelling.given:  # It is no member, as in C, so it may be a call path without its spaces.
            with suppress(NotFound, InvalidRequest):
                if (spaced := Spelling.of(spelling.given.replace("->", " -> "))).onward:
                    return [Reading(call_path_rows(view, spaced))]
        raise
    meant = likeliest(view, symbols)
    readings = [_read(view, each, beside) for each in meant] if len(meant) <= _MOST_ANSWERED else []
    if len(meant) > 1 and (not readings or _size([row for each in readings for row in each.rows]) > _SHORT_BYTES):
        return [Reading(choices(view, symbols, spelling.given).splitlines())]
    others = also_fitting(view, symbols[len(meant) :])
    return [*readings, Reading(others.splitlines())] if others else readings


def lines_of(view: CodeView, path: str, definition: Definition) -> range:
    """Its lines, with the comment that stands right above it."""
    lines, first = view.lines(path), definition.start
    rules = view.meanings.rules(path)
    mark = rules.comment_mark
    top = max(first - _MOST_COMMENT_LINES, 1)
    while top < first <= len(lines):
        above = lines[first - 2].strip()
        if (above.endswith("*/") and mark != "#") or above == "*/" or above.startswith("/*"):
            opening = next((at for at in range(first - 1, top - 1, -1) if "/*" in lines[at - 1]), 0)
            if opening and lines[opening - 1].lstrip().startswith("/*"):
                first = opening
            break
        if count := rules.doc_lines(lines[top - 1 : first - 1]):
            first -= count
            break
        if not (_LINE_COMMENT.match(above) or (above.startswith(mark) and not above.startswith("#!"))):
            break
        first -= 1
    return range(first, definition.end + 1)


def _means_a_definition(view: CodeView, lines: Lines) -> bool:
    """A single line stands for the function around it, or for the definition that it opens."""
    found = view.index.table(lines.path).around(lines.first) if lines.first and not lines.last else None
    return found is not None and (found.kind not in CONTAINER_KINDS or lines.first <= found.line)


def _read_lines(view: CodeView, asked: Lines) -> Reading:
    path, table = asked.path, view.index.table(asked.path)
    count = len(_current_lines(view, path))
    if asked.first > count:
        raise InvalidRequest(f"{path} has only {counted(count, 'line')}.")
    if not asked.first:
        first, last = 1, count
    elif asked.last:
        first, last = asked.first, min(asked.last, count)
    else:
        first, last = max(asked.first - _LINES_AROUND, 1), min(asked.first + _LINES_AROUND, count)
    inside = [each for each in table.definitions if each.start <= last and each.end >= first]
    holder = table.around(first)
    within = (
        f", in {one_line(holder.name)} {span_of(holder)}"
        if holder and holder.start < first and last <= holder.end
        else ""
    )
    rows = [f"{path} L{first}-{last} of {count}{within}"]
    source = _numbered(view, path, range(first, last + 1))
    if not view.with_source:
        source = outline(table, inside, with_source=False)
    elif not asked.first and inside and _size(source) > _WHOLE_BYTES:
        head = source[: min(inside[0].start - 1, _MOST_FILE_HEAD_LINES)]
        hint = f"It is long, so here is its outline; {path}:{len(head) + 1}-{count} gives the rest whole."
        return Reading([*rows, *head, hint, *outline(table, inside, with_source=True)], path)
    return Reading([*rows, *source], path, [each.name for each in inside if each.kind not in CONTAINER_KINDS])


def _read(view: CodeView, symbol: Symbol, beside: Sequence[str]) -> Reading:
    parts = view.meanings.parts(symbol)
    is_container = view.meanings.is_kind(symbol, CONTAINER_KINDS)
    placed = [(part, each) for part in parts[:_MOST_PARTS] for each in view.meanings.definitions(part)]
    sources = [_source(view, part.path, each) for part, each in placed]
    is_whole = view.with_source and (not is_container or sum(map(_size, sources)) <= _WHOLE_BYTES)
    rows: list[str] = []
    names, printed = [symbol.name], []
    for place, ((part, definition), source) in enumerate(zip(placed, sources, strict=True)):
        table = view.index.table(part.path)
        members = _members_of(table.definitions, definition)
        if not view.with_source:
            rows += [view.heading(part, definition), *_indented(outline(table, members, with_source=False))]
            printed += [] if members else [(part.path, definition)]
            continue
        if place == 0 or placed[place - 1][0] != part:
            found = view.meanings.definitions(part)
            rows.append(one_line(f"{part} {', '.join(map(span_of, found))}"))
        if is_whole or not members:
            rows += _source(view, part.path, definition, [definition, *members]) if beside else source
            printed.append((part.path, definition))
            names += [each.name for each in members if part.path == symbol.path]
        else:
            rows += _outlined(view, part.path, definition, members, source)
    if len(parts) > _MOST_PARTS:
        rows.append(f"It has {len(parts) - _MOST_PARTS} more parts: {_row(view, parts[_MOST_PARTS:])}")
    rows += _members_apart(view, symbol, parts)
    rows += _values_read(view, printed[0], beside) if is_whole and len(printed) == 1 else ()
    rows += filter(None, (*_relations(view, symbol), calls_row(view, symbol, printed, beside), _users(view, symbol)))
    return Reading(rows, symbol.path, names, symbol)


def _source(view: CodeView, path: str, definition: Definition, documented: Sequence[Definition] = ()) -> list[str]:
    """A long comment above it is folded, and so are the long docstrings of those that are `documented`."""
    lines, first = _current_lines(view, path), lines_of(view, path, definition).start
    comment = range(first, definition.start)
    folds = [(comment, "comment")] if len(comment) > MOST_COMMENT_LINES else []
    if extension_for(path, lines[0]) in _PYTHON:
        folds += [(span, "docstring") for each in documented if (span := long_docstring(lines, each))]
    rows: list[str] = []
    for span, kind in sorted(folds, key=lambda fold: fold[0].start):
        if span.start >= first:
            rows += [*_numbered(view, path, range(first, span.start)), folded_row(lines, span, kind)]
            first = span.stop
    return [*rows, *_numbered(view, path, range(first, definition.end + 1))]


def _values_read(view: CodeView, printed: tuple[str, Definition], beside: Sequence[str]) -> list[str]:
    """The lines of its file that give a literal value to a name which it reads, if they are few and short."""
    path, definition = printed
    meant = {each for use, each in view.named_in(path, definition) if use.kind == "use"}
    found = [view.definition(each) for each in meant if each.path == path and each.name not in beside]
    lines = sorted(
        each.line
        for each in found
        if each.kind == "constant" or (each.kind == "variable" and not each.parent)
        if each.start == each.end and not definition.start <= each.line <= definition.end
    )
    rows = [row for line in lines for row in _numbered(view, path, range(line, line + 1)) if _LITERAL.search(row)]
    return ["It reads:", *rows] if rows and _size(rows) <= _VALUES_BYTES else []


def _members_of(definitions: Sequence[Definition], owner: Definition) -> list[Definition]:
    prefix = f"{owner.name}."
    return [each for each in definitions if owner.start <= each.start <= owner.end and each.name.startswith(prefix)]


def _outlined(
    view: CodeView, path: str, definition: Definition, members: Sequence[Definition], source: Sequence[str]
) -> list[str]:
    """The lines before its first member, then the members."""
    opening = len(source) - (definition.end - definition.line)
    before = len(source) - (definition.end - lines_of(view, path, members[0]).start + 1)
    head = source[max(opening - _MOST_HEAD_LINES, 0) : max(min(before, opening + _MOST_HEAD_LINES), opening)]
    hint = f"Outline, since it is long; name a member, or {path}:{definition.start}-{definition.end} for all:"
    return [*head, hint, *outline(view.index.table(path), members, with_source=True)]


def _members_apart(view: CodeView, symbol: Symbol, parts: Sequence[Symbol]) -> Iterator[str]:
    """The methods that are written outside their type, as in Go, in its own folder."""
    meanings = view.meanings
    if not meanings.is_kind(symbol, TYPE_KINDS | {"type", "newtype", "function"}):
        return
    paths = [symbol.path]
    if meanings.rules(symbol.path).has_open_types and not meanings.is_kind(symbol, frozenset({"function"})):
        beside = (at for at in view.index.mentioning(symbol.simple_name) if folder_of(at) == folder_of(symbol.path))
        paths += sorted(set(beside) - {symbol.path})
    for path in paths:
        table = view.index.table(path)
        written_apart = (each for each in table.definitions if each.owner and Symbol(path, each.name) not in parts)
        owners = ((each, meanings.owner(Symbol(path, each.name))) for each in written_apart)
        if apart := [each for each, owner in owners if owner in parts]:
            yield f"Members in {path}:"
            yield from _indented(outline(table, apart, with_source=view.with_source))


def _relations(view: CodeView, symbol: Symbol) -> Iterator[str]:
    """What it extends and overrides in this repository. One in the same file goes without a path."""
    meanings = view.meanings
    bases = meanings.ancestors(symbol) if meanings.is_kind(symbol, TYPE_KINDS) else ()
    for title, related in (("Extends", bases), ("Overrides", overridden(meanings, symbol))):
        if related:
            ordered = sorted(dict.fromkeys(related), key=lambda each: each.path != symbol.path)
            yield f"{title}: {_row(view, ordered).removeprefix(f'{symbol.path}: ')}"


def _users(view: CodeView, symbol: Symbol) -> str:
    owner = view.meanings.owner(symbol)
    is_constructor = owner is not None and symbol.simple_name in view.meanings.rules(symbol.path).constructors
    naming = len(view.index.mentioning(symbol.simple_name))
    if naming > _MOST_FILES_COUNTED and (is_constructor or not view.definition(symbol).is_local):
        return f"Its name is in {naming:,} files; find_references tells which use it."
    lines = by_line(find_references(view.meanings, symbol), symbol.path)
    uses = [each for each in lines if each.certain and each.kind != "import"]
    possible = [each for each in lines if not each.certain]
    so_far = "" if view.index.is_whole else " so far"
    if not 0 < len(uses) <= _MOST_USERS_NAMED:
        return f"{count_of(uses, possible)}{so_far}."
    files = [("L" if path == symbol.path else f"{shortened(path, symbol.path)}:", at) for path, at in by_file(uses)]
    owner_name = symbol.name.rpartition(".")[0]

    def user(use: Reference) -> str:
        name = around(view, use)
        is_sibling = owner_name and use.path == symbol.path and name.startswith(f"{owner_name}.")
        return name.removeprefix(owner_name) if is_sibling else name

    named = ", ".join(f"{file}{use.line} {user(use)}".rstrip() for file, at in files for use in at)
    bare = ", ".join(file + numbers_of(at) for file, at in files)
    places = next((f": {each}" for each in (named, bare) if len(each.encode()) <= _USERS_BYTES), "")
    further = f"; {len(possible):,} more possible" if possible else ""
    return one_line(f"{count_of(uses, [])}{so_far}{places}{further}")


def _current_lines(view: CodeView, path: str) -> Sequence[str]:
    lines = view.lines(path)
    if not lines:
        raise Conflict(f"{path} changed while it was read; ask again.")
    return lines


def _numbered(view: CodeView, path: str, numbers: range) -> list[str]:
    """The text keeps its indentation, since an edit must quote it exactly."""
    lines = _current_lines(view, path)[numbers.start - 1 : numbers.stop - 1]
    # In a notebook, outputs and Markdown leave long runs of empty lines.
    rows = (row for row in enumerate(lines, numbers.start) if row[1] or extension_of(path) != NOTEBOOK)
    return [f"{number}\t{_fitted(line)}" if line else str(number) for number, line in rows]


def _fitted(line: str) -> str:
    cut = len(line) - _LINE_CHARACTERS
    return f"{line[:_LINE_CHARACTERS]}… [{cut:,} more characters]" if cut > 0 else line


def _row(view: CodeView, symbols: Sequence[Symbol]) -> str:
    return clip("; ".join(symbol_rows(view, symbols)), _ROW_BYTES)


def _indented(rows: Sequence[str]) -> list[str]:
    return [f" {row}" for row in rows]


def _size(rows: Sequence[str]) -> int:
    return sum(map(len, rows)) + len(rows)
