"""Turns code and questions alike into terms, so that `parseHTTPHeaders`, `parse_http_header` and "parsing" meet.

A term is made of letters and digits alone. Changing what any text gives needs a new version of the code index.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from sidecar.stemming import stem
from sidecar.text import ascii_words

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, where spaces do not mark the words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
_WORD = re.compile(rf"[{_UNSPACED}]+|[^\W{_UNSPACED}]+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+|\d+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_ESCAPE = re.compile(r"\\[nrt]")
_LONGEST_WORD = 100


def words_in(text: str) -> list[str]:
    """Words and identifiers as they are spelt."""
    plain = text if text.isascii() else unicodedata.normalize("NFKC", text)
    return (ascii_words if plain.isascii() else _WORD.findall)(_ESCAPE.sub(" ", plain))


def parts_in(text: str) -> list[str]:
    """The terms of `text` in their order, with each identifier split into its words."""
    return [part for word in words_in(text) for part in terms_of(word)[0]]


def terms_in(text: str) -> list[str]:
    """The parts of `text` in their order, and after them each split identifier as one term."""
    parts, wholes = split_terms(text)
    return parts + wholes


def whole_terms(names: Iterable[str]) -> set[str]:
    """The most telling terms that every text with those names has."""
    split = (terms_of(word) for name in names for word in words_in(name))
    return {term for parts, wholes in split for term in wholes or parts}


def split_terms(text: str) -> tuple[list[str], list[str]]:
    parts: list[str] = []
    wholes: list[str] = []
    for own_parts, own_wholes in map(terms_of, words_in(text)):
        parts += own_parts
        wholes += own_wholes
    return parts, wholes


@lru_cache(maxsize=8192)
def terms_of(word: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The parts of one word, and its other forms. Unspaced text has characters for parts, and their pairs."""
    if _IS_UNSPACED.match(word):
        return tuple(word), tuple(word[start : start + 2] for start in range(len(word) - 1))
    if len(word) > _LONGEST_WORD:
        return (), ()
    if not word.isascii():
        word = _ACCENTS.sub("", unicodedata.normalize("NFD", word))
    parts = [part.casefold() for part in _PART.findall(word)]
    return tuple(map(stem, parts)), (stem("".join(parts)),) if len(parts) > 1 else ()
