"""What a parser can know about one source file, from its text and name alone: each fact once, in source order."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

# The kind of a name that a file takes from another and offers as its own.
REEXPORT = "re-export"
# The kind of the symbol that stands for a whole Vue, Svelte or Astro file.
COMPONENT = "component"

_VALUES = frozenset({"variable", "constant"})
_WEAK = _VALUES | {REEXPORT}
# In TypeScript, these may share their name with a value.
_COMPANIONS = frozenset({"type", "interface", "namespace"})


@dataclass(frozen=True, slots=True)
class Symbol:
    """A named definition. Lines count from 1, include both ends, and cover decorators but not doc comments.

    `signature` is its head on one line; a variable's or a constant's includes the start of its value.
    """

    name: str
    kind: str
    start: int
    end: int
    doc: str = ""
    exported: bool = True
    members: tuple["Symbol", ...] = ()
    signature: str = ""


@dataclass(frozen=True, slots=True)
class Import:
    """An import as the source spells it, with the names taken from it. `kind` marks a language's special forms."""

    module: str
    names: tuple[str, ...] = ()
    kind: str = ""


@dataclass(frozen=True, slots=True)
class Reexport:
    """A name that a file offers, or `*`, and the import that it comes from. That has no name for a module itself."""

    name: str
    origin: Import


@dataclass(frozen=True, slots=True)
class Facts:
    """A file's doc comment, definitions and imports. A file in no known language has empty facts.

    `uses` holds the names that may be defined in another file of the package, which need no import. `script` says that
    the file is written to be run by itself. `modules` are the submodules that it declares and that other files hold,
    each with the paths given for it as its `names`; in C#, the namespaces that it opens for its whole project.
    `declares` holds the names by which other files find this one, where `package` and `symbols` do not tell.
    `members` are the names that it takes from modules that it imports whole.
    """

    language: str = ""
    doc: str = ""
    package: str = ""
    symbols: tuple[Symbol, ...] = ()
    imports: tuple[Import, ...] = ()
    error_line: int | None = None
    uses: tuple[str, ...] = ()
    script: bool = False
    modules: tuple[Import, ...] = ()
    declares: tuple[str, ...] = ()
    reexports: tuple[Reexport, ...] = ()
    members: tuple[Import, ...] = ()


@dataclass(frozen=True, slots=True)
class Unit:
    """The smallest part of a file that is sent to a model by itself, such as a function or a method.

    `name` is unique in the file and stays the same across edits; `digest` ignores layout. `spans` are the line ranges
    that it owns: a class owns its head and attributes but not its methods.
    """

    name: str
    digest: str
    spans: tuple[tuple[int, int], ...]


@dataclass(frozen=True, slots=True)
class Shape:
    """A file without its layout. Two files with one fingerprint mean the same. The units share out all its lines."""

    fingerprint: str
    units: tuple[Unit, ...]


def distinct(symbols: Iterable[Symbol]) -> tuple[Symbol, ...]:
    """One symbol for each name. Adjacent definitions are joined; otherwise the first real one stands."""
    found: dict[str, Symbol] = {}
    previous = ""
    for symbol in symbols:
        if not symbol.name:
            continue
        earlier = found.get(symbol.name)
        found[symbol.name] = symbol if earlier is None else _merge(earlier, symbol, previous == symbol.name)
        previous = symbol.name
    return tuple(sorted(found.values(), key=lambda symbol: symbol.start))


def _merge(first: Symbol, second: Symbol, adjacent: bool) -> Symbol:
    kinds = {first.kind, second.kind}
    is_pair = bool(kinds & _VALUES and kinds & _COMPANIONS)
    if second.exported > first.exported or (first.kind in _WEAK and second.kind not in _WEAK and not is_pair):
        kept, other = second, first
    else:
        kept, other = first, second
    if adjacent and (is_pair or kinds.isdisjoint({*_WEAK, "macro"})):
        kept = _joined(kept, other)
    return replace(
        kept,
        doc=kept.doc or other.doc,
        exported=first.exported or second.exported,
        members=kept.members or other.members,
    )


def _joined(kept: Symbol, other: Symbol) -> Symbol:
    """Overloads, or a type and its namesake, with the lines and the members of both."""
    known = {member.name for member in kept.members}
    members = distinct([*kept.members, *(member for member in other.members if member.name not in known)])
    return replace(kept, start=min(kept.start, other.start), end=max(kept.end, other.end), members=members)


def attach_methods(symbols: Iterable[Symbol], methods: Iterable[tuple[str, Symbol]]) -> tuple[Symbol, ...]:
    """Hangs each method under the type named with it, or at top level as `Type.method` if that type is elsewhere."""
    by_owner: dict[str, list[Symbol]] = {}
    for owner, method in methods:
        by_owner.setdefault(owner, []).append(method)

    result = []
    for symbol in distinct(symbols):
        owned = [] if symbol.kind == REEXPORT else by_owner.pop(symbol.name, [])
        result.append(replace(symbol, members=distinct([*symbol.members, *owned])) if owned else symbol)
    for owner, owned in by_owner.items():
        result += [replace(method, name=f"{owner}.{method.name}") for method in owned]
    return distinct(result)


def distinct_imports(imports: Iterable[Import]) -> tuple[Import, ...]:
    """Joins the imports that take names from one module. An import of the module itself stays apart."""
    names: dict[tuple[str, str, bool], dict[str, None]] = {}
    for entry in imports:
        if entry.module:
            names.setdefault((entry.module, entry.kind, bool(entry.names)), {}).update(dict.fromkeys(entry.names))
    return tuple(Import(module, tuple(taken), kind) for (module, kind, _), taken in names.items())
