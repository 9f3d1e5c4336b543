"""Works out JavaScript's own terms across files: callbacks' parameters, objects' keys, and items of collections."""

from collections.abc import Iterable

from sidecar.syntax.facts import COMPONENT
from sidecar.syntax.javascript import forms
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.table import TYPE_KINDS
from sidecar.syntax.symbols.terms import DEFINED, Term, last_name
from sidecar.syntax.symbols.values import (
    AnyKey,
    ForeignInstance,
    ForeignMember,
    Function,
    Instance,
    Symbol,
    Unknown,
    Value,
    Values,
)

_ANYTHING: Values = frozenset({Unknown()})
_ANY_MEMBER = Unknown(is_member=True)
_COMPONENTS = frozenset({COMPONENT})

_GIVING_AN_ITEM = frozenset({"at", "find", "findLast", "get", "pop", "shift"})
_GIVING_THE_SAME = frozenset({"concat", "filter", "reverse", "slice", "sort", "splice", "toReversed", "toSorted"})
_VISITING = frozenset(
    {"every", "filter", "find", "findIndex", "findLast", "findLastIndex", "flatMap", "forEach", "map", "some"}
)


def evaluate(meanings: Meanings, path: str, term: Term) -> Values:
    _, case, name, first, *rest = term
    if case == forms.NAMED:
        return meanings.of(path, first)
    values = meanings.held(path, first)
    if case == forms.FUNCTION:
        return frozenset({Function(values, tuple(meanings.held(path, each) for each in rest))})
    if case == forms.PARAMETER:
        return frozenset().union(*(meanings.remembered(_parameter, each, rest[0]) for each in values))
    if case == forms.KEY:
        return frozenset(key for each in values for key in _keys(meanings, each, name))
    return frozenset(_type_of(meanings, each) for each in values)


def member(meanings: Meanings, value: Value, name: str) -> Values:
    if isinstance(value, ForeignInstance) and value.arguments:
        return frozenset(_collection_method(value, name) if value.is_exact else _of_generic(meanings, value, name))
    if isinstance(value, Symbol) and not meanings.is_kind(value, TYPE_KINDS):
        return meanings.member(value, name) | _later_namesakes(meanings, value, name)
    if isinstance(value, Symbol) and name == "prototype":
        return frozenset({Instance(value)})
    return meanings.member(value, name)


def _later_namesakes(meanings: Meanings, function: Symbol, name: str) -> set[Symbol]:
    """A function stands for the objects that it makes, and several of them may have a method of that name."""
    found: set[Symbol] = set()
    while meanings.definitions(namesake := Symbol(function.path, f"{function.name}.{name}@{len(found) + 2}")):
        found.add(namesake)
    return found


def _collection_method(collection: ForeignInstance, name: str) -> Iterable[Value]:
    item = collection.arguments[-1]
    result = item if name in _GIVING_AN_ITEM else frozenset({collection}) if name in _GIVING_THE_SAME else _ANYTHING
    if name in ("entries", "flat", "flatMap", "has", "join", "keys", "map"):
        result = frozenset({ForeignInstance(is_exact=True)})
    if name == "values":
        result = frozenset({ForeignInstance((item,), is_exact=True)})
    if name in ("add", "push", "unshift", "set"):
        return [Function(result, collection.arguments)]
    visited = {"reduce": (_ANYTHING, item), "sort": (item, item), "toSorted": (item, item)}.get(name, (item,))
    visits = name in _VISITING or len(visited) > 1
    return [Function(result, (frozenset({Function(_ANYTHING, visited)}),) if visits else ())]


def _of_generic(meanings: Meanings, value: ForeignInstance, name: str) -> Iterable[Value]:
    """A foreign generic may be a mapped type, whose members are those of its argument."""
    yield ForeignMember()
    for each in value.arguments[0]:
        if isinstance(each, Unknown) or (isinstance(each, Instance) and meanings.inherited(each.type, name)):
            yield _ANY_MEMBER


def _parameter(meanings: Meanings, function: Value, place: int) -> Iterable[Value]:
    if isinstance(function, Function):
        return function.parameters[place] if place < len(function.parameters) else _ANYTHING
    owner = function.type if isinstance(function, Instance) else function
    if not isinstance(owner, Symbol):
        return _ANYTHING
    if meanings.is_kind(owner, _COMPONENTS):
        return [owner]
    callees = meanings.inherited(owner, "constructor") if meanings.is_kind(owner, TYPE_KINDS) else [owner]
    found: set[Value] = set()
    for callee in callees:
        for each in meanings.definitions(callee) if isinstance(callee, Symbol) else ():
            for term in (each.inputs or ())[4 + place : 5 + place]:
                found |= meanings.held(callee.path, term) if isinstance(callee, Symbol) else set()
    return found or _ANYTHING


def props_named(meanings: Meanings, component: Symbol, name: str) -> Iterable[Value]:
    """A component's `inputs` are its props, and the types whose members are."""
    for term in (term for each in meanings.definitions(component) for term in (each.inputs or ())[1:]):
        if term[0] != DEFINED:
            yield from (key for each in meanings.held(component.path, term) for key in _keys(meanings, each, name))
        elif last_name(term) == name:
            yield Symbol(component.path, term[1])


def _keys(meanings: Meanings, expected: Value, name: str) -> Iterable[Value]:
    if isinstance(expected, Symbol) and meanings.is_kind(expected, _COMPONENTS):
        return props_named(meanings, expected, name)
    if isinstance(expected, Instance):
        found = meanings.inherited(expected.type, name)
        return found or ([AnyKey()] if meanings.has_foreign_base(expected.type) else ())
    if isinstance(expected, ForeignInstance):
        may_be_mapped = not expected.is_exact and expected.arguments
        return [AnyKey()] if may_be_mapped and _ANY_MEMBER in _of_generic(meanings, expected, name) else ()
    return () if isinstance(expected, Function) else [AnyKey()]


def _type_of(meanings: Meanings, value: Value) -> Value:
    """What gives the value again when it is written as a type."""
    if isinstance(value, Instance):
        return value.type
    if isinstance(value, Symbol):
        return value if meanings.is_kind(value, TYPE_KINDS) else Unknown()
    return value if not isinstance(value, ForeignInstance) or not value.arguments else Unknown()
