"""The rules of PHP for the shared machinery. `syntax/queries/php.scm` has the rest.

A file alone tells the full name of each class that it mentions. Only a function or a constant has two that it may mean.
"""

from bisect import bisect_right
from collections.abc import Iterator

from tree_sitter import Node

from sidecar.syntax.parser import Source, child_of_type, code_children, first_line, last_line
from sidecar.syntax.php.definitions import TYPES, full_name, used_names
from sidecar.syntax.signature import signature_of
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.additions import Additions
from sidecar.syntax.symbols.build import TableBuilder
from sidecar.syntax.symbols.expressions import Expressions
from sidecar.syntax.symbols.matches import Matches
from sidecar.syntax.symbols.namesakes import FUNCTION
from sidecar.syntax.symbols.packages import PackageRules
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.scopes import Parts, ScopeKind
from sidecar.syntax.symbols.table import TYPE_KINDS, VALUE_KINDS, Definition, Use, dotted
from sidecar.syntax.symbols.terms import UNKNOWN, Term, bounded, either
from sidecar.syntax.symbols.values import Foreign, Symbol, Values

_FUNCTIONS = frozenset({"function"})
_CONSTANTS = frozenset({"constant"})
_NAMES = ("name", "qualified_name", "relative_name")
_MOST_VALUES = 6
_OWN_CLASS = ("self", "static")


class PhpSymbols(PackageRules):
    family = "php"
    comment_mark = "#"
    has_separate_functions = True
    is_dynamic = True
    ignores_case = True
    constructors = frozenset({"__construct"})

    def expand(self, source: Source, found: list[tuple[int, Parts]]) -> list[tuple[int, Parts]]:
        additions = Additions(found)
        for node in additions.nodes("container"):
            _add_type(additions, node)
        for node in additions.nodes("promoted"):
            if variable := node.child_by_field_name("name"):
                parts = {"type": node.children_by_field_name("type")} if node.child_by_field_name("type") else {}
                additions.add("local", variable, parts)
                additions.add("promoted", node, {"name": variable.named_children[-1:], **parts})
        for parts in [parts for _, parts in found if "_callable" in parts]:
            if source.text(parts["name"][0]).isidentifier():
                _add_callable(source, additions, parts["object"][0], parts["name"][0])
        _add_assigned_values(source, additions)
        return additions.matches

    def read_all(self, builder: TableBuilder, matches: Matches) -> None:
        _Names(builder, matches).read()
        for node, parts in matches.by_role.get("promoted", ()):
            _define_promoted(builder, node, parts)

    def term(self, expressions: Expressions, form: str, node: Node, parts: Parts) -> Term:
        name, own = expressions.text(node), expressions.own_type(node.start_byte)
        if form == "variable" and name != "$this":
            found = expressions.bindings(name, node.start_byte)
            return bounded(either(map(expressions.bound, found))) if found else UNKNOWN
        if own == UNKNOWN or form == "name":
            return UNKNOWN
        if form == "own":
            return (terms.PICKED, (terms.MEMBER, own, name), FUNCTION)
        return (terms.INSTANCE, own) if form == "variable" else _parent(own) if name == "parent" else own

    def evaluate(self, meanings: Meanings, path: str, term: Term) -> Values:
        """A function or a constant that its namespace lacks is a global one."""
        _, case, name, namespace, falls_back = term
        kinds = _FUNCTIONS if case == "function" else TYPE_KINDS | _CONSTANTS
        found = self._in_namespace(meanings, namespace, name, kinds)
        if not found and falls_back:
            found = self._in_namespace(meanings, "", name, kinds - TYPE_KINDS)
        if not found and falls_back and case == "class":
            found = meanings.remembered(_in_another_case, self.package(namespace).home, name)
        return found or frozenset({Foreign()})

    def overrides(self, meanings: Meanings, member: Symbol, other: Symbol) -> bool:
        is_alike = meanings.is_kind(member, VALUE_KINDS) == meanings.is_kind(other, VALUE_KINDS)
        return is_alike and super().overrides(meanings, member, other)

    def judge(self, meanings: Meanings, symbol: Symbol, path: str, use: Use, usual: bool | None) -> bool | None:
        """The syntax tells a method from a property, whatever the receiver is."""
        if use.term[0] == terms.PICKED:
            return None if meanings.is_kind(symbol, VALUE_KINDS) else usual
        return None if use.term[0] == terms.MEMBER and not meanings.is_kind(symbol, VALUE_KINDS) else usual

    def _in_namespace(self, meanings: Meanings, namespace: str, name: str, kinds: frozenset[str]) -> Values:
        found = meanings.in_package(self.package(namespace).home, name)
        return frozenset(each for each in found if isinstance(each, Symbol) and meanings.is_kind(each, kinds))


def _parent(own: Term) -> Term:
    return own if own == UNKNOWN else (terms.SUPER, own[1])


def _in_another_case(meanings: Meanings, home: str, name: str) -> Iterator[Symbol]:
    for path in meanings.codebase.mentioning(f"class {name}"):
        found = (Symbol(path, each) for each in meanings.codebase.table(path).by_name if each.lower() == name.lower())
        yield from (each for each in found if meanings.is_kind(each, TYPE_KINDS) and meanings.identity(each)[0] == home)


