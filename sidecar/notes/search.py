"""Turns notes and queries into the words of the full-text index, and picks the passage that a hit shows.

Case and accents are folded. Chinese and Japanese are indexed by character and asked for as phrases. No punctuation in
a query reaches FTS5, whose syntax it would be.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from sidecar.text import one_line, plain_lines

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0002ffff"
_CHARACTER = re.compile(f"[{_UNSPACED}]")
_WORD = re.compile(rf"[{_UNSPACED}]+|[^\W_{_UNSPACED}]+")
_LONG_WORD = re.compile(r"[^\W\d_]{5,40}")
_ACCENTS = re.compile("[\u0300-\u036f\xad]")
_PIECE = re.compile(r'["“„「«]([^"“”」»]+)["”“」»]|(\S+)')
# Not `stemming.stem`: this cuts German endings too, and what is left must be a part of the longer words to find.
_ENDING = re.compile(r"(?<=\w{4})(?:ing|ie[sd]|ern|e[dmnrs]|[esy])$")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
_MOST_TERMS = 32
_SHORTEST_PART = 4
_SNIPPET_CHARACTERS = 220


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()))


def indexed(text: str) -> str:
    folded = fold(text)
    return folded if folded.isascii() else _CHARACTER.sub(r" \g<0> ", folded)


def long_words(indexed_text: str) -> set[str]:
    """The words that may hold another one, as Datenbankverbindung holds Verbindung."""
    return set(_LONG_WORD.findall(indexed_text))


@dataclass(frozen=True)
class Term:
    """Words that must stand together. `spellings` has them as typed, and with ä and ae exchanged."""

    words: tuple[str, ...]
    spellings: tuple[str, ...]
    is_quoted: bool

    @property
    def stem(self) -> str | None:
        """What longer words and other forms of a single word would hold."""
        word = self.words[0]
        is_plain = len(self.words) == 1 and not self.is_quoted and not _CHARACTER.match(word)
        return _ENDING.sub("", word) if is_plain and len(word) >= _SHORTEST_PART else None

    def parts(self) -> Iterator[str]:
        """Its words, with a run of Chinese characters as overlapping pairs."""
        if self.is_quoted:
            yield from self.spellings
            return
        for word in self.words:
            is_run = _CHARACTER.match(word) and len(word) > 2
            yield from (word[start : start + 2] for start in range(len(word) - 1)) if is_run else [word]


@dataclass(frozen=True)
class NoteQuery:
    terms: tuple[Term, ...]

    @classmethod
    def parse(cls, text: str) -> "NoteQuery":
        pieces = _PIECE.findall(unicodedata.normalize("NFC", text))
        terms = (_term(quoted or loose, bool(quoted)) for quoted, loose in pieces)
        return cls(tuple(islice((term for term in terms if term.words), _MOST_TERMS)))

    def exactly(self) -> str:
        """Every term. A note that has them side by side scores higher."""
        every = " AND ".join(_any_of(term.spellings) for term in self.terms)
        side_by_side = _any_of([" ".join(term.spellings[0] for term in self.terms)])
        return f"({every}) OR {side_by_side}" if len(self.terms) > 1 else every

    def widely(self, words_holding: Callable[[str], list[str]]) -> str:
        """Every term, in another form or inside a longer word."""
        choices = (
            [*each.spellings, *([each.stem, *words_holding(each.stem)] if each.stem else ())] for each in self.terms
        )
        return " AND ".join(map(_any_of, choices))

    def partly(self) -> str:
        return _any_of(islice((part for term in self.terms for part in term.parts()), 4 * _MOST_TERMS))

    def passage(self, text: str) -> tuple[int, str]:
        """How often the note mentions the query, and the line that has most of it."""
        text = plain_lines(text)
        folded = fold(text)
        whole = [spelling for term in self.terms for spelling in ([term.stem] if term.stem else ()) or term.spellings]
        loose = [each for term in self.terms for each in (*term.spellings, *term.parts())]
        matches = list(_pattern(whole).finditer(folded)) or list(_pattern(loose).finditer(folded))
        by_line: dict[int, list[re.Match[str]]] = {}
        for match in matches[:500]:
            by_line.setdefault(folded.rfind("\n", 0, match.start()) + 1, []).append(match)
        if not by_line:
            return 1, one_line(text[:_SNIPPET_CHARACTERS])
        start = max(by_line, key=lambda at: (len({each[0] for each in by_line[at]}), folded[at] != "#"))
        lines = text.split("\n", folded.count("\n", 0, start))
        return len(matches), _around(lines[-1], by_line[start][0].start() - start)


def _term(text: str, is_quoted: bool) -> Term:
    words = _WORD.findall(fold(text))[:_MOST_TERMS]
    typed = " ".join(words)
    spelt_out = " ".join(_WORD.findall(fold(text.lower().translate(_UMLAUTS)))[:_MOST_TERMS])
    contracted = re.sub(r"(?<=[^aeq][aou])e(?=\w\w)|(?<=^[aou])e(?=\w\w)", "", typed)
    return Term(tuple(words), tuple(dict.fromkeys([typed, spelt_out, contracted])), is_quoted)


def _any_of(phrases: Iterable[str]) -> str:
    return "(" + " OR ".join(f'"{indexed(phrase)}"' for phrase in dict.fromkeys(phrases)) + ")"


def _pattern(phrases: list[str]) -> re.Pattern[str]:
    """A short word counts only where it stands alone."""
    choices = (
        rf"(?<![a-z0-9]){phrase}(?![a-z0-9])" if len(phrase) < _SHORTEST_PART else phrase.replace(" ", r"[\W_]*")
        for phrase in sorted(set(phrases), key=lambda phrase: (-len(phrase), phrase))
    )
    return re.compile("|".join(choices))


def _around(text: str, position: int) -> str:
    """A snippet from the line that `text` starts with."""
    start = max(0, position - _SNIPPET_CHARACTERS // 3)
    start = text.find(" ", start, position) + 1 or start if start else 0
    passage = text[start : start + _SNIPPET_CHARACTERS + 1]
    line, ended, _ = passage.partition("\n")
    is_cut = not ended and len(passage) > _SNIPPET_CHARACTERS
    return ("…" if start else "") + one_line(line) + ("…" if is_cut else "")
