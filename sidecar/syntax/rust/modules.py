"""What a name means in Rust's tree of modules: through `use`, globs, `crate`, `super` and other crates.

A module is a `Module` with one file, whose `spelling` is the qualified name of an inline module or empty.
"""

from collections.abc import Iterable, Iterator

from sidecar.syntax.facts import Import
from sidecar.syntax.resolver import folder_of, name_of
from sidecar.syntax.rust import forms
from sidecar.syntax.rust.imports import GLOB, qualified
from sidecar.syntax.rust.resolver import CHILD, LIBRARY, OLD_ROOT
from sidecar.syntax.rust.standard import words
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.table import CONTAINER_KINDS, EXTENSION, TYPE_KINDS, Definition
from sidecar.syntax.symbols.terms import Term, last_name
from sidecar.syntax.symbols.values import Foreign, Module, Symbol, Unknown, Value, Values

MODULE = frozenset({"namespace"})
MACRO = frozenset({"macro"})
PATH_KINDS = CONTAINER_KINDS | {"type"}

_STANDARD = frozenset({"std", "core", "alloc"})
_PRELUDE = words(
    "Option Some None Result Ok Err String Vec Box ToString ToOwned Clone Copy Send Sync Sized Unpin Drop drop Fn FnMut"
    " FnOnce AsRef AsMut Into From TryFrom TryInto Default Iterator IntoIterator FromIterator Extend Eq PartialEq Ord"
    " PartialOrd DoubleEndedIterator ExactSizeIterator"
)


def spelled(meanings: Meanings, path: str, spelling: str) -> Iterable[Value]:
    """`spelling` is `extern NAME`, or else `crate`, `self` or `super` and the definition in which that stands."""
    keyword, _, rest = spelling.partition(" ")
    if keyword == "extern":
        return _located(meanings, path, Import(rest, kind=LIBRARY)) or [Foreign("" if rest in _STANDARD else rest)]
    if keyword == "crate":
        return _located(meanings, path, Import("crate")) or [Unknown()]
    own = Module((path,), spelling=_scopes(meanings, path, rest)[-1])
    return [own] if keyword == "self" else member(meanings, own, "super")


def opened(meanings: Meanings, module: Symbol) -> Iterator[Module]:
    """A `mod` has a body, or else a file for each platform."""
    files = _located(meanings, module.path, Import(module.name.replace(".", "::"), kind=CHILD))
    yield from files
    if not files or any(each.end > each.line for each in meanings.definitions(module)):
        yield Module((module.path,), spelling=module.name)


def member(meanings: Meanings, module: Module, name: str) -> Iterable[Value]:
    """An exported macro stands at its crate's root, wherever it is written."""
    path, scope = module.files[0], module.spelling
    if name == "super":
        return _parents(meanings, path, scope) or [Unknown()]
    return meanings.remembered(_in_scope, path, scope, name, True) or _macros(meanings, path, name) or [Unknown()]


def step(meanings: Meanings, prefix: Value, name: str) -> Iterable[Value]:
    """What `prefix::name::` names."""
    if isinstance(prefix, Symbol):
        inner = opened(meanings, prefix) if meanings.is_kind(prefix, MODULE) else ()
        return [each for module in inner for each in step(meanings, module, name)]
    if not isinstance(prefix, Module):
        return [prefix]
    if name == "super":
        return member(meanings, prefix, name)
    return meanings.remembered(_path_starts, prefix.files[0], prefix.spelling, name) or [Unknown()]


def in_sight(meanings: Meanings, path: str, name: str, within: str) -> Values:
    """What a block or the module around it defines or imports by that name."""
    found = (meanings.remembered(_in_scope, path, each, name, True) for each in _scopes(meanings, path, within))
    return next(filter(None, found), frozenset())


def unbound(name: str) -> Value:
    """A macro may have defined or imported what no scope has."""
    return Foreign() if name in _PRELUDE else Unknown()


