"""Works out what terms mean across files: through imports, re-exports, inheritance, and written or plain types.

It never guesses. What it cannot tell is `Unknown`, and a use with such a meaning stays possible.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.codebase import Codebase
from sidecar.syntax.symbols.foreign import name_of
from sidecar.syntax.symbols.memory import Memory
from sidecar.syntax.symbols.namesakes import ANY, FUNCTION, NO_FUNCTION, Wanted, count_fits, is_call, kind_fits
from sidecar.syntax.symbols.rules import BareMembers, SymbolRules
from sidecar.syntax.symbols.table import CONTAINER_KINDS, EXTENSION, TYPE_KINDS, VALUE_KINDS, Definition
from sidecar.syntax.symbols.terms import Term, last_name
from sidecar.syntax.symbols.values import (
    Foreign,
    ForeignInstance,
    ForeignMember,
    Function,
    Instance,
    Module,
    Package,
    Symbol,
    Unknown,
    Value,
    Values,
)

P = ParamSpec("P")
T = TypeVar("T")

# What makes definitions one symbol: a home and a qualified name.
Identity = tuple[str, str]

NONE: Values = frozenset()
ANYTHING: Values = frozenset({Unknown()})
ANY_MEMBER: Values = frozenset({Unknown(is_member=True)})

_CONSTRUCTORS = frozenset({"constructor"})


def _remembered(
    meanwhile: Any,
) -> Callable[[Callable[Concatenate["Meanings", P], T]], Callable[Concatenate["Meanings", P], T]]:
    """Keeps a method's results. A question that leads back to itself, or too far, gets `meanwhile`."""

    def decorate(method: Callable[Concatenate["Meanings", P], T]) -> Callable[Concatenate["Meanings", P], T]:
        @wraps(method)
        def remembering(self: "Meanings", /, *arguments: P.args, **keywords: P.kwargs) -> Any:
            return self._memory.recall((method, *arguments), self, meanwhile)

        return remembering

    return decorate


