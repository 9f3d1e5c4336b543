"""A Kotlin file's facts, its layout and its units.

The facts include the types and functions that a file names without importing them.
"""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from sidecar.syntax.doc_comments import doc_above, main_doc
from sidecar.syntax.facts import Facts, Import, Symbol, distinct, distinct_imports
from sidecar.syntax.java.definitions import dotted_import
from sidecar.syntax.layout import Layout, Part, contents, framed, unwrapped, verbatim
from sidecar.syntax.parser import Source, child_of_type, first_line, last_line
from sidecar.syntax.signature import signature_of
from sidecar.syntax.units import IMPORTS

_KINDS = {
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

_SEPARATED = ("block", "lambda_literal", "class_body", "import", "package_header", "when_entry", "property_declaration")


def extract(source: Source, name: str) -> Facts:
    siblings = _recovered(source.root)
    lines = (node for node in siblings if node.type == "import")
    imports = [dotted_import(_dotted(source, node), child_of_type(node, "*") is not None) for node in lines]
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


def _declared_name(source: Source, node: Node) -> str:
    if node.type == "secondary_constructor":
        return "constructor"
    holder = child_of_type(node, "variable_declaration") or node
    return source.text(holder.child_by_field_name("name") or child_of_type(holder, "identifier")).strip("`")


def _body_of(node: Node) -> Node | None:
    return child_of_type(node, "class_body", "enum_class_body")


def _recovered(parent: Node) -> list[Node]:
    """The named children, with whatever the parser made out inside an error."""
    return [each for child in parent.named_children for each in (child.named_children if child.is_error else [child])]


def _symbols(source: Source, siblings: Sequence[Node], depth: int) -> Iterator[Symbol]:
    """The members of a companion object count as those of its class."""
    for index, node in enumerate(siblings):
        if node.type not in _KINDS and node.type != "companion_object":
            continue
        body = _body_of(node) if depth < 3 else None
        members = distinct(_symbols(source, _recovered(body), depth + 1)) if body else ()
        if node.type == "companion_object":
            yield from members
            continue
        words = _modifiers(source, node)
        doc = doc_above(source, siblings, index)
        is_open = words.isdisjoint(("private", "protected"))
        kind = kind_of(source, node, depth)
        signature = signature_of(
            source, node, _body_of(node) or child_of_type(node, "function_body", "block", "getter")
        )
        lines = first_line(node), last_line(node)
        yield Symbol(_declared_name(source, node), kind, *lines, doc, is_open, members, signature)


def _modifiers(source: Source, node: Node) -> set[str]:
    modifiers = child_of_type(node, "modifiers")
    return {source.text(child) for child in modifiers.children} if modifiers else set()


def kind_of(source: Source, node: Node, depth: int) -> str:
    words = _modifiers(source, node)
    if child_of_type(node, "interface"):
        return "interface"
    if node.type == "function_declaration" and depth:
        return "method"
    marked = {"enum": "enum", "annotation": "annotation", "const": "constant"}
    return next((kind for word, kind in marked.items() if word in words), _KINDS[node.type])


def _other_names(source: Source, siblings: Sequence[Node], file_name: str) -> Iterator[str]:
    """Each extension function after a dot, as it is in `uses`, and the class in which Java finds top-level members."""
    given = _JVM_NAME.search(source.written)
    facade = given[1] if given else f"{file_name[:1].upper()}{file_name.partition('.')[0][1:]}Kt"
    for node in siblings:
        if node.type in ("function_declaration", "property_declaration") and "private" not in _modifiers(source, node):
            yield facade
            if child_of_type(node, "."):
                yield "." + _declared_name(source, node)


def _dotted(source: Source, declaration: Node) -> str:
    return "".join(source.text(child_of_type(declaration, "qualified_identifier")).split()).replace("`", "")


def _part(source: Source, node: Node) -> Part:
    if node.type in ("package_header", "import"):
        return Part(IMPORTS)
    if node.type == "companion_object":
        return Part("", _body_of(node))
    return Part(_declared_name(source, node), _body_of(node)) if node.type in _KINDS else Part()


def _without_semicolons(source: Source, node: Node) -> Sequence[Node | str]:
    """The grammar gives most of them no node."""
    parts = contents(source, node)
    return framed(node, [part for part in parts if (part if isinstance(part, str) else part.type) != ";"])


def _across_lines(source: Source, node: Node) -> Sequence[Node | str] | None:
    """A sign or a bracket that starts a line starts a statement, though the grammar reads on."""
    first, second, *_ = [*node.children, node]
    if first_line(second) > last_line(first) and source.data.startswith((b"+", b"-", b"(", b"["), second.start_byte):
        return ["line end", *framed(node, contents(source, node))]
    return None


LAYOUT = Layout(
    part=_part,
    rewrites={
        **dict.fromkeys(("string_literal", "multiline_string_literal", "character_literal"), verbatim),
        **dict.fromkeys(_SEPARATED, _without_semicolons),
        **dict.fromkeys(("binary_expression", "call_expression", "index_expression"), _across_lines),
        "parenthesized_expression": unwrapped,
    },
    sorts_imports=True,
)
