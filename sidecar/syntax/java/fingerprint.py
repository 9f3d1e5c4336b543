"""What counts as layout in Java, and how its declarations form units."""

from tree_sitter import Node

from sidecar.syntax.java.definitions import KINDS, TYPES
from sidecar.syntax.layout import Layout, Part, unwrapped, verbatim, without
from sidecar.syntax.parser import Source
from sidecar.syntax.units import IMPORTS


def _part(source: Source, node: Node) -> Part:
    if node.type in ("package_declaration", "import_declaration"):
        return Part(IMPORTS)
    if node.type == "enum_body_declarations":
        return Part("", node)
    if node.type in KINDS:
        return Part(source.field(node, "name"), node.child_by_field_name("body") if node.type in TYPES else None)
    return Part()


def _lambda_parameters(source: Source, node: Node) -> list[Node] | None:
    """A lone parameter may stand with or without parentheses."""
    return node.named_children if node.named_child_count == 1 else None


LAYOUT = Layout(
    part=_part,
    rewrites={
        "string_literal": verbatim,
        "parenthesized_expression": unwrapped,
        "enum_body": without(","),
        "inferred_parameters": _lambda_parameters,
    },
    sorts_imports=True,
)
