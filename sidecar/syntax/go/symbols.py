"""How Go's names reach across files. `syntax/queries/go.scm` has the rest."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from tree_sitter import Node

from sidecar.syntax.facts import Import
from sidecar.syntax.go import forms, interfaces
from sidecar.syntax.go.bindings import Binder
from sidecar.syntax.go.definitions import PREDECLARED, likely_names
from sidecar.syntax.go.resolver import is_test
from sidecar.syntax.resolver import folder_of
from sidecar.syntax.symbols.build import TableBuilder
from sidecar.syntax.symbols.expressions import Expressions
from sidecar.syntax.symbols.matches import Matches
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.rules import SymbolRules
from sidecar.syntax.symbols.scopes import Parts
from sidecar.syntax.symbols.table import NEWTYPE, Use
from sidecar.syntax.symbols.terms import MODULE, Term, last_name
from sidecar.syntax.symbols.values import (
    Foreign,
    ForeignInstance,
    ForeignMember,
    Instance,
    Module,
    Package,
    Symbol,
    Unknown,
    Value,
    Values,
)

# Standard packages whose functions give back the caller's own types.
_GENERIC_PACKAGES = frozenset({"slices", "maps", "cmp", "iter", "unique", "weak", "sync"})
# Standard packages with no interface and no generic function, but for the exceptions.
_CONCRETE_PACKAGES = frozenset({"bufio", "bytes", "net/url", "regexp", "strings", "sync", "sync/atomic", "time"})
_EXCEPTIONS = ("Locker", "OnceValue")
# In these types of `net/http`, these members are of a concrete type, and so is `http.Header`.
_HTTP_TYPES = frozenset({"Request", "Response", "ResponseWriter", "ResponseRecorder"})
_HTTP_MEMBERS = frozenset({"Header", "Trailer", "URL", "Form", "PostForm"})
_PERHAPS_GENERIC = Foreign("?")
# Embedding is followed no deeper than this.
_DEEPEST = 16
_ANYTHING: Values = frozenset({Unknown()})


@dataclass(frozen=True, slots=True)
class _Embedded(Instance):
    """An embedded field. It bears its type's name, so renaming the type changes it too."""


class GoSymbols(SymbolRules):
    family = "go"
    declares_in_order = True
    has_open_types = True
    has_structural_types = True
    vague_types = frozenset({"any"})

    def read_all(self, builder: TableBuilder, matches: Matches) -> None:
        Binder(builder).read(matches)

    def term(self, expressions: Expressions, form: str, node: Node, parts: Parts) -> Term:
        return forms.form_term(expressions, form, node, parts)

    def home(self, meanings: Meanings, symbol: Symbol) -> str:
        return _home(meanings, symbol.path)

    def module(self, meanings: Meanings, path: str, spelling: str) -> Iterable[Value]:
        files = meanings.codebase.locate(path, Import(spelling))
        return {Package(_home(meanings, file)) for file in files} or [Module((), path, spelling)]

    def package_name(self, meanings: Meanings, path: str, name: str, within: str) -> Iterable[Value]:
        return meanings.in_package(_home(meanings, path), name)

    def global_name(self, meanings: Meanings, path: str, name: str, within: str) -> Iterable[Value]:
        """It may be a package whose name cannot be told from its import path."""
        codebase = meanings.codebase
        if PREDECLARED.fullmatch(name) or name[:1].isupper():
            return [Foreign()]
        files = (each for each in codebase.mentioning(name) if path in codebase.importers(each))
        return {Package(_home(meanings, each)) for each in files if codebase.table(each).package == name} or [Foreign()]

    def member(self, meanings: Meanings, value: Value, name: str) -> Values:
        match value:
            case Module(spelling=spelling):
                return meanings.remembered(_in_absent_package, spelling, name)
            case Foreign():
                return frozenset({ForeignMember()})
            case ForeignInstance(name=owner_name) if owner_name in _HTTP_TYPES and name in _HTTP_MEMBERS:
                return frozenset({ForeignInstance(is_exact=True)})
            case ForeignInstance(arguments=(_, *_)):
                return frozenset({ForeignMember()})
            case Instance(type=owner) | (Symbol() as owner):
                return meanings.remembered(_selected, owner, name)
        return meanings.member(value, name)

    def call_result(self, meanings: Meanings, callee: Value, name: str) -> Values:
        match callee:
            case Foreign():
                return _ANYTHING if callee == _PERHAPS_GENERIC else frozenset({ForeignInstance()})
            case Instance() | ForeignInstance():
                return frozenset(_items(meanings, callee, 2))
        return meanings.result(callee, name)

    def evaluate(self, meanings: Meanings, path: str, term: Term) -> Values:
        match term[1:]:
            case (forms.ITEM, _, collection, place):
                collections = meanings.held(path, collection)
                return frozenset(each for value in collections for each in _items(meanings, value, place))
            case (forms.GUESSED, name, imported):
                return meanings.in_package(_home(meanings, path), name) or meanings.of(path, (MODULE, imported))
            case (forms.CONCRETE, _, target):
                exact = ForeignInstance(is_exact=True, name=last_name(target))
                return frozenset(exact if isinstance(each, Foreign) else each for each in meanings.of(path, target))
            case (forms.KEY, name, literal, otherwise):
                values = (each for value in meanings.held(path, literal) for each in _underlying(meanings, value))
                return frozenset(each for value in values for each in _key(meanings, path, value, name, otherwise))
        return frozenset({Foreign()})

    def judge(self, meanings: Meanings, symbol: Symbol, path: str, use: Use, usual: bool | None) -> bool | None:
        """A test's method can be reached from anywhere through an interface, but its other names cannot."""
        is_beside = folder_of(path) == folder_of(symbol.path)
        if not is_beside and not symbol.simple_name[:1].isupper():
            return None
        is_hidden = is_test(symbol.path) and not (is_beside and is_test(path))
        return None if is_hidden and not meanings.is_kind(symbol, interfaces.METHOD) else usual

    def overrides(self, meanings: Meanings, member: Symbol, other: Symbol) -> bool:
        return interfaces.implements(meanings, member, other)

    def subtypes(self, meanings: Meanings, symbol: Symbol, naming: Callable[[], list[Symbol]]) -> list[Symbol]:
        return interfaces.implementers(meanings, symbol) if meanings.is_kind(symbol, interfaces.INTERFACE) else naming()

    def weigh(
        self, meanings: Meanings, symbol: Symbol, value: Value, usual: Callable[[Value], bool | None]
    ) -> bool | None:
        """Embedding overrides nothing: only an interface stands for more than one method."""
        if isinstance(value, ForeignMember):
            is_open = symbol.simple_name[:1].isupper() and meanings.is_kind(symbol, interfaces.METHOD)
            return False if is_open else None
        if isinstance(value, _Embedded):
            return False if meanings.identity(value.type) == meanings.identity(symbol) else None
        if not isinstance(value, Symbol):
            return usual(value)
        if meanings.identity(value) == meanings.identity(symbol):
            return True
        if value.simple_name != symbol.simple_name:
            return None
        if interfaces.implements(meanings, value, symbol):
            owner = meanings.owner(value)
            return not (owner and meanings.is_kind(owner, interfaces.INTERFACE))
        return False if interfaces.implements(meanings, symbol, value) else None


