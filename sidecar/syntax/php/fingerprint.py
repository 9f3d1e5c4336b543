"""What counts as layout in PHP, and how a file is cut into units."""

from tree_sitter import Node

from sidecar.syntax.layout import Layout, Part, plain_string, unwrapped, verbatim
from sidecar.syntax.parser import Source
from sidecar.syntax.php.definitions import KINDS, TYPES
from sidecar.syntax.units import IMPORTS


def _part(source: Source, node: Node) -> Part:
    body = node.child_by_field_name("body")
    if node.type == "namespace_use_declaration":
        return Part(IMPORTS)
    if node.type == "namespace_definition":
        return Part("", body)
    if node.type in KINDS:
        return Part(source.field(node, "name"), body if node.type in TYPES else None)
    return Part()


LAYOUT = Layout(
    part=_part,
    rewrites={
        **dict.fromkeys(("heredoc", "nowdoc", "shell_command_expression"), verbatim),
        **dict.fromkeys(("string", "encapsed_string"), plain_string),
        "parenthesized_expression": unwrapped,
    },
    sorts_imports=True,
)
