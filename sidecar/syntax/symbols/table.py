"""What one file defines and uses, from its text and extension alone, and how that is stored."""

import json
import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from sidecar.syntax.symbols.terms import Term, renamed, simple_name

# Raise it whenever the same file would give a different table, so that stored tables are made again.
TABLE_VERSION = 5

# A block that adds to a type which is defined elsewhere, such as Rust's `impl`.
EXTENSION = "extension"
# A type of its own that is made from another, such as Go's `type Names []string`. One of the kind `type` is an alias.
NEWTYPE = "newtype"
TYPE_KINDS = frozenset(
    {"class", "interface", "struct", "union", "enum", "trait", "record", "object", "module", NEWTYPE, EXTENSION}
    | {"annotation", "delegate"}
)
# The name of a type that has none.
ANONYMOUS = "<anonymous>"
# The name under which a file's uses have the constructions that may not name their class.
CONSTRUCTION = "<new>"
# Starts the name under which they have what `other.name = …` assigns.
ASSIGNMENT = "<set>"
CONTAINER_KINDS = TYPE_KINDS | {"namespace"}
VALUE_KINDS = frozenset({"variable", "constant", "field", "property"})
_MOST_SEARCHED = 250


class Definition(NamedTuple):
    """`name` is qualified, as in `Cart.total`. Overloads share it; a namesake in another block ends in `@2`.

    `start` and `end` are its first and last lines, with decorators, and `line` is where its name stands. `parent` is
    the name of the definition that it stands in. `holds` is a variable's value, a function's result or an alias's type.
    `owner` is the type of a member that is written apart from it. Other files cannot name one that `is_local`.
    """

    name: str
    kind: str
    start: int
    end: int
    line: int
    signature: str
    parent: str = ""
    is_local: bool = False
    holds: Term | None = None
    bases: Sequence[Term] = ()
    owner: Term | None = None
    # The fewest and the most arguments of a function, in a language with overloads.
    takes: Sequence[int] | None = None
    # A term that only its language's rules read, for what a function's parameters hold.
    inputs: Term | None = None

    @property
    def simple_name(self) -> str:
        return simple_name(self.name)


class Use(NamedTuple):
    """`kind` is `import`, `call`, `type`, `extends` or `use`. `column` counts bytes from 0."""

    line: int
    column: int
    kind: str
    term: Term