def path_start(meanings: Meanings, path: str, name: str, within: str, is_import: bool) -> Iterable[Value]:
    """Before the 2018 edition, a `use` started at the crate's root."""
    if name in _STANDARD and not meanings.codebase.table(path).by_name.get(name):
        return _located(meanings, path, Import(name, kind=LIBRARY)) or [Foreign()]
    for root in _located(meanings, path, Import("crate", kind=OLD_ROOT)) if is_import else ():
        found = meanings.remembered(_path_starts, root.files[0], "", name)
        if found := found or frozenset(Symbol(root.files[0], name) for _ in _own(meanings, root.files[0], "", name)):
            return found
    for scope in _scopes(meanings, path, within):
        if found := meanings.remembered(_path_starts, path, scope, name):
            return found
    if library := _located(meanings, path, Import(name, kind=LIBRARY)):
        return library
    others = in_sight(meanings, path, name, within) if is_import and name[:1].isupper() else ()
    own = [each for each in meanings.codebase.table(path).definitions if is_import and each.simple_name == name]
    macros = [Symbol(path, each.name) for each in own if each.kind in MACRO]
    return others or macros or [unbound(name) if name[:1].isupper() else Foreign(name)]


def macro(meanings: Meanings, path: str, name: str, within: str) -> Iterable[Value]:
    """Without an import, a macro is seen wherever `#[macro_use]` or the order of modules carries it."""
    seen = in_sight(meanings, path, name, within)
    imported = [each for each in seen if not isinstance(each, Symbol) or _is_macro(meanings, each)]
    return imported or _macros(meanings, path, name) or [Unknown()]


def defines_macro(definition: Definition) -> bool:
    """A procedural macro is a public function on tokens."""
    signature = definition.signature
    return definition.kind in MACRO or (signature.startswith("pub fn") and signature.endswith("TokenStream"))


def _is_macro(meanings: Meanings, symbol: Symbol) -> bool:
    return any(map(defines_macro, meanings.definitions(symbol)))


def globbed(meanings: Meanings, path: str, glob: Term, name: str) -> Iterator[Value]:
    """A glob gives a module's private names only to the modules inside it."""
    for source in meanings.of(path, glob):
        is_module = isinstance(source, Symbol) and meanings.is_kind(source, MODULE)
        for each in opened(meanings, source) if is_module and isinstance(source, Symbol) else [source]:
            if isinstance(each, Module):
                is_inside = last_name(glob) in ("", "super") or is_under(path, each.files[0])
                yield from meanings.remembered(_in_scope, each.files[0], each.spelling, name, is_inside)
            elif isinstance(each, Symbol):
                variant = Symbol(each.path, f"{each.name}.{name}")
                yield from [variant] if meanings.is_kind(variant, frozenset({"variant"})) else []


def is_under(path: str, module_file: str) -> bool:
    """Whether the file is the module's own, or lies where its submodules do."""
    owns_folder = name_of(module_file) in ("mod.rs", "lib.rs", "main.rs")
    folder = folder_of(module_file) if owns_folder else module_file[:-3]
    return path == module_file or not folder or path.startswith(f"{folder}/")


def _located(meanings: Meanings, path: str, wanted: Import) -> list[Module]:
    return [Module((file,)) for file in meanings.codebase.locate(path, wanted)]


def _parents(meanings: Meanings, path: str, scope: str) -> list[Module]:
    if scope:
        around = next((each.parent for each in meanings.definitions(Symbol(path, scope))), "")
        return [Module((path,), spelling=_scopes(meanings, path, around)[-1])]
    parents = []
    for file in meanings.codebase.locate(path, Import("super")):
        nested = (each for each in meanings.codebase.table(file).definitions if each.kind in MODULE and each.parent)
        loading = (each for each in nested if Module((path,)) in opened(meanings, Symbol(file, each.name)))
        parents.append(Module((file,), spelling=next((each.parent for each in loading), "")))
    return parents