def _add_type(additions: Additions, node: Node) -> None:
    """A trait's methods come before those of the parent."""
    body = node.child_by_field_name("body")
    clauses = [each for each in code_children(body) if each.type == "use_declaration"]
    clauses += filter(None, (child_of_type(node, each) for each in ("base_clause", "class_interface_clause")))
    bases = [each for clause in clauses for each in clause.named_children if each.type in _NAMES]
    if node.type in TYPES and (name := node.child_by_field_name("name")):
        additions.add(f"definition.{TYPES[node.type]}", node, {"name": [name], "base": bases})
    elif keyword := child_of_type(node, "class"):
        additions.add("definition.class.anonymous", node, {"name": [keyword], "base": bases})


def _add_assigned_values(source: Source, additions: Additions) -> None:
    """A property with no written type holds what the methods of its class assign to it."""
    starts = sorted(node.start_byte for node in additions.nodes("container") if node.type in TYPES)

    def key(parts: Parts) -> tuple[int, str]:
        return bisect_right(starts, parts["name"][0].start_byte), source.text(parts["name"][0])

    values: dict[tuple[int, str], list[Node]] = {}
    for _, parts in additions.matches:
        if "_assigned" in parts and source.text(parts["object"][0]) == "$this":
            values.setdefault(key(parts), []).extend(parts["value"])
    for _, parts in additions.matches:
        if "definition.field" in parts and 0 < len(assigned := values.get(key(parts), [])) <= _MOST_VALUES:
            parts["value"] = assigned


def _define_promoted(builder: TableBuilder, node: Node, parts: Parts) -> None:
    """A promoted parameter is a field of the class around its constructor."""
    name = builder.source.text(parts["name"][0])
    if scope := builder.scopes.at(node.start_byte).nearest(ScopeKind.TYPE):
        qualified = f"{scope.definition}.{name}{'@2' if name in scope.names else ''}"
        lines = first_line(node), last_line(node), first_line(parts["name"][0])
        signature, holds = signature_of(builder.source, node), builder.expressions.held(parts)
        builder.define(Definition(qualified, "field", *lines, signature, scope.definition, holds=holds))


def _add_callable(source: Source, additions: Additions, owner: Node, name: Node) -> None:
    """As in `[$this, 'add']` and `[Cart::class, 'add']`."""
    if owner.type == "class_constant_access_expression" and source.text(owner).endswith("::class"):
        owner = owner.named_children[0]
    elif owner.type not in ("variable_name", "member_access_expression", "object_creation_expression", "name"):
        return
    additions.add("member", name, {"object": [owner], "name": [name]})
    additions.add("only.function", name)


class _Names:
    """Goes through a file's names in order, with the namespace and the aliases that hold at each."""

    def __init__(self, builder: TableBuilder, matches: Matches) -> None:
        self._builder = builder
        self._matches = matches
        self._namespace = ""
        self._aliases: dict[str, str] = {}
        self._whole = {parts["value"][0].id: node for node, parts in matches.by_role.get("qualified", ())}
        calls = matches.by_role.get("call", ())
        self._functions = {parts["callee"][0].id for node, parts in calls if node.type == "function_call_expression"}

    def read(self) -> None:
        builder, by_role = self._builder, self._matches.by_role
        members = {parts["name"][0].id for _, parts in by_role.get("member", ())}
        builder.taken.difference_update(parts["name"][0].start_byte for _, parts in by_role.get("member", ()))
        for node, _ in by_role.get("form.own", ()):
            builder.add_use(node, "import", builder.expressions.term(node))
        names = (node for node, _ in by_role.get("form.name", ()) if node.id not in members)
        statements = (node for node, _ in by_role.get("namespace", ()))
        for node in sorted((*names, *statements), key=lambda each: each.start_byte):
            if node.type == "namespace_definition":
                self._namespace, self._aliases = builder.source.field(node, "name"), {}
            elif node.type == "namespace_use_declaration":
                self._read_imports(node)
            elif node.start_byte not in builder.taken:
                self._read_name(node)

    def _read_imports(self, declaration: Node) -> None:
        clauses = code_children(declaration.child_by_field_name("body") or declaration)
        for clause, (alias, name, kind) in zip(clauses, used_names(self._builder.source, declaration), strict=True):
            self._aliases[_key(alias, kind == "function")] = name
            self._builder.taken.update(each.start_byte for each in clause.children_by_field_name("alias"))
            if written := child_of_type(clause, *_NAMES):
                last = (written.named_children or [written])[-1]
                self._builder.add_use(last, "import", _term(name, kind == "function"))

    def _read_name(self, node: Node) -> None:
        builder, whole = self._builder, self._whole.get(node.id, node)
        written, kind = builder.source.text(whole), builder.use_kinds.at(node.start_byte)
        if written == "parent":
            builder.expressions.assume(node, _parent(builder.expressions.own_type(node.start_byte)))
            return
        if written in _OWN_CLASS:
            term = builder.expressions.own_type(node.start_byte)
        else:
            term = self._expanded(written, whole.id in self._functions)
        builder.expressions.assume(node, term)
        if written not in _OWN_CLASS or kind == "call":
            builder.add_use(node, kind, term)

    def _expanded(self, written: str, is_function: bool) -> Term:
        first, separator, rest = written.partition("\\")
        if not first:
            return _term(rest, is_function)
        if imported := self._aliases.get(_key(first, is_function and not separator)):
            return _term(imported + separator + rest, is_function)
        relative = rest if first == "namespace" else written
        return _term(full_name(self._namespace, relative), is_function, falls_back=not separator)


def _key(alias: str, is_function: bool) -> str:
    return alias.lower() + ("()" if is_function else "")


def _term(name: str, is_function: bool, falls_back: bool = False) -> Term:
    namespace, _, last = name.rpartition("\\")
    return (terms.RULE, "function" if is_function else "class", last, dotted(namespace), falls_back)
