"""What counts as layout in Ruby, and how a file is cut into units."""

from collections.abc import Sequence

from tree_sitter import Node

from sidecar.syntax.layout import Layout, Part, contents, framed, lone_child, named_only, plain_string, verbatim
from sidecar.syntax.parser import Source
from sidecar.syntax.ruby.definitions import CONTAINERS, arguments_of, is_wrapper
from sidecar.syntax.units import IMPORTS

_VERBATIM = ("heredoc_body", "regex", "subshell", "delimited_symbol", "uninterpreted")


def _part(source: Source, node: Node) -> Part:
    body = node.child_by_field_name("body")
    if node.type in CONTAINERS:
        return Part("" if is_wrapper(node) else source.field(node, "name").rpartition("::")[2], body)
    if node.type == "singleton_class":
        return Part("", body)
    if node.type in ("method", "singleton_method"):
        return Part(source.field(node, "name"))
    if node.type == "assignment" and source.field(node, "left")[:1].isupper():
        return Part(source.field(node, "left"))
    return _call_part(source, node) if node.type == "call" else Part()


def _call_part(source: Source, node: Node) -> Part:
    """A call with a block, as a test or a task is, goes by its first argument."""
    method = source.field(node, "method")
    first = next(iter(arguments_of(node)), None)
    if method in ("require", "require_relative"):
        return Part(IMPORTS)
    if first and first.type in ("method", "singleton_method"):
        return Part(source.field(first, "name"))
    block = node.child_by_field_name("block")
    if block is None:
        return Part()
    label = " ".join(source.text(first).strip("\"':").split())[:48]
    is_group = method in ("describe", "context", "namespace", "class_methods")
    return Part(f"{method} {label}".strip(), block.child_by_field_name("body") if is_group else None)


def _block_parameters(source: Source, node: Node) -> Sequence[Node | str]:
    """In `|first,|` the comma has meaning, and so has the semicolon in `|item; local|`."""
    parts = contents(source, node, keep_comma=True)
    return framed(node, [part if isinstance(part, str) or part.is_named else part.type for part in parts])


def _without_separators(source: Source, node: Node) -> Sequence[Node | str]:
    return framed(node, [child for child in node.children if child.type != "then" or child.is_named])


LAYOUT = Layout(
    part=_part,
    rewrites={
        **dict.fromkeys(_VERBATIM, verbatim),
        **dict.fromkeys(("argument_list", "method_parameters"), named_only),
        "string": plain_string,
        "parenthesized_statements": lone_child,
        "block_parameters": _block_parameters,
        "then": _without_separators,
    },
    optional=frozenset({";", "empty_statement"}),
)
