"""The facts of a PHP file. Whatever stands at top level is exported."""

from collections.abc import Iterator

from tree_sitter import Node

from sidecar.syntax.doc_comments import doc_above, main_doc
from sidecar.syntax.facts import Facts, Symbol
from sidecar.syntax.parser import Source, child_of_type, first_line, last_line
from sidecar.syntax.php.imports import full_name, mentions
from sidecar.syntax.symbols import distinct, distinct_imports
from sidecar.syntax.units import MAX_NESTING

TYPES = {f"{kind}_declaration": kind for kind in ("class", "interface", "trait", "enum")}
KINDS = {**TYPES, "function_definition": "function", "method_declaration": "method"}

_TRANSPARENT = ("if_statement", "else_clause", "else_if_clause", "compound_statement", "colon_block", "ERROR")


def extract(source: Source, name: str) -> Facts:
    found = list(_top_level(source, source.root, "", 0))
    symbols = distinct(symbol for _, symbol in found)
    imports, uses = mentions(source)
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
        yield Symbol(name, kind, first_line(node), last_line(node), doc, is_public, members)