def _home(meanings: Meanings, path: str) -> str:
    return f"go:{folder_of(path)}:{meanings.codebase.table(path).package}"


def _in_absent_package(meanings: Meanings, spelling: str, name: str) -> Iterable[Value]:
    """Without a `go.mod`, or with a remote `replace`, the package may be in the repository after all."""
    if spelling in _CONCRETE_PACKAGES and not name.startswith(_EXCEPTIONS):
        return [ForeignInstance(is_exact=True)]
    if (spelling, name) == ("net/http", "Header"):
        return [ForeignInstance(is_exact=True)]
    if "." not in spelling.partition("/")[0] and not _is_in_folder(meanings, spelling, name):
        return [_PERHAPS_GENERIC if spelling in _GENERIC_PACKAGES else Foreign()]
    namesakes = (meanings.codebase.table(each.path) for each in meanings.named(name) if each.name == name)
    return _ANYTHING if any(table.package in likely_names(spelling) for table in namesakes) else [_PERHAPS_GENERIC]


def _is_in_folder(meanings: Meanings, spelling: str, name: str) -> bool:
    """Whether a path that looks like the standard library's ends in a folder that defines the name."""
    folders = (folder_of(path) for path in meanings.codebase.defining(name)) if "/" in spelling else ()
    return any(spelling.endswith(f"/{each}") or f"/{each}".endswith(f"/{spelling}") for each in folders)


def _selected(meanings: Meanings, owner: Symbol, name: str) -> Iterable[Value]:
    """The field or method that lies least deep in what the type embeds."""
    level, seen = [owner], {owner}
    for _ in range(_DEEPEST):
        if found := [each for outer in level for each in meanings.own_members(outer, name)]:
            return found
        bases = (base for outer in level for base in meanings.bases(outer))
        level = [base for base in bases if isinstance(base, Symbol) and base not in seen]
        seen.update(level)
        if embedded := [_Embedded(each) for each in level if each.simple_name == name]:
            return embedded
    underlying = [each for each in _underlying(meanings, Instance(owner)) if isinstance(each, Instance)]
    others = [each for inner in underlying if inner.type != owner for each in meanings.member(inner, name)]
    return others or [Unknown(is_member=True)]


def _underlying(meanings: Meanings, value: Value) -> Values:
    return meanings.remembered(_made_from, value.type) if isinstance(value, Instance) else frozenset({value})


def _made_from(meanings: Meanings, symbol: Symbol) -> Iterator[Value]:
    for each in meanings.definitions(symbol):
        if each.kind == NEWTYPE and each.holds:
            yield from (one for value in meanings.held(symbol.path, each.holds) for one in _underlying(meanings, value))
        else:
            yield Instance(symbol)


def _items(meanings: Meanings, collection: Value, place: int) -> Iterator[Value]:
    if isinstance(collection, Symbol):  # A generic function or type, with its argument.
        yield collection
        return
    for value in _underlying(meanings, collection) or _ANYTHING:
        if isinstance(value, ForeignInstance) and not value.arguments:
            yield ForeignInstance() if place == 1 else value  # A second result is mostly an error.
        elif isinstance(value, ForeignInstance) and place < len(value.arguments):
            yield from value.arguments[place]
        else:
            yield Unknown()


def _key(meanings: Meanings, path: str, literal: Value, name: str, otherwise: Term) -> Iterable[Value]:
    """A key names a field in a struct, and is an expression in a map or an array."""
    if isinstance(literal, Instance):
        return meanings.remembered(_selected, literal.type, name)
    named = meanings.of(path, otherwise)
    if isinstance(literal, ForeignInstance) and literal.arguments and literal.is_exact:
        return named
    kinds = frozenset({"constant", "variable"})
    if any(isinstance(each, Symbol) and meanings.is_kind(each, kinds) for each in named):
        return _ANYTHING
    return () if isinstance(literal, ForeignInstance) else [Unknown(is_member=True)]
