"""Uncovers the items that macros such as `cfg_if!` merely wrap, which the grammar sees only as tokens."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from sidecar.syntax.parser import Source

_MAX_LAYERS = 3
_ITEM = re.compile(rb"^[ \t]*(?:pub|mod|use|fn|impl|struct|enum|trait|type|const|static|macro_rules)\b", re.MULTILINE)
_NOT_LINE_END = re.compile(rb"[^\n]")


def unwrap_macros(source: Source) -> Source:
    """The file with those wrappers blanked out. Every item keeps its place."""
    for _ in range(_MAX_LAYERS):
        data = bytearray(source.data)
        for macro in source.root.named_children:
            bodies = list(_item_bodies(source, macro)) if macro.type == "macro_invocation" else []
            if bodies:
                start, end = macro.byte_range
                data[start:end] = _NOT_LINE_END.sub(b" ", source.data[start:end])
            for start, end in bodies:
                data[start:end] = source.data[start:end]
        if data == source.data:
            break
        source = source.grammar.parse(data.decode(errors="replace"))
    return source


def _item_bodies(source: Source, macro: Node) -> Iterator[tuple[int, int]]:
    arguments = macro.children[-1]
    is_conditional = source.field(macro, "macro").endswith("cfg_if")
    for tree in arguments.named_children if is_conditional else [arguments]:
        start, end = tree.start_byte + 1, tree.end_byte - 1
        may_hold_items = source.data.startswith(b"{", tree.start_byte) and _ITEM.search(source.data[start:end])
        if may_hold_items and source.grammar.parse(source.between(start, end)).error_line() is None:
            yield start, end
