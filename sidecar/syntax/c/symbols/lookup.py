"""What a name means in C and C++: in the classes around it, in the namespaces, and among the files that are included.

No build file is read, so every branch of an `#if` counts, and a name that two included headers define means both.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from sidecar.syntax.c.definitions import is_header_extension
from sidecar.syntax.c.symbols.declarations import PROTOTYPE
from sidecar.syntax.c.symbols.loose_tokens import MACRO
from sidecar.syntax.resolver import extension_of
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.table import TYPE_KINDS, Definition, dotted
from sidecar.syntax.symbols.values import Foreign, Instance, Module, Package, Symbol, Unknown, Value

FAMILY = "c"

_LINKED = frozenset({"function", PROTOTYPE, "variable", "constant"})
_TYPES = TYPE_KINDS | {"type"}
_MACROS = frozenset({MACRO})
_STATIC = re.compile(r"[^(={]*\bstatic\b")
_SCOPED_ENUM = re.compile(r"\benum (?:class|struct)\b")
_SAME_NAME = re.compile(r"typedef (?:struct|union|enum|class) (\w+) \1")


def namespace(name: str) -> Package:
    return Package(f"{FAMILY}:{name}", nests=True)


def spelled(meanings: Meanings, path: str, spelling: str) -> Iterable[Value]:
    """The namespaces that the file may mean by `a::b`."""
    return [namespace(each).inner(dotted(spelling)) for each in _namespaces(meanings, path, "")]


def free_name(meanings: Meanings, path: str, name: str, within: str, is_scope: bool = False) -> Iterable[Value]:
    """A macro of the name counts as well as whatever it may stand for. Before `::`, no value or function does."""
    candidates = _namesakes(meanings, name)
    if is_scope:
        candidates = [each for each in candidates if meanings.is_kind(each, _TYPES | _MACROS)]
    spaces = _namespaces(meanings, path, within)
    if not candidates:
        return [namespace(each).inner(name) for each in spaces]
    found: list[Value] = []
    for owner in enclosing_types(meanings, path, within):
        if found := [each for each in members(meanings, owner, name) if each in candidates]:
            break
    # In C, a field may have the name of its type.
    is_in_struct = meanings.is_kind(Symbol(path, within), TYPE_KINDS) and _are(meanings, found, frozenset({"field"}))
    if not found or is_in_struct:
        found = _in_namespaces(meanings, path, spaces, candidates) or found
    found += macros(meanings, path, name)
    return found or [*_unsure(meanings, path, candidates), *(namespace(each).inner(name) for each in spaces)]


def tag(meanings: Meanings, path: str, name: str, within: str) -> Iterable[Value]:
    """A struct may be named where its definition is not included, as behind an opaque pointer."""
    found: list[Value] = []
    for owner in enclosing_types(meanings, path, within):
        if found := [each for each in members(meanings, owner, name) if _are(meanings, [each], _TYPES)]:
            return found
    types = [each for each in _namesakes(meanings, name) if meanings.is_kind(each, _TYPES)]
    spaces = _namespaces(meanings, path, within)
    if found := _in_namespaces(meanings, path, spaces, types) or macros(meanings, path, name):
        return found
    own = [each for each in types if _homes(meanings, each) & {spaces[0], None}]
    return own if len(own) == 1 else [Unknown() if types else Foreign()]


def scoped(meanings: Meanings, path: str, owners: Iterable[Value], name: str) -> Iterable[Value]:
    """What `owner::name` means. The candidates for the namespace come together, and those that have it win."""
    found: list[Value] = []
    spaces: list[str] = []
    for owner in owners:
        if isinstance(owner, Package):
            spaces.append(owner.home.partition(":")[2])
        elif isinstance(owner, Symbol) and not meanings.is_kind(owner, TYPE_KINDS):  # An alias, or a macro.
            aliased = [
                value
                for each in meanings.definitions(owner)
                if each.holds
                for value in meanings.held(owner.path, each.holds)
            ]
            found += [each for value in aliased or [Unknown()] for each in member(meanings, value, name)]
        else:
            found += member(meanings, owner, name)
    if not spaces:
        return found
    candidates = _namesakes(meanings, name)
    if named := _in_namespaces(meanings, path, sorted(spaces, key=len, reverse=True), candidates, with_usings=False):
        return named
    is_standard = any("std" in each.split(".") for each in spaces)
    unsure = () if is_standard else _unsure(meanings, path, candidates)
    return [*found, *unsure, *macros(meanings, path, name), *(namespace(each).inner(name) for each in spaces)]


def member(meanings: Meanings, value: Value, name: str) -> Iterable[Value]:
    owner = value.type if isinstance(value, Instance) else value
    if isinstance(owner, Symbol):
        return members(meanings, owner, name) or [Unknown(is_member=True)]
    return [Unknown(is_member=True)] if isinstance(value, Package) else meanings.member(value, name)


def members(meanings: Meanings, owner: Symbol, name: str) -> list[Value]:
    """A type's members include those of its plain enums."""
    if found := meanings.inherited(owner, name):
        return list(found)
    holders = {
        each: meanings.owner(enum) for each in _namesakes(meanings, name) if (enum := _plain_enum(meanings, each))
    }
    if not any(holders.values()):
        return []
    lineage = {meanings.identity(each) for each in (owner, *meanings.ancestors(owner))}
    return [each for each, holder in holders.items() if holder and meanings.identity(holder) in lineage]


