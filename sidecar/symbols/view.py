"""One caller's view of a worktree's code, for one question."""

import re
from collections.abc import Mapping, Sequence

from sidecar.symbols.deadline import TimedCodebase
from sidecar.symbols.index import SymbolIndex
from sidecar.symbols.outline import head_of, span_of
from sidecar.syntax.registry import meanings_in
from sidecar.syntax.symbols.classes import wanted_by
from sidecar.syntax.symbols.table import EXTENSION, Definition, Use
from sidecar.syntax.symbols.values import Symbol
from sidecar.text import clip, one_line

NO_SOURCE = "Source text is left out, since it takes the grant --source."

_SPANS_BYTES = 80


class CodeView:
    """For the symbols' thread. Unless it is `with_source`, answers made from it hold only locations and signatures."""

    def __init__(self, index: SymbolIndex, *, with_source: bool) -> None:
        self.index = index
        self.timed = TimedCodebase(index)
        self.meanings = meanings_in(self.timed)
        self.with_source = with_source
        self._lines: dict[str, Sequence[str]] = {}
        self._counts: dict[tuple[str, str], Mapping[tuple[int, int], int]] = {}
        self._named: dict[tuple[str, int, int], Sequence[tuple[Use, Symbol]]] = {}

    def lines(self, path: str) -> Sequence[str]:
        """With secrets masked. There are none if the file has changed since its table was made."""
        if path not in self._lines:
            entry = self.index.worktree.entry(path) or self.index.worktree.doc(path)
            source = self.index.worktree.source_of(entry) if entry else None
            if source is None:
                self.index.missed.add(path)
            self._lines[path] = source.text.removesuffix("\n").split("\n") if source else []
        return self._lines[path]

    def lines_naming(self, path: str, name: str) -> list[int]:
        """The numbers of the lines that have the name as a word, in code or not."""
        word = word_pattern(name)
        return [number for number, line in enumerate(self.lines(path), 1) if name in line and word.search(line)]

    def argument_counts(self, path: str, name: str) -> Mapping[tuple[int, int], int]:
        """For the calls of that name, by line and column, in a language with overloads."""
        if (path, name) not in self._counts:
            wanted = {(use.line, use.column): wanted_by(use.term) for use in self.index.uses(path).named(name)}
            self._counts[path, name] = {place: count for place, count in wanted.items() if isinstance(count, int)}
        return self._counts[path, name]

    def named_in(self, path: str, definition: Definition) -> Sequence[tuple[Use, Symbol]]:
        """Its calls and plain uses in their order, each with every symbol that it means."""
        key = path, definition.start, definition.end
        if key not in self._named:
            uses = (use for _, use in self.index.uses(path).between(*key[1:]) if use.kind in ("call", "use"))
            self._named[key] = [
                (use, symbol)
                for use in sorted(uses, key=lambda use: use[:2])
                for symbol in sorted(each for each in self.meanings.of(path, use.term) if isinstance(each, Symbol))
            ]
        return self._named[key]

    def definition(self, symbol: Symbol) -> Definition:
        """The longest of a symbol's definitions, which among overloads is the one with the body."""
        found = self.meanings.definitions(symbol)
        gone = Definition(symbol.name, "", 0, 0, 0, "")
        return max(found, key=lambda each: (each.kind != EXTENSION, each.end - each.start), default=gone)

    def heading(self, symbol: Symbol, definition: Definition | None = None) -> str:
        """Such as `src/cart.py::Cart.total L61-88  def total(self)`, with the lines of all its overloads."""
        shown = definition or self.definition(symbol)
        overloads = [] if definition else [each for each in self.meanings.definitions(symbol) if each.kind != EXTENSION]
        spans = clip(", ".join(map(span_of, overloads or [shown])), _SPANS_BYTES)
        return f"{one_line(str(symbol))} {spans}  {head_of(shown, with_source=self.with_source)}"


def word_pattern(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
