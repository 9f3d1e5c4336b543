"""The facts of a Go file. An import names a whole package, so they also say which names the file uses."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from sidecar.syntax.doc_comments import FILE_LIMIT, comment_summary, doc_above, file_doc, header_runs
from sidecar.syntax.facts import Facts, Import, Symbol, attach_methods, distinct_imports
from sidecar.syntax.parser import Source, child_of_type, first_line, last_line
from sidecar.syntax.signature import signature_of

# The kind of `import . "package"`, whose names are among the file's `uses`.
DOT_IMPORT = "dot"

_SPEC_KINDS = {"const_spec": "constant", "var_spec": "variable", "type_spec": "type", "type_alias": "type"}
_TYPE_KINDS = {"struct_type": "struct", "interface_type": "interface"}
_TYPE_NAME = re.compile(r"[*(\s]*([\w.]+)")
_VERSION = re.compile(r"[./]v\d+$")
PREDECLARED = re.compile(
    r"_|any|bool|byte|comparable|complex\d*|error|float\d+|u?int\d*|uintptr|rune|string"
    r"|append|cap|close|copy|delete|imag|len|make|new|panic|print|println|real|recover"
)
_NAMES = """
[(identifier) (type_identifier)] @name
(import_spec) @import
(selector_expression operand: (identifier)) @selector
(qualified_type) @selector
(call_expression function: (selector_expression) @call)
(parameter_declaration name: (identifier) @local) @parameter
(variadic_parameter_declaration name: (identifier) @local)
(type_parameter_declaration name: (identifier) @local)
(short_var_declaration left: (expression_list (identifier) @local))
(range_clause left: (expression_list (identifier) @local) ":=")
(receive_statement left: (expression_list (identifier) @local) ":=")
(type_switch_statement alias: (expression_list (identifier) @local))
(var_spec name: (identifier) @local)
(const_spec name: (identifier) @local)
(type_spec name: (type_identifier) @local)
(keyed_element key: (literal_element (identifier) @key))
"""


def extract(source: Source, name: str) -> Facts:
    siblings = source.root.named_children
    symbols: list[Symbol] = []
    methods: list[tuple[str, Symbol]] = []
    for index, node in enumerate(siblings):
        if node.type == "function_declaration":
            doc = doc_above(source, siblings, index)
            symbols.append(_symbol(source, source.field(node, "name"), "function", node, doc))
        elif node.type == "method_declaration":
            method = _symbol(source, source.field(node, "name"), "method", node, doc_above(source, siblings, index))
            methods.append((receiver_type(source, node), method))
        elif node.type in ("const_declaration", "var_declaration", "type_declaration"):
            symbols += _specs(source, node, doc_above(source, siblings, index))

    clause = child_of_type(source.root, "package_clause")
    found = source.captures(_NAMES)
    return Facts(
        doc=_package_doc(source, clause) or file_doc(source),
        package=source.text(clause and child_of_type(clause, "package_identifier")),
        symbols=attach_methods((symbol for symbol in symbols if symbol.name != "_"), methods),
        imports=distinct_imports(_imports(source, found)),
        uses=tuple(sorted(_free_names(source, found).union(_calls(source, found)) - {s.name for s in symbols})),
    )


def receiver_type(source: Source, method: Node) -> str:
    receiver = method.child_by_field_name("receiver")
    parameter = receiver and child_of_type(receiver, "parameter_declaration")
    return _type_name(source, parameter) if parameter else ""


def specs_of(declaration: Node) -> list[Node]:
    """The specifications of a declaration, grouped or not, and the comments among them."""
    return (child_of_type(declaration, "var_spec_list", "import_spec_list") or declaration).named_children


def _type_name(source: Source, parameter: Node) -> str:
    name = _TYPE_NAME.match(source.field(parameter, "type"))
    return name[1] if name else ""


def _symbol(source: Source, name: str, kind: str, node: Node, doc: str, members: tuple[Symbol, ...] = ()) -> Symbol:
    if kind in _TYPE_KINDS.values() and (definition := node.child_by_field_name("type")):
        signature = signature_of(source, node, definition.children[1])
    else:
        signature = signature_of(source, node)
    return Symbol(name, kind, first_line(node), last_line(node), doc, name[:1].isupper(), members, signature)


def _package_doc(source: Source, clause: Node | None) -> str:
    runs = header_runs(source)
    is_attached = clause is not None and bool(runs) and last_line(runs[-1][-1]) + 1 == first_line(clause)
    return comment_summary(source, runs[-1], FILE_LIMIT) if is_attached else ""


def _specs(source: Source, declaration: Node, group_doc: str) -> Iterator[Symbol]:
    siblings = specs_of(declaration)
    for index, spec in enumerate(siblings):
        if spec.type not in _SPEC_KINDS:
            continue
        kind = _SPEC_KINDS[spec.type]
        members: tuple[Symbol, ...] = ()
        if kind == "type" and (definition := spec.child_by_field_name("type")):
            kind = _TYPE_KINDS.get(definition.type, kind)
            members = tuple(_interface_methods(source, definition))
        doc = doc_above(source, siblings, index) or group_doc
        group_doc = ""
        for name in spec.children_by_field_name("name"):
            if name.is_named:
                yield _symbol(source, source.text(name), kind, spec, doc, members)


def _interface_methods(source: Source, definition: Node) -> Iterator[Symbol]:
    siblings = definition.named_children
    for index, node in enumerate(siblings):
        if node.type == "method_elem":
            yield _symbol(source, source.field(node, "name"), "method", node, doc_above(source, siblings, index))


def likely_names(path: str) -> list[str]:
    """What the package at this import path is probably called. Only its own files say so for sure."""
    last = _VERSION.sub("", path).rpartition("/")[2]
    return [path.rpartition("/")[2], last.replace("-", ""), *re.split(r"[-.]", last)]


def _imports(source: Source, found: dict[str, list[Node]]) -> Iterator[Import]:
    selected: dict[str, set[str]] = {}
    for selector in found.get("selector", ()):
        parts = selector.children
        selected.setdefault(source.text(parts[0]), set()).add(source.text(parts[-1]))

    for spec in sorted(found.get("import", ()), key=lambda spec: spec.start_byte):
        path = source.field(spec, "path")[1:-1]
        alias = source.field(spec, "name")
        guesses = [alias] if alias else likely_names(path)
        names = next((selected[guess] for guess in guesses if guess in selected), set())
        yield Import(path, tuple(sorted(names)), DOT_IMPORT if alias == "." else "")


def _free_names(source: Source, found: dict[str, list[Node]]) -> set[str]:
    """The names that the file uses and declares nowhere, in whatever scope."""
    elsewhere = {node.start_byte for node in found.get("key", ())}
    elsewhere.update(node.children[-1].start_byte for node in found.get("selector", ()))
    names = {source.text(node) for node in found.get("name", ()) if node.start_byte not in elsewhere}
    names.difference_update(source.text(node) for node in found.get("local", ()))
    for spec in found.get("import", ()):
        names.discard(source.field(spec, "name") or source.field(spec, "path")[1:-1].rpartition("/")[2])
    return {name for name in names if name and not PREDECLARED.fullmatch(name)}


def _calls(source: Source, found: dict[str, list[Node]]) -> Iterator[str]:
    """Method calls that can be placed without type checking: `.name` if private, `Type.Name` if made on a parameter."""
    types: dict[str, set[str]] = {}
    for parameter in found.get("parameter", ()):
        types.setdefault(source.field(parameter, "name"), set()).add(_type_name(source, parameter))

    for call in found.get("call", ()):
        method = source.field(call, "field")
        operand = call.children[0]
        owners = types.get(source.text(operand), set()) if operand.type == "identifier" else set()
        if len(owners) == 1:
            yield from (f"{owner}.{method}" for owner in owners if owner and "." not in owner)
        elif not method[:1].isupper():
            yield f".{method}"
