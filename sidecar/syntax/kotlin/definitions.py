"""The facts of a Kotlin file, including the types and functions that it names without importing them."""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from sidecar.syntax.doc_comments import doc_above, main_doc
from sidecar.syntax.facts import Facts, Import, Symbol
from sidecar.syntax.parser import Source, child_of_type, first_line, last_line
from sidecar.syntax.symbols import distinct, distinct_imports

KINDS = {
    "class_declaration": "class",
    "object_declaration": "object",
    "function_declaration": "function",
    "property_declaration": "property",
    "secondary_constructor": "constructor",
    "type_alias": "type",
}

# Comments, literals and declared names match too, so as to be passed over.
_MENTION = re.compile(
    r'''//.*|/\*[\s\S]*?(?:\*/|\Z)|"""[\s\S]*?(?:"""|\Z)|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|`[^`\n]*`'''
    r"|\bimport\s[\w.*`]*(?:[ \t]+as[ \t]+(?P<alias>\w+))?|\bpackage\s[\w.]*"
    r"|\b(?:class|interface|object|typealias|fun|val|var)[ \t]+(?P<declared>\w++)(?![.?]|<[^(){}=\n]*>\??\.)"
    r"|(?P<qualified>(?:[a-z]\w*+\.){2,}+[A-Z]\w*)|(?P<used>[A-Z]\w*|\.?[a-z]\w*+(?=\(| ?\{|<\w))|\.?\w+"
)
_KEYWORDS = frozenset(
    {"catch", "constructor", "do", "else", "finally", "get", "init", "object", "super", "this", "try"}
)
_JVM_NAME = re.compile(r'@file:\s*JvmName\("(\w+)"\)')


def extract(source: Source, name: str) -> Facts:
    siblings = _recovered(source.root)
    imports = [_import(source, node) for node in siblings if node.type == "import"]
    clause = child_of_type(source.root, "package_header")
    symbols = distinct(_symbols(source, siblings, 0))

    matches = list(_MENTION.finditer(source.written))
    known = {match["declared"] or match["alias"] for match in matches}.union(*(entry.names for entry in imports))
    for package, _, simple in (match["qualified"].rpartition(".") for match in matches if match["qualified"]):
        imports.append(Import(package, (simple,)))
    uses = {used for match in matches if (used := match["used"]) and used.lstrip(".") not in known}

    return Facts(
        doc=main_doc(source, symbols, name),
        package=_dotted(source, clause) if clause else "",
        symbols=symbols,
        imports=distinct_imports(imports),
        uses=tuple(sorted(used for used in uses - _KEYWORDS if len(used) > 1)),
        declares=tuple(dict.fromkeys(_other_names(source, siblings, name))),
    )


def declared_name(source: Source, node: Node) -> str:
    if node.type == "secondary_constructor":
        return "constructor"
    holder = child_of_type(node, "variable_declaration") or node
    return source.text(holder.child_by_field_name("name") or child_of_type(holder, "identifier")).strip("`")


def body_of(node: Node) -> Node | None:
    return child_of_type(node, "class_body", "enum_class_body")


def _recovered(parent: Node) -> list[Node]:
    """The named children, with whatever the parser made out inside an error."""
    return [each for child in parent.named_children for each in (child.named_children if child.is_error else [child])]


def _symbols(source: Source, siblings: Sequence[Node], depth: int) -> Iterator[Symbol]:
    """The members of a companion object count as those of its class."""
    for index, node in enumerate(siblings):
        if node.type not in KINDS and node.type != "companion_object":
            continue
        body = body_of(node) if depth < 3 else None
        members = distinct(_symbols(source, _recovered(body), depth + 1)) if body else ()
        if node.type == "companion_object":
            yield from members
            continue
        words = _modifiers(source, node)
        doc = doc_above(source, siblings, index)
        is_open = words.isdisjoint(("private", "protected"))
        kind = _kind(node, words, depth)
        yield Symbol(declared_name(source, node), kind, first_line(node), last_line(node), doc, is_open, members)


def _modifiers(source: Source, node: Node) -> set[str]:
    modifiers = child_of_type(node, "modifiers")
    return {source.text(child) for child in modifiers.children} if modifiers else set()


def _kind(node: Node, words: set[str], depth: int) -> str:
    if child_of_type(node, "interface"):
        return "interface"
    if node.type == "function_declaration" and depth:
        return "method"
    marked = {"enum": "enum", "annotation": "annotation", "const": "constant"}
    return next((kind for word, kind in marked.items() if word in words), KINDS[node.type])


def _other_names(source: Source, siblings: Sequence[Node], file_name: str) -> Iterator[str]:
    """Each extension function after a dot, as it is in `uses`, and the class in which Java finds top-level members."""
    given = _JVM_NAME.search(source.written)
    facade = given[1] if given else f"{file_name[:1].upper()}{file_name.partition('.')[0][1:]}Kt"
    for node in siblings:
        if node.type in ("function_declaration", "property_declaration") and "private" not in _modifiers(source, node):
            yield facade
            if child_of_type(node, "."):
                yield "." + declared_name(source, node)


def _import(source: Source, node: Node) -> Import:
    name = _dotted(source, node)
    if child_of_type(node, "*"):
        return Import(name, ("*",))
    module, _, last = name.rpartition(".")
    return Import(module, (last,))


def _dotted(source: Source, declaration: Node) -> str:
    return "".join(source.text(child_of_type(declaration, "qualified_identifier")).split()).replace("`", "")