def macros(meanings: Meanings, path: str, name: str) -> list[Value]:
    found = [each for each in _namesakes(meanings, name) if meanings.is_kind(each, _MACROS)]
    return list(_visible(meanings, path, found))


def enclosing_types(meanings: Meanings, path: str, within: str) -> Iterator[Symbol]:
    """The innermost first. A test that names a fixture is taken to stand in it."""
    symbol: Symbol | None = Symbol(path, within)
    seen = set()
    while symbol and symbol not in seen and (found := meanings.definitions(symbol)):
        seen.add(symbol)
        if meanings.is_kind(symbol, TYPE_KINDS):
            yield symbol
        elif found[0].kind == "block" and found[0].holds:
            yield from (each.type for each in _fixtures(meanings, symbol) if isinstance(each, Instance))
        symbol = meanings.owner(symbol) or Symbol(symbol.path, found[0].parent)


def _fixtures(meanings: Meanings, test: Symbol) -> Iterable[Value]:
    return meanings.remembered(_held, test)


def _held(meanings: Meanings, symbol: Symbol) -> Iterable[Value]:
    return (
        value for each in meanings.definitions(symbol) if each.holds for value in meanings.held(symbol.path, each.holds)
    )


def identity(meanings: Meanings, symbol: Symbol) -> tuple[str, str] | None:
    """What the linker would join is one symbol. Any other top-level definition belongs to its file."""
    found = meanings.definitions(symbol)
    if not found or found[0].is_local or meanings.owner(symbol):
        return None
    if _is_announcement(found):
        records = _records(meanings, symbol)
        return meanings.identity(records[0]) if len(records) == 1 else (symbol.path, symbol.name)
    if not _is_linked(meanings, symbol):
        return symbol.path, symbol.name
    home = min(filter(lambda each: each is not None, _homes(meanings, symbol)), key=str, default="")
    others = [
        each
        for each in _namesakes(meanings, symbol.simple_name)
        if _is_linked(meanings, each) and home in _homes(meanings, each)
    ]
    defining = [each for each in others if not all(map(_only_declares, meanings.definitions(each)))]
    # Several programs may each have their own `main`.
    if symbol in defining and len(defining) > 1:
        declaring = [each for each in others if each not in defining]
        if not _is_header(symbol.path) and not any(_includes(meanings, symbol.path, each.path) for each in declaring):
            return symbol.path, symbol.name
    return f"{FAMILY}:{home}", symbol.simple_name


def _is_header(path: str) -> bool:
    return is_header_extension(extension_of(path))


def _only_declares(definition: Definition) -> bool:
    return definition.kind == PROTOTYPE or (
        definition.signature.startswith("extern") and "=" not in definition.signature and definition.kind != "function"
    )


def _is_linked(meanings: Meanings, symbol: Symbol) -> bool:
    found = meanings.definitions(symbol)
    if found[0].parent or any(_STATIC.match(each.signature) for each in found):
        return False
    return any(each.kind in _LINKED or each.owner for each in found if not _is_enumerator(each))


def _is_enumerator(definition: Definition) -> bool:
    return definition.kind == "constant" and definition.signature.partition(" ")[0] == definition.simple_name


def _is_announcement(definitions: Sequence[Definition]) -> bool:
    """As `typedef struct cart cart;` is, of a struct that another file defines."""
    return all(_SAME_NAME.fullmatch(each.signature) for each in definitions)


def _records(meanings: Meanings, announced: Symbol) -> list[Symbol]:
    found = [each for each in _namesakes(meanings, announced.name) if meanings.is_kind(each, TYPE_KINDS)]
    return [each for each in found if "." not in each.name and _share_a_unit(meanings, each.path, announced.path)]


def _namesakes(meanings: Meanings, name: str) -> list[Symbol]:
    return [each for each in meanings.named(name) if meanings.rules(each.path).family == FAMILY]


def _are(meanings: Meanings, values: Sequence[Value], kinds: frozenset[str]) -> bool:
    return all(isinstance(each, Symbol) and meanings.is_kind(each, kinds) for each in values)


def _plain_enum(meanings: Meanings, symbol: Symbol) -> Symbol | None:
    """The enum around it, if that leaves its members in the scope outside."""
    enum = Symbol(symbol.path, meanings.definitions(symbol)[0].parent)
    found = (each for each in meanings.definitions(enum) if each.kind == "enum")
    return enum if any(not _SCOPED_ENUM.search(each.signature) for each in found) else None


