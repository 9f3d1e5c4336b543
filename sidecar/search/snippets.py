"""Picks the line of a file that answers a query best, and the part of that line to show."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from sidecar.search.definitions import definitions_named, line_of, starts_in
from sidecar.search.files import File
from sidecar.search.indexer import PASSAGE_LINES
from sidecar.search.query import Query
from sidecar.search.ranking import Ranking
from sidecar.search.terms import split_terms, terms_in, terms_of, words_in
from sidecar.text import clip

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
