"""Finds the uses of a symbol, and the definitions that extend or override it.

A use is certain when its meaning includes the symbol, and possible when only its name fits and nothing rules it out.
"""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace

from sidecar.syntax.symbols.namesakes import ANY
from sidecar.syntax.symbols.resolve import Identity, Meanings
from sidecar.syntax.symbols.table import TYPE_KINDS, VALUE_KINDS, Definition, Use
from sidecar.syntax.symbols.terms import EITHER, MEMBER, PICKED, last_name
from sidecar.syntax.symbols.unspelled import constructions, other_values
from sidecar.syntax.symbols.values import Foreign, ForeignMember, Instance, Symbol, Unknown, Value

_INHERITING = ("extends", "import")
_FEW_FILES = 10
# Where more files define a member's name, its overrides are found sooner by way of its type's heirs.
_MANY_FILES = 60


@dataclass(frozen=True, slots=True, order=True)
class Reference:
    path: str
    line: int
    column: int
    kind: str
    certain: bool


def find_references(meanings: Meanings, symbol: Symbol) -> list[Reference]:
    """In the order of paths and lines. A constructor's include the calls of its class."""
    return _references(meanings, symbol, _constructor_family(meanings, symbol))


def _references(meanings: Meanings, symbol: Symbol, family: Sequence[Symbol]) -> list[Reference]:
    found = list(_Search(meanings, symbol).references(_files_of(meanings, family) if family else None))
    if classes := constructed_by(meanings, symbol):
        is_implicit = symbol.simple_name == classes[0].simple_name
        # C++'s `using Base::Base` gives a class the constructors of its base.
        takers = ((use.path, _around(meanings, use)) for use in found if use.kind == "import")
        classes += [Symbol(path, each.name) for path, each in takers if each and each.kind in TYPE_KINDS]
        found += _constructions(meanings, classes, is_implicit=is_implicit)
    return list({(each.path, each.line, each.column): each for each in sorted(found)}.values())


def find_constructions(meanings: Meanings, symbol: Symbol) -> list[Reference]:
    """A constructor's references, without the possible uses of a name such as `__init__` outside its class's heirs."""
    family = _constructor_family(meanings, symbol)

    def is_foreign(use: Reference) -> bool:
        around = _around(meanings, use)
        named = meanings.codebase.uses(use.path).named(symbol.simple_name)
        is_named = any(each[:2] == (use.line, use.column) for each in named)
        return is_named and not (around and Symbol(use.path, around.parent) in family)

    found = _references(meanings, symbol, family)
    return [each for each in found if each.certain or not family or not is_foreign(each)]


def _constructor_family(meanings: Meanings, symbol: Symbol) -> list[Symbol]:
    """If it has a name that every class's constructor has, such as `__init__`, its class and the heirs of that."""
    owner = meanings.owner(symbol)
    is_constructor = symbol.simple_name in meanings.rules(symbol.path).constructors
    return [owner, *subtypes(meanings, owner)] if owner and is_constructor else []


def _files_of(meanings: Meanings, family: Sequence[Symbol]) -> set[str]:
    """Those that name one of the classes, or hold a class that one is mixed with."""
    naming = {path for name in {each.simple_name for each in family} for path in meanings.codebase.mentioning(name)}
    return naming.union(related.path for each in family for related in (each, *meanings.ancestors(each)))


def _constructions(meanings: Meanings, classes: list[Symbol], *, is_implicit: bool) -> Iterator[Reference]:
    """The calls of the classes and their aliases. If it `is_implicit`, a subclass runs the constructor unasked."""
    named = list(classes)
    for each in named:
        for use in _Search(meanings, each).references():
            if use.kind == "call":
                yield use
            elif use.kind == "extends" and is_implicit:
                yield replace(use, kind="call", certain=False)
            elif use.certain and (around := _around(meanings, use)):
                is_alias = around.kind == "type" or around.kind in VALUE_KINDS
                held = meanings.held(use.path, around.holds) if is_alias and around.holds else frozenset()
                alias = Symbol(use.path, around.name)
                if (Instance(each) if around.kind == "type" else each) in held and alias not in named:
                    named.append(alias)
    for path, place, certain in constructions(meanings, named):
        yield Reference(path, place.line, place.column, "call", certain)


def _around(meanings: Meanings, use: Reference) -> Definition | None:
    return meanings.codebase.table(use.path).around(use.line)


def constructed_by(meanings: Meanings, symbol: Symbol) -> list[Symbol]:
    """If the symbol is a constructor, its class and the subclasses that inherit it."""
    owner, name = meanings.owner(symbol), symbol.simple_name
    if owner is None or name not in (owner.simple_name, *meanings.rules(symbol.path).constructors):
        return []
    heirs = [] if name == owner.simple_name else subtypes(meanings, owner)
    return [owner, *(each for each in heirs if symbol in meanings.inherited(each, name))]


