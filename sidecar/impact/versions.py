"""A file as it was or is in some commit or worktree, with its symbols and a way to tell whether their code differs."""

import re
import textwrap
import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache

from sidecar.brains.index.entry import Entry
from sidecar.brains.index.read_source import SourceFile
from sidecar.store.symbol_store import SymbolStore
from sidecar.symbols.outline import definitions_in
from sidecar.symbols.stored import StoredTable, key_of, stored_table
from sidecar.syntax.facts import COMPONENT, Facts
from sidecar.syntax.line_code import LineCode
from sidecar.syntax.registry import FACTS_VERSION, Code, code_of, read_facts, searchable_text
from sidecar.syntax.signature import without_value
from sidecar.syntax.symbols.table import CONTAINER_KINDS, EXTENSION, VALUE_KINDS, Definition, SymbolTable, Uses
from sidecar.syntax.units import digest

# The name under which a file's code outside its definitions goes.
TOP_LEVEL = ""
# The kind of a test that has a title in place of a name.
TEST = "test"
_MOST_BYTES_KEPT = 1_000_000
_DECORATOR = re.compile(r"\s*@(?:\w+\.)*(\w+)")
_CALL_MARKS = frozenset({"property", "cached_property", "staticmethod", "classmethod"})

Span = tuple[int, int]


class Version:
    """A text file's content, which is parsed when first needed. `lines` are not masked, so never show them."""

    def __init__(self, source: SourceFile, store: SymbolStore) -> None:
        self.source = source
        self.path = source.path
        self._store = store
        self._digests: dict[str, str] = {}

    @cached_property
    def lines(self) -> Sequence[str]:
        return self.source.unmasked_text.split("\n")

    @cached_property
    def code(self) -> Code | None:
        """Not masked either."""
        return code_of(self.path, self.source.unmasked_text)

    @property
    def read_as(self) -> str:
        return self.code.extension if self.code else ""

    @cached_property
    def searchable(self) -> str:
        return searchable_text(self.path, self.source.unmasked_text)

    @cached_property
    def table(self) -> SymbolTable:
        return SymbolTable.from_text(self._store.definitions(self._key) or self._parsed.definitions)

    @cached_property
    def uses(self) -> Uses:
        return Uses(self._store.uses(self._key) or self._parsed.uses)

    @cached_property
    def facts(self) -> Facts:
        return read_facts(self.path, self.source.text)

    @cached_property
    def symbols(self) -> Mapping[str, Sequence[Definition]]:
        """Without what is defined inside another definition's code, which counts as part of that."""
        named = ((name, list(filter(_stands_alone, found))) for name, found in self.table.by_name.items())
        return {name: found for name, found in named if found}

    def signatures(self, name: str) -> list[str]:
        """A variable's is without its value. Python's has the decorators that decide how it is called."""
        return [
            self._marks(each) + without_value(each.signature, each.simple_name, each.kind)
            for each in self.symbols[name]
        ]

    def _marks(self, definition: Definition) -> str:
        return call_marks(self.lines, definition)

    def has_same_code(self, name: str, other: "Version") -> bool:
        """Whether both lack the symbol, or differ only in its layout, comments and members."""
        ours, theirs = self.symbols.get(name, ()), other.symbols.get(name, ())
        if name != TOP_LEVEL and not (ours and theirs):
            return not ours and not theirs
        if ours and ours[0].kind == COMPONENT:  # All of its markup and styles count.
            return self.source.unmasked_text.split() == other.source.unmasked_text.split()
        if name == TOP_LEVEL or name in self._members or name in other._members or ours[0].kind in CONTAINER_KINDS:
            return self._has_same_frame(name, other)
        if self.table.is_assigned_field(ours[0]) and other.table.is_assigned_field(theirs[0]):
            return True  # It is the method that changes.
        if self._text(self.spans(name)) == other._text(other.spans(name)):
            return True
        if ours[0].kind in VALUE_KINDS and (self._shares_line(ours[0]) or other._shares_line(theirs[0])):
            return self._digest(name) == other._digest(name) or ours[0].signature == theirs[0].signature
        return self._digest(name) == other._digest(name)

    def parses(self, entry: Entry | None) -> bool:
        """`entry` is the file's latest, which spares a parse if it describes these bytes."""
        if entry and entry.digest == self.source.digest and entry.facts.language:
            return entry.facts.error_line is None
        code = _line_code(self)
        return code is not None and not code.has_error

    def spans(self, name: str) -> list[Span]:
        return [(each.start, each.end) for each in self.symbols[name]] if name else [(1, len(self.lines))]

    def own_spans(self, name: str) -> Iterator[Span]:
        """Its lines, without those of the definitions in it."""
        inner = self._members.get(name, ()) if name else list(filter(_stands_alone, self.table.definitions))
        for first, last in self.spans(name):
            start = first
            for each in inner:
                if first <= each.start and each.end <= last:
                    if start < each.start:
                        yield start, each.start - 1
                    start = max(start, each.end + 1)
            if start <= last:
                yield start, last

    def _has_same_frame(self, name: str, other: "Version") -> bool:
        ours, theirs = list(self.own_spans(name)), list(other.own_spans(name))
        heads = [[each.signature for each in version.symbols.get(name, ())] for version in (self, other)]
        if heads[0] == heads[1] and self._text(ours).split() == other._text(theirs).split():
            return True
        if ours and theirs and self._words(ours) == other._words(theirs):
            return True
        return self._digest(name) == other._digest(name)

    @cached_property
    def _members(self) -> Mapping[str, Sequence[Definition]]:
        found: dict[str, list[Definition]] = {}
        for each in filter(_stands_alone, self.table.definitions):
            found.setdefault(each.parent, []).append(each)
        return found

    @cached_property
    def _key(self) -> str:
        source = self.source
        return key_of(Entry(self.path, source.digest, 0, 0, Facts(), FACTS_VERSION, encoding=source.encoding))

    @cached_property
    def _parsed(self) -> StoredTable:
        made = stored_table(self.path, self.source.text)
        self._store.add_table(self._key, *made)
        return made

    def _text(self, spans: Sequence[Span]) -> str:
        return "\n".join(line for start, end in spans for line in self.lines[start - 1 : end])

    def _words(self, spans: Sequence[Span]) -> list[str]:
        code = _line_code(self)
        return [word for span in spans for word in code.words(*span)] if code else self._text(spans).split()

    def _shares_line(self, definition: Definition) -> bool:
        return sum(each.line == definition.line for each in self.table.definitions) > 1

    def _digest(self, name: str) -> str:
        if name not in self._digests:
            self._digests[name] = digest(token for span in self.spans(name) for token in self._tokens(span))
        return self._digests[name]

    def _tokens(self, span: Span) -> list[str]:
        language, text = self.code.language if self.code else None, self._text([span])
        pieces = language.pieces(textwrap.dedent(text) + "\n") if language and language.pieces else None
        if pieces and not any(piece.words for piece in pieces):  # Words may be a comment's.
            return [piece.code for piece in pieces]
        code = _line_code(self)
        return code.tokens(*span) if code else text.split()


