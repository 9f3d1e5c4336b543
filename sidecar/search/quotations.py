"""Finds a message: where it stands word for word, or else where code builds it from a template and values."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache
from itertools import chain, islice

from sidecar.search.files import File
from sidecar.search.hits import Matches
from sidecar.search.terms import parts_in, words_in

# Between two words of a message: punctuation, or the end of one string literal and the start of the next.
_GAP = re.compile(r"""(\W*)(?:(?:[frb]["']|(?<=\\)[nrt])\W*)?""")
_QUOTES = ('"', "'", "`")
_STRING = re.compile(r""""([^"\n]*)"|'([^'\n]*)'|`([^`\n]*)`""")
_PLACEHOLDER = re.compile(r"[$#]?\{[^{}]*\}|%(?:\(\w+\))?[-+#.\d]*[a-zA-Z]|\$\w+")
_JOINED = re.compile(r"""["'] *(?:\+|<<|\. )|(?:\+|<<| \.) *["']""")
_FEW_WORDS = 3
_WORDS_OF_A_SENTENCE = 6
_MOST_READ = 10
_MOST_TERMS = 24
_MOST_TEMPLATES_READ = 5
# How many lines away from the best line a template may reach.
_REACH = 2
# The share of a message's words that a whole template must explain, and that a part of one must.
_LEAST_OF_A_WHOLE = 0.3
_LEAST_OF_A_PART = 0.6
# The runs that span the end of a passage are not in the index.
_RUNS_LOST_AT_A_BREAK = 3


@dataclass(frozen=True, slots=True)
class Quotation:
    """`lines` are where the message starts, those in a string first."""

    file: File
    lines: Sequence[int]
    is_string: bool


def likely_quotations(matches: Matches) -> list[Quotation]:
    """For a query that may or may not be a message.

    A few words count only if they open a string, and outside a string only a whole sentence does.
    """
    query = matches.query
    if len(words_in(query.message)) < 2 and (query.message.isascii() or len(query.parts) < 2):
        return []
    read = islice(_likely_holders(matches), _MOST_READ)
    found = filter(None, (_likely_in(file, "\n".join(matches.lines(file)), query.message) for file in read))
    return sorted(found, key=lambda each: not each.is_string)


def _likely_holders(matches: Matches) -> Iterator[File]:
    """Best first. Short runs cost in proportion to the index, so they settle only what the halves cannot."""
    runs = matches.query.runs
    if not runs:
        yield from matches.ranking.best_first([file for file in matches.files if file.is_product] or matches.files)
        return
    counts = cache(lambda: Counter(chain.from_iterable(map(matches.with_phrase, runs))))

    def has_pieces(file: File) -> bool:
        return file.is_product and 3 * counts()[file.content.id] >= len(runs)

    whole, cut = _holding_halves(matches)
    # A test spells out the whole of a message that the code builds from pieces.
    if not all(file.is_product for file in (*whole, *cut)) and (
        any(file.is_product for file in whole) or any(map(has_pieces, matches.with_content(counts())))
    ):
        whole, cut = ([file for file in files if file.is_product] for files in (whole, cut))
    yield from matches.exact_ranking.best_first(whole)
    if len(whole) + len(cut) > _MOST_READ:
        cut = [file for file in cut if counts()[file.content.id] >= len(runs) - _RUNS_LOST_AT_A_BREAK]
    yield from matches.exact_ranking.best_first(cut)


def _holding_halves(matches: Matches) -> tuple[list[File], list[File]]:
    """The files with both halves of the message, and those with one, or with its middle.

    The end of a passage may cut a half, and the message's own ends may be cut from longer words.
    """
    parts = parts_in(matches.query.message)[:_MOST_TERMS]
    size = max(len(matches.query.runs[0]), len(parts) // 2)
    holding = cache(lambda start: matches.with_phrase(parts[start : start + size]))
    last = len(parts) - size
    whole = holding(0) & holding(last)
    cut = (holding(0) | holding(last) | (set() if whole else holding(last // 2))) - whole
    return matches.with_content(whole), matches.with_content(cut)


def quotations(matches: Matches, limit: int) -> tuple[list[Quotation], int]:
    """Wherever the message stands, in any case; and how many more files have its words in that order."""
    message = matches.query.message
    parts = parts_in(message)[:_MOST_TERMS]
    # Its ends may be cut from longer words.
    inner = parts[1:-1] if len(parts) > _FEW_WORDS else parts
    phrased = matches.with_phrase(inner)
    holding = list(matches.exact_ranking.best_first(matches.holding(set(inner))))
    holding.sort(key=lambda file: not file.is_product)
    sure = [file for file in holding if file.content.id in phrased]
    # A phrase that spans two passages is not in the index.
    unsure = [file for file in holding if file.content.id not in phrased][:_MOST_READ]
    words = words_in(message.lower())
    found: list[Quotation] = []
    for read, file in enumerate(chain(sure, unsure)):
        if len(found) == limit:
            return found, len(sure[read:])
        text = "\n".join(matches.lines(file)).lower()
        if quotation := _quotation(file, {line: _has_a_quote(lead) for line, lead in _places(words, text)}):
            found.append(quotation)
    return sorted(found, key=lambda each: (not each.file.is_product, not each.is_string)), 0


def templates(matches: Matches) -> list[Quotation]:
    """The lines that give the message once values are filled in."""
    words = words_in(matches.query.message.lower())
    files = [file for file in matches.files if file.is_product] or matches.files
    found = []
    for file in islice(filter(matches.lines, matches.ranking.best_first(files)), _MOST_TEMPLATES_READ):
        line, lines = matches.best_line(file), matches.lines(file)
        first = max(1, line - _REACH)
        if _builds("\n".join(lines[first - 1 : line + _REACH]), words):
            opening = (at for at in range(line, first - 1, -1) if words[0] in words_in(lines[at - 1].lower()))
            found.append(Quotation(file, [next(opening, line)], is_string=True))
    return found


def _builds(code: str, words: Sequence[str]) -> bool:
    """Whether the message has all the words of a template in `code`, or is mostly made of a stretch of one."""
    strings = ["".join(groups) for groups in _STRING.findall(code)]
    if not _JOINED.search(code) and not any(map(_PLACEHOLDER.search, strings)):
        return False
    for template in (*strings, " ".join(strings)):
        fixed = words_in(_PLACEHOLDER.sub(" ", template).lower())
        shared = sum(block.size for block in SequenceMatcher(None, words, fixed, autojunk=False).get_matching_blocks())
        if shared == len(fixed) and shared >= max(2, _LEAST_OF_A_WHOLE * len(words)):
            return True
        if shared > _FEW_WORDS and shared >= _LEAST_OF_A_PART * len(words):
            return True
    return False


def _likely_in(file: File, text: str, message: str) -> Quotation | None:
    words = words_in(message)
    is_short = len(words) <= _FEW_WORDS and message.isascii()
    places = _places([message] if is_short else words, text)
    in_string = {line: lead.endswith(_QUOTES) if is_short else _has_a_quote(lead) for line, lead in places}
    is_sentence = len(words) >= _WORDS_OF_A_SENTENCE
    return _quotation(file, {line: is_in for line, is_in in in_string.items() if is_in or is_sentence})


def _quotation(file: File, in_string: dict[int, bool]) -> Quotation | None:
    lines = sorted(in_string, key=lambda line: not in_string[line])
    return Quotation(file, lines, in_string[lines[0]]) if lines else None


def _has_a_quote(text: str) -> bool:
    return any(quote in text for quote in _QUOTES)


def _places(words: Sequence[str], text: str) -> Iterator[tuple[int, str]]:
    """Each line on which the words start, even if they go on over several, with the text that leads up to them."""
    line, end = 1, -1
    for start in _starts_of(words, text) if all(word in text for word in words) else ():
        if start > end:
            line += text.count("\n", max(0, end), start)
            end = text.find("\n", start) % (len(text) + 1)
            yield line, text[text.rfind("\n", 0, start) + 1 : start]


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