def _scopes(meanings: Meanings, path: str, within: str) -> list[str]:
    """The functions around a place and then their module, by their qualified names."""
    scopes: list[str] = []
    while within and (found := meanings.definitions(Symbol(path, within))):
        if any(each.kind in MODULE for each in found):
            return [*scopes, within]
        if found[0].kind not in TYPE_KINDS:
            scopes.append(within)
        within = found[0].parent
    return [*scopes, ""]


def _path_starts(meanings: Meanings, path: str, scope: str, name: str) -> Iterable[Value]:
    """`use anyhow::anyhow` does not hide the crate that it comes from."""
    own = [each for each in _own(meanings, path, scope, name) if each.kind in PATH_KINDS]
    imports = [each for each in _imports(meanings, path, scope, name, True) if _first_name(each) != name]
    found: list[Value] = [Symbol(path, each.name) for each in own]
    found = found or [value for each in imports for value in meanings.of(path, each)]
    return _of_path_kinds(meanings, found) or _of_path_kinds(meanings, _from_globs(meanings, path, scope, name, True))


def _of_path_kinds(meanings: Meanings, values: Iterable[Value]) -> list[Value]:
    return [each for each in values if not isinstance(each, Symbol) or meanings.is_kind(each, PATH_KINDS)]


def _in_scope(meanings: Meanings, path: str, scope: str, name: str, is_inside: bool) -> Iterable[Value]:
    """A module and a function may share a name, so a lone module does not hide what a glob gives."""
    own = [each for each in _own(meanings, path, scope, name) if is_inside or each.signature.startswith("pub")]
    found: set[Value] = {Symbol(path, each.name) for each in own}
    found.update(*(meanings.of(path, each) for each in _imports(meanings, path, scope, name, is_inside)))
    if all(isinstance(each, Symbol) and meanings.is_kind(each, MODULE | MACRO) for each in found):
        others = _from_globs(meanings, path, scope, name, is_inside)
        found |= {each for each in others if not found or not _of_path_kinds(meanings, [each])}
    return found


def _from_globs(meanings: Meanings, path: str, scope: str, name: str, is_inside: bool) -> Iterator[Value]:
    for glob in _imports(meanings, path, scope, GLOB, is_inside):
        if _first_name(glob) != name:
            yield from globbed(meanings, path, glob, name)


def _own(meanings: Meanings, path: str, scope: str, name: str) -> list[Definition]:
    return [each for each in meanings.definitions(Symbol(path, qualified(scope, name))) if each.kind != EXTENSION]


def _imports(meanings: Meanings, path: str, scope: str, name: str, with_private: bool) -> Iterator[Term]:
    offered = meanings.codebase.table(path).exports.get(qualified(scope, name), terms.NOTHING)
    for term in offered[1:] if offered[0] == terms.EITHER else [offered]:
        is_private = term[0] == terms.RULE and term[1] == forms.PRIVATE
        if with_private or not is_private:
            yield term[3] if is_private else term


def _first_name(term: Term) -> str:
    while term[0] == terms.MEMBER or (term[0] == terms.RULE and term[1] == forms.STEP):
        term = term[1] if term[0] == terms.MEMBER else term[3]
    return last_name(term)


def _macros(meanings: Meanings, path: str, name: str) -> list[Value]:
    """Those in the file, else in its crate, else anywhere. If they lie in several files, it may be any."""
    found = [each for each in meanings.named(name) if _is_macro(meanings, each)]
    root = _located(meanings, path, Import("crate")) if found else []
    nearest = [each for each in found if each.path == path]
    nearest = nearest or [each for each in found if _located(meanings, each.path, Import("crate")) == root]
    if not nearest:
        return [Unknown()] if found else []
    return list(nearest) if len({each.path for each in nearest}) == 1 else [Unknown()]
