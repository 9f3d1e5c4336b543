"""Which definition a Python attribute reaches, and which others it may reach when the program runs.

Only the definition that the receiver's class finds first is certain. Its overrides and those that it overrides are
possible, and so is a namesake in a class that some subclass combines with the receiver's.
"""

from collections.abc import Callable, Iterator

from sidecar.syntax.python.holdings import inherited_fields, is_only_assigned
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.references import subtypes
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.table import TYPE_KINDS
from sidecar.syntax.symbols.terms import Term, last_name
from sidecar.syntax.symbols.values import ForeignMember, Instance, Symbol, Unknown, Value, Values

# Foreign bases that give a class no members of note.
_EMPTY_BASES = frozenset({"object", "ABC", "Generic", "Protocol"})
_FEW_FILES = 10
_ANY_MEMBER = Unknown(is_member=True)


def member(meanings: Meanings, value: Value, name: str) -> Iterator[Value]:
    owner = value.type if isinstance(value, Instance) else value
    if isinstance(owner, Symbol) and not meanings.is_kind(owner, TYPE_KINDS):
        yield _ANY_MEMBER
        return
    found = meanings.member(value, name)
    yield from found
    if not isinstance(owner, Symbol):
        return
    if meanings.inherited(owner, "__get__"):  # Read from a class, a descriptor gives something else.
        yield _ANY_MEMBER
    for each in found:
        if isinstance(each, Symbol) and (home := meanings.owner(each)):
            if is_only_assigned(meanings, each):
                yield from inherited_fields(meanings, home, name)
            if home != owner:
                yield from _in_other_choices(meanings, owner, home, name)


def _in_other_choices(meanings: Meanings, owner: Symbol, home: Symbol, name: str) -> Iterator[Value]:
    """A base may be one of several classes, as after `try: import … except ImportError: …`."""
    for path, base in _written_bases(meanings, owner):
        choices = [each for each in meanings.held(path, base) if isinstance(each, Symbol)]
        if len(choices) > 1 and any(each == home or meanings.derives_from(each, home) for each in choices):
            yield from (found for each in choices for found in meanings.inherited(each, name))


def weigh(meanings: Meanings, symbol: Symbol, value: Value, usual: Callable[[Value], bool | None]) -> bool | None:
    verdict, own = usual(value), meanings.owner(symbol)
    if own and isinstance(value, ForeignMember):
        return verdict if _has_foreign_members(meanings, own) else None
    if not own or not isinstance(value, Symbol) or meanings.identity(value) == meanings.identity(symbol):
        return verdict
    theirs = meanings.owner(value)
    fits_protocol = theirs and value.simple_name == symbol.simple_name and _is_protocol(meanings, theirs)
    return False if verdict is not None or fits_protocol else None


def judge(meanings: Meanings, symbol: Symbol, path: str, term: Term, usual: bool | None) -> bool | None:
    """Settles a use of `receiver.name` where the receiver's class is written down or plain to see."""
    own, receiver, name = meanings.owner(symbol), term[1], symbol.simple_name
    if own and name.startswith("__") and not name.endswith("__") and path != symbol.path:
        return usual or None
    if receiver[0] == terms.SUPER:
        return _judge_super(meanings, symbol, Symbol(path, receiver[1]))
    if usual is True or receiver[0] not in (terms.INSTANCE, terms.CALL):
        return usual
    is_constructed = receiver[0] == terms.CALL
    classes = _constructed(meanings, path, receiver[1]) if is_constructed else _classes(meanings.held(path, receiver))
    if not classes or (own and any(_is_open(meanings, each, name) for each in classes)):
        return usual
    if own is None:
        return None
    if any(meanings.derives_from(each, own) for each in classes):
        return usual
    if is_constructed:
        return None
    if any(meanings.derives_from(own, each) for each in classes):
        return usual
    is_own_class = receiver[1][0] == terms.DEFINED
    return (
        False if (is_own_class or usual is False) and any(_are_mixed(meanings, own, each) for each in classes) else None
    )


def _judge_super(meanings: Meanings, symbol: Symbol, heir: Symbol) -> bool | None:
    own, name = meanings.owner(symbol), symbol.simple_name
    if own is None or own == heir:
        return None
    first = next((each for each in meanings.ancestors(heir) if meanings.own_members(each, name)), None)
    if first and meanings.identity(first) == meanings.identity(own):
        return True
    if first and meanings.derives_from(first, own):
        return None
    if meanings.derives_from(heir, own) or _has_unknown_base(meanings, heir):
        return False
    return False if not meanings.derives_from(own, heir) and _are_mixed(meanings, own, heir) else None


def _constructed(meanings: Meanings, path: str, callee: Term) -> list[Symbol]:
    """Imported classes only: one of this file cannot be told from `cls`."""
    values = meanings.of(path, callee) if callee[0] == terms.MEMBER else ()
    classes = [each for each in values if isinstance(each, Symbol) and meanings.is_kind(each, TYPE_KINDS)]
    is_plain = all(not meanings.owner(each) and not meanings.inherited(each, "__new__") for each in classes)
    return classes if is_plain and len(classes) == len(values) else []


def _classes(values: Values) -> list[Symbol]:
    classes = [each.type for each in values if isinstance(each, Instance)]
    return classes if len(classes) == len(values) else []


def _is_open(meanings: Meanings, owner: Symbol, name: str) -> bool:
    """Whether the member may be that of any class at all. One that the class lacks must come from somewhere."""
    if _is_protocol(meanings, owner) or meanings.inherited(owner, "__get__"):
        return True
    if meanings.inherited(owner, name):
        return False
    passes_on = meanings.inherited(owner, "__getattr__") or meanings.inherited(owner, "__getattribute__")
    return bool(passes_on) or _has_unknown_base(meanings, owner) or not _has_foreign_members(meanings, owner)


def _are_mixed(meanings: Meanings, one: Symbol, other: Symbol) -> bool:
    """Whether a class derives from both. It is sought among the heirs of the one that fewer files name.

    `one` stays the same throughout a search, so its heirs are worth finding even if they are a few more.
    """
    ours, theirs = (len(meanings.codebase.mentioning(each.simple_name)) for each in (one, other))
    rarer, commoner = (one, other) if ours <= theirs + _FEW_FILES else (other, one)
    return commoner in meanings.remembered(_mixed_with, rarer)


def _mixed_with(meanings: Meanings, owner: Symbol) -> Iterator[Symbol]:
    for heir in subtypes(meanings, owner):
        yield from (heir, *meanings.ancestors(heir))


def _written_bases(meanings: Meanings, owner: Symbol) -> Iterator[tuple[str, Term]]:
    for each in (owner, *meanings.ancestors(owner)):
        yield from ((each.path, base) for definition in meanings.definitions(each) for base in definition.bases)


def _is_protocol(meanings: Meanings, owner: Symbol) -> bool:
    return any(last_name(base) == "Protocol" for each in meanings.definitions(owner) for base in each.bases)


def _has_unknown_base(meanings: Meanings, owner: Symbol) -> bool:
    written = (each for each in _written_bases(meanings, owner) if each[1][0] != terms.GENERIC)
    return any(isinstance(value, Unknown) for each in written for value in meanings.held(*each))


def _has_foreign_members(meanings: Meanings, owner: Symbol) -> bool:
    written = (each for each in _written_bases(meanings, owner) if last_name(each[1]) not in _EMPTY_BASES)
    return any(not isinstance(value, Symbol) for each in written for value in meanings.of(*each))