def subtypes(meanings: Meanings, symbol: Symbol) -> list[Symbol]:
    """The types that extend or implement it, the direct ones first."""
    found = meanings.rules(symbol.path).subtypes(meanings, symbol, lambda: _named_subtypes(meanings, symbol))
    return meanings.in_group_of(symbol, found)


def _named_subtypes(meanings: Meanings, symbol: Symbol) -> list[Symbol]:
    found = {symbol: None}
    waiting = [symbol] if meanings.is_kind(symbol, TYPE_KINDS) else []
    for base in waiting:
        heirs = [heir for heir in meanings.recalled(_direct_heirs, base) if heir not in found]
        found |= dict.fromkeys(heirs)
        waiting += heirs
    return list(found)[1:]


def _direct_heirs(meanings: Meanings, base: Symbol) -> Iterator[Symbol]:
    for use in _Search(meanings, base, kind="extends").references(_files_inheriting(meanings, base)):
        for each in meanings.codebase.table(use.path).definitions if use.certain else ():
            if each.bases and each.start <= use.line <= each.end:
                heir = Symbol(use.path, each.name)
                yield from [heir] if meanings.derives_from(heir, base) else ()


def _files_inheriting(meanings: Meanings, base: Symbol) -> set[str] | None:
    """Many types may share a name, and one pass over its files then serves them all. None means any file."""
    if len(meanings.codebase.mentioning(base.simple_name)) <= _FEW_FILES or meanings.rules(base.path).ignores_case:
        return None
    own = meanings.identity(base)
    return {base.path, *(path for meant, path in meanings.recalled(_types_meant, base.simple_name) if meant == own)}


def _types_meant(meanings: Meanings, name: str) -> Iterator[tuple[Identity, str]]:
    """What each file that extends or imports the name means by it."""
    for path in meanings.codebase.mentioning(name):
        for use in meanings.codebase.uses(path).named(name, _INHERITING):
            meant = (each for each in meanings.of(path, use.term) if isinstance(each, Symbol))
            yield from ((meanings.identity(each), path) for each in meant)


def overrides(meanings: Meanings, symbol: Symbol) -> list[Symbol]:
    """The members of subtypes that take this one's place."""
    owner = meanings.owner(symbol)
    if owner is None:
        return []
    rules, name = meanings.rules(symbol.path), symbol.simple_name
    if rules.has_structural_types or len(meanings.codebase.defining(name)) <= _MANY_FILES:
        namesakes = _namesakes(meanings, symbol)
    else:
        members = (each for heir in subtypes(meanings, owner) for each in meanings.own_members(heir, name))
        namesakes = sorted({each for each in members if isinstance(each, Symbol)})
    return [each for each in namesakes if rules.overrides(meanings, each, symbol)]


def overridden(meanings: Meanings, symbol: Symbol) -> list[Symbol]:
    """The members of its type's ancestors whose place it takes, the nearest first."""
    owner, rules = meanings.owner(symbol), meanings.rules(symbol.path)
    if owner and rules.has_structural_types:
        return [each for each in _namesakes(meanings, symbol) if rules.overrides(meanings, symbol, each)]
    ancestors = meanings.ancestors(owner) if owner else ()
    members = (member for each in ancestors for member in meanings.own_members(each, symbol.simple_name))
    return [member for member in members if isinstance(member, Symbol) and rules.overrides(meanings, symbol, member)]


def _namesakes(meanings: Meanings, symbol: Symbol) -> list[Symbol]:
    return meanings.in_group_of(symbol, meanings.named(symbol.simple_name))


