"""How Dart's names reach across files: through imports and exports, the parts of a library, and extensions."""

from collections.abc import Callable, Iterable

from tree_sitter import Node

from sidecar.syntax.dart.bindings import add_bindings
from sidecar.syntax.described.names import title_of, unquoted
from sidecar.syntax.parser import Source
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.additions import Additions
from sidecar.syntax.symbols.build import TableBuilder
from sidecar.syntax.symbols.classes import ClassRules, has_symbol, symbols_in, union
from sidecar.syntax.symbols.expressions import Expressions
from sidecar.syntax.symbols.generics import UNTOLD, Containers
from sidecar.syntax.symbols.matches import Declaration, Matches
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.rules import SymbolRules
from sidecar.syntax.symbols.scopes import Parts
from sidecar.syntax.symbols.table import Definition
from sidecar.syntax.symbols.terms import Term, bounded, either, last_name
from sidecar.syntax.symbols.values import (
    Foreign,
    ForeignInstance,
    ForeignMember,
    Instance,
    Module,
    Symbol,
    Value,
    Values,
)

# Among a part's exports, its library. Among a library's, its parts, and after `_SHARED` each name that it imports.
_LIBRARY, _PARTS, _SHARED = "<library>", "<parts>", "<shared>"
_CONSTRUCTORS = frozenset({"constructor"})


