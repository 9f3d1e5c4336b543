"""What counts as layout in Rust, and how its items form units."""

import re
from collections.abc import Sequence

from tree_sitter import Node

from sidecar.syntax.layout import Layout, Part, contents, framed, unwrapped, verbatim, without, without_leading_bar
from sidecar.syntax.parser import Source, child_of_type, code_children, is_comment
from sidecar.syntax.rust.definitions import type_name, use_leaves
from sidecar.syntax.units import IMPORTS

_CONTINUATION = re.compile(r"\\\n\s*|(\\.)")
_JUMPS = frozenset({"return_expression", "break_expression", "continue_expression"})
_BLOCK_LIKE = frozenset(
    {"if_expression", "match_expression", "for_expression", "while_expression", "loop_expression"}
    | {"block", "unsafe_block"}
)


def _part(source: Source, node: Node) -> Part:
    body = node.child_by_field_name("body")
    if node.type in ("use_declaration", "extern_crate_declaration") or (node.type == "mod_item" and body is None):
        return Part(IMPORTS)
    if node.type == "impl_item":
        owner = type_name(source, node.child_by_field_name("type"))
        trait = type_name(source, node.child_by_field_name("trait"))
        return Part(f"{owner} as {trait}" if trait else owner, body)
    if node.type in ("mod_item", "trait_item", "foreign_mod_item"):
        return Part(source.field(node, "name"), body)
    if node.type == "expression_statement":
        node = node.children[0]
    if node.type == "macro_invocation":
        first_name = child_of_type(node.children[-1], "identifier")
        return Part(f"{source.field(node, 'macro')}!({source.text(first_name)})")
    return Part(source.field(node, "name"))


def _string(source: Source, node: Node) -> Sequence[str]:
    """A backslash at the end of a line swallows the next line's indent."""
    return [_CONTINUATION.sub(r"\1", source.text(node))]


def _use(source: Source, node: Node) -> Sequence[Node | str]:
    """rustfmt sorts the names, and drops braces around a single one."""
    leaves = sorted(f"{'::'.join(path)} as {name}" for path, name in use_leaves(source, node))
    is_global = source.field(node, "argument").startswith("::")
    return framed(node, [*node.children[:1], "::" * is_global, *leaves])


def _lone_expression(node: Node) -> Node:
    """The expression inside braces that hold nothing else."""
    while node.type == "block" and node.child_count == 3:
        inner = node.children[1]
        if inner.type == "expression_statement":
            if inner.child_count > 1 and inner.children[0].type not in _JUMPS:
                break
            inner = inner.children[0]
        elif is_comment(inner) or inner.type.endswith(("_item", "_declaration", "_statement")):
            break
        node = inner
    return node


def _unbraced(source: Source, node: Node) -> Sequence[Node | str]:
    """rustfmt adds and removes the braces around the body of a closure or a match arm to suit its length."""
    return framed(node, [_lone_expression(child) for child in node.children if child.type != ","])


def _statement(source: Source, node: Node) -> Sequence[Node] | None:
    """The semicolon after a jump changes nothing; any other can change the value of a block."""
    first = node.children[0]
    return [first] if first.type in _JUMPS or (node.child_count == 1 and first.type in _BLOCK_LIKE) else None


def _tuple(source: Source, node: Node) -> Sequence[Node | str] | None:
    """With one element, the comma makes the tuple."""
    return framed(node, node.children) if len(code_children(node)) == 1 else None


def _tokens(source: Source, node: Node) -> Sequence[Node | str]:
    """In a macro's arguments, `(a,)` is a tuple unless it follows a name."""
    before = source.data[node.start_byte - 1 : node.start_byte + 1]
    may_be_tuple = before.endswith(b"(") and not (before[:1].isalnum() or before[:1] in b"_!>")
    commas = sum(child.type == "," for child in node.children)
    return framed(node, contents(source, node, keep_comma=may_be_tuple and commas == 1))


LAYOUT = Layout(
    part=_part,
    rewrites={
        "string_literal": _string,
        "raw_string_literal": verbatim,
        **dict.fromkeys(("match_arm", "closure_expression"), _unbraced),
        **dict.fromkeys(("tuple_type", "tuple_pattern"), _tuple),
        **dict.fromkeys(("where_clause", "closure_parameters"), without(",")),
        "parenthesized_expression": unwrapped,
        "use_declaration": _use,
        "expression_statement": _statement,
        "token_tree": _tokens,
        "or_pattern": without_leading_bar,
    },
    optional=frozenset({"empty_statement"}),
    prefixes=frozenset({"attribute_item"}),
    sorts_imports=True,
)
