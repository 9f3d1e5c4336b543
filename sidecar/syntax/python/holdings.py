"""The values of Python's own terms: what `with` enters, a tuple's part, a collection's item, a narrowed name."""

from collections.abc import Iterable, Iterator
from typing import Final

from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.terms import Term
from sidecar.syntax.symbols.values import ForeignInstance, Instance, Symbol, Unknown, Value, Values

# The cases of a `RULE` term. Each has its name or "", and then the operands in its comment.
ENTERED: Final = "with"  # a context manager
AWAITED: Final = "await"  # what is awaited
PART: Final = "part"  # a collection; a place; which type argument to take if it is no tuple
CALLED: Final = "call"  # a receiver; one of `KNOWN_METHODS`
NARROWED: Final = "is"  # a value; an instance of the class that it was tested for
ASSIGNED: Final = "set"  # the qualified name of the class whose method assigns this field
FIXTURE: Final = "fixture"  # nothing

_GIVE_AN_ITEM = frozenset({"get", "pop", "popleft", "setdefault", "get_nowait"})
# Those of strings and paths that give another.
_GIVE_THE_LIKE = frozenset(
    {"strip", "lstrip", "rstrip", "lower", "upper", "format", "read_text"}
    | {"__truediv__", "joinpath", "with_suffix", "with_name", "relative_to", "absolute"}
)
KNOWN_METHODS = _GIVE_AN_ITEM | _GIVE_THE_LIKE | {"values", "keys", "items", "copy"}

_ANYTHING: Values = frozenset({Unknown()})
_SHORTEST_TUPLE = 4


def evaluate(meanings: Meanings, path: str, term: Term) -> Iterable[Value]:
    _, case, name, *operands = term
    if case == FIXTURE:
        return ()
    if case == ASSIGNED:
        return inherited_fields(meanings, Symbol(path, operands[0]), name)
    values = meanings.held(path, operands[0])
    if case == NARROWED:
        return _narrowed(meanings, values, meanings.held(path, operands[1]))
    if case == CALLED:
        return (each for value in values for each in _called(meanings, value, operands[1]))
    if case == AWAITED:
        return (Unknown() if _is_awaitable(meanings, value) else value for value in values)
    if case == ENTERED:
        return (each for value in values for each in _entered(meanings, value))
    return (each for value in values for each in _part(value, *operands[1:]))


def inherited_fields(meanings: Meanings, owner: Symbol, name: str) -> Iterator[Value]:
    """The members of its ancestors that `self.NAME = …` assigns as well: all up to the first in a class's body."""
    for ancestor in meanings.ancestors(owner):
        for member in meanings.own_members(ancestor, name):
            yield member
            if not is_only_assigned(meanings, member):
                return


def is_only_assigned(meanings: Meanings, value: Value) -> bool:
    if not isinstance(value, Symbol):
        return False
    return all(map(meanings.codebase.table(value.path).is_assigned_field, meanings.definitions(value)))


def _part(whole: Value, place: int, otherwise: int) -> Values:
    if not isinstance(whole, ForeignInstance) or not whole.arguments:
        return _ANYTHING
    arguments = whole.arguments
    is_tuple = len(arguments) >= _SHORTEST_TUPLE and arguments[0] == arguments[-1]
    return arguments[place + 1] if is_tuple and place + 1 < len(arguments) else arguments[otherwise]


def _called(meanings: Meanings, receiver: Value, method: str) -> Iterable[Value]:
    if isinstance(receiver, ForeignInstance) and (
        method in _GIVE_THE_LIKE or (method == "copy" and receiver.arguments)
    ):
        return [receiver]
    if not isinstance(receiver, ForeignInstance) or not receiver.arguments:
        return _results(meanings, meanings.member(receiver, method))
    keys, items = receiver.arguments[0], receiver.arguments[-1]
    if method in _GIVE_AN_ITEM:
        return items
    pair = frozenset({ForeignInstance((_ANYTHING, keys, items, _ANYTHING), is_exact=True)})
    return [ForeignInstance(({"keys": keys, "values": items}.get(method, pair),), is_exact=True)]


def _results(meanings: Meanings, methods: Values) -> Iterator[Value]:
    for method in methods:
        if isinstance(method, Symbol):
            yield from meanings.held(method.path, (terms.CALL, (terms.DEFINED, method.name)))
        else:
            yield Unknown()


def _is_awaitable(meanings: Meanings, value: Value) -> bool:
    return isinstance(value, Instance) and bool(meanings.inherited(value.type, "__await__"))


def _entered(meanings: Meanings, manager: Value) -> Iterable[Value]:
    """A foreign generic is taken for what `contextmanager` wraps, such as `Iterator[Cart]`."""
    if isinstance(manager, ForeignInstance) and (manager.arguments or manager.is_exact):
        return manager.arguments[0] if manager.arguments else [manager]
    if not isinstance(manager, Instance):
        return _ANYTHING
    methods = meanings.inherited(manager.type, "__enter__") | meanings.inherited(manager.type, "__aenter__")
    results = _results(meanings, methods or _ANYTHING)
    return [manager if _is_within(meanings, manager, each) else each for each in results]


def _narrowed(meanings: Meanings, values: Values, tested: Values) -> Iterator[Value]:
    """A test for a base, or for a foreign class that may be one, leaves a known class as it is."""
    for wanted in tested:
        fitting = [each for each in values if _is_within(meanings, each, wanted)]
        if isinstance(wanted, ForeignInstance):
            yield from (each for each in values if isinstance(each, ForeignInstance))
            yield from (each for each in values if isinstance(each, Instance) and meanings.has_foreign_base(each.type))
        yield from fitting if fitting and Unknown() not in values else [*fitting, wanted]


def _is_within(meanings: Meanings, value: Value, other: Value) -> bool:
    if not isinstance(value, Instance) or not isinstance(other, Instance):
        return False
    return value.type == other.type or meanings.derives_from(value.type, other.type)
