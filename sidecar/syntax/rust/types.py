"""The types of Rust's expressions, as far as written types tell them, and the members that they have."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator

from sidecar.syntax.rust import forms, standard
from sidecar.syntax.rust.standard import ANYTHING, Named, named
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.table import EXTENSION, TYPE_KINDS, Definition
from sidecar.syntax.symbols.terms import Term, last_name
from sidecar.syntax.symbols.values import Foreign, Instance, Symbol, Unknown, Value, Values

Arguments = tuple[Values, ...]

FIELD = frozenset({"field"})
TRAIT = frozenset({"trait"})
_ALIAS = frozenset({"type"})
_VARIANT = frozenset({"variant"})
_CONCRETE = frozenset({"struct", "enum", "union", "variant"})
_CONSTANTS = frozenset({"constant", "variable", "field"})
_ANY_MEMBER: Values = frozenset({Unknown(is_member=True)})
_DERIVED = standard.words("clone fmt eq ne cmp partial_cmp hash")
# How many aliases, or `Deref`s, are followed one after another.
_MOST_STEPS = 4


def values(meanings: Meanings, path: str, term: Term, given: Arguments = (), steps: int = 0) -> Values:
    """What an expression may be. `given` are the arguments of the generic type in whose definition it stands."""

    def of(inner: Term) -> Values:
        return values(meanings, path, inner, given, steps)

    match term:
        case (terms.EITHER, *options):
            found = _all(map(of, options))
            return found - ANYTHING or ANYTHING
        case (terms.INSTANCE, (terms.RULE, forms.BOUND | forms.BUILT_IN, *_) as written):
            return of(written)
        case (terms.INSTANCE, written, *arguments):
            return _instances(meanings, path, written, tuple(map(of, arguments)), steps)
        case (terms.RULE, forms.BUILT_IN, name, *arguments):
            return named(name, *map(of, arguments))
        case (terms.RULE, forms.BOUND, _, place, *traits):
            if 0 <= place < len(given) and given[place] != ANYTHING:
                return frozenset(given[place])
            return frozenset(filter(_tells, _all(map(of, traits)))) or ANYTHING
    return _computed(meanings, path, term)


def _computed(meanings: Meanings, path: str, term: Term) -> Values:
    def of(inner: Term) -> Values:
        return values(meanings, path, inner)

    match term:
        case (terms.RULE, forms.CALL, _, (terms.RULE, forms.METHOD, name, receiver)):
            return _all(meanings.remembered(_method_result, each, name) for each in of(receiver))
        case (terms.RULE, forms.CALL, _, callee, *wrapped):
            return _call_result(meanings, path, callee, of(wrapped[0]) if wrapped else ANYTHING)
        case (terms.RULE, forms.FIELD, name, struct):
            return _all(meanings.remembered(_field_value, each, name) for each in of(struct))
        case (terms.RULE, forms.PAYLOAD, _, whole, variant, place):
            return _payload(meanings, of(whole), meanings.of(path, variant), last_name(variant), place)
        case (terms.RULE, forms.AT, _, whole, place):
            return _all(_at(meanings, each, place) for each in of(whole))
        case (terms.RULE, forms.UNWRAPPED | forms.ITEM | forms.INDEXED as case, _, whole):
            take = {forms.UNWRAPPED: standard.unwrapped, forms.ITEM: standard.item}.get(case, standard.indexed)
            return _all(_taken(meanings, each, take) for each in of(whole))
    return _all(_value_named(meanings, each) for each in meanings.of(path, term)) or ANYTHING


def methods(meanings: Meanings, receivers: Values, name: str) -> Values:
    """A value with several traits has the method of whichever declares it."""
    found = _all(_looked_up(meanings, each, name, _methods_of)[1] for each in receivers)
    is_derived = name in _DERIVED and all(_is_concrete(meanings, each) for each in receivers)
    return frozenset(each for each in found if isinstance(each, Symbol)) or (
        frozenset({Foreign()}) if is_derived else found
    )


def fields(meanings: Meanings, structs: Values, name: str) -> Values:
    return _all(_looked_up(meanings, each, name, _fields_of)[1] for each in structs)


def associated(meanings: Meanings, owner: Value, name: str) -> Values:
    """What `Type::name` names."""
    types = _instances_of(meanings, owner, "", (), 0) if isinstance(owner, Symbol) else [owner]
    found = (_methods_of(meanings, each, name) or _ANY_MEMBER for each in types)
    return _all(found)


def blocks(meanings: Meanings, member: Symbol) -> Iterator[Definition]:
    """The `impl` blocks in which it stands."""
    found = meanings.definitions(member)
    lines = sorted(each.line for each in found)
    for block in meanings.definitions(Symbol(member.path, found[0].parent)) if found else ():
        if block.kind == EXTENSION and bisect_left(lines, block.start) < bisect_right(lines, block.end):
            yield block


def _all(groups: Iterable[Iterable[Value]]) -> Values:
    return frozenset[Value]().union(*groups)


def _is_concrete(meanings: Meanings, value: Value) -> bool:
    return isinstance(value, Instance) and meanings.is_kind(value.type, _CONCRETE)


def _concrete_types(meanings: Meanings, found: Values) -> set[Symbol]:
    """A variant stands for its enum."""
    types = (each.type for each in found if isinstance(each, Instance) and _is_concrete(meanings, each))
    return {meanings.owner(each) or each for each in types}


def _tells(bound: Value) -> bool:
    """A foreign trait says nothing of the repository's types that implement it."""
    return isinstance(bound, Instance) or (
        isinstance(bound, Named) and bound.name in (*standard.TELLING_TRAITS, forms.FUNCTION)
    )


