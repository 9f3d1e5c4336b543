"""Whether a use in Rust is certainly a symbol's, possibly, or not at all: True, False or None."""

import re
from collections.abc import Callable, Iterable

from sidecar.syntax.resolver import folder_of, name_of
from sidecar.syntax.rust import forms, modules
from sidecar.syntax.rust.types import blocks
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.table import EXTENSION, Definition, Use
from sidecar.syntax.symbols.terms import Term, last_name
from sidecar.syntax.symbols.values import Foreign, Symbol, Value

_TAKES_SELF = re.compile(r"[(&\s]self\b(?!::)|…$")


def implements(meanings: Meanings, member: Symbol, other: Symbol) -> bool:
    trait = meanings.owner(other)
    return trait is not None and member != other and trait in meanings.remembered(_implemented, member)


def weigh(meanings: Meanings, symbol: Symbol, value: Value, usual: Callable[[Value], bool | None]) -> bool | None:
    """A call on a trait may reach any implementation. One on a foreign type may reach a trait that it was given."""
    if isinstance(value, Foreign) and (owner := meanings.owner(symbol)):
        return False if _fits_other_types(meanings, owner) else None
    if not isinstance(value, Symbol):
        return usual(value)
    if meanings.identity(value) == meanings.identity(symbol):
        return True
    if value.simple_name != symbol.simple_name:
        return None
    if implements(meanings, value, symbol):
        return True
    return False if implements(meanings, symbol, value) else None


def judge(meanings: Meanings, symbol: Symbol, path: str, use: Use, usual: bool | None) -> bool | None:
    if usual is None:
        return False if _names_its_foreign_trait(meanings, symbol, path, use.term) else None
    case = use.term[1] if use.term[0] == terms.RULE else ""
    if not any(_is_written_so(each, case, use) for each in meanings.definitions(symbol)):
        return None
    if usual:
        return case != forms.PERHAPS
    if case == forms.PERHAPS and use.kind != "extends":
        return None  # A word that names nothing in sight is the macro's own.
    is_ruled_out = _is_hidden(meanings, symbol, path) or _names_another_type(meanings, symbol, path, use.term)
    return None if is_ruled_out else False


def _fits_other_types(meanings: Meanings, owner: Symbol) -> bool:
    """Whether it is a trait, an alias, or an `impl` for a type that the repository does not define."""
    return all(each.kind in (EXTENSION, "trait", "type") for each in meanings.definitions(owner))


def _implemented(meanings: Meanings, member: Symbol) -> Iterable[Value]:
    traits = (base for block in blocks(meanings, member) for base in block.bases)
    return [value for trait in traits for value in meanings.of(member.path, trait)]


def _names_its_foreign_trait(meanings: Meanings, symbol: Symbol, path: str, term: Term) -> bool:
    """As `Default::default()` does."""
    if term[0] != terms.MEMBER or not meanings.remembered(_implemented, symbol):
        return False
    traits = (last_name(base) for block in blocks(meanings, symbol) for base in block.bases)
    return any(isinstance(each, Foreign) for each in meanings.of(path, term)) and last_name(term[1]) in traits


def _names_another_type(meanings: Meanings, symbol: Symbol, path: str, term: Term) -> bool:
    """Whatever `Other::new` is, it is not `Cart::new`, unless `Other` is an alias, a trait or a type parameter."""
    owner = meanings.owner(symbol)
    if term[0] != terms.MEMBER or owner is None or _fits_other_types(meanings, owner):
        return False
    if last_name(term[1]) in ("", owner.simple_name):
        return False
    written = meanings.of(path, term[1])
    return not any(isinstance(each, Symbol) and _fits_other_types(meanings, each) for each in written)


def _is_written_so(definition: Definition, case: str, use: Use) -> bool:
    """Fields, methods, macros, modules and functions may share a name, but each is written in its own way."""
    kind = definition.kind
    if case == forms.FIELD or kind == "field":
        return case == forms.FIELD and kind == "field"
    if use.kind == "extends":
        return kind == "trait"
    if case == forms.METHOD:
        return kind == "method" and bool(_TAKES_SELF.search(definition.signature))
    if kind == "method":
        return bool(use.term[0] == terms.MEMBER)
    if case == forms.MACRO or (kind == "macro" and use.term[0] != terms.MEMBER):
        return modules.defines_macro(definition) and case in (forms.MACRO, forms.ROOTED)
    if kind == "namespace":
        return use.kind == "import" or case in (forms.HEAD, forms.STEP, forms.ROOTED, forms.PERHAPS)
    return case not in (forms.HEAD, forms.STEP) or kind in modules.PATH_KINDS


def _is_hidden(meanings: Meanings, symbol: Symbol, path: str) -> bool:
    """A crate's root may have any name and `#[path]` may put a module anywhere, so an import counts as well."""
    home, importers = symbol.path, meanings.codebase.importers
    if modules.is_under(path, home):
        return False
    is_program = name_of(folder_of(home)) in ("tests", "examples", "benches") and not importers(home)
    if is_program and not path.startswith(f"{folder_of(home)}/"):
        return True
    return (is_program or _is_private(meanings, symbol)) and home not in importers(path)


def _is_private(meanings: Meanings, symbol: Symbol) -> bool:
    """Only a member counts, since a macro from elsewhere may spell any other name."""
    owner = meanings.owner(symbol)
    if owner is None or meanings.remembered(_implemented, symbol) or meanings.is_kind(owner, frozenset({"trait"})):
        return False
    return all(
        each.kind in ("method", "field") and not each.signature.startswith("pub")
        for each in meanings.definitions(symbol)
    )
