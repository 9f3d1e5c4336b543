"""What counts as layout in Go, and how its declarations form units."""

from collections.abc import Sequence

from tree_sitter import Node

from sidecar.syntax.go.definitions import receiver_type, specs_of
from sidecar.syntax.layout import Layout, Part, by_field, framed, number, unwrapped, verbatim
from sidecar.syntax.parser import Source
from sidecar.syntax.units import IMPORTS


def _part(source: Source, node: Node) -> Part:
    if node.type in ("package_clause", "import_declaration"):
        return Part(IMPORTS)
    if node.type == "method_declaration":
        return Part(f"{receiver_type(source, node)}.{source.field(node, 'name')}")
    names = (source.field(spec, "name") for spec in [node, *specs_of(node)])
    return Part(next(filter(None, names), ""))


def _sorted_imports(source: Source, node: Node) -> Sequence[Node | str]:
    """gofmt sorts them."""
    return framed(node, sorted(specs_of(node), key=lambda spec: source.text(spec).split()))


LAYOUT = Layout(
    part=_part,
    rewrites={
        **dict.fromkeys(("interpreted_string_literal", "raw_string_literal"), verbatim),
        **dict.fromkeys(("int_literal", "float_literal"), number),
        **dict.fromkeys(("parenthesized_expression", "parenthesized_type"), unwrapped),
        "for_clause": by_field,
        "import_declaration": _sorted_imports,
    },
    optional=frozenset({";", "\n", "empty_statement"}),
)