def _instances(meanings: Meanings, path: str, written: Term, arguments: Arguments, steps: int) -> Values:
    found = (_instances_of(meanings, each, last_name(written), arguments, steps) for each in meanings.of(path, written))
    return _all(found) or ANYTHING


def _instances_of(meanings: Meanings, written: Value, name: str, arguments: Arguments, steps: int) -> Values:
    if isinstance(written, Foreign):
        return named(name, *arguments)
    if not isinstance(written, Symbol):
        return ANYTHING
    if meanings.is_kind(written, _ALIAS):
        return meanings.remembered(_declared, written, arguments, steps + 1) if steps < _MOST_STEPS else ANYTHING
    return frozenset({Instance(written, arguments)}) if meanings.is_kind(written, TYPE_KINDS | _VARIANT) else ANYTHING


def _declared(meanings: Meanings, symbol: Symbol, given: Arguments = (), steps: int = 0) -> Values:
    """The type that is written for a field, a constant, an alias, or a function's result."""
    written = (each.holds for each in meanings.definitions(symbol) if each.holds)
    return _all(values(meanings, symbol.path, each, given, steps) for each in written) or ANYTHING


def _value_named(meanings: Meanings, value: Value) -> Values:
    if not isinstance(value, Symbol):
        return ANYTHING
    if meanings.is_kind(value, _CONSTANTS):
        return _declared(meanings, value)
    return frozenset({Instance(value)}) if meanings.is_kind(value, TYPE_KINDS | _VARIANT) else ANYTHING


def _call_result(meanings: Meanings, path: str, callee: Term, wrapped: Values) -> Values:
    name, prefix = last_name(callee), callee[1] if callee[0] == terms.MEMBER else None
    if not name or callee[0] == terms.INSTANCE or tuple(callee[:2]) == (terms.RULE, forms.FIELD):
        closures = values(meanings, path, callee)
        return _all(_taken(meanings, each, _closure_result) for each in closures)
    found: set[Value] = set()
    for function in meanings.of(path, callee):
        if isinstance(function, Foreign):
            found |= _foreign_result(last_name(prefix) if prefix else "", name, wrapped)
        elif isinstance(function, Symbol) and meanings.is_kind(function, TYPE_KINDS | _VARIANT):
            found.add(Instance(function))
        elif isinstance(function, Symbol):
            found |= _declared(meanings, function)
        elif prefix and name in ("default", "from", "from_iter", "clone"):
            found |= _instances(meanings, path, prefix, (), 0)
    return frozenset(found) or ANYTHING