def _homes(meanings: Meanings, symbol: Symbol) -> set[str | None]:
    """The namespaces in which its bare name is declared. It has none if it is a member, a macro or a local."""
    table = meanings.codebase.table(symbol.path)
    found = [each for each in meanings.definitions(_plain_enum(meanings, symbol) or symbol) if each.kind != MACRO]
    homes: set[str | None] = set()
    for each in found:
        if each.is_local or each.parent:
            continue
        if not each.owner:
            homes.add(table.package_at(each.line))
        elif each.kind not in ("constructor", "destructor") and not meanings.owner(symbol):  # As in `shop::pay() {}`.
            homes.add(".".join(filter(None, (table.package_at(each.line), each.name.rpartition(".")[0]))))
    return homes


def _namespaces(meanings: Meanings, path: str, within: str) -> list[str]:
    """The innermost first. Outside any definition, all of the file's count."""
    table = meanings.codebase.table(path)
    own = {table.package_at(each.line) for each in table.by_name.get(within, ())}
    if own and (owner := meanings.owner(Symbol(path, within))):
        own.add(meanings.codebase.table(owner.path).package_of(owner.name))
    own = own or {name for _, name in table.packages}
    outer = {name.rsplit(".", count)[0] for name in own for count in range(name.count(".") + 1)}
    return sorted(outer | {""}, key=lambda name: (-len(name), name))


def _in_namespaces(
    meanings: Meanings, path: str, spaces: Sequence[str], candidates: Sequence[Symbol], with_usings: bool = True
) -> list[Value]:
    """The visible candidates in the first of the namespaces that has any."""
    by_home: dict[str | None, list[Symbol]] = {}
    for each in candidates:
        for home in _homes(meanings, each) if not _is_written_apart(meanings, each) else ():
            by_home.setdefault(home, []).append(each)
    if not by_home:
        return []
    usings = [dotted(term[1]) for term in meanings.codebase.table(path).wildcards] if with_usings else []
    opened = [f"{outer}.{each}".lstrip(".") for outer in spaces for each in usings]
    levels = [[space] if space else [space, *opened] for space in spaces]
    groups = [list(dict.fromkeys(each for home in level for each in by_home.get(home, ()))) for level in levels]
    for group in groups:
        if found := _visible(meanings, path, group):
            return [each for one in found for each in _completed(meanings, one)]
    for group in groups:
        found = [each for each in group if _may_be_announced(meanings, path, each)]
        if len(found) == 1:
            return [*found]
    return []


def _may_be_announced(meanings: Meanings, path: str, symbol: Symbol) -> bool:
    """After `class Cart;`, a file can name a class whose definition it does not include."""
    is_class = any(
        each.kind in TYPE_KINDS and not each.signature.startswith("typedef") for each in meanings.definitions(symbol)
    )
    return is_class and (_is_header(symbol.path) or _share_a_unit(meanings, symbol.path, path))


def _is_written_apart(meanings: Meanings, symbol: Symbol) -> bool:
    """Such a definition declares nothing new."""
    return any(each.owner for each in meanings.definitions(symbol))


def _completed(meanings: Meanings, symbol: Symbol) -> list[Value]:
    """A prototype that was copied into a source may mean any of the functions of its name."""
    found = meanings.definitions(symbol)
    if _is_announcement(found):
        records = _records(meanings, symbol)
        return [*records] if len(records) == 1 else [symbol, *records]
    return [symbol]


def _unsure(meanings: Meanings, path: str, candidates: Sequence[Symbol]) -> list[Value]:
    """A name that was not found may come through an include that was not, or a namespace that a macro opens."""
    outer = [each for each in candidates if _plain_enum(meanings, each) or not meanings.owner(each)]
    if any(
        _is_header(each.path) or _is_linked(meanings, each) or _includes(meanings, path, each.path) for each in outer
    ):
        return [Unknown()]
    return [Unknown(is_member=True)] if len(outer) < len(candidates) else []


def _visible(meanings: Meanings, path: str, candidates: Sequence[Symbol]) -> list[Symbol]:
    """Those that the file includes. Failing that, a header sees what the files that include it see."""
    found = [each for each in candidates if _includes(meanings, path, each.path)]
    return found or [each for each in candidates if _is_seen_by_includers(meanings, path, each.path)]


def _includes(meanings: Meanings, path: str, header: str) -> bool:
    return path == header or Module((path,)) in meanings.remembered(_includers, header)


def _is_seen_by_includers(meanings: Meanings, path: str, other: str) -> bool:
    """Whether every source that includes the file at `path` has the other too."""
    sources = [each.files[0] for each in meanings.remembered(_includers, path) if isinstance(each, Module)]
    sources = [each for each in sources if each != path and not _is_header(each)]
    return bool(sources) and all(_includes(meanings, each, other) for each in sources)


def _share_a_unit(meanings: Meanings, one: str, other: str) -> bool:
    return not meanings.remembered(_includers, one).isdisjoint(meanings.remembered(_includers, other))


def _includers(meanings: Meanings, path: str) -> Iterable[Value]:
    """The file, and all that include it, however indirectly."""
    found, waiting = {path}, [path]
    for each in waiting:
        further = set(meanings.codebase.importers(each)) - found
        found |= further
        waiting += further
    return (Module((each,)) for each in found)
