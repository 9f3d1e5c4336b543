"""The facts of a PHP file. Whatever stands at top level is exported."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from sidecar.syntax.doc_comments import doc_above, main_doc
from sidecar.syntax.facts import Facts, Import, Symbol, distinct, distinct_imports
from sidecar.syntax.parser import Source, child_of_type, code_children, first_line, last_line
from sidecar.syntax.signature import signature_of
from sidecar.syntax.units import MAX_NESTING

TYPES = {f"{kind}_declaration": kind for kind in ("class", "interface", "trait", "enum")}
KINDS = {**TYPES, "function_definition": "function", "method_declaration": "method"}

_TRANSPARENT = ("if_statement", "else_clause", "else_if_clause", "compound_statement", "colon_block", "ERROR")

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


def extract(source: Source, name: str) -> Facts:
    found = list(_top_level(source, source.root, "", 0))
    symbols = distinct(symbol for _, symbol in found)
    imports, uses = _mentions(source)
    declares = (
        full_name(namespace, each.name) + ("()" if each.kind == "function" else "") for namespace, each in found
    )
    clause = child_of_type(source.root, "namespace_definition")
    return Facts(
        doc=main_doc(source, symbols, name),
        package=source.field(clause, "name") if clause else "",
        symbols=symbols,
        imports=distinct_imports(imports),
        uses=tuple(sorted(uses)),
        declares=tuple(dict.fromkeys(declares)),
    )


def _top_level(source: Source, parent: Node, namespace: str, depth: int) -> Iterator[tuple[str, Symbol]]:
    """Each definition with its namespace, including those under an `if`, as in a polyfill."""
    siblings = parent.named_children if depth < MAX_NESTING else []
    for index, node in enumerate(siblings):
        if node.type == "namespace_definition":
            namespace = source.field(node, "name")
        if node.type in (*_TRANSPARENT, "namespace_definition"):
            yield from _top_level(source, node, namespace, depth + 1)
        else:
            yield from ((namespace, symbol) for symbol in _symbols(source, siblings, index))


def _symbols(source: Source, siblings: list[Node], index: int) -> Iterator[Symbol]:
    node = siblings[index]
    if node.type == "const_declaration":
        names = [source.text(child_of_type(each, "name")) for each in node.children if each.type == "const_element"]
    elif node.type in KINDS:
        names = [source.field(node, "name")]
    else:
        return

    body = node.child_by_field_name("body") if node.type in TYPES else None
    inner = body.named_children if body else []
    members = distinct(symbol for place in range(len(inner)) for symbol in _symbols(source, inner, place))
    is_public = source.text(child_of_type(node, "visibility_modifier")).lower() in ("", "public")
    doc = doc_above(source, siblings, index)
    for name in names:
        kind = "constructor" if name == "__construct" else KINDS.get(node.type, "constant")
        yield Symbol(name, kind, first_line(node), last_line(node), doc, is_public, members, signature_of(source, node))


def full_name(namespace: str, name: str) -> str:
    return f"{namespace}\\{name}" if namespace else name


def _mentions(source: Source) -> tuple[list[Import], set[str]]:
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
            for alias, name, kind in used_names(source, node):
                aliases[alias.lower() + ("()" if kind == "function" else "")] = name
                module, _, last = name.rpartition("\\")
                imports.append(Import(module or "\\", (last,), kind))
        elif node.type in _INCLUDES:
            imports.append(_included(source.text(next(iter(code_children(node)), None))))
        children = node.named_children
        uses.update(filter(None, (_expanded(name, namespace, aliases) for name in _named(source, node, children))))
        stack += reversed(children)
    return imports, uses


def used_names(source: Source, declaration: Node) -> Iterator[tuple[str, str, str]]:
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
