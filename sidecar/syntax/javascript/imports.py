"""The modules that a JavaScript or TypeScript file names: `import`, `export … from`, `require` and references."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from sidecar.syntax.facts import Import
from sidecar.syntax.javascript.definitions import literal, name_text
from sidecar.syntax.parser import Source, child_of_type, code_children

_KEYWORD = re.compile(rb"import\b|require\b|from(?=\s*['\"])")
_REFERENCE = re.compile(rb"///\s*<reference\s+path\s*=\s*['\"]([^'\"\n]+)")


def read_imports(source: Source) -> Iterator[Import]:
    for reference in _REFERENCE.finditer(source.data):
        path = reference[1].decode(errors="replace")
        if reference.start() == 0 or source.data[reference.start() - 1] == ord("\n"):
            yield Import(path if path.startswith(".") else f"./{path}")

    for node in source.nodes_at(_KEYWORD):
        if node.type in ("import_statement", "export_statement", "import_require_clause"):
            yield Import(literal(source, node.child_by_field_name("source")), tuple(_names(source, node)))
        elif node.type == "import" or (node.type == "identifier" and source.text(node) == "require"):
            yield Import(_argument(source, node))


def _argument(source: Source, callee: Node) -> str:
    call = callee.parent
    if call is None or call.type != "call_expression":
        return ""
    arguments = code_children(call.child_by_field_name("arguments"))
    return literal(source, arguments[0]) if arguments else ""


def _names(source: Source, statement: Node) -> Iterator[str]:
    clause = child_of_type(statement, "import_clause")
    for part in (clause or statement).children:
        if part.type in ("named_imports", "export_clause"):
            yield from (name_text(source, entry.child_by_field_name("name")) for entry in code_children(part))
        elif part.type in ("namespace_import", "namespace_export", "*"):
            yield "*"
        elif part.type == "identifier" and clause is not None:
            yield "default"