class DartSymbols(ClassRules):
    family = "dart"
    calls_values = True
    vague_types = frozenset({"dynamic", "Object", "Never"})
    transparent_types = frozenset({"Future", "FutureOr"})
    containers = Containers.of(
        text="toString substring trim toLowerCase toUpperCase join",
        item="firstWhere lastWhere singleWhere elementAt removeLast removeAt",
        items="where toList toSet skip take",
        visitors="forEach map where any every firstWhere expand listen removeWhere",
    )

    def expand(self, source: Source, found: list[tuple[int, Parts]]) -> list[tuple[int, Parts]]:
        add_bindings(more := Additions(found))
        return more.matches

    def declared_name(self, source: Source, name: Node) -> str:
        return title_of(source.text(name)) if name.type == "string_literal" else source.text(name)

    def finish(self, builder: TableBuilder, definition: Definition, declaration: Declaration) -> Definition:
        is_cut = definition.kind == "test" and definition.signature.endswith(",")
        return definition._replace(signature=f"{definition.signature[:-1]})") if is_cut else definition

    def read(self, builder: TableBuilder, role: str, parts: Parts) -> None:
        expressions = builder.expressions
        if role == "library":
            builder.exports[_LIBRARY] = expressions.imported(parts)
        elif role == "parts" and _PARTS not in builder.exports:
            builder.exports[_PARTS] = terms.NOTHING
            for name, found in builder.scopes.file.names.items():
                if found[0].is_import:
                    builder.exports[_SHARED + name] = either(map(expressions.bound, found))
        elif role == "type_parameters":
            super().read(builder, role, parts)

    def read_uses(self, builder: TableBuilder, matches: Matches) -> None:
        expressions, text = builder.expressions, builder.source.text
        for _, parts in matches.by_role.get("rule.listed", ()):
            builder.add_use(parts["name"][0], "import", expressions.imported(parts))
        for keyword, _ in matches.by_role.get("rule.redirection", ()):
            builder.add_use(keyword, "call", expressions.own_type(keyword.start_byte))
        for name, parts in matches.by_role.get("rule.field", ()):
            builder.add_use(name, "use", (terms.MEMBER, bounded(expressions.term(parts["object"][0])), text(name)))
        for name, parts in matches.by_role.get("rule.keyword", ()):
            callee = bounded(expressions.term(parts["callee"][0]))
            if last_name(callee).lstrip("_")[:1].isupper():
                builder.add_use(name, "use", (terms.KEYWORD, callee, text(name)))

    def term(self, expressions: Expressions, form: str, node: Node, parts: Parts) -> Term:
        term = super().term(expressions, form, node, parts)
        return (*term, *map(expressions.instance, parts.get("argument", ()))) if form == "call" else term

    def module(self, meanings: Meanings, path: str, spelling: str) -> Iterable[Value]:
        return SymbolRules.module(self, meanings, path, unquoted(spelling))

    def home(self, meanings: Meanings, symbol: Symbol) -> str:
        return symbol.path

    def package_name(self, meanings: Meanings, path: str, name: str, within: str) -> Iterable[Value]:
        """A part sees all that its library does."""
        written = meanings.codebase.table(path).exports.get(_LIBRARY)
        modules = (each for each in (meanings.of(path, written) if written else ()) if isinstance(each, Module))
        for library in (file for each in modules for file in each.files):
            if meanings.definitions(Symbol(library, name)):
                return [Symbol(library, name)]
            return meanings.exported(library, _SHARED + name) or meanings.of(library, (terms.FREE, name, ""))
        return ()

    def global_name(self, meanings: Meanings, path: str, name: str, within: str) -> Iterable[Value]:
        """An import that leads nowhere may still mean a package that the repository has."""
        table = meanings.codebase.table(path)
        sources = union(
            meanings.of(path, each) for each in (*table.wildcards, table.exports.get(_LIBRARY, terms.NOTHING))
        )
        missing = {each.module for each in sources if isinstance(each, Foreign) and not each.module.startswith("dart:")}
        folders = {each.removeprefix("package:").partition("/")[0] if ":" in each else "" for each in missing}
        found = (each for each in (meanings.named(name) if folders else ()) if each.name == name)
        return UNTOLD if any(not folders.isdisjoint(["", *each.path.split("/")]) for each in found) else [Foreign()]

    def member(self, meanings: Meanings, value: Value, name: str) -> Values:
        """What a type lacks may come from an extension. A foreign class's static member may hold anything."""
        found = frozenset({ForeignMember()}) if value == Foreign() else super().member(meanings, value, name)
        if has_symbol(found) or not isinstance(value, Instance | ForeignInstance):
            return found
        added = [each for each in meanings.named(name) if _extends(meanings, each, value)]
        return frozenset(added) if len(added) == 1 else frozenset({ForeignMember()}) if found == {Foreign()} else found

    def result(
        self, meanings: Meanings, receiver: Value | None, callee: Value, term: Term, arguments: tuple[Values, ...]
    ) -> Values:
        name = last_name(term)
        if isinstance(callee, Foreign) and name[:1].isupper():
            return frozenset({ForeignInstance(arguments, name=name)})
        if isinstance(callee, Symbol) and meanings.is_kind(callee, _CONSTRUCTORS) and (owner := meanings.owner(callee)):
            return frozenset({Instance(owner)})
        return super().result(meanings, receiver, callee, term, arguments)

    def is_private(self, meanings: Meanings, symbol: Symbol) -> bool:
        return symbol.simple_name.startswith("_")

    def can_reach(self, meanings: Meanings, symbol: Symbol, path: str) -> bool:
        tables = map(meanings.codebase.table, (path, symbol.path))
        is_split = all(_LIBRARY in each.exports or _PARTS in each.exports for each in tables)
        return is_split or super().can_reach(meanings, symbol, path)

    def overrides(self, meanings: Meanings, member: Symbol, other: Symbol) -> bool:
        """A field and a getter can take each other's place."""
        found = (*meanings.definitions(member), *meanings.definitions(other))
        is_fixed = any(each.kind == "constructor" or each.signature.startswith("static ") for each in found)
        is_open = not is_fixed and not _is_extension(meanings, meanings.owner(member))
        return is_open and SymbolRules.overrides(self, meanings, member, other)

    def subtypes(self, meanings: Meanings, symbol: Symbol, naming: Callable[[], list[Symbol]]) -> list[Symbol]:
        return [each for each in naming() if not _is_extension(meanings, each)]

    def weigh(
        self, meanings: Meanings, symbol: Symbol, value: Value, usual: Callable[[Value], bool | None]
    ) -> bool | None:
        is_added = isinstance(value, Foreign | ForeignMember) and _is_extension(meanings, meanings.owner(symbol))
        return False if is_added else usual(value)


def _is_extension(meanings: Meanings, symbol: Symbol | None) -> bool:
    found = meanings.definitions(symbol) if symbol else ()
    return any(each.kind == "trait" and each.signature.startswith("extension ") for each in found)


def _extends(meanings: Meanings, member: Symbol, receiver: Instance | ForeignInstance) -> bool:
    """Whether it is a member of an extension for the receiver's type."""
    owner = meanings.owner(member)
    if owner is None or not _is_extension(meanings, owner):
        return False
    if isinstance(receiver, ForeignInstance):
        return any(receiver.name == last_name(base) for each in meanings.definitions(owner) for base in each.bases)
    return not {receiver.type, *meanings.ancestors(receiver.type)}.isdisjoint(symbols_in(meanings.bases(owner)))