class Outline(Version):
    """An earlier version of which only the facts are known: its names and signatures. The later one lends its text."""

    def __init__(self, later: Version, facts: Facts) -> None:
        super().__init__(later.source, later._store)
        self.facts = facts
        self._later = later
        self.table = definitions_in(None, facts)

    def _marks(self, definition: Definition) -> str:
        return "".join(map(self._later._marks, self._later.symbols.get(definition.name, ())[:1]))

    def has_same_code(self, name: str, other: Version) -> bool:
        return {each.signature for each in self.symbols[name]} <= {
            "",
            *(each.signature for each in other.symbols[name]),
        }


def decorators(lines: Sequence[str], definition: Definition) -> list[str]:
    """The last names of the decorators or annotations on the lines above it."""
    return [found[1] for found in map(_DECORATOR.match, lines[definition.start - 1 : definition.line - 1]) if found]


def call_marks(lines: Sequence[str], definition: Definition) -> str:
    """Python's decorators that decide how it is called, as they would stand before its signature."""
    names = decorators(lines, definition) if definition.signature.startswith(("def ", "async def ")) else ()
    return "".join(f"@{name} " for name in names if name in _CALL_MARKS)


def _stands_alone(definition: Definition) -> bool:
    is_inner = definition.is_local and definition.parent and definition.kind != TEST
    return definition.kind != EXTENSION and not is_inner


@lru_cache(maxsize=2)
def _line_code(version: Version) -> LineCode | None:
    return LineCode(version.code) if version.code else None


class Versions:
    """Keeps the latest ones by content, and by the name of their blob. Safe to use from any thread."""

    def __init__(self, store: SymbolStore) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._kept: dict[tuple[str, str], Version] = {}
        self._size = 0

    def known(self, path: str, name: str) -> Version | None:
        with self._lock:
            if version := self._kept.pop((path, name), None):
                self._kept[path, name] = version
            return version

    def of(self, source: SourceFile, name: str = "") -> Version:
        """`name` is that of its blob, if it came from git. Raises `Skip` for a binary file."""
        key = (source.path, name or source.digest)
        if version := self.known(*key):
            return version
        _ = source.unmasked_text
        version = self.known(source.path, source.digest) or Version(source, self._store)
        with self._lock:
            self._size += 0 if key in self._kept else len(source.data)
            self._kept[key] = version
            while self._size > _MOST_BYTES_KEPT:
                self._size -= len(self._kept.pop(next(iter(self._kept))).source.data)
        return version