def _closure_result(closure: Named) -> Values:
    return closure.argument(0) if closure.name == forms.FUNCTION else ANYTHING


def _foreign_result(owner: str, function: str, wrapped: Values) -> Values:
    if function in ("Some", "Ok", "Ready"):
        return named("Poll" if function == "Ready" else "Option", wrapped)
    if function == "clone" or (owner, function) == ("mem", "take"):
        return wrapped
    if owner in standard.WRAPPERS and function in ("new", "pin"):
        return named(owner, wrapped)
    # Another generic type may pass calls on to what it is given.
    is_plain = owner in standard.SELF_CONTAINED or owner == "String"
    return named(owner) if is_plain and function in ("new", "with_capacity", "from") else ANYTHING


def _method_result(meanings: Meanings, receiver: Value, name: str) -> Values:
    holder, found = _looked_up(meanings, receiver, name, _methods_of)
    results: set[Value] = set()
    for each in holder:
        if isinstance(each, Named):
            results |= standard.result(each, name)
        elif isinstance(each, Instance) and (symbols := [one for one in found if isinstance(one, Symbol)]):
            for method in symbols:
                owner = meanings.owner(method)
                is_inherited = owner is not None and owner != each.type and meanings.is_kind(owner, TRAIT)
                made = _declared(meanings, method, () if is_inherited else each.arguments)
                results |= {each if is_inherited and owner and one == Instance(owner) else one for one in made}
    if not results and name in ("clone", "to_owned"):
        return frozenset({receiver})
    return frozenset(results) or ANYTHING


def _field_value(meanings: Meanings, struct: Value, name: str) -> Values:
    holders, found = _looked_up(meanings, struct, name, _fields_of)
    arguments = next((each.arguments for each in holders if isinstance(each, Instance)), ())
    return _all(_declared(meanings, each, arguments) if isinstance(each, Symbol) else ANYTHING for each in found)


def _payload(meanings: Meanings, whole: Values, variants: Values, name: str, place: int) -> Values:
    found: set[Value] = set()
    for variant in variants:
        if isinstance(variant, Symbol):
            arguments = next((each.arguments for each in whole if isinstance(each, Instance)), ())
            found |= _at(meanings, Instance(variant, arguments), place)
        elif name in ("Some", "Ok", "Ready", "Err"):
            wrappers = (each for each in whole if isinstance(each, Named) and each.name not in standard.POINTERS)
            found.update(*(each.argument(int(name == "Err")) for each in wrappers))
    return frozenset(found) or ANYTHING


def _at(meanings: Meanings, whole: Value, place: int) -> Values:
    tuples = _declared(meanings, whole.type, whole.arguments) if isinstance(whole, Instance) else [whole]
    found: set[Value] = set()
    for each in tuples:
        if isinstance(each, Named) and each.name in standard.POINTERS:
            found.update(*(_at(meanings, inner, place) for inner in each.argument(0) if not isinstance(inner, Named)))
        elif isinstance(each, Named) and each.name == forms.TUPLE:
            found |= each.argument(place)
    return frozenset(found) or ANYTHING


def _taken(meanings: Meanings, whole: Value, take: Callable[[Named], Values]) -> Values:
    """What comes out of a foreign wrapper or collection, behind any pointers."""
    if not isinstance(whole, Named):
        return ANYTHING
    found = take(whole)
    if found == ANYTHING and whole.name in standard.POINTERS:
        return _all(_taken(meanings, each, take) for each in whole.argument(0))
    return found


