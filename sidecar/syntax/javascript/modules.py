"""What a JavaScript or TypeScript file imports and exports."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tree_sitter import Node

from sidecar.syntax.doc_comments import doc_above, file_doc
from sidecar.syntax.facts import REEXPORT, Facts, Import, Reexport, Symbol, attach_methods, distinct, distinct_imports
from sidecar.syntax.javascript.definitions import (
    BRANCHES,
    FUNCTIONS,
    KINDS,
    VARIABLES,
    bare,
    called_at_once,
    declared,
    define,
    head_of,
    is_required,
    literal,
    member_name,
    name_text,
    value_of,
    wrapped_component,
)
from sidecar.syntax.javascript.masks import IMPORT_TYPE
from sidecar.syntax.module_members import members_taken
from sidecar.syntax.parser import Source, child_of_type, code_children, first_line, last_line

_KEYWORD = re.compile(rb"import\b|require\b|from(?=\s*['\"])|new(?= URL\()")
# How bundlers are told of a worker's script or an asset.
_OWN_URL = re.compile(rb"""new URL\(\s*['"](\.\.?/[^'"\n]*\.\w+)['"]\s*,\s*import\.meta\.url""")
_REFERENCE = re.compile(rb"///\s*<reference\s+path\s*=\s*['\"]([^'\"\n]+)")
_MAX_DEPTH = 12
_EXPORTED_PROPERTY = re.compile(r"(?:module\.exports|exports|window|globalThis|global|self)\.([\w$]+)")
_METHOD = re.compile(r"([\w$]+)(\.prototype)?\.([\w$]+)")
_DEFINE_EXPORT = re.compile(rb"Object\.defineProperty\(\s*(?:module\.)?exports\s*,\s*['\"]([\w$]+)")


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
        elif node.type == "new_expression" and (found := _OWN_URL.match(source.data, node.start_byte)):
            yield Import(found[1].decode(errors="replace"))
        elif node.type.endswith("identifier") and (masked := IMPORT_TYPE.match(source.data, node.start_byte)):
            yield Import(masked[1].decode(errors="replace"))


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


def extract(source: Source, name: str) -> Facts:
    module = _Module(source)
    module.read_block(source.root, 0)
    imports = distinct_imports(read_imports(source))
    is_script = not module.is_module and not name.lower().endswith((".mjs", ".cjs", ".mts", ".cts"))
    symbols = module.symbols(is_script and (not imports or name.lower().endswith(".d.ts")))
    first_definition = next((symbol.start for symbol in symbols if symbol.kind != REEXPORT), 0)
    return Facts(
        doc=file_doc(source, first_definition),
        symbols=symbols,
        imports=imports,
        reexports=module.reexports(),
        members=module.members(),
    )


def _bound_by(source: Source, statement: Node) -> Iterator[tuple[str, Import]]:
    """Each name that an `import` binds, with the import of that alone."""
    module = literal(source, statement.child_by_field_name("source"))
    for part in code_children(child_of_type(statement, "import_clause")):
        if part.type == "identifier":
            yield source.text(part), Import(module, ("default",))
        elif part.type == "namespace_import":
            yield source.text(part.children[-1]), Import(module)
        else:
            for entry in code_children(part):
                name = name_text(source, entry.child_by_field_name("name"))
                yield source.field(entry, "alias") or name, Import(module, (name,))


def _required(source: Source, value: Node | None) -> Import | None:
    """What `require(…)`, or a property of it, takes."""
    if not is_required(source, value):
        return None
    names: tuple[str, ...] = ()
    while value is not None and value.type == "member_expression":
        names, value = (source.field(value, "property"),), value.child_by_field_name("object")
    return Import(_argument(source, value.children[0]), names) if value else None


class _Module:
    """Collects definitions and exports, which can come in either order, and then matches them."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._defined: list[Symbol] = []
        self._methods: list[tuple[str, Symbol]] = []
        self._globals: set[str] = set()
        # For each export by name: the local name, and the symbol that stands if no definition has that name.
        self._named: list[tuple[str, Symbol]] = []
        # What each local name was imported as, and the names that are passed on without being bound.
        self._imported: dict[str, Import] = {}
        self._required: list[Import] = []
        self._passed_on: list[Reexport] = []
        self.is_module = False

    def reexports(self) -> tuple[Reexport, ...]:
        bound = (Reexport(export.name, self._imported[name]) for name, export in self._named if name in self._imported)
        return tuple(each for each in dict.fromkeys([*self._passed_on, *bound]) if each.origin.module)

    def members(self) -> tuple[Import, ...]:
        whole = {name: origin.module for name, origin in self._imported.items() if not origin.names}
        return distinct_imports([*members_taken(self._source, whole), *(each for each in self._required if each.names)])

    def symbols(self, is_script: bool) -> tuple[Symbol, ...]:
        local = {symbol.name: symbol for symbol in distinct(self._defined)}
        methods = [(owner, method) for owner, method in self._methods if owner in local]
        local = {symbol.name: symbol for symbol in attach_methods(local.values(), methods)}
        found = [replace(s, exported=True) if is_script and s.name in self._globals else s for s in local.values()]
        for name, export in self._named:
            if definition := local.get(name):
                public_name = name if export.name == "default" else export.name
                export = replace(definition, name=public_name, doc=definition.doc or export.doc, exported=True)
            found.append(export)
        return distinct(found)

    def read_block(self, block: Node, depth: int, is_global: bool = True) -> None:
        siblings = block.named_children if depth < _MAX_DEPTH else []
        for index, node in enumerate(siblings):
            if node.type in BRANCHES:
                is_own_scope = node.type == "statement_block" and depth == 0
                self.read_block(node, depth + 1, is_global and not is_own_scope)
            elif body := called_at_once(node):
                self.read_block(body, depth + 1, is_global=False)
            elif node.type == "import_statement":
                self.is_module = True
                self._imported.update(_bound_by(self._source, node))
            elif node.type != "comment":
                known = len(self._defined)
                self._read_statement(node, doc_above(self._source, siblings, index))
                if is_global:
                    self._globals.update(symbol.name for symbol in self._defined[known:])

    def _read_statement(self, statement: Node, doc: str) -> None:
        if statement.type == "export_statement":
            self.is_module = True
            self._read_export(statement, doc)
        elif statement.type == "expression_statement" and statement.children[0].type != "internal_module":
            self._read_assignment(bare(statement.children[0]), statement, doc)
        else:
            self._declare(statement, statement, doc, exported=False)

    def _declare(self, node: Node, statement: Node, doc: str, exported: bool) -> None:
        if node.type in ("ambient_declaration", "expression_statement"):
            node = next(iter(code_children(node)), node)
        for symbol in declared(self._source, node, statement, doc):
            self._defined.append(replace(symbol, exported=exported))
        if node.type in VARIABLES:
            for declarator in code_children(node):
                if value := value_of(declarator):
                    self._read_require(declarator.children[0], value)
                    self._read_assignment(value, statement, doc, self._source.field(declarator, "name"))

    def _read_require(self, target: Node, value: Node) -> None:
        origin = _required(self._source, value)
        if origin is None:
            return
        bound = {self._source.text(target): origin} if target.type == "identifier" else {}
        for entry in code_children(target) if target.type == "object_pattern" else ():
            name = self._source.field(entry, "key") or self._source.text(entry)
            bound[self._source.field(entry, "value") or name] = Import(origin.module, origin.names or (name,))
        self._imported |= bound
        self._required += bound.values()

    def _pass_on(self, name: str, value: Node | None) -> None:
        if origin := _required(self._source, value):
            self._passed_on.append(Reexport(name, origin))

    def _read_export(self, statement: Node, doc: str) -> None:
        origin = literal(self._source, statement.child_by_field_name("source"))
        if declaration := statement.child_by_field_name("declaration"):
            self._declare(declaration, statement, doc, exported=True)
        elif clause := child_of_type(statement, "export_clause"):
            for entry in code_children(clause):
                name = name_text(self._source, entry.child_by_field_name("name"))
                alias = name_text(self._source, entry.child_by_field_name("alias"))
                self._export_name("" if origin else name, alias or name, entry)
                self._passed_on.append(Reexport(alias or name, Import(origin, (name,))))
        elif namespace := child_of_type(statement, "namespace_export"):
            name = name_text(self._source, namespace.children[-1])
            self._export_name("", name, statement)
            self._passed_on.append(Reexport(name, Import(origin)))
        elif origin:
            self._export_name("", f"* from {origin}", statement)
            self._passed_on.append(Reexport("*", Import(origin, ("*",))))
        elif child_of_type(statement, "default", "="):
            for value in code_children(statement)[-1:]:
                self._export_value("default", bare(value), statement, doc)

    def _read_assignment(self, value: Node, statement: Node, doc: str, variable: str = "") -> None:
        """Reads a chain such as `exports = module.exports = value`, which may be the value of a variable."""
        if defined := _DEFINE_EXPORT.match(self._source.data, value.start_byte):
            self._export_value(defined[1].decode(), value, statement, doc)

        targets = []
        while value.type == "assignment_expression" and (right := value_of(value, "right")):
            targets.append("".join(self._source.field(value, "left").split()))
            value = right
        for target in targets:
            exported = _EXPORTED_PROPERTY.fullmatch(target)
            self.is_module |= target.startswith(("module.exports", "exports."))
            if variable and (exported or target == "module.exports"):
                self._export_name(variable, exported[1] if exported else "default", statement)
            elif target == "module.exports":
                self._export_whole(value, statement, doc)
            elif exported and self._source.text(value) != "void 0":
                self._export_value(exported[1], value, statement, doc)
            elif (method := _METHOD.fullmatch(target)) and value.type in FUNCTIONS:
                lines = first_line(statement), last_line(statement)
                signature = head_of(self._source, statement, value)
                symbol = Symbol(method[3], "method", *lines, doc, method[3][0] != "_", signature=signature)
                self._methods.append((method[1], symbol))

    def _export_whole(self, value: Node, statement: Node, doc: str) -> None:
        if value.type == "call_expression":
            self._pass_on("*", value)
        if value.type != "object":
            self._export_value("default", value, statement, doc)
            return
        siblings = value.named_children
        for index, member in enumerate(siblings):
            if member.type == "shorthand_property_identifier":
                self._export_name(self._source.text(member), self._source.text(member), member)
            elif member.type == "spread_element":
                self._pass_on("*", member.children[-1])
            elif name := member_name(self._source, member):
                self._export_value(name, value_of(member) or member, member, doc_above(self._source, siblings, index))

    def _export_value(self, name: str, value: Node, place: Node, doc: str) -> None:
        if name == "__esModule":
            return
        if value.type == "identifier":
            self._export_name(self._source.text(value), name, place, doc)
        elif is_required(self._source, value):
            self._export_name("", name, place, doc)
            self._pass_on(name, value)
        elif name == "default" and (component := wrapped_component(self._source, value)):
            self._named.append((component, Symbol(name, "variable", first_line(place), last_line(place), doc)))
        else:
            if name == "default" and value.type in KINDS:
                name = self._source.field(value, "name") or name
            kind = "function" if value.type == "method_definition" else "variable"
            self._defined.append(replace(define(self._source, name, value, place, doc, kind), exported=True))

    def _export_name(self, local: str, name: str, place: Node, doc: str = "") -> None:
        self._named.append((local, Symbol(name, REEXPORT, first_line(place), last_line(place), doc)))
