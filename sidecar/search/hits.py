"""What matches one query among a worktree's sources or among its docs, and how a file becomes a hit."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from functools import cached_property
from itertools import pairwise

from sidecar.api.search import Hit
from sidecar.brains.index.entry import Entry
from sidecar.brains.index.path_rules import is_test
from sidecar.brains.worktree import Worktree
from sidecar.search.definitions import Definition, definition_at, definitions_named, key_of, line_of, starts_in
from sidecar.search.files import File
from sidecar.search.headings import sections_in
from sidecar.search.imports import import_lines
from sidecar.search.indexer import Indexer
from sidecar.search.query import Query
from sidecar.search.ranking import Ranking
from sidecar.search.terms import split_terms, terms_in, terms_of, words_in
from sidecar.store.code_index import PASSAGE_LINES, Corpus, Places
from sidecar.syntax.facts import Symbol
from sidecar.syntax.symbols.table import SymbolTable
from sidecar.text import clip, one_line

TableOf = Callable[[Worktree, Entry], SymbolTable | None]

_SNIPPET_BYTES = 160
_LEAD_CHARACTERS = 30
_PASSAGES_READ = 2
_MOST_PASSAGES_READ = 6
_LINES_READ = 5
_TITLE_BYTES = 100
_HEADING = 1.5
_IMPORT = 0.25
# In more terms than this, weighing a query's words takes far longer than finding its name or its message.
MOST_TERMS_TO_BREAK_TIES = 3_000_000


class Matches:
    """The files of one indexer whose paths start with `prefix`. Nothing is ranked or read until it is asked for."""

    def __init__(self, indexer: Indexer, query: Query, prefix: str, table_of: TableOf) -> None:
        self._table_of = table_of
        self.indexer = indexer
        self.query = query
        self.prefix = prefix
        self._lines: dict[str, list[str]] = {}
        self._sections: dict[str, Sequence[Symbol]] = {}

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking(self.indexer.index, self.indexer.corpus, self.indexer.files, self.query)

    @cached_property
    def exact_ranking(self) -> Ranking:
        """For the order among files that all have the name or the message."""
        indexer = self.indexer
        if indexer.files.content_length <= MOST_TERMS_TO_BREAK_TIES:
            return self.ranking
        return Ranking(indexer.index, indexer.corpus, indexer.files, self.query, by_terms=False)

    @cached_property
    def files(self) -> list[File]:
        """Those that match at all."""
        return self.inside(self.ranking.matching()) if self.indexer.files.by_path else []

    def inside(self, files: Iterable[File]) -> list[File]:
        return [file for file in files if file.entry.path.startswith(self.prefix)] if self.prefix else list(files)

    def everything(self) -> list[File]:
        return self.inside(self.indexer.files.by_path.values())

    def holding(self, terms: Iterable[str]) -> list[File]:
        """Those that have each of the terms."""
        documents: Set[int] = self.indexer.files.lengths.keys()
        for term in terms:
            documents = documents and documents & self.with_phrase([term])
        return self.with_content(documents)

    def defining_longer(self, name: str) -> list[File]:
        """At least those with a definition whose name begins so."""
        places = self.indexer.index.occurrences_by_prefix(self.indexer.corpus, key_of([name]))
        return self.with_content(self._own(places))

    def with_content(self, documents: Collection[int]) -> list[File]:
        return self.inside(self.indexer.files.holding(documents))

    def with_phrase(self, terms: Sequence[str]) -> Set[int]:
        """The ids of the contents that have the terms in a row."""
        return self._own(self.indexer.index.rows_with(self.indexer.corpus, terms))

    def _own(self, places: Places) -> Set[int]:
        """The index also has prose, and the contents of other worktrees and of earlier saves."""
        return places.by_document().keys() & self.indexer.files.lengths.keys()

    def lines(self, file: File) -> list[str]:
        """There are none if the file has changed again."""
        if file.entry.path not in self._lines:
            self._lines[file.entry.path] = self.indexer.lines_of(file.entry)
        return self._lines[file.entry.path]

    def best_line(self, file: File) -> int:
        return _best_line(file, self.lines(file), self._symbols(file), self.query, self.ranking)

    def hit(self, file: File, line: int, also: Sequence[int] = ()) -> Hit:
        snippet = _snippet_of(one_line("".join(self.lines(file)[line - 1 : line])), self.query)
        around = definition_at(self._symbols(file), line)
        found = (around.title, around.symbol.start, around.symbol.end) if around else self._test_at(file, line)
        title, start, end = found or ("", line, None)
        return Hit(file.entry.path, line, title, snippet, start if start < line else None, end, tuple(also))

    def _test_at(self, file: File, line: int) -> tuple[str, int, int] | None:
        """The title and lines of a test that is a call, as in JavaScript. The facts have no such definition."""
        if self.indexer.corpus is not Corpus.CODE or not is_test(file.entry.path):
            return None
        table = self._table_of(self.indexer.worktree, file.entry)
        tests = [each for each in table.definitions if each.kind == "test"] if table else []
        inner = next((each for each in reversed(tests) if each.start <= line <= each.end), None)
        if inner is None:
            return None
        return clip(one_line(inner.name.removeprefix(f"{inner.parent}.")), _TITLE_BYTES), inner.start, inner.end

    def _symbols(self, file: File) -> Sequence[Symbol]:
        """A doc's are its sections."""
        if self.indexer.corpus is Corpus.CODE:
            return file.entry.facts.symbols
        if file.entry.path not in self._sections:
            self._sections[file.entry.path] = sections_in(file.entry.path, self.lines(file))
        return self._sections[file.entry.path]


