"""What counts as layout in C#, and how its declarations form units."""

from tree_sitter import Node

from sidecar.syntax.csharp.definitions import BRANCHES, KINDS, TYPES, declared_name
from sidecar.syntax.layout import Layout, Part, unwrapped, verbatim
from sidecar.syntax.parser import Source
from sidecar.syntax.units import IMPORTS

_STRINGS = ("string_literal", "verbatim_string_literal", "raw_string_literal", "interpolated_string_expression")


def _part(source: Source, node: Node) -> Part:
    if node.type in ("using_directive", "file_scoped_namespace_declaration"):
        return Part(IMPORTS)
    if node.type == "namespace_declaration":
        return Part("", node.child_by_field_name("body"))
    if node.type in BRANCHES:
        return Part("", node)
    if node.type in KINDS:
        return Part(declared_name(source, node), node.child_by_field_name("body") if node.type in TYPES else None)
    return Part()


LAYOUT = Layout(
    part=_part,
    rewrites={
        **dict.fromkeys((*_STRINGS, "character_literal"), verbatim),
        "parenthesized_expression": unwrapped,
        "preproc_arg": lambda source, node: [source.text(node).rstrip()],
    },
    sorts_imports=True,
)
