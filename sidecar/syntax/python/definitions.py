"""The facts of a Python file: its docstring, its top-level definitions and its imports, wherever they stand."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from tree_sitter import Node

from sidecar.syntax.doc_comments import FILE_LIMIT, SYMBOL_LIMIT, comment_summary, file_doc, summary
from sidecar.syntax.facts import REEXPORT, Facts, Import, Reexport, Symbol, distinct, distinct_imports
from sidecar.syntax.module_members import members_taken
from sidecar.syntax.parser import Source, code_children, first_line, is_comment, last_line
from sidecar.syntax.signature import signature_of

_IMPORT = re.compile(rb"import\b")
_WORD = re.compile(r"\w+")
_MAIN_GUARD = re.compile(rb"""if\s*\(?\s*(?:__name__\s*==\s*["']__main__|["']__main__["']\s*==)""")

# Statements whose blocks share the scope around them.
_BRANCHES = frozenset(
    {"if_statement", "elif_clause", "else_clause", "try_statement", "except_clause", "finally_clause"}
    | {"with_statement", "block", "ERROR"}
)
_PATTERNS = frozenset({"pattern_list", "tuple_pattern", "list_pattern", "list_splat_pattern"})


def extract(source: Source, name: str) -> Facts:
    statements = list(_statements(source, source.root))
    symbols = [symbol for index in range(len(statements)) for symbol in _symbols(source, statements, index)]
    listed, is_whole = _listed_names(source, statements)
    symbols += _reexports(source, statements, listed, is_package=name.lower().startswith("__init__.") and not is_whole)
    if listed or is_whole:
        symbols = [replace(s, exported=s.name in listed or (s.exported and not is_whole)) for s in symbols]

    imports = [each for node in source.nodes_at(_IMPORT) for each in _imports(source, node)]
    offered = None if name.lower().startswith("__init__.") else {s.name for s in symbols if s.kind == REEXPORT}
    first_definition = next((symbol.start for symbol in symbols if symbol.kind != REEXPORT), 0)
    return Facts(
        doc=_docstring(source, source.root, FILE_LIMIT) or file_doc(source, first_definition),
        symbols=distinct(symbols),
        imports=distinct_imports(entry for _, entry in imports),
        reexports=tuple(dict.fromkeys(_passed_on(source, statements, offered))),
        members=members_taken(source, dict(_possible_modules(imports))),
        script=source.data.startswith(b"#!") or (b"__main__" in source.data and bool(_MAIN_GUARD.search(source.data))),
    )


def _statements(source: Source, block: Node) -> Iterator[Node]:
    """The statements and comments of a scope, including those under `if` and `try` but not under the main guard."""
    stack = block.named_children[::-1]
    while stack:
        node = stack.pop()
        if node.type not in _BRANCHES:
            yield node
        elif not _MAIN_GUARD.match(source.data, node.start_byte):
            stack += reversed(node.named_children)


def _symbols(source: Source, statements: list[Node], index: int) -> Iterator[Symbol]:
    node = statements[index]
    if node.type == "expression_statement":
        for name in _assigned(source, node.children[0]):
            if name not in ("__all__", "_"):
                kind = "constant" if name.isupper() else "variable"
                doc = _variable_doc(source, statements, index)
                yield _symbol(source, name, kind, node, doc)
    elif node.type == "type_alias_statement":
        name = source.field(node, "left").partition("[")[0]
        if name.isidentifier():
            yield _symbol(source, name, "type", node)
    elif symbol := _definition(source, node, is_member=False):
        yield symbol


def _definition(source: Source, outer: Node, is_member: bool) -> Symbol | None:
    node = outer.child_by_field_name("definition") if outer.type == "decorated_definition" else outer
    if node is None or node.type not in ("function_definition", "class_definition"):
        return None

    name = source.field(node, "name")
    body = node.child_by_field_name("body") or node
    kind = "method" if is_member else "function"
    members: tuple[Symbol, ...] = ()
    if node.type == "class_definition":
        kind = "class"
        if not is_member:
            found = (_definition(source, inner, is_member=True) for inner in _statements(source, body))
            members = distinct(filter(None, found))
    return _symbol(source, name, kind, outer, _docstring(source, body, SYMBOL_LIMIT), members)


def _symbol(
    source: Source, name: str, kind: str, node: Node, doc: str = "", members: tuple[Symbol, ...] = ()
) -> Symbol:
    is_public = not name.startswith("_")
    return Symbol(name, kind, first_line(node), last_line(node), doc, is_public, members, signature_of(source, node))


def _assigned(source: Source, assignment: Node | None) -> Iterator[str]:
    while assignment is not None and assignment.type == "assignment":
        stack = assignment.children[:1]
        while stack:
            target = stack.pop()
            if target.type == "identifier":
                yield source.text(target)
            elif target.type in _PATTERNS:
                stack += reversed(target.named_children)
        assignment = assignment.child_by_field_name("right")


def _docstring(source: Source, block: Node, limit: int) -> str:
    for index in range(block.named_child_count):
        node = block.named_child(index)
        if node is not None and not is_comment(node):
            return summary(text, limit) if (text := _bare_string(source, node)) else ""
    return ""


def _bare_string(source: Source, statement: Node) -> str:
    if statement.type != "expression_statement" or statement.children[0].type != "string":
        return ""
    string = statement.children[0]
    text = _content(source, string)
    if "r" in source.text(string.children[0]).lower():
        return text
    return text.replace("\\\n", "").replace("\\n", "\n").replace('\\"', '"').replace("\\'", "'")


def _content(source: Source, string: Node) -> str:
    return source.between(string.children[0].end_byte, string.children[-1].start_byte)


def _variable_doc(source: Source, statements: list[Node], index: int) -> str:
    """The string below an assignment, or the `#:` comments above it."""
    if index + 1 < len(statements) and (text := _bare_string(source, statements[index + 1])):
        return summary(text)
    first = index
    while first > 0 and source.data.startswith(b"#:", statements[first - 1].start_byte):
        first -= 1
    return comment_summary(source, statements[first:index]) if first < index else ""


def _listed_names(source: Source, statements: list[Node]) -> tuple[set[str], bool]:
    """The names in `__all__`, and whether they are all of it. A computed `__all__` can hold more."""
    names: set[str] = set()
    found = False
    is_whole = True
    for statement in statements:
        if statement.type != "expression_statement" or not source.data.startswith(b"__all__", statement.start_byte):
            continue
        change = statement.children[0]
        value = change.child_by_field_name("right") or change.child_by_field_name("arguments")
        if value is None or source.field(change, "function").endswith(".remove"):
            continue
        found = True
        stack = [value]
        while stack:
            node = stack.pop()
            if node.type == "string":
                names.add(_content(source, node))
            elif node.type in ("list", "tuple", "expression_list", "argument_list", "binary_operator"):
                stack += code_children(node)
            else:
                is_whole = False
    return names, found and is_whole


def _reexports(source: Source, statements: list[Node], listed: set[str], is_package: bool) -> Iterator[Symbol]:
    """Imported names that `__all__` lists, that are spelt `a as a`, or that a package's `__init__` imports to offer."""
    mentions = Counter(_WORD.findall(source.text(source.root)) if is_package else ())
    for node in statements:
        if node.type not in ("import_statement", "import_from_statement"):
            continue
        module = source.field(node, "module_name")
        may_offer = is_package and module != "" and module.partition(".")[0] not in sys.stdlib_module_names
        for entry in node.children_by_field_name("name"):
            alias = source.field(entry, "alias")
            name = alias or source.text(entry)
            is_offered = may_offer and (module.startswith(".") or mentions[name] == 1)
            is_marked = alias != "" and alias == source.field(entry, "name")
            if name in listed or ((is_offered or is_marked) and not name.startswith("_")):
                yield Symbol(name, REEXPORT, first_line(entry), last_line(entry))
        if may_offer and node.named_children[-1].type == "wildcard_import":
            yield Symbol(
                f"{module}.*" if module.strip(".") else f"{module}*", REEXPORT, first_line(node), last_line(node)
            )


def _passed_on(source: Source, statements: list[Node], offered: set[str] | None) -> Iterator[Reexport]:
    """The wildcards, and the imports of the `offered` names. A package offers whatever it imports."""
    for node in statements:
        if node.type == "import_from_statement" and (
            offered is None or offered or node.children[-1].type == "wildcard_import"
        ):
            for name, origin in _imports(source, node):
                if (offered is None or name == "*" or name in offered) and not _is_standard(origin):
                    yield Reexport(name, origin)


def _possible_modules(imports: list[tuple[str, Import]]) -> Iterator[tuple[str, str]]:
    """Each imported name that may stand for a module, and that module."""
    for name, entry in imports:
        if name[:1].islower() and not _is_standard(entry):
            separator = "" if entry.module.endswith(".") else "."
            yield name, separator.join((entry.module, *entry.names))


def _is_standard(entry: Import) -> bool:
    return entry.module.partition(".")[0] in sys.stdlib_module_names


def _imports(source: Source, node: Node) -> list[tuple[str, Import]]:
    """Each name that the statement binds, with the import of that alone."""
    if node.type not in ("import_statement", "import_from_statement"):
        return []
    found = []
    module = _dotted(source, node.child_by_field_name("module_name"))
    for entry in node.children_by_field_name("name"):
        name = _dotted(source, entry.child_by_field_name("name") or entry)
        origin = Import(name) if node.type == "import_statement" else Import(module, (name,))
        found.append((source.field(entry, "alias") or name, origin))
    return found or [("*", Import(module, ("*",)))]


def _dotted(source: Source, node: Node | None) -> str:
    return "".join(source.text(node).replace("\\", "").split())