class _StoredDefinitions(Sequence[Definition]):
    """Decodes a definition when it is first read, since a question needs few of those in the files that it visits."""

    def __init__(self, names: list[str], rows: list[str]) -> None:
        self.names = names
        self._rows: list[str | Definition] = list(rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return list(self)[place]
        if isinstance(row := self._rows[place], str):
            row = self._rows[place] = Definition(self.names[place], *json.loads(row))
        return row

    def __iter__(self) -> Iterator[Definition]:
        return map(self.__getitem__, range(len(self._rows)))


class _ByName(Mapping[str, Sequence[Definition]]):
    def __init__(self, definitions: Sequence[Definition]) -> None:
        self._definitions = definitions
        self._places: dict[str, list[int]] = {}
        names = definitions.names if isinstance(definitions, _StoredDefinitions) else [at.name for at in definitions]
        for place, name in enumerate(names):
            self._places.setdefault(name, []).append(place)
        self._found: dict[str, Sequence[Definition]] = {}

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __getitem__(self, name: str) -> Sequence[Definition]:
        if name not in self._found:
            self._found[name] = [self._definitions[place] for place in self._places[name]]
        return self._found[name]

    def get(self, name: str, default: Any = None) -> Any:
        """Without the exception that `Mapping` would raise and catch, on the hottest path of all."""
        return self._found.get(name) or (self[name] if name in self._places else default)


@dataclass(frozen=True)
class SymbolTable:
    """A file's definitions in source order, and what it offers to others or takes from them wholesale.

    `exports` has the names that it offers besides its own definitions'. `wildcards` are the modules whose names it
    sees, and `reexports` those whose names it offers. `error_line` is where the parser first stumbled. `packages`
    has each line at which the package changes, with the package from there on.
    """

    definitions: Sequence[Definition] = ()
    packages: Sequence[tuple[int, str]] = ()
    exports: Mapping[str, Term] = field(default_factory=dict)
    wildcards: Sequence[Term] = ()
    reexports: Sequence[Term] = ()
    error_line: int | None = None
    # The extension whose grammar read it, which the path of a script or a component does not tell.
    read_as: str = ""

    def names_ending_in(self, name: str) -> Sequence[str]:
        """The qualified names with that simple name. Only a large table is worth an index."""
        if len(self.by_name) > _MOST_SEARCHED:
            return self._by_simple_name.get(name, ())
        return [each for each in self.by_name if name in each and simple_name(each) == name]

    @cached_property
    def _by_simple_name(self) -> Mapping[str, Sequence[str]]:
        found: dict[str, list[str]] = {}
        for each in self.by_name:
            found.setdefault(simple_name(each), []).append(each)
        return found

    @cached_property
    def by_name(self) -> Mapping[str, Sequence[Definition]]:
        return _ByName(self.definitions)

    @property
    def package(self) -> str:
        """The first that the file declares."""
        return self.packages[0][1] if self.packages else ""

    def package_of(self, name: str) -> str:
        """The package in which the definition of that qualified name stands."""
        found = self.by_name.get(name)
        return self.package_at(found[0].line) if found else ""

    def package_at(self, line: int) -> str:
        count = bisect_right(self.packages, line, key=lambda change: change[0])
        return self.packages[count - 1][1] if count else ""

    def around(self, line: int) -> Definition | None:
        """The innermost definition that spans the line. A field that a method assigns does not count."""
        definitions, outer = self._nesting
        place = bisect_right(definitions, line, key=lambda each: each.start) - 1
        while place >= 0 and definitions[place].end < line:
            place = outer[place]
        return definitions[place] if place >= 0 else None

    def is_assigned_field(self, definition: Definition) -> bool:
        """Whether it stands inside a method of its class, as `self.total = 0` does."""
        spans = self._method_lines.get(definition.parent, ()) if definition.kind == "field" else ()
        count = bisect_right(spans, definition.line, key=lambda span: span[0])
        return count > 0 and definition.line <= spans[count - 1][1]

    @cached_property
    def _nesting(self) -> tuple[Sequence[Definition], Sequence[int]]:
        """The definitions that can be around a line, and for each the place of the last before it that ends later."""
        definitions = [each for each in self.definitions if not self.is_assigned_field(each)]
        outer: list[int] = []
        for place, each in enumerate(definitions):
            before = place - 1
            while before >= 0 and definitions[before].end <= each.end:
                before = outer[before]
            outer.append(before)
        return definitions, outer

    @cached_property
    def _method_lines(self) -> Mapping[str, Sequence[tuple[int, int]]]:
        lines: dict[str, list[tuple[int, int]]] = {}
        for each in self.definitions:
            if each.kind in ("method", "constructor", "property"):
                lines.setdefault(each.parent, []).append((each.start, each.end))
        return lines

    def to_text(self) -> str:
        """A line for the file, and then one for each definition."""
        names = [each.name for each in self.definitions]
        head = [names, self.packages, self.exports, self.wildcards, self.reexports, self.error_line, self.read_as]
        return "\n".join([_compact(head), *(_compact(each[1:]) for each in self.definitions)])

    @classmethod
    def from_text(cls, text: str) -> "SymbolTable":
        head, *rows = text.split("\n")
        names, *rest = json.loads(head)
        return cls(_StoredDefinitions(names, rows), *rest)


@dataclass(frozen=True, slots=True)
class Uses:
    """A file's uses, by the name that each refers to: after `import a as b`, a use of `b` stands under `a`.

    `text` has a line for each name, so that a question about one name decodes no other's.
    """

    text: str = "\n"

    @classmethod
    def of(cls, by_name: Mapping[str, Iterable[Use]]) -> "Uses":
        return cls("\n" + "".join(f"{_compact(name)}\t{_compact(uses)}\n" for name, uses in by_name.items()))

    def named(self, name: str, kinds: Collection[str] = ()) -> list[Use]:
        """Of these kinds, or of all."""
        key = f"\n{_compact(name)}\t"
        start = self.text.find(key)
        if start < 0:
            return []
        start += len(key)
        row = self.text[start : self.text.index("\n", start)]
        if not kinds:
            return list(map(Use._make, json.loads(row)))
        is_there = any(f',"{kind}",' in row for kind in kinds)
        return [Use._make(use) for use in json.loads(row) if use[2] in kinds] if is_there else []

    def named_in_any_case(self, name: str) -> list[Use]:
        """Each as if it were spelled so."""
        keys = re.findall(f"\n({re.escape(_compact(name))})\t", self.text, re.IGNORECASE)
        return [use._replace(term=renamed(use.term, name)) for key in keys for use in self.named(json.loads(key))]

    def __iter__(self) -> Iterator[tuple[str, Use]]:
        return _decoded(self.text.split("\n")[1:-1])

    def between(self, first: int, last: int) -> Iterator[tuple[str, Use]]:
        """Those on these lines. It decodes only the names that have a use on a line with the same leading digits."""
        openings = [f"[{tens or ''}" for tens in range(first // 10, last // 10 + 1)]
        pattern = re.compile(r"\d,|".join(map(re.escape, openings)) + r"\d,")
        rows = filter(pattern.search, self.text.split("\n")[1:-1])
        return (each for each in _decoded(rows) if first <= each[1].line <= last)


def _decoded(rows: Iterable[str]) -> Iterator[tuple[str, Use]]:
    for row in rows:
        name, uses = map(json.loads, row.split("\t"))
        yield from ((name, Use._make(use)) for use in uses)


def dotted(spelling: str) -> str:
    """`a.b` for a package that is spelled with any separator, as in `a::b`."""
    return ".".join(re.findall(r"[\w$]+", spelling))


_compact = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
