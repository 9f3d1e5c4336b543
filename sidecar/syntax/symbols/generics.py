"""Carries type arguments through calls, so that `carts.get(0)` and `box.open()` have the types that they were given."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Final

from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.terms import Term
from sidecar.syntax.symbols.values import ForeignInstance, Instance, Symbol, Unknown, Value, Values

# A `RULE` term for a type parameter: the qualified name of the definition that declares it; its place; its bound.
PARAMETER: Final = "T"

BUILT_IN: Final = ForeignInstance(is_exact=True)
UNTOLD: Final[Values] = frozenset({Unknown()})

# The type arguments of each definition, by its qualified name.
Given = Mapping[str, Sequence[Values]]

_MOST_BASES = 64


@dataclass(frozen=True, slots=True)
class Containers:
    """The members of a standard library's generic types, by what each gives. An item of a map is an entry."""

    item: frozenset[str] = frozenset()
    key: frozenset[str] = frozenset()
    value: frozenset[str] = frozenset()
    items: frozenset[str] = frozenset()
    keys: frozenset[str] = frozenset()
    values: frozenset[str] = frozenset()
    # These give a string, whatever they are called on.
    text: frozenset[str] = frozenset()
    # These hand each item to a lambda.
    visitors: frozenset[str] = frozenset()

    @classmethod
    def of(cls, **names: str) -> "Containers":
        return cls(**{sort: frozenset(words.split()) for sort, words in names.items()})

    def given_by(self, meanings: Meanings, receiver: Value, name: str) -> Values:
        """Nothing if the member is none of these, or the receiver's type arguments are not known."""
        if name in self.text:
            return frozenset({BUILT_IN})
        for place, one, many in (
            (None, self.item, self.items),
            (0, self.key, self.keys),
            (-1, self.value, self.values),
        ):
            if (name in one or name in many) and (found := contents(meanings, receiver, place)):
                return found if name in one else frozenset({ForeignInstance((found,))})
        return frozenset()


def contents(meanings: Meanings, container: Value, place: int | None = None) -> Values:
    """The type argument at that place, or else an item, of a foreign type or of one that derives from a foreign one."""
    lineage = meanings.remembered(_lineage, container) if isinstance(container, Instance) else (container,)
    found = {each.arguments for each in lineage if isinstance(each, ForeignInstance) and each.arguments}
    if len(found) != 1:
        return frozenset()
    (arguments,) = found
    is_entry = place is None and len(arguments) > 1
    return frozenset({ForeignInstance(arguments)}) if is_entry else arguments[place or 0]


def given_to(meanings: Meanings, member: Symbol, receiver: Value | None) -> Given:
    """The type arguments that a receiver gives the type in which the member stands."""
    owner = meanings.owner(member)
    if owner is None or not isinstance(receiver, Instance):
        return {}
    lineage = [receiver] if receiver.type == owner else meanings.remembered(_lineage, receiver)
    found = {each.arguments for each in lineage if isinstance(each, Instance) and each.type == owner}
    return {owner.name: found.pop()} if len(found) == 1 else {}


def filled(meanings: Meanings, path: str, term: Term, given: Given) -> Values:
    """The term's values, with each type parameter replaced by its argument, where that is known."""
    if term[0] != terms.INSTANCE or not any(given.values()):
        return meanings.held(path, term)
    written = term[1]
    if written[0] == terms.RULE and written[1] == PARAMETER:
        arguments, place = given.get(written[3], ()), written[4]
        return arguments[place] if place < len(arguments) and arguments[place] != UNTOLD else meanings.held(path, term)
    inner = tuple(filled(meanings, path, each, given) for each in term[2:])
    return frozenset(with_arguments(meanings.held(path, (terms.INSTANCE, written)), inner))


def with_arguments(values: Iterable[Value], arguments: tuple[Values, ...]) -> Iterator[Value]:
    for each in values:
        yield replace(each, arguments=arguments) if arguments and isinstance(each, Instance | ForeignInstance) else each


def as_instance(written: Term) -> Term:
    if written[0] == terms.GENERIC:
        return (terms.INSTANCE, written[1], *map(as_instance, written[2:]))
    return (terms.INSTANCE, written)


def _lineage(meanings: Meanings, instance: Instance) -> Iterable[Value]:
    """The instance as a value of its own type and of each ancestor."""
    found: list[Value] = [instance]
    seen: set[Symbol] = set()
    for each in found:
        if isinstance(each, Instance) and each.type not in seen and len(seen) < _MOST_BASES:
            seen.add(each.type)
            for part in meanings.parts(each.type):
                for base in (base for definition in meanings.definitions(part) for base in definition.bases):
                    found += filled(meanings, part.path, as_instance(base), {part.name: each.arguments})
    return found
