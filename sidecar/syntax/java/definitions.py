"""A Java file's facts, its layout and its units.

The facts include the types that a file names without importing them one by one.
"""

import re
from collections.abc import Iterator

from tree_sitter import Node

from sidecar.syntax.doc_comments import FILE_LIMIT, doc_above, file_doc
from sidecar.syntax.facts import Facts, Import, Symbol, distinct, distinct_imports
from sidecar.syntax.layout import Layout, Part, lone_child, unwrapped, verbatim, without
from sidecar.syntax.parser import Source, child_of_type, first_line, last_line
from sidecar.syntax.signature import signature_of
from sidecar.syntax.units import IMPORTS

_TYPES = {
    "class_declaration": "class",
    "interface_declaration": "interface",
    "enum_declaration": "enum",
    "record_declaration": "record",
    "annotation_type_declaration": "annotation",
}
_KINDS = {
    **_TYPES,
    "method_declaration": "method",
    "annotation_type_element_declaration": "method",
    "constructor_declaration": "constructor",
    "compact_constructor_declaration": "constructor",
}

# A capitalised name with the package before it, if any. Comments and literals match too, so as to be passed over.
_TYPE_NAME = re.compile(
    r'''//.*|/\*[\s\S]*?(?:\*/|\Z)|"""[\s\S]*?(?:"""|\Z)|"(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?'''
    r"|\b(?:import|package)\s[\w\s.*]*|\b(?:class|interface|enum|record)\s+([A-Z]\w*)"
    r"|((?:[a-z]\w*+\.)++[A-Z]\w*|[A-Z]\w*)|\.?\w+(?:\.[a-z]\w*)*"
)


def extract(source: Source, name: str) -> Facts:
    siblings = source.root.named_children
    imports = [_import(source, node) for node in siblings if node.type == "import_declaration"]
    clause = child_of_type(source.root, "package_declaration")

    mentions = set(_TYPE_NAME.findall(source.text(source.root)))
    known = {declared for declared, _ in mentions}.union(*(entry.names for entry in imports))
    names = sorted({used for _, used in mentions if "_" not in used or "." in used} - known)
    for package, _, simple in (used.rpartition(".") for used in names):
        if "." in package:
            imports.append(Import(package, (simple,)))

    return Facts(
        doc=_main_doc(source, siblings, name.partition(".")[0]) or file_doc(source),
        package=_dotted(source, clause) if clause else "",
        symbols=distinct(_symbols(source, siblings, is_open=False, depth=0)),
        imports=distinct_imports(imports),
        uses=tuple(used for used in names if len(used) > 1 and "." not in used),
    )


def _main_doc(source: Source, siblings: list[Node], stem: str) -> str:
    """A Java file is documented by the type that it is named after."""
    for index, node in enumerate(siblings):
        if node.type in _TYPES and source.field(node, "name") == stem:
            return doc_above(source, siblings, index, FILE_LIMIT)
    return ""


def _symbols(source: Source, siblings: list[Node], is_open: bool, depth: int) -> Iterator[Symbol]:
    """`is_open` says that members are public unless marked, as they are in an interface."""
    for index, node in enumerate(siblings):
        if node.type not in _KINDS:
            continue
        kind = _KINDS[node.type]
        members: tuple[Symbol, ...] = ()
        if node.type in _TYPES and depth < 2 and (body := node.child_by_field_name("body")):
            inner = (child_of_type(body, "enum_body_declarations") or body).named_children
            members = distinct(_symbols(source, inner, kind in ("interface", "annotation"), depth + 1))

        modifiers = child_of_type(node, "modifiers")
        access = source.text(modifiers and child_of_type(modifiers, "public", "protected", "private"))
        is_public = access == "public" or (is_open and not access)
        doc = doc_above(source, siblings, index)
        name, signature = source.field(node, "name"), signature_of(source, node)
        yield Symbol(name, kind, first_line(node), last_line(node), doc, is_public, members, signature)


def _import(source: Source, node: Node) -> Import:
    kind = "static" if child_of_type(node, "static") else ""
    return dotted_import(_dotted(source, node), child_of_type(node, "asterisk") is not None, kind)


def dotted_import(name: str, takes_all: bool, kind: str = "") -> Import:
    module, _, last = name.rpartition(".")
    return Import(name, ("*",), kind) if takes_all else Import(module, (last,), kind)


def _dotted(source: Source, declaration: Node) -> str:
    return "".join(source.text(child_of_type(declaration, "scoped_identifier", "identifier")).split())


def _part(source: Source, node: Node) -> Part:
    if node.type in ("package_declaration", "import_declaration"):
        return Part(IMPORTS)
    if node.type == "enum_body_declarations":
        return Part("", node)
    if node.type in _KINDS:
        return Part(source.field(node, "name"), node.child_by_field_name("body") if node.type in _TYPES else None)
    return Part()


LAYOUT = Layout(
    part=_part,
    rewrites={
        "string_literal": verbatim,
        "parenthesized_expression": unwrapped,
        "enum_body": without(","),
        "inferred_parameters": lone_child,
    },
    sorts_imports=True,
)