class _Search:
    """The search for one symbol's uses, under its own name and under those that other files export it by."""

    def __init__(self, meanings: Meanings, symbol: Symbol, kind: str | None = None) -> None:
        self._meanings = meanings
        self._codebase = meanings.codebase
        self._symbol = symbol
        self._kind = kind
        self._rules = meanings.rules(symbol.path)
        self._group = meanings.group(symbol.path)
        self._identity = meanings.identity(symbol)
        self._owner = meanings.owner(symbol)
        definitions = meanings.definitions(symbol)
        self._is_member = self._owner is not None or any(each.kind in ("method", "field") for each in definitions)
        self._is_local = not self._is_member and any(each.is_local for each in definitions)
        self._ignores_case = self._rules.ignores_case and not meanings.is_kind(symbol, VALUE_KINDS)
        self._aliases = self._rules.aliases(meanings, symbol)
        self._verdicts: dict[Value, bool | None] = {}

    def references(self, within: Container[str] | None = None) -> Iterator[Reference]:
        symbol = self._symbol
        files = [symbol.path] if self._is_local else self._codebase.mentioning(symbol.simple_name)
        waiting = [(symbol.simple_name, path) for path in files if within is None or path in within]
        waiting += [(name, path) for name in self._aliases for path in self._codebase.mentioning(name)]
        seen = set(waiting)
        for name, path in waiting:
            if self._meanings.rules(path).family != self._rules.family:
                continue
            found = list(self._in_file(path, name))
            yield from (each for each in found if self._kind in (None, each.kind))
            if not self._is_member and (path == symbol.path or any(each.certain for each in found)):
                further = [pair for pair in self._other_names(path, name) if pair not in seen]
                seen.update(further)
                waiting += further

    def _in_file(self, path: str, name: str) -> Iterator[Reference]:
        uses = self._codebase.uses(path)
        kinds = (self._kind, "import") if self._kind else ()
        for use in uses.named_in_any_case(name) if self._ignores_case else uses.named(name, kinds):
            if self._kind in (None, use.kind) or use.kind == "import":
                certain = self._judge(path, use)
                if certain or (certain is not None and name in (self._symbol.simple_name, *self._aliases)):
                    yield Reference(path, use.line, use.column, use.kind, certain)

    def _other_names(self, path: str, name: str) -> Iterator[tuple[str, str]]:
        """Where to look for what the file exports the symbol as."""
        for offered, term in self._codebase.table(path).exports.items():
            is_unspelled = offered in self._rules.unspelled_exports
            # An inner module's export has a qualified name.
            alias = offered if is_unspelled else offered.rpartition(".")[2]
            names = map(last_name, term[1:] if term[0] == EITHER else [term]) if alias != name or is_unspelled else ()
            if name in names and any(map(self._verdict, self._meanings.of(path, term))):
                files = self._codebase.importers(path) if is_unspelled else self._codebase.mentioning(alias)
                yield from ((alias, other) for other in files)

    def _judge(self, path: str, use: Use) -> bool | None:
        """True if it is certain, False if it is possible, and None if it is no use of the symbol."""
        if self._meanings.group(path) != self._group:
            # All that can lead here from there is an import which no manifest explains.
            imported = (each for each in self._meanings.of(path, use.term) if isinstance(each, Foreign))
            return False if False in map(self._verdict, imported) else None
        verdicts = set(map(self._verdict, self._meanings.of(path, use.term)))
        usual = True if True in verdicts else False if False in verdicts else None
        verdict = self._rules.judge(self._meanings, self._symbol, path, use, usual)
        return False if verdict is None and self._rules.is_dynamic and self._may_be_reassigned(path, use) else verdict

    def _may_be_reassigned(self, path: str, use: Use) -> bool:
        """Whether it is a member of a variable or field that is given a fitting value somewhere else."""
        meanings, term = self._meanings, use.term[1] if use.term[0] == PICKED else use.term
        if self._owner is None or term[0] != MEMBER:
            return False
        receivers = (each for each in meanings.of(path, term[1]) if isinstance(each, Symbol))
        variables = (each for each in receivers if meanings.is_kind(each, VALUE_KINDS))
        values = (value for each in variables for value in meanings.remembered(other_values, each, self._owner))
        members = (each for value in values for each in meanings.picked(path, value, term[2], ANY))
        return any(self._verdict(each) is not None for each in members)

    def _verdict(self, value: Value) -> bool | None:
        if value not in self._verdicts:
            self._verdicts[value] = self._rules.weigh(self._meanings, self._symbol, value, self._weigh)
        return self._verdicts[value]

    def _weigh(self, value: Value) -> bool | None:
        match value:
            case Symbol():
                return True if self._meanings.identity(value) == self._identity else self._weigh_relative(value)
            case Unknown(is_member):
                fits = not is_member or self._is_member or self._rules.modules_are_values
            case ForeignMember(receiver):
                fits = self._is_member and self._is_reached_through(receiver)
            case Foreign():
                fits = not self._is_member and value.may_be(self._symbol.path)
            case _:
                fits = False
        return False if fits else None

    def _is_reached_through(self, foreign_type: str) -> bool:
        """A subtype may add the base through which the member is reached."""
        meanings, owner, name = self._meanings, self._owner, self._symbol.simple_name
        if owner is None or not meanings.has_foreign_base(owner):
            return owner is None
        known = self._rules.standard_types
        if known is None or known.may_reach(meanings, foreign_type, name, [owner]):
            return True
        heirs = [each for each in meanings.remembered(subtypes, owner) if isinstance(each, Symbol)]
        return known.may_reach(meanings, foreign_type, name, heirs)

    def _weigh_relative(self, other: Symbol) -> bool | None:
        """A use of an override is a use of what it overrides. One of a base's member may reach this one."""
        meanings, own, theirs = self._meanings, self._owner, self._meanings.owner(other)
        name = self._symbol.simple_name
        if own is None or theirs is None or other.simple_name != name or name in self._rules.constructors:
            return None
        if self._rules.overrides(meanings, other, self._symbol):
            return True
        family = {self._identity, *self._identities(overridden(meanings, self._symbol))}
        return None if family.isdisjoint(self._identities([other, *overridden(meanings, other)])) else False

    def _identities(self, symbols: Sequence[Symbol]) -> set[tuple[str, str]]:
        return set(map(self._meanings.identity, symbols))
