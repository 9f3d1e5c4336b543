"""What counts as layout in JavaScript and TypeScript, and how their statements form units."""

import re
from collections.abc import Sequence

from tree_sitter import Node

from sidecar.syntax.javascript.definitions import (
    FUNCTIONS,
    KINDS,
    VARIABLES,
    bare,
    called_at_once,
    is_required,
    literal,
    member_list,
    method_name,
    name_text,
    value_of,
)
from sidecar.syntax.layout import Layout, Part, by_field, framed, number, unwrapped, without, without_leading_bar
from sidecar.syntax.parser import Source, child_of_type, code_children
from sidecar.syntax.units import IMPORTS

_ESCAPE = re.compile(r"""\\(['"])|(\\.)""", re.DOTALL)
_CALLEE = re.compile(r"[\w$.]+")
_JSX_BREAK = re.compile(r"[ \t]*\n[ \t\n]*")
_CHAINS = frozenset({"member_expression", "subscript_expression", "call_expression", "non_null_expression"})
_SUITES = frozenset({"describe", "suite", "context", "test.describe", "define"})


def _part(source: Source, node: Node) -> Part:
    if node.type == "import_statement" or node.child_by_field_name("source"):
        return Part(IMPORTS)
    if name := method_name(source, node):
        return Part(name)
    if body := node if node.type == "statement_block" else called_at_once(node):
        return Part("", body)
    if node.type == "export_statement":
        if value := value_of(node):
            return _holder(source, "default", value)
        node = node.child_by_field_name("declaration") or node
    if node.type in ("ambient_declaration", "expression_statement"):
        node = bare(next(iter(code_children(node)), node))
    return _declaration_part(source, node)


def _declaration_part(source: Source, node: Node) -> Part:
    if node.type in KINDS:
        return Part(name_text(source, node.child_by_field_name("name")), member_list(node))
    if node.type in VARIABLES and (declarator := child_of_type(node, "variable_declarator")):
        value = value_of(declarator)
        name = declarator.children[0]
        if is_required(source, value):
            return Part(IMPORTS)
        return _holder(source, source.text(name), value) if name.type == "identifier" else Part()
    if node.type == "assignment_expression":
        return _holder(source, "".join(source.field(node, "left").split())[:80], value_of(node, "right"))
    if node.type == "call_expression":
        return _call_part(source, node)
    return Part("(exports)" if node.type == "export_statement" else "")


def _holder(source: Source, name: str, value: Node | None) -> Part:
    """A named value, which is taken apart if it has methods."""
    body = None if value is None else member_list(value)
    has_methods = body is not None and any(method_name(source, member) for member in body.named_children)
    return Part(name, body if has_methods else None)


def _call_part(source: Source, call: Node) -> Part:
    """Tests and routes are calls, told apart by their first string."""
    callee = _CALLEE.match("".join(source.field(call, "function")[:400].split()))
    arguments = code_children(call.child_by_field_name("arguments"))
    if callee is None:
        return Part()
    label = literal(source, arguments[0]).replace("\\", "").partition("\n")[0][:60] if arguments else ""
    is_suite = callee[0] in _SUITES and bool(arguments) and arguments[-1].type in FUNCTIONS
    body = child_of_type(arguments[-1], "statement_block") if is_suite else None
    return Part(f"{callee[0][:60]}({label})", body)


def _string(source: Source, node: Node) -> Sequence[str]:
    return ["<string", _ESCAPE.sub(r"\1\2", source.text(node)[1:-1])]


def _parentheses(source: Source, node: Node) -> Sequence[Node] | None:
    """Parentheses end an optional chain: `(a?.b).c` throws where `a?.b.c` does not."""
    link: Node | None = next(iter(code_children(node)), None)
    while link is not None and link.type in _CHAINS:
        if child_of_type(link, "optional_chain", "?."):
            parent = node.parent
            if parent is not None and parent.type in _CHAINS and parent.children[0] == node:
                return None
            break
        link = link.children[0]
    return unwrapped(source, node)


def _arrow(source: Source, node: Node) -> Sequence[Node | str]:
    """A lone parameter may stand with or without parentheses."""
    content: list[Node | str] = list(node.children)
    for index, child in enumerate(node.children):
        parameters = child.named_children if child.type == "formal_parameters" else []
        if len(parameters) == 1 and source.text(parameters[0]).replace("$", "_").isidentifier():
            content[index] = source.text(parameters[0])
    return framed(node, content)


def _new(source: Source, node: Node) -> Sequence[Node | str]:
    return framed(node, [child for child in node.children if child.type != "arguments" or child.named_child_count])


def _keyed(source: Source, node: Node) -> Sequence[Node | str]:
    """A property's name may stand with or without quotes."""
    key = node.child_by_field_name("key") or node.child_by_field_name("name")
    name = literal(source, key)
    is_plain = name.replace("$", "_").isidentifier() or name.isdigit()
    return framed(node, [name if is_plain and child == key else child for child in node.children])


def _jsx_element(source: Source, node: Node) -> Sequence[Node | str]:
    """Keeps the text as it is rendered: a line break beside a tag is nothing, and `{" "}` is a space."""
    content: list[Node | str] = []
    text = ""
    position = node.start_byte
    for child in node.children:
        if child.type in ("jsx_text", "html_character_reference"):
            continue
        text += " ".join(filter(None, _JSX_BREAK.split(source.between(position, child.start_byte))))
        position = child.end_byte
        if child.type == "jsx_expression" and [literal(source, inner) for inner in child.named_children] == [" "]:
            text += " "
        else:
            content += [re.sub(" +", " ", text), child]
            text = ""
    return framed(node, content)


def _template(source: Source, node: Node) -> Sequence[Node | str]:
    content: list[Node | str] = []
    position = node.start_byte
    for child in node.children:
        if child.type in ("template_substitution", "template_type"):
            content += [source.between(position, child.start_byte), child]
            position = child.end_byte
    return framed(node, [*content, source.between(position, node.end_byte)])


LAYOUT = Layout(
    part=_part,
    rewrites={
        "string": _string,
        "number": number,
        "template_string": _template,
        "template_literal_type": _template,
        "parenthesized_expression": _parentheses,
        "parenthesized_type": unwrapped,
        "arrow_function": _arrow,
        "new_expression": _new,
        "for_statement": by_field,
        "jsx_element": _jsx_element,
        **dict.fromkeys(("pair", "pair_pattern", "property_signature", "method_definition", "enum_assignment"), _keyed),
        **dict.fromkeys(("union_type", "intersection_type"), without_leading_bar),
        **dict.fromkeys(("object_type", "interface_body"), without(",")),
    },
    optional=frozenset({";", "empty_statement"}),
    prefixes=frozenset({"decorator"}),
)
