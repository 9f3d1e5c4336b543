"""What a PHP file takes from others: its `use` lines, the files that it includes, and the names in its code."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from sidecar.syntax.facts import Import
from sidecar.syntax.parser import Source, child_of_type, code_children

# The kinds of an included path: one that starts at the file's own folder, and one that starts somewhere above it.
RELATIVE = "relative"
INCLUDED = "included"

_NAMES = ("name", "qualified_name", "relative_name")
_HOLD_TYPES = ("named_type", "base_clause", "class_interface_clause", "use_declaration", "attribute")
_START_WITH_TYPE = (
    "object_creation_expression",
    "scoped_call_expression",
    "class_constant_access_expression",
    "scoped_property_access_expression",
)
_INCLUDES = ("require_expression", "require_once_expression", "include_expression", "include_once_expression")
_PATH = re.compile(r"""[(\s]*(?:(?P<base>[^"']*?)\s*\.\s*)?["'](?P<path>[^"'$]+)["'][)\s]*""")
_OWN_FOLDER = re.compile(r"(?:dirname\()*(?:__DIR__|__FILE__)(?:(?:,\d)?\))*")


def full_name(namespace: str, name: str) -> str:
    return f"{namespace}\\{name}" if namespace else name


def mentions(source: Source) -> tuple[list[Import], set[str]]:
    """The imports, and the full names of the other types and functions in the code. A function's ends in `()`."""
    imports: list[Import] = []
    uses: set[str] = set()
    namespace = ""
    aliases: dict[str, str] = {}
    stack = [source.root]
    while stack:
        node = stack.pop()
        if node.type == "namespace_definition":
            namespace, aliases = source.field(node, "name"), {}
        elif node.type == "namespace_use_declaration":
            for alias, name, kind in _used(source, node):
                aliases[alias.lower() + ("()" if kind == "function" else "")] = name
                module, _, last = name.rpartition("\\")
                imports.append(Import(module or "\\", (last,), kind))
        elif node.type in _INCLUDES:
            imports.append(_included(source.text(next(iter(code_children(node)), None))))
        children = node.named_children
        uses.update(filter(None, (_expanded(name, namespace, aliases) for name in _named(source, node, children))))
        stack += reversed(children)
    return imports, uses


def _used(source: Source, declaration: Node) -> Iterator[tuple[str, str, str]]:
    """For each name in a `use`: what the file calls it, its full name, and `function`, `const` or nothing."""
    group = declaration.child_by_field_name("body")
    prefix = source.text(child_of_type(declaration, "namespace_name")) if group else ""
    kind = source.field(declaration, "type")
    for clause in code_children(group or declaration):
        name = full_name(prefix, source.text(child_of_type(clause, *_NAMES))).lstrip("\\")
        own = source.field(clause, "type")
        kind = kind if group else own or kind
        yield source.field(clause, "alias") or name.rpartition("\\")[2], name, own or kind


def _named(source: Source, node: Node, children: list[Node]) -> list[str]:
    """The node's children that name a type or a function."""
    kind = node.type
    if kind == "function_call_expression":
        return [source.text(child) + "()" for child in children[:1] if child.type in _NAMES]
    if kind in _START_WITH_TYPE:
        children = children[:1]
    elif kind == "binary_expression" and source.field(node, "operator") == "instanceof":
        children = children[-1:]
    elif kind not in _HOLD_TYPES:
        return []
    return [source.text(child) for child in children if child.type in _NAMES]


def _expanded(name: str, namespace: str, aliases: dict[str, str]) -> str:
    """The full name, or nothing if a `use` has given it already."""
    first, _, rest = name.partition("\\")
    if not first:
        return rest
    if first.lower() in aliases:
        return full_name(aliases[first.lower()], rest) if rest else ""
    if name.lower() in ("self", "static", "parent"):
        return ""
    return full_name(namespace, rest if first == "namespace" else name)


def _included(argument: str) -> Import:
    """An import of nothing unless the path is a literal, perhaps after a folder."""
    match = _PATH.fullmatch(argument[:500])
    if match is None:
        return Import("")
    base = "".join((match["base"] or "").split())
    if not _OWN_FOLDER.fullmatch(base):
        return Import(match["path"].lstrip("/") if base else match["path"], kind=INCLUDED)
    levels = sum(int(count or 1) for count in re.findall(r"(\d)?\)", base)) - ("__FILE__" in base)
    return Import("../" * levels + match["path"].lstrip("/"), kind=RELATIVE)