class Meanings:
    """Remembers its answers, so it holds only as long as the codebase stays as it is. For one thread."""

    def __init__(self, codebase: Codebase, rules_of: Callable[[str], SymbolRules]) -> None:
        self.codebase = codebase
        self._rules_of = rules_of
        self._memory = Memory()

    def rules(self, path: str) -> SymbolRules:
        return self._rules_of(path)

    def group(self, path: str) -> str:
        """The same for all files whose repositories have to do with each other."""
        return ""

    def in_group_of(self, symbol: Symbol, others: Iterable[Symbol]) -> list[Symbol]:
        own = self.group(symbol.path)
        return [each for each in others if self.group(each.path) == own]

    @_remembered(NONE)
    def remembered(self, question: Callable[..., Iterable[Value]], *arguments: Hashable) -> Values:
        """The answer of `question(meanings, *arguments)`, for a language's rule that is slow or may lead to itself."""
        return frozenset(question(self, *arguments))

    def recalled(self, question: Callable[..., Iterable[T]], *arguments: Hashable) -> Sequence[T]:
        """The same for an answer whose order matters, or that is not made of values."""
        found: Sequence[T] = self._memory.recall((_listed, question, *arguments), self, ())
        return found

    def definitions(self, symbol: Symbol) -> Sequence[Definition]:
        return self.codebase.table(symbol.path).by_name.get(symbol.name, ())

    def is_kind(self, symbol: Symbol, kinds: frozenset[str]) -> bool:
        return any(definition.kind in kinds for definition in self.definitions(symbol))

    def of(self, path: str, term: Term) -> Values:
        """What the term names in the file at `path`. A variable stands for itself here, and not for its value."""
        match term:
            case (terms.DEFINED, name):
                return frozenset({Symbol(path, name)})
            case (terms.MEMBER, owner, name):
                return _all(self.picked(path, value, name, ANY) for value in self.held(path, owner))
            case (terms.PICKED, inner, wanted):
                return self._of_picked(path, inner, wanted)
            case (terms.RULE, *_):
                return self.rules(path).evaluate(self, path, term)
            case (terms.FREE, name, within):
                return self._free(path, name, within, ANY)
            case (terms.MODULE, spelling):
                return self._module(path, spelling)
            case (terms.EITHER, *options):
                return _all(self.of(path, option) for option in options)
            case (terms.GENERIC, generic, *_):
                return self.of(path, generic)
            case (terms.KEYWORD, callee, name):
                return _all(self._keyword(value, name) for value in self.held(path, callee))
        return self._computed(path, term)

    def _of_picked(self, path: str, term: Term, wanted: Wanted) -> Values:
        match term:
            case (terms.MEMBER, owner, name):
                return _all(self.picked(path, value, name, wanted) for value in self.held(path, owner))
            case (terms.FREE, name, within):
                return self._free(path, name, within, wanted)
            case (terms.DEFINED, name) if not self.fits(symbol := Symbol(path, name), wanted):
                owner = self.owner(symbol)
                return (owner and self.inherited(owner, symbol.simple_name, wanted)) or frozenset({symbol})
        return self.of(path, term)

    def picked(self, path: str, value: Value, name: str, wanted: Wanted) -> Values:
        """What `value.name` names in the file at `path`. A use that says nothing would rather have no function."""
        rules = self.rules(path)
        found = rules.member(self, value, name)
        sought = NO_FUNCTION if wanted == ANY and rules.has_separate_functions else wanted
        if sought == ANY:
            return found
        namesakes = (each for each in found if isinstance(each, Symbol) and each.simple_name == name)
        fitting = found.difference(each for each in namesakes if not self.fits(each, sought))
        owner = value.type if isinstance(value, Instance) else value
        if not fitting and isinstance(owner, Symbol):
            return self.inherited(owner, name, sought) or (found if wanted == ANY else ANY_MEMBER)
        return fitting or found

    def fits(self, symbol: Symbol, wanted: Wanted) -> bool:
        rules = self.rules(symbol.path)
        found = [each for each in self.definitions(symbol) if kind_fits(each.kind, wanted, rules)]
        return bool(found) and count_fits(found, wanted)

    def held(self, path: str, term: Term) -> Values:
        """The term's values, with each variable replaced by what it holds. A lone null says nothing of a value."""
        return self._memory.step(ANYTHING, self._held, path, term) or ANYTHING

    def _held(self, path: str, term: Term) -> Values:
        if term[0] == terms.GENERIC:  # It may as well be an index, as in Python's `rows[0]`.
            return _all(self._item(value, -1) for value in self.held(path, term[1]))
        if term[0] == terms.EITHER:
            return _all(self._held(path, option) for option in term[1:])
        return _all(self._held_by(value) if isinstance(value, Symbol) else (value,) for value in self.of(path, term))

    def _computed(self, path: str, term: Term) -> Values:
        match term:
            case (terms.CALL, callee):
                rules, name = self.rules(path), last_name(callee)
                return _all(rules.call_result(self, value, name) for value in self.held(path, callee))
            case (terms.INSTANCE, written, *arguments):
                held = tuple(self.held(path, argument) for argument in arguments)
                return _all(self._instance(value, held, last_name(written)) for value in self.of(path, written))
            case (terms.ITEM, collection, place):
                return _all(self._item(value, place) for value in self.held(path, collection))
            case (terms.SUPER, name):
                return _all(self._instance(base, (), "") for base in self.bases(Symbol(path, name))) or _EXACTLY_FOREIGN
        return _EXACTLY_FOREIGN if term[0] == terms.LITERAL[0] else ANYTHING

    @_remembered(NONE)
    def member(self, value: Value, name: str) -> Values:
        """What `value.name` names."""
        match value:
            case Instance(type=owner) | (Symbol() as owner):
                return self.inherited(owner, name) or ANY_MEMBER
            case Module():
                return self._in_module(value, name) or ANY_MEMBER
            case Package(home, nests):
                return self.in_package(home, name) or (frozenset({value.inner(name)}) if nests else ANY_MEMBER)
            case Foreign():
                return frozenset({value})
            case ForeignInstance(is_exact=is_exact, name=owner_name):
                return frozenset({Foreign() if is_exact else ForeignMember(owner_name)})
        return ANY_MEMBER

    def inherited(self, owner: Symbol, name: str, wanted: Wanted = ANY) -> Values:
        """The member of that name in the type or in the first of its ancestors that has one that fits.

        A call that fits no overload is out of date, or else meant for one in a foreign base.
        """
        for each in (owner, *self.ancestors(owner)):
            found = self.own_members(each, name)
            if found and wanted != ANY:
                found = frozenset(one for one in found if isinstance(one, Symbol) and self.fits(one, wanted))
            if found:
                return found
        misfits = self.inherited(owner, name, FUNCTION) if is_call(wanted) else NONE
        return ANY_MEMBER if misfits and self.has_foreign_base(owner) else misfits

    def own_members(self, owner: Symbol, name: str) -> Values:
        """A constructor that is named after its class is no member."""
        rules, own = self.rules(owner.path), Symbol(owner.path, f"{owner.name}.{name}")
        if name == owner.simple_name and self.is_kind(own, _CONSTRUCTORS):
            return NONE
        if rules.has_separate_functions and self.definitions(field := Symbol(own.path, f"{own.name}@2")):
            return frozenset({own, field})
        found = frozenset({own}) if self.definitions(own) else NONE
        if not rules.has_open_types or (found and not self._may_go_on(own)):
            return found
        return found.union(self.members_by_owner(rules.family, name).get(self.identity(owner), ()))

    def _may_go_on(self, member: Symbol) -> bool:
        """Whether another file may hold an overload of it, or a method of its name."""
        return self.rules(member.path).has_separate_functions or any(each.takes for each in self.definitions(member))

    @_remembered({})
    def members_by_owner(self, family: str, name: str) -> dict[Identity, list[Symbol]]:
        found: dict[Identity, list[Symbol]] = {}
        for symbol in self.named(name):
            if self.rules(symbol.path).family == family and (owner := self.owner(symbol)):
                found.setdefault(self.identity(owner), []).append(symbol)
        return found

    @_remembered(())
    def named(self, name: str) -> Sequence[Symbol]:
        """Every symbol with that simple name."""
        tables = ((path, self.codebase.table(path)) for path in sorted(self.codebase.defining(name)))
        return [Symbol(path, each) for path, table in tables for each in table.names_ending_in(name)]

    @_remembered(NONE)
    def in_package(self, home: str, name: str) -> Values:
        """The top-level definitions of that name that have this home."""
        return frozenset(each for each in self.named(name) if each.name == name and self.identity(each) == (home, name))

    @_remembered(None)
    def owner(self, symbol: Symbol) -> Symbol | None:
        """The type that it is a member of, wherever that is defined."""
        for definition in self.definitions(symbol)[:1]:
            parent = Symbol(symbol.path, definition.parent)
            if definition.owner and definition.kind != EXTENSION:
                return self._first_symbol(symbol.path, definition.owner)
            if self.is_kind(parent, TYPE_KINDS):
                return self._extended(parent) or parent
        return None

    def _extended(self, symbol: Symbol) -> Symbol | None:
        """The type elsewhere that these blocks add to."""
        found = self.definitions(symbol)
        if found and found[0].owner and all(each.kind == EXTENSION for each in found):
            return self._first_symbol(symbol.path, found[0].owner)
        return None

    def _first_symbol(self, path: str, term: Term) -> Symbol | None:
        return min((value for value in self.of(path, term) if isinstance(value, Symbol)), default=None)

    @_remembered(("", ""))
    def identity(self, symbol: Symbol) -> Identity:
        rules = self.rules(symbol.path)
        if any(definition.is_local for definition in self.definitions(symbol)):
            return symbol.path, symbol.name
        if special := rules.identity(self, symbol):
            return special
        if rules.has_open_types and (extended := self._extended(symbol)):
            return self.identity(extended)
        if rules.has_open_types and (owner := self.owner(symbol)):
            home, name = self.identity(owner)
            is_separate = rules.has_separate_functions and self.is_kind(symbol, VALUE_KINDS)
            return home, f"{name}.{symbol.simple_name}{'@2' if is_separate else ''}"
        return rules.home(self, symbol), symbol.name

    def parts(self, symbol: Symbol) -> Sequence[Symbol]:
        """It, and the definitions in other files that are the same symbol."""
        if not self.rules(symbol.path).has_open_types:
            return [symbol]
        others = (each for each in self.named(symbol.simple_name) if each != symbol)
        return [symbol, *(each for each in others if self.identity(each) == self.identity(symbol))]

    @_remembered(())
    def bases(self, symbol: Symbol) -> Sequence[Value]:
        written = (
            (part.path, base) for part in self.parts(symbol) for each in self.definitions(part) for base in each.bases
        )
        found = (value for path, base in written for value in self.held(path, _without_arguments(base)))
        return [value for value in dict.fromkeys(found) if value != symbol]

    @_remembered(())
    def ancestors(self, symbol: Symbol) -> Sequence[Symbol]:
        """In the order in which members are looked for: a shared base comes after all that derive from it."""
        bases = [base for base in self.bases(symbol) if isinstance(base, Symbol)]
        line = [each for base in bases for each in (base, *self.ancestors(base)) if each != symbol]
        return list(dict.fromkeys(reversed(line)))[::-1]

    def derives_from(self, symbol: Symbol, ancestor: Symbol) -> bool:
        return self.identity(ancestor) in map(self.identity, self.ancestors(symbol))

    def has_foreign_base(self, symbol: Symbol) -> bool:
        lineage = (symbol, *self.ancestors(symbol))
        return any(not isinstance(base, Symbol) for each in lineage for base in self.bases(each))

    @_remembered(ANYTHING)
    def _module(self, path: str, spelling: str) -> Values:
        return frozenset(self.rules(path).module(self, path, spelling))

    def _in_module(self, module: Module, name: str) -> Values:
        found = _all(self.exported(path, name) for path in module.files)
        return found or frozenset(self.rules(module.importer).submodule(self, module, name))

    @_remembered(NONE)
    def exported(self, path: str, name: str) -> Values:
        """What other files get by this name from the file at `path`."""
        table = self.codebase.table(path)
        if name in table.exports:
            return self.of(path, table.exports[name])
        defined = table.by_name.get(name, ()) if self.rules(path).exports_definitions else ()
        if any(not each.is_local and each.kind != EXTENSION for each in defined):
            return frozenset({Symbol(path, name)})
        return self._from_wildcards(path, table.reexports, name)

    def _from_wildcards(self, path: str, wildcards: Sequence[Term], name: str, wanted: Wanted = ANY) -> Values:
        found: set[Value] = set()
        for source in (value for term in wildcards for value in self.of(path, term)):
            if isinstance(source, Module):
                found.update(*(self.exported(file, name) for file in source.files))
            elif isinstance(source, Package):
                found |= self.in_package(source.home, name)
            elif isinstance(source, Symbol):
                found |= self.inherited(source, name, wanted)
        return frozenset(found)

    @_remembered(ANYTHING)
    def _free(self, path: str, name: str, within: str, wanted: Wanted) -> Values:
        rules, table = self.rules(path), self.codebase.table(path)
        wanted = NO_FUNCTION if wanted == ANY and rules.has_separate_functions else wanted
        around = within
        while around and rules.bare_members is BareMembers.IN_ITS_METHODS:
            symbol = Symbol(path, around)
            owner = symbol if self.is_kind(symbol, CONTAINER_KINDS) else self.owner(symbol)
            if owner and (found := self.inherited(owner, name, wanted)):
                return found
            around = next((each.parent for each in self.definitions(symbol)), "")
        found = frozenset(rules.package_name(self, path, name, within))
        found = found or self._from_wildcards(path, table.wildcards, name, wanted)
        return found or frozenset(rules.global_name(self, path, name, within))

    @_remembered(ANYTHING)
    def _held_by(self, symbol: Symbol) -> Values:
        variables = [each for each in self.definitions(symbol) if each.kind in VALUE_KINDS]
        others = frozenset({symbol}) if len(variables) < len(self.definitions(symbol)) else NONE
        if not variables:
            return others
        return others | self._holdings(symbol.path, variables)

    def _holdings(self, path: str, definitions: Sequence[Definition]) -> Values:
        return _all(self._held(path, each.holds) for each in definitions if each.holds) or ANYTHING

    @_remembered(ANYTHING)
    def result(self, callee: Value, name: str) -> Values:
        """A foreign name with a capital is taken for a class."""
        if isinstance(callee, Foreign | Package) and name[:1].isupper():
            return frozenset({ForeignInstance()})
        if not isinstance(callee, Symbol):
            return callee.result if isinstance(callee, Function) else ANYTHING
        if self.is_kind(callee, TYPE_KINDS):
            return frozenset({Instance(callee)})
        return self._holdings(callee.path, self.definitions(callee))

    @_remembered(ANYTHING)
    def _instance(self, written: Value, arguments: tuple[Values, ...], name: str) -> Values:
        if isinstance(written, Foreign | Package):
            return frozenset({ForeignInstance(arguments, name=name_of(written, name))})
        if isinstance(written, ForeignInstance):
            return frozenset({ForeignInstance(arguments, is_exact=True, name=written.name)})
        if not isinstance(written, Symbol):
            return frozenset({written}) if isinstance(written, Function) else ANYTHING
        if self.is_kind(written, TYPE_KINDS):
            return frozenset({Instance(self._extended(written) or written, arguments)})
        if self.is_kind(written, VALUE_KINDS):  # A variable that holds a type.
            types = [value for value in self._held_by(written) if isinstance(value, Symbol)]
            return _all(self._instance(value, arguments, "") for value in types) or ANYTHING
        return self._holdings(written.path, self.definitions(written))

    def _item(self, collection: Value, place: int) -> Values:
        if isinstance(collection, ForeignInstance) and collection.arguments:
            return collection.arguments[place]
        is_type = isinstance(collection, Symbol) and self.is_kind(collection, TYPE_KINDS)
        return frozenset({collection}) if is_type and place else ANYTHING

    def _keyword(self, callee: Value, name: str) -> Values:
        """A keyword names a field when a class is called, and otherwise a parameter."""
        if isinstance(callee, Symbol) and self.is_kind(callee, TYPE_KINDS):
            fields = (each for each in self.inherited(callee, name) if isinstance(each, Symbol))
            return frozenset(each for each in fields if self._is_declared_field(each))
        return NONE

    def _is_declared_field(self, symbol: Symbol) -> bool:
        table = self.codebase.table(symbol.path)
        return any(each.kind == "field" and not table.is_assigned_field(each) for each in self.definitions(symbol))


_EXACTLY_FOREIGN: Values = frozenset({ForeignInstance(is_exact=True)})


def _listed(meanings: Meanings, question: Callable[..., Iterable[T]], *arguments: Hashable) -> Sequence[T]:
    return list(dict.fromkeys(question(meanings, *arguments)))


def _all(groups: Iterable[Iterable[Value]]) -> Values:
    return NONE.union(*groups)


def _without_arguments(written: Term) -> Term:
    return written[1] if written[0] == terms.GENERIC else written
