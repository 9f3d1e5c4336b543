"""Writes definitions as an outline: a line for each, with its lines and signature, indented by nesting."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from sidecar.syntax.facts import REEXPORT, Facts, Symbol
from sidecar.syntax.signature import cut_to, without_value
from sidecar.syntax.symbols.table import Definition, SymbolTable
from sidecar.text import clip, one_line

# Past this size, an outline drops its doc comments, and then lists variables and fields by name alone.
_SHORT_BYTES = 2500
_MEDIUM_BYTES = 5000
_DOC_BYTES = 90
_NAME_BYTES = 200
_NAMES_A_LINE = 40
_DATA_KINDS = frozenset({"variable", "constant", "field"})
_NAMESAKE = re.compile(r"@\d+")


def span_of(definition: Definition) -> str:
    start, end = definition.start, definition.end
    return f"L{start}" if start == end else f"L{start}-{end}"


def head_of(definition: Definition, *, with_source: bool) -> str:
    """Its signature, with its name in front if that does not show it."""
    name, head = short_name(definition.simple_name), cut_to(definition.signature)
    if definition.kind == "test" and name.startswith('"'):  # Its signature would only repeat its title.
        return one_line(f"test {name}")
    if not with_source:
        head = without_value(head, name, definition.kind)
    return one_line(head if name in head else f"{name}  {head}")


def definitions_in(table: SymbolTable | None, facts: Facts) -> SymbolTable:
    """The facts stand in for a table that could not be made, as when the file has just changed again."""

    def converted(symbols: Sequence[Symbol], parent: str) -> Iterator[Definition]:
        for each in symbols:
            if each.kind != REEXPORT:
                name = f"{parent}.{each.name}" if parent else each.name
                yield Definition(name, each.kind, each.start, each.end, each.start, each.signature, parent)
                yield from converted(each.members, name)

    if table is not None and table.definitions:
        return table
    return SymbolTable(sorted(converted(facts.symbols, ""), key=lambda each: (each.start, -each.end)))


def _is_assigned(table: SymbolTable, definition: Definition) -> bool:
    """As `self.total` and `@total` are. A field that is declared among a constructor's parameters is not."""
    name = definition.simple_name
    return table.is_assigned_field(definition) and (name.startswith("@") or f".{name}" in definition.signature)


def nested(table: SymbolTable, definitions: Sequence[Definition]) -> Iterator[tuple[int, Definition]]:
    """Each with its depth among them. A field that a method assigns stands directly under its class."""
    assigned: dict[str, list[Definition]] = {}
    others: list[Definition] = []
    for each in definitions:
        (assigned.setdefault(each.parent, []) if _is_assigned(table, each) else others).append(each)
    around: list[Definition] = []
    for each in others:
        while around and not (each.end <= around[-1].end and each.name.startswith(f"{around[-1].name}.")):
            around.pop()
        yield len(around), each
        around.append(each)
        yield from ((len(around), field) for field in assigned.pop(each.name, ()))
    yield from ((0, field) for fields in assigned.values() for field in fields)


def outline(
    table: SymbolTable, definitions: Sequence[Definition], docs: Mapping[str, str] | None = None, *, with_source: bool
) -> list[str]:
    """Every one of `definitions`, which are the table's, in as much detail as their number allows."""
    rows = list(nested(table, definitions))

    def written(docs: Mapping[str, str], *, is_brief: bool) -> Iterator[str]:
        def is_named_only(each: Definition) -> bool:
            return each.kind in _DATA_KINDS if is_brief else _is_assigned(table, each)

        for (depth, is_run), group in groupby(rows, lambda row: (row[0], is_named_only(row[1]))):
            members, indent = [each for _, each in group], " " * depth
            if is_run:
                names = [one_line(f"{span_of(each)} {short_name(each.simple_name)}") for each in members]
                for at in range(0, len(names), _NAMES_A_LINE):
                    yield indent + ", ".join(names[at : at + _NAMES_A_LINE])
                continue
            for each in members:
                doc = f" — {clip(one_line(docs[each.name]), _DOC_BYTES)}" if docs.get(each.name) else ""
                yield f"{indent}{span_of(each)} {head_of(each, with_source=with_source)}{doc}"

    for used_docs, room in ((docs or {}, _SHORT_BYTES), ({}, _MEDIUM_BYTES)):
        if len(rows) * len("L1 a\n") <= room:
            # The names that one pattern declares have the same row.
            lines = list(dict.fromkeys(written(used_docs, is_brief=False)))
            if sum(map(len, lines)) <= room:
                return lines
    return list(written({}, is_brief=True))


def short_name(name: str) -> str:
    """On one line, and cut if it is absurdly long, so that no row outgrows a page."""
    return clip(one_line(name), _NAME_BYTES)


def plain_name(qualified: str) -> str:
    """Without the numbers that tell namesakes apart."""
    return _NAMESAKE.sub("", qualified)
