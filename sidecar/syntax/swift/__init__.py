"""Swift."""

from dataclasses import replace

from sidecar.syntax.described.description import Description, Reading
from sidecar.syntax.facts import Facts
from sidecar.syntax.swift.mend import MEND
from sidecar.syntax.swift.resolver import SwiftResolver
from sidecar.syntax.swift.symbols import HIDDEN, SwiftSymbols
from sidecar.syntax.symbols.table import EXTENSION


def _with_members(facts: Facts, reading: Reading) -> Facts:
    blocks = {each.name for each in reading.table.definitions if each.kind == EXTENSION}
    blocks -= {each.name for each in reading.table.definitions if each.kind != EXTENSION}
    added = (each for each in reading.table.definitions if each.parent in blocks and not HIDDEN.match(each.signature))
    members = {f".{name}" for name in reading.members if name[:1].islower() and name != "init"}
    declares = tuple(dict.fromkeys(f".{each.simple_name}" for each in added))
    return replace(facts, uses=tuple(sorted(reading.free | members)), declares=declares)


SWIFT = Description(
    name="swift",
    extensions=".swift",
    rules=SwiftSymbols(),
    resolver=SwiftResolver,
    is_exported=lambda definition: not HIDDEN.match(definition.signature),
    verbatim="line_string_literal multi_line_string_literal raw_string_literal regex_literal",
    sorts_imports=True,
    identifiers="simple_identifier type_identifier",
    mend=MEND,
    finish=_with_members,
).language()
