"""What counts as layout in Kotlin, and how its declarations form units."""

from collections.abc import Sequence

from tree_sitter import Node

from sidecar.syntax.kotlin.definitions import KINDS, body_of, declared_name
from sidecar.syntax.layout import Layout, Part, contents, framed, unwrapped, verbatim
from sidecar.syntax.parser import Source, first_line, last_line
from sidecar.syntax.units import IMPORTS

_SEPARATED = ("block", "lambda_literal", "class_body", "import", "package_header", "when_entry", "property_declaration")


def _part(source: Source, node: Node) -> Part:
    if node.type in ("package_header", "import"):
        return Part(IMPORTS)
    if node.type == "companion_object":
        return Part("", body_of(node))
    return Part(declared_name(source, node), body_of(node)) if node.type in KINDS else Part()


def _without_semicolons(source: Source, node: Node) -> Sequence[Node | str]:
    """The grammar gives most of them no node."""
    parts = contents(source, node)
    return framed(node, [part for part in parts if (part if isinstance(part, str) else part.type) != ";"])


def _across_lines(source: Source, node: Node) -> Sequence[Node | str] | None:
    """A sign or a bracket that starts a line starts a statement, though the grammar reads on."""
    first, second, *_ = [*node.children, node]
    if first_line(second) > last_line(first) and source.data.startswith((b"+", b"-", b"(", b"["), second.start_byte):
        return ["line end", *framed(node, contents(source, node))]
    return None


LAYOUT = Layout(
    part=_part,
    rewrites={
        **dict.fromkeys(("string_literal", "multiline_string_literal", "character_literal"), verbatim),
        **dict.fromkeys(_SEPARATED, _without_semicolons),
        **dict.fromkeys(("binary_expression", "call_expression", "index_expression"), _across_lines),
        "parenthesized_expression": unwrapped,
    },
    sorts_imports=True,
)