def _best_line(file: File, lines: Sequence[str], symbols: Sequence[Symbol], query: Query, ranking: Ranking) -> int:
    """The line that says most of the query, of those in the best passages and those that define a name in it."""
    weights = ranking.weights
    imports = import_lines(lines)
    bonuses = _likely_lines(file, lines, ranking, imports)
    if defined := ranking.names_defined_in(file):
        names = max(defined, key=lambda each: (defined[each], len(each)))
        for definition in definitions_named(symbols, names)[:1]:
            bonuses[line_of(definition, lines)] = defined[names]
    neighbours = set(pairwise(query.parts))
    headings = starts_in(symbols)

    def score(number: int) -> float:
        line = lines[number - 1]
        parts, wholes = split_terms(line)
        total = sum(weights[term] for term in sorted(weights.keys() & (parts + wholes))) + bonuses[number]
        total += len(neighbours.intersection(pairwise(parts)))
        return total * (_IMPORT if number in imports else _HEADING if number in headings else 1)

    best = max(bonuses, key=score, default=symbols[0].start if symbols else 1)
    return _member_line(lines, symbols, best, weights) or best


def _member_line(lines: Sequence[str], symbols: Sequence[Symbol], line: int, weights: Mapping[str, float]) -> int:
    """If the line opens a type, that of the member whose name says most of the rest of the query. Otherwise 0."""
    owner = definition_at(symbols, line)
    if owner is None or not owner.symbol.members or line_of(owner, lines) != line:
        return 0
    rest = weights.keys() - split_terms(owner.symbol.name)[0]

    def merit(member: Symbol) -> float:
        parts = set(split_terms(member.name)[0])
        return sum(weights[term] for term in sorted(rest & parts)) * len(rest & parts) / max(len(parts), 1)

    member = max(owner.symbol.members, key=merit)
    return line_of(Definition((*owner.names, member.name), member), lines) if merit(member) else 0


def _likely_lines(file: File, lines: Sequence[str], ranking: Ranking, imports: Set[int]) -> dict[int, float]:
    """The lines that look best by their letters, which is far quicker than by their terms, each with a small bonus.

    Imports are among them only if no other line is.
    """
    # A stem may end in an `i` that stands for a `y`.
    needles = [(term.removesuffix("i") or term, weight) for term, weight in ranking.weights.items()]
    rough: dict[int, float] = {}
    for read, place in enumerate(ranking.best_passages(file)[:_MOST_PASSAGES_READ]):
        if read >= _PASSAGES_READ and rough.keys() - imports:
            break
        start = (place - 1) * PASSAGE_LINES
        passage = "\n".join(lines[start : start + PASSAGE_LINES])
        passage = (passage if passage.isascii() else _as_terms(passage)).lower().replace("_", "")
        present = [(needle, weight) for needle, weight in needles if needle in passage]
        for number, line in enumerate(passage.split("\n"), start + 1):
            for needle, weight in present:
                if needle in line:
                    rough[number] = rough.get(number, 0) + weight
    rough = {number: weight for number, weight in rough.items() if number not in imports} or rough
    return {number: rough[number] / 10 for number in sorted(rough, key=lambda each: -rough[each])[:_LINES_READ]}


def _as_terms(passage: str) -> str:
    return "\n".join(line if line.isascii() else " ".join(terms_in(line)) for line in passage.split("\n"))


def _snippet_of(line: str, query: Query) -> str:
    """The line, or of a long one the part where the match begins."""
    if len(line.encode()) <= _SNIPPET_BYTES:
        return line
    matches = (line.find(word) for word in words_in(line) if not query.terms.keys().isdisjoint(terms_of(word)[0]))
    match = line.find(query.message) if query.message in line else next(matches, 0)
    start = max(0, match - _LEAD_CHARACTERS)
    return clip(f"…{line[start:]}" if start else line, _SNIPPET_BYTES)
