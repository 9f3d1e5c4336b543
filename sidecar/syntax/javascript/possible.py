"""Says which uses in JavaScript stay possible though nothing ties them to a symbol, and which can be ruled out."""

import re
from collections.abc import Iterable

from sidecar.syntax.javascript.forms import DEFAULT, KEY, WHOLE, WHOLE_MODULE
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.table import VALUE_KINDS, Use
from sidecar.syntax.symbols.values import Foreign, Module, Symbol, Unknown, Value

_A_COLLECTION = re.compile(r"(?:extends|implements|,) (?:Readonly|Weak)?(?:Array|Map|Set)\b")
_INTERFACES = frozenset({"interface"})
_METHODS = frozenset({"method", "property"})
_NAME = re.compile(r"[\w$]+")
_OPTIONAL = re.compile(r"(?:readonly )?[\w$]+\?")
# A module that is spelled so is the repository's own, even if no file was found for it.
_OWN_MODULE = re.compile(r"(?:[.~#$]|@/)(?!.*\.(?:css|less|s[ac]ss|json|svg|png)$)")
_TEST_PATH = re.compile(r"test|spec", re.IGNORECASE)


def may_be_own(meanings: Meanings, module: Foreign, name: str) -> bool:
    """Whether a name from an import that led nowhere may be the repository's own."""
    if not module.module or _OWN_MODULE.match(module.module):
        return bool(module.module)
    is_spelled = name not in (DEFAULT, WHOLE) and not module.module.startswith("node:")
    return is_spelled and any(module.may_be(each.path) and each.name == name for each in meanings.named(name))


def may_be_a_key(meanings: Meanings, symbol: Symbol) -> bool:
    """Whether a literal's key may stand for it. For a class's member, that takes an interface which has it too."""
    owner = meanings.owner(symbol)
    lineage = (owner, *meanings.ancestors(owner)) if owner else ()
    return any(
        meanings.is_kind(each, _INTERFACES) and meanings.own_members(each, symbol.simple_name) for each in lineage
    )


def is_in_a_collection(meanings: Meanings, symbol: Symbol) -> bool:
    """Whether it is a member of a type that extends or implements a built-in collection."""
    owner = meanings.owner(symbol)
    lineage = (owner, *meanings.ancestors(owner)) if owner else ()
    return any(_A_COLLECTION.search(each.signature) for one in lineage for each in meanings.definitions(one))


def may_stand_for(meanings: Meanings, other: Symbol, symbol: Symbol) -> bool:
    """Whether a use of `other` may reach the symbol: as its wrapper, as a variable, or as an interface's member."""
    name = symbol.simple_name
    if other == Symbol(symbol.path, DEFAULT) and symbol.name == name:
        wrappers = (each for each in meanings.definitions(other) if each.kind in VALUE_KINDS)
        return any(name in _NAME.findall(each.signature) for each in wrappers)
    if other.simple_name != name:
        return False
    interface = meanings.owner(other)
    if interface and meanings.is_kind(interface, _INTERFACES):
        return meanings.is_kind(symbol, _METHODS) and _may_implement(meanings, meanings.owner(symbol), interface)
    return meanings.is_kind(other, VALUE_KINDS) and symbol in meanings.held(other.path, (terms.DEFINED, other.name))


def _may_implement(meanings: Meanings, owner: Symbol | None, interface: Symbol) -> bool:
    """A value fits an interface by having its members. Nothing is known of those of an object with no name."""
    if owner is None or meanings.is_kind(owner, _INTERFACES):
        return owner is None
    members = (each for each in meanings.codebase.table(interface.path).definitions if each.parent == interface.name)
    return all(_OPTIONAL.match(each.signature) or meanings.inherited(owner, each.simple_name) for each in members)


def is_ruled_out(meanings: Meanings, symbol: Symbol, path: str, use: Use) -> bool:
    """A method's own key is no use. Nor can other files use a private member, though tests get around `private`."""
    if path == symbol.path:
        is_key = tuple(use.term[:2]) == (terms.RULE, KEY)
        return is_key and any(each.line == use.line for each in meanings.definitions(symbol))
    is_private = all(each.signature.startswith("private ") for each in meanings.definitions(symbol))
    return symbol.simple_name.startswith("#") or (is_private and not _TEST_PATH.search(path))


def may_be_in_passed_module(meanings: Meanings, symbol: Symbol, path: str, use: Use) -> bool:
    """Whether `x.name` may mean an export, as in `mocked(api).name`, since the file takes its whole module."""
    if use.term[0] != terms.MEMBER or use.term[2] != symbol.name:
        return False
    return Unknown(is_member=True) in meanings.of(path, use.term) and bool(
        meanings.remembered(_held_whole, symbol, path)
    )


def may_be_imported_by_a_plugin(meanings: Meanings, symbol: Symbol, path: str, use: Use) -> bool:
    """Whether a name that nothing binds may mean an export, as Nuxt's do."""
    is_unbound = use.term[0] == terms.FREE and meanings.of(path, use.term) == {Foreign()}
    return is_unbound and symbol in meanings.exported(symbol.path, use.term[1])


def _held_whole(meanings: Meanings, symbol: Symbol, path: str) -> Iterable[Value]:
    uses = meanings.codebase.uses(path).named(WHOLE_MODULE)
    modules = (each for use in uses for each in meanings.of(path, use.term) if isinstance(each, Module))
    return [each for each in modules if symbol in meanings.member(each, symbol.name)]
