"""Lua. A table with functions in it counts as a type, and a module is whatever its file returns."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import zip_longest

from tree_sitter import Node

from sidecar.syntax.described.description import Description, Reading
from sidecar.syntax.described.names import title_of
from sidecar.syntax.described.resolvers import PathResolver
from sidecar.syntax.described.spans import span
from sidecar.syntax.facts import Facts, Import
from sidecar.syntax.parser import Source, child_of_type, code_children
from sidecar.syntax.resolver import Key, Lookup, nearest, path_key
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.additions import Additions
from sidecar.syntax.symbols.build import TableBuilder
from sidecar.syntax.symbols.expressions import Expressions
from sidecar.syntax.symbols.matches import Matches
from sidecar.syntax.symbols.resolve import ANYTHING, Meanings
from sidecar.syntax.symbols.rules import SymbolRules
from sidecar.syntax.symbols.scopes import Parts, Scope, ScopeKind, Scopes
from sidecar.syntax.symbols.table import VALUE_KINDS, Definition, Use
from sidecar.syntax.symbols.terms import Term
from sidecar.syntax.symbols.values import Foreign, Module, Symbol, Unknown, Value, Values

# The name under which a file exports what it returns, and that of a function which it returns unnamed.
_RETURNED = "return"
_REQUIRED = re.compile(r"""require\s*(?:\(\s*["'][^"']+["']\s*\)|["'][^"']+["'])(?:\.\w+)*""")
_GUARDED = re.compile(r"pcall\(\s*require\s*,")
_DOTTED = re.compile(r"\w+(?:\.\w+)*")
_FUNCTIONS = ("function_declaration", "function_definition")
_DEEPEST = 4
_LONGEST_NAME = 300


class LuaResolver(PathResolver):
    patterns = ("{}.lua", "{}/init.lua")
    separator = "."
    roots = ("lua", "", "src", "lib")

    def candidates(self, path: str, module: str) -> Iterable[str]:
        return super().candidates(path, module.removesuffix(".lua"))

    def offers(self, path: str, facts: Facts) -> Iterable[Key]:
        """What is below a `lua/` folder is found from anywhere, as in another rock or plugin."""
        _, found, below = f"/{path}".rpartition("/lua/")
        return [path_key("lua", below.removesuffix(".lua").removesuffix("/init"))] if found else []

    def resolve(self, path: str, facts: Facts, lookup: Lookup) -> Iterator[str | None]:
        for entry, near in zip(facts.imports, super().resolve(path, facts, lookup), strict=True):
            yield near or nearest(path, lookup.offering(*path_key("lua", entry.module.replace(".", "/"))))


class LuaSymbols(SymbolRules):
    family = "lua"
    comment_mark = "--"
    declares_in_order = True
    exports_definitions = False
    unspelled_exports = frozenset({_RETURNED})
    modules_are_values = True
    has_open_types = True

    def expand(self, source: Source, found: list[tuple[int, Parts]]) -> list[tuple[int, Parts]]:
        return _Statements(source, Additions(found)).read()

    def declared_name(self, source: Source, name: Node) -> str:
        own = {":": "self", "function": _RETURNED}.get(name.type)
        return own or (title_of(source.text(name)) if name.type == "string" else source.text(name))

    def term(self, expressions: Expressions, form: str, node: Node, parts: Parts) -> Term:
        if form == "require":
            return (terms.MEMBER, expressions.imported(parts), _RETURNED)
        return expressions.term(parts["value"][0])

    def read_uses(self, builder: TableBuilder, matches: Matches) -> None:
        for node, parts in matches.by_role.get("offer", ()):
            name = builder.source.text(node)
            builder.exports[name] = (
                builder.expressions.term(parts["value"][0]) if "value" in parts else (terms.DEFINED, name)
            )
        for node, _ in matches.by_role.get("offer.whole", ()):
            own = {"table_constructor": (terms.MODULE, ""), "function_definition": (terms.DEFINED, _RETURNED)}
            builder.exports[_RETURNED] = own.get(node.type) or builder.expressions.term(node)
        for node, _ in matches.by_role.get("form.require", ()):
            builder.add_further_use(node, "import", builder.expressions.term(node))

    def module(self, meanings: Meanings, path: str, spelling: str) -> Iterable[Value]:
        files = meanings.codebase.locate(path, Import(spelling)) if spelling else [path]
        return [Module(tuple(files), path) if files else Foreign(spelling)]

    def global_name(self, meanings: Meanings, path: str, name: str, within: str) -> Iterable[Value]:
        """If several files define it, nothing says which of them is loaded."""
        found = [each for each in meanings.named(name) if each.name == name and _is_global(meanings, each)]
        return [Unknown()] if len(found) > 1 or name in ("_G", "_ENV") else found or [Foreign()]

    def call_result(self, meanings: Meanings, callee: Value, name: str) -> Values:
        is_function = isinstance(callee, Symbol) and not meanings.is_kind(callee, frozenset({"object"}))
        return meanings.result(callee, name) if is_function else ANYTHING

    def weigh(
        self, meanings: Meanings, symbol: Symbol, value: Value, usual: Callable[[Value], bool | None]
    ) -> bool | None:
        if isinstance(value, Foreign):
            is_added = any(each.owner for each in meanings.definitions(symbol)) and not meanings.owner(symbol)
            return False if is_added or value.may_be(symbol.path) else None
        if isinstance(value, Symbol) and value != symbol and value.simple_name == symbol.simple_name:
            holders = (each for each in meanings.definitions(value) if each.kind in VALUE_KINDS and each.holds)
            if any(each.holds and symbol in meanings.of(value.path, each.holds) for each in holders):
                return True  # As in `M.total = total`.
        return usual(value)

    def judge(self, meanings: Meanings, symbol: Symbol, path: str, use: Use, usual: bool | None) -> bool | None:
        """A bare name is no member, and a local is none unless the file puts its name into a table."""
        if usual is not False:
            return usual
        if use.term[0] != terms.MEMBER:
            return False if _is_global(meanings, symbol) else None
        table, name = meanings.codebase.table(symbol.path), symbol.simple_name
        is_private = all(map(_is_local, meanings.definitions(symbol))) and name not in table.exports
        namesakes = (each for each in meanings.named(name) if each.path == symbol.path and each != symbol)
        return None if is_private and not any(namesakes) else False


def _is_local(definition: Definition) -> bool:
    return definition.signature.startswith("local ")


def _is_global(meanings: Meanings, symbol: Symbol) -> bool:
    is_key = symbol.name in meanings.codebase.table(symbol.path).exports
    return not is_key and not any(_is_local(each) or each.owner or each.parent for each in meanings.definitions(symbol))


class _Statements:
    """Tells what each declaration and assignment defines."""

    def __init__(self, source: Source, more: Additions) -> None:
        self._source, self._more = source, more
        self._declared = {child_of_type(each, "assignment_statement") or each: each for each in more.nodes("local")}
        functions = [(each, each.child_by_field_name("name")) for each in more.nodes("function")]
        self._functions = [(each, name) for each, name in functions if name]
        self._assigned = [
            (each, *pair) for each in more.nodes("assignment") if each not in self._declared for pair in _pairs(each)
        ]
        filled = [target for _, target, value in self._assigned if value and value.type == "function_definition"]
        self._owners = {
            self._text(each.child_by_field_name("table")) for each in (*filled, *dict(self._functions).values())
        }
        self._known = {source.text(name) for each in self._declared for name, _ in _pairs(each)}
        self._known |= {source.text(name) for _, name in self._functions}
        self._imported: set[str] = set()
        self._top = {each.id for each in source.root.children}
        bodies = (*more.nodes("function"), *more.nodes("unnamed"))
        self._bodies = Scopes(len(source.data), [Scope(*each.byte_range, ScopeKind.FUNCTION) for each in bodies])

    def read(self) -> list[tuple[int, Parts]]:
        for inner, statement in self._declared.items():
            self._read_locals(inner, statement)
        for function, name in self._functions:
            self._define(function, name, function)
            if (colon := child_of_type(name, ":")) and (owner := name.child_by_field_name("table")):
                # It may as well be a table that inherits from the owner.
                self._more.add("local", colon, {"value": [owner, colon]})
        for statement, target, value in self._assigned:
            self._read_assignment(statement, target, value)
        for value in self._more.nodes("returned"):
            self._read_returned(value)
        return self._more.matches

    def _text(self, node: Node | None) -> str:
        return self._source.text(node) if node and node.end_byte - node.start_byte < _LONGEST_NAME else ""

    def _read_locals(self, inner: Node, statement: Node) -> None:
        pairs, is_top = _pairs(inner), statement.id in self._top
        if len(pairs) == 2 and (call := pairs[0][1]) and _GUARDED.match(self._text(call)):
            module = (code_children(call.children[-1]) or [call])[-1]
            self._more.add("form.require", call, {"module": [module.child_by_field_name("content") or module]})
            pairs = [(pairs[0][0], None), (pairs[1][0], call if module.type == "string" else None)]
        for name, value in pairs:
            text, own = self._text(value), self._source.text(name)
            is_same = is_top and text.endswith(f".{own}") and _DOTTED.fullmatch(text)
            if value and (is_same or _REQUIRED.fullmatch(text) or _GUARDED.match(text)):
                self._imported.add(own)
                self._more.add("import", statement, {"alias": [name], "value": [value]})
                self._more.add("in.import", statement)
            else:
                self._define(statement, name, value, is_alone=len(pairs) == 1, is_local=True, is_top=is_top)

    def _read_assignment(self, statement: Node, target: Node, value: Node | None) -> None:
        text, is_function = self._text(target), value is not None and value.type == "function_definition"
        root = text.partition(".")[0]
        is_own = is_function or root in (text, "_G") or (root in self._known and root not in self._imported)
        is_new = text not in self._known or is_function
        if _DOTTED.fullmatch(text) and is_own and is_new and self._bodies.at(statement.start_byte) is self._bodies.file:
            self._known.add(text)
            self._define(statement, target, value, is_alone=statement.children[0].child_count == 1)
        elif target.type == "identifier":
            self._more.add("assign", target, {"value": [value or statement]})

    def _define(
        self,
        node: Node,
        target: Node,
        value: Node | None,
        *,
        is_alone: bool = True,
        is_local: bool = False,
        is_top: bool = True,
    ) -> None:
        owner = target.child_by_field_name("table")
        parts = {"name": [target.children[-1] if owner else target]}
        if owner and self._text(owner) != "_G":
            # As a run of nodes it lends the definition its whole name, and not just the last part.
            whole = span(owner.children[0], owner.children[-1]) if owner.child_count else owner
            parts["owner"] = [whole]
            if whole != owner:
                self._more.add("form.owner", whole, {"value": [owner]})
        is_table = self._text(target) in self._owners or (is_top and value is not None and _has_keys(value))
        kind = self._kind(value, parts, is_table=is_table) if is_alone else self._kind(None, parts, is_table=False)
        is_global = not is_local and node.children[0].type != "local"
        self._more.add(f"definition.{kind}" + ".hoisted" * is_global, node, parts)

    def _kind(self, value: Node | None, parts: Parts, *, is_table: bool, depth: int = 0) -> str:
        """Adds the definition's parts, and the definitions inside it."""
        if value and value.type in _FUNCTIONS:
            parts["body"] = [value.child_by_field_name("body") or value.children[-1]]
            return "function"
        if not is_table:
            parts |= {"value": [value]} if value else {}
            return "variable"
        if value and (table := self._constructor(value)):
            parts["body"] = [value]
            self._read_fields(table, depth + 1)
        return "object"

    def _constructor(self, value: Node) -> Node | None:
        if self._text(value.child_by_field_name("name")) == "setmetatable":
            value = next(iter(code_children(value.children[-1])), value)
        return value if value.type == "table_constructor" else None

    def _read_fields(self, table: Node, depth: int) -> None:
        for field in table.named_children:
            key, value = field.child_by_field_name("name"), field.child_by_field_name("value")
            if key and value and key.start_byte == field.start_byte:
                if (
                    not depth
                    and _DOTTED.fullmatch(self._text(value))
                    and value.type.endswith(("identifier", "expression"))
                ):
                    self._more.add("offer", key, {"value": [value]})
                    continue
                parts = {"name": [key]}
                kind = self._kind(value, parts, is_table=depth < _DEEPEST and _has_keys(value), depth=depth)
                self._more.add(f"definition.{kind}.unbound", field, parts)
                if not depth:
                    self._more.add("offer", key)

    def _read_returned(self, value: Node) -> None:
        table = self._constructor(value)
        self._more.add("offer.whole", table or value)
        if table:
            self._read_fields(table, 0)
        elif value.type == "function_definition":
            self._more.add("definition.function", value, {"name": value.children[:1]})


def _pairs(statement: Node) -> list[tuple[Node, Node | None]]:
    names = [each for each in code_children(child_of_type(statement, "variable_list")) if each.type != "attribute"]
    return list(zip_longest(names, code_children(child_of_type(statement, "expression_list"))[: len(names)]))


def _has_keys(value: Node) -> bool:
    fields = value.named_children if value.type == "table_constructor" else ()
    return any(each.child_count == 3 and each.children[0].type == "identifier" for each in fields)


def _with_exports(facts: Facts, reading: Reading) -> Facts:
    """A local that the file returns is exported."""
    offered = {term[1] for term in reading.table.exports.values() if term[0] == terms.DEFINED}
    return replace(facts, symbols=tuple(replace(s, exported=s.exported or s.name in offered) for s in facts.symbols))


LUA = Description(
    name="lua",
    extensions=".lua",
    rules=LuaSymbols(),
    resolver=LuaResolver,
    is_exported=lambda definition: not _is_local(definition),
    verbatim="string",
    optional="; empty_statement",
    finish=_with_exports,
).language()
