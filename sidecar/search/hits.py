"""Turns a ranking into hits, each with its best line. A definition or a quoted message that is certain goes first."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice, pairwise

from sidecar.api.search import Hit
from sidecar.brains.index.entry import Entry
from sidecar.search.definitions import closeness, definitions_named, line_of, starts_in, title_at
from sidecar.search.files import File, FileRole, Files, Label
from sidecar.search.indexer import PASSAGE_LINES, Indexer
from sidecar.search.query import Query
from sidecar.search.ranking import Ranking
from sidecar.search.terms import split_terms, terms_in, terms_of, words_in
from sidecar.store.code_index import CodeIndex
from sidecar.syntax.resolver import name_of
from sidecar.text import clip, one_line

_SNIPPET_BYTES = 160
_LEAD_CHARACTERS = 30
_PASSAGES_READ = 2
_LINES_READ = 5
_HEADING = 1.5
_IMPORT = 0.25
_IMPORT_LINE = re.compile(r"\s*(?:import|from \S+ import|use|using|package|#include|require)\b")
# Between two words of a message: punctuation, or the end of one string literal and the start of the next.
_GAP = re.compile(r"""(\W*)(?:[frb]["']\W*)?""")
_QUOTES = ('"', "'", "`")
_FEW_WORDS = 3
_WORDS_OF_A_SENTENCE = 6
_MOST_DEFINITIONS = 40
_MOST_QUOTATIONS = 10
# The runs that span the end of a passage are not in the index.
_RUNS_LOST_AT_A_BREAK = 3

Lines = Callable[[str], Sequence[str]]


@dataclass(frozen=True, slots=True)
class Quotation:
    line: int
    is_string: bool


def quotation_in(lines: Sequence[str], message: str) -> Quotation | None:
    """Where `message` starts, even if it goes on over several lines.

    A few words count only if they open a string, and outside a string only a whole sentence does.
    """
    words = words_in(message)
    is_short = len(words) <= _FEW_WORDS and message.isascii()
    text = "\n".join(lines)
    if not all(word in text for word in words):
        return None
    found = None
    for start in _starts_of([message] if is_short else words, text):
        lead = text[text.rfind("\n", 0, start) + 1 : start]
        line = text.count("\n", 0, start) + 1
        if lead.endswith(_QUOTES) if is_short else any(quote in lead for quote in _QUOTES):
            return Quotation(line, is_string=True)
        if len(words) >= _WORDS_OF_A_SENTENCE:
            found = found or Quotation(line, is_string=False)
    return found


def _starts_of(words: Sequence[str], text: str) -> Iterator[int]:
    """Where the words follow one another with only gaps between. Compiling a pattern for them would take longer."""
    start = text.find(words[0])
    while start >= 0:
        if _go_on(words[1:], text, start + len(words[0])):
            yield start
        start = text.find(words[0], start + len(words[0]))


def _go_on(words: Sequence[str], text: str, end: int) -> bool:
    for word in words:
        gap = _GAP.match(text, end)
        start = next((at for at in (gap.end(), gap.end(1)) if text.startswith(word, at)), None) if gap else None
        if start is None:
            return False
        end = start + len(word)
    return True


def best_line(file: File, lines: Sequence[str], query: Query, ranking: Ranking) -> int:
    """The line that says most of the query, of those in the best passages and those that define a name in it."""
    symbols = file.entry.facts.symbols
    weights = ranking.weights
    bonuses = _likely_lines(file, lines, ranking)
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
        return total * (_IMPORT if _IMPORT_LINE.match(line) else _HEADING if number in headings else 1)

    return max(bonuses, key=score, default=symbols[0].start if symbols else 1)


def _likely_lines(file: File, lines: Sequence[str], ranking: Ranking) -> dict[int, float]:
    """The lines that look best by their letters, which is far quicker than by their terms, each with a small bonus."""
    # A stem may end in an `i` that stands for a `y`.
    needles = [(term.removesuffix("i") or term, weight) for term, weight in ranking.weights.items()]
    rough: dict[int, float] = {}
    for row in ranking.best_rows(file)[:_PASSAGES_READ]:
        start = (row - 1) * PASSAGE_LINES
        passage = "\n".join(lines[start : start + PASSAGE_LINES])
        passage = (passage if passage.isascii() else _as_terms(passage)).lower().replace("_", "")
        present = [(needle, weight) for needle, weight in needles if needle in passage]
        for number, line in enumerate(passage.split("\n"), start + 1):
            for needle, weight in present:
                if needle in line:
                    rough[number] = rough.get(number, 0) + weight
    return {number: rough[number] / 10 for number in sorted(rough, key=lambda each: -rough[each])[:_LINES_READ]}


def _as_terms(passage: str) -> str:
    return "\n".join(line if line.isascii() else " ".join(terms_in(line)) for line in passage.split("\n"))


def snippet_of(line: str, query: Query) -> str:
    """The line, or of a long one the part where the match begins."""
    if len(line.encode()) <= _SNIPPET_BYTES:
        return line
    matches = (line.find(word) for word in words_in(line) if not query.terms.keys().isdisjoint(terms_of(word)[0]))
    match = line.find(query.message) if query.message in line else next(matches, 0)
    start = max(0, match - _LEAD_CHARACTERS)
    return clip(f"…{line[start:]}" if start else line, _SNIPPET_BYTES)


def find(index: CodeIndex, indexer: Indexer, query: Query, prefix: str, limit: int) -> list[Hit]:
    """The best files whose paths start with `prefix`, a hit for each."""
    by_path = indexer.files.by_path
    lines = cache(lambda path: indexer.lines_of(by_path[path].entry))
    if not query.terms:
        return list(islice(_scan(indexer, query, prefix), limit))
    ranking = Ranking(index, indexer.files, query)
    files = ranking.matching()
    if prefix:
        files = [file for file in files if file.entry.path.startswith(prefix)]
    named = islice(ranking.best_first(_files_named(indexer.files, query, prefix)), limit)
    certain = {file.entry.path: 1 for file in named} | _definitions(files, query, ranking, lines)
    certain = certain or _quotations(files, query, ranking, lines)
    others = (file.entry.path for file in ranking.best_first(files) if file.entry.path not in certain)
    hits = []
    for path in islice(filter(lines, chain(certain, others)), limit):
        line = certain.get(path) or best_line(by_path[path], lines(path), query, ranking)
        hits.append(_hit(by_path[path].entry, lines(path), line, query))
    return hits


def _files_named(files: Files, query: Query, prefix: str) -> list[File]:
    """For a query that is a file's name or path."""
    paths = files.labelled(Label.NAME, name_of(query.text))
    return [files.by_path[path] for path in paths if f"/{path}".endswith(f"/{query.text}") and path.startswith(prefix)]


def _definitions(files: Sequence[File], query: Query, ranking: Ranking, lines: Lines) -> dict[str, int]:
    """For a query that is only a name: the files that define it and their lines, the closest spelling first."""
    names = query.symbol
    if not names:
        return {}
    defining = list(ranking.best_first(file for file in files if names[-1:] in ranking.names_defined_in(file)))
    defining.sort(key=lambda file: names[-2:] not in ranking.names_defined_in(file))
    if len(names) == 1 and names[0].isalpha() and names[0].islower() and any(map(_is_product, files)):
        # A test's variable called `cache` is not what someone who asks for the cache is after.
        defining = [file for file in defining if _is_product(file) or _has_a_body(file, names)]
    found = []
    for file in defining[:_MOST_DEFINITIONS]:
        for definition in definitions_named(file.entry.facts.symbols, names)[:1]:
            is_spelt_so, has_owner, is_proper = closeness(definition, names)
            is_outermost = len(definition.names) == 1
            fit = (is_proper, is_spelt_so, has_owner and not is_outermost, _is_product(file), is_outermost)
            found.append((fit, file.entry.path, definition))
    found.sort(key=lambda each: each[0], reverse=True)
    return {path: line_of(definition, lines(path)) for _, path, definition in found}


def _is_product(file: File) -> bool:
    return file.role is FileRole.PRODUCT


def _has_a_body(file: File, names: Sequence[str]) -> bool:
    return any(each.symbol.end > each.symbol.start for each in definitions_named(file.entry.facts.symbols, names))


def _quotations(files: Sequence[File], query: Query, ranking: Ranking, lines: Lines) -> dict[str, int]:
    """The files that hold the query word for word, and those lines: in a string first, then in a comment."""
    if len(words_in(query.message)) < 2 and (query.message.isascii() or len(query.parts) < 2):
        return {}
    runs = len(query.runs)
    if runs:
        files = [file for file in files if file.content.id in ranking.runs]
    quoting = [file for file in files if ranking.runs[file.content.id] >= runs - _RUNS_LOST_AT_A_BREAK]
    # A test spells out the whole of a message that the code builds from pieces.
    if any(_is_product(file) and 3 * ranking.runs[file.content.id] >= runs for file in files):
        quoting = list(filter(_is_product, quoting))
    paths = [file.entry.path for file in islice(ranking.best_first(quoting), _MOST_QUOTATIONS)]
    found = {path: place for path in paths if (place := quotation_in(lines(path), query.message))}
    return {path: found[path].line for path in sorted(found, key=lambda path: not found[path].is_string)}


def _scan(indexer: Indexer, query: Query, prefix: str) -> Iterator[Hit]:
    """For a query with no word in it, such as an operator, which the index knows nothing of."""
    files = [file for path, file in sorted(indexer.files.by_path.items()) if path.startswith(prefix)]
    for file in sorted(files, key=lambda file: not _is_product(file)):
        lines = indexer.lines_of(file.entry)
        if number := next((number for number, line in enumerate(lines, 1) if query.text in line), 0):
            yield _hit(file.entry, lines, number, query)


def _hit(entry: Entry, lines: Sequence[str], number: int, query: Query) -> Hit:
    line = "".join(lines[number - 1 : number])
    return Hit(entry.path, number, title_at(entry.facts.symbols, number), snippet_of(one_line(line), query))