def _looked_up(
    meanings: Meanings, value: Value, name: str, members: Callable[[Meanings, Value, str], Values]
) -> tuple[Values, Values]:
    """The value that has the member, after as many dereferences as it takes, and that member."""
    level: Values = frozenset({value})
    for _ in range(_MOST_STEPS + 1):
        having = {each: found for each in level if (found := members(meanings, each, name))}
        if having:
            return frozenset(having), _all(having.values())
        level = _all(_dereferenced(meanings, each) for each in level)
    return frozenset(), _ANY_MEMBER


def _dereferenced(meanings: Meanings, value: Value) -> Iterator[Value]:
    if isinstance(value, Named) and value.name in standard.POINTERS:
        yield from value.argument(0)
    elif isinstance(value, Instance):
        for target in meanings.own_members(value.type, "Target"):
            yield from _declared(meanings, target, value.arguments) if isinstance(target, Symbol) else ()


def _is_opaque(value: Named) -> bool:
    """Whether no call on it can reach one of the repository's types."""
    if value.name in standard.POINTERS or value.name in standard.TELLING_TRAITS:
        return False
    return value.name in standard.SELF_CONTAINED or not value.arguments


def _fields_of(meanings: Meanings, value: Value, name: str) -> Values:
    if isinstance(value, Instance):
        found = (Symbol(value.type.path, f"{value.type.name}.{name}{suffix}") for suffix in ("", "@2"))
        return frozenset(each for each in found if meanings.is_kind(each, FIELD))
    return frozenset({Foreign()}) if isinstance(value, Named) and _is_opaque(value) else frozenset()


def _methods_of(meanings: Meanings, value: Value, name: str) -> Values:
    if isinstance(value, Instance):
        found = meanings.remembered(_members, value.type, name)
        return _for_arguments(meanings, value, found) if len(found) > 1 else found
    if not isinstance(value, Named):
        return frozenset()
    if value.name in standard.TELLING_TRAITS - standard.POINTERS:
        return _ANY_MEMBER
    return frozenset({Foreign()}) if _is_opaque(value) or standard.is_own_method(value, name) else frozenset()


def _members(meanings: Meanings, owner: Symbol, name: str) -> Iterable[Value]:
    """All but its fields: what its `impl` blocks define, or else what one of its traits does."""
    if meanings.is_kind(owner, _VARIANT):
        owner = meanings.owner(owner) or owner
    by_owner = meanings.members_by_owner("rust", name)
    own = [each for each in by_owner.get(meanings.identity(owner), ()) if not meanings.is_kind(each, FIELD)]
    return own or [each for trait in meanings.ancestors(owner) for each in by_owner.get(meanings.identity(trait), ())]


def _for_arguments(meanings: Meanings, value: Instance, members: Values) -> Values:
    """`impl Builder<Client>` and `impl Builder<Server>` may each have a method of one name."""
    verdicts = {each: _is_for(meanings, each, value.arguments) for each in members if isinstance(each, Symbol)}
    fitting = frozenset(each for each, verdict in verdicts.items() if verdict is not False)
    return fitting if len(fitting) == 1 or (fitting and None not in verdicts.values()) else _ANY_MEMBER


def _is_for(meanings: Meanings, member: Symbol, given: Arguments) -> bool | None:
    """None if the arguments that would tell are unknown."""
    verdicts: set[bool | None] = set()
    for block in blocks(meanings, member):
        written = block.owner[2:] if block.owner and block.owner[0] == terms.GENERIC else ()
        verdict: bool | None = True
        for place, argument in enumerate(written):
            wanted = _concrete_types(meanings, _instances(meanings, member.path, argument, (), 0))
            known = _concrete_types(meanings, _all(given[place : place + 1]))
            if wanted and wanted.isdisjoint(known) and verdict is not False:
                verdict = False if known else None
        verdicts.add(verdict)
    return True if True in verdicts or not verdicts else None if None in verdicts else False
