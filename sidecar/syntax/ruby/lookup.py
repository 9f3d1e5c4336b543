"""What a name means in Ruby: a constant by the modules around it, and a method by the ancestors of `self`."""

from collections.abc import Iterable, Iterator

from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.table import TYPE_KINDS, Definition
from sidecar.syntax.symbols.values import Foreign, Instance, Package, Symbol, Unknown, Value

FAMILY = "ruby"
ROOT = Package(f"{FAMILY}:", nests=True)
ANY_MEMBER = Unknown(is_member=True)
CONSTANT_KINDS = frozenset({"class", "module", "constant"})
# Starts the signature of a method of the class itself, however that is written.
SINGLETON = ("def self.", "self.", "scope ", "define_singleton_method")

MODULES = frozenset({"module"})


def constant(meanings: Meanings, path: str, name: str, within: str) -> Iterable[Value]:
    """One that is not found may be a module that only a folder defines, or come from a mixin that is not known."""
    around = list(enclosing_types(meanings, path, within))
    known = _constants(meanings, name)
    packages = [*(_package_of(meanings, each) for each in around), ROOT]
    for package in packages[:-1]:
        if found := known.get(package.inner(name).home):
            return [found]
    if known and around and (inherited := meanings.inherited(around[0], name)):
        return inherited
    if found := known.get(ROOT.inner(name).home):
        return [found]
    return [*(each.inner(name) for each in packages), *([Unknown()] if known else [])]


def member(meanings: Meanings, value: Value, name: str) -> Iterable[Value]:
    if isinstance(value, Instance):
        return methods(meanings, value.type, name, of_class=False) or [ANY_MEMBER]
    if not isinstance(value, Symbol | Package):
        return meanings.member(value, name)
    if not name[:1].isupper():
        return (
            [Foreign()] if isinstance(value, Package) else methods(meanings, value, name, of_class=True) or [ANY_MEMBER]
        )
    known = _constants(meanings, name)
    inner = (value if isinstance(value, Package) else _package_of(meanings, value)).inner(name)
    if inner.home in known:
        return [known[inner.home]]
    if isinstance(value, Package):
        return [inner]
    return meanings.inherited(value, name) or [inner, *([Unknown()] if known else [])]


def methods(meanings: Meanings, owner: Symbol, name: str, of_class: bool) -> list[Value]:
    """A module's methods may have become those of the class, by `extend` or `module_function`."""
    for each in (owner, *meanings.ancestors(owner)):
        found = [one for one in meanings.own_members(each, name) if isinstance(one, Symbol)]
        if found and not name.startswith("@") and not (of_class and meanings.is_kind(each, MODULES)):
            found = [one for one in found if of_class in map(_is_singleton, meanings.definitions(one))]
        if found:
            return [*found]
    return []


def own_method(meanings: Meanings, path: str, name: str, within: str) -> Iterable[Value]:
    """What a call with no receiver means. A method at the top of any file is every object's."""
    for own in selves(meanings, path, within):
        if isinstance(own, Instance) and (found := methods(meanings, own.type, name, of_class=False)):
            return found
        if isinstance(own, Symbol) and (found := methods(meanings, own, name, of_class=True)):
            return found
    namesakes = [each for each in meanings.named(name) if meanings.rules(each.path).family == FAMILY]
    functions = [each for each in namesakes if each.name == name]
    if near := [each for each in functions if each.path == path]:
        return near
    return namesakes if len(functions) == len(namesakes) == 1 else [Unknown()]


def selves(meanings: Meanings, path: str, within: str) -> list[Value]:
    """What `self` may be. A block in the body of a class is often run on an instance."""
    own = next(enclosing_types(meanings, path, within), None)
    if own is None:
        return [Unknown()]
    found = meanings.definitions(Symbol(path, within))
    sides = {True, False} if own.name == within else {_is_singleton(each) for each in found}
    if any(each.signature.startswith("scope ") for each in found):
        sides = {True}
    return [own if is_class else Instance(own) for is_class in sorted(sides, reverse=True)]


def replaced_method(meanings: Meanings, path: str, name: str, within: str) -> Iterable[Value]:
    """What `super` calls. In a module, that depends on where it is mixed in."""
    own = next(enclosing_types(meanings, path, within), None)
    if own is None:
        return [ANY_MEMBER]
    found = next(filter(None, (meanings.own_members(each, name) for each in meanings.ancestors(own))), None)
    return found or [ANY_MEMBER if meanings.is_kind(own, MODULES) else Foreign()]


def enclosing_types(meanings: Meanings, path: str, within: str) -> Iterator[Symbol]:
    symbol = Symbol(path, within)
    while found := meanings.definitions(symbol):
        if meanings.is_kind(symbol, TYPE_KINDS):
            yield symbol
        symbol = Symbol(path, found[0].parent)


def identity(meanings: Meanings, symbol: Symbol) -> tuple[str, str] | None:
    """A constant goes by its full name, in whichever file and however it is opened."""
    found = meanings.definitions(symbol)
    if not meanings.is_kind(symbol, CONSTANT_KINDS):
        return None
    if found[0].owner and not meanings.owner(symbol):
        packages = [each for each in meanings.of(symbol.path, found[0].owner) if isinstance(each, Package)]
        outermost = min(packages, key=lambda each: len(each.home), default=ROOT)
        return FAMILY, outermost.inner(symbol.simple_name).home.partition(":")[2]
    return None if found[0].parent or found[0].owner else (FAMILY, symbol.name)


def _is_singleton(definition: Definition) -> bool:
    return definition.signature.startswith(SINGLETON)


def _package_of(meanings: Meanings, symbol: Symbol) -> Package:
    return ROOT.inner(meanings.identity(symbol)[1])


def _constants(meanings: Meanings, name: str) -> dict[str, Symbol]:
    """One part of each constant of that name, by its home."""
    found = (each for each in meanings.remembered(_first_parts, name) if isinstance(each, Symbol))
    return {_package_of(meanings, each).home: each for each in found}


def _first_parts(meanings: Meanings, name: str) -> Iterable[Value]:
    found = [each for each in meanings.named(name) if meanings.rules(each.path).family == FAMILY]
    return {
        meanings.identity(each): each for each in reversed(found) if meanings.is_kind(each, CONSTANT_KINDS)
    }.values()
