"""Turns a file, or its prose, into a document of the code index. Documents are named by their content."""

import hashlib
import re
from collections.abc import Iterable
from itertools import chain

from sidecar.brains.index.entry import Entry
from sidecar.brains.index.read_source import SourceFile
from sidecar.search.definitions import definitions_in, owners_of_lines
from sidecar.search.headings import sections_in
from sidecar.search.terms import spaced_terms, words_in
from sidecar.store.code_index import HEADING, PASSAGE_LINES, Corpus, NewDocument
from sidecar.syntax.registry import name_key

_BRANCHES = frozenset({"if", "for", "while", "match", "switch"})
_COMMENT_LINE = re.compile(r"\s*(?:#(?!\[)|//|/?\*)")


def keys_of(entry: Entry) -> list[str]:
    """The key of its content, and of its prose if it has any."""
    content = f"{entry.digest}{name_key(entry.path)} {entry.facts_version}"
    return (
        [content, hashlib.sha256(_prose_of(entry).encode(errors="replace")).hexdigest()] if entry.prose else [content]
    )


def content_document(entry: Entry, source: SourceFile) -> NewDocument:
    key, lines = keys_of(entry)[0], source.text.split("\n")
    pieces: dict[tuple[int, int], list[str]] = {}
    for at, owner in enumerate(owners_of_lines(entry.facts.symbols, len(lines))):
        pieces.setdefault((1 + at // PASSAGE_LINES, owner), []).append(lines[at])
    words = {place: words_in("\n".join(piece)) for place, piece in pieces.items()}
    rows = {place: spaced_terms(each) for place, each in words.items()}
    if entry.is_doc:
        headings = "\n".join(section.name for section in sections_in(entry.path, lines))
        return NewDocument.of(key, Corpus.DOCS, {(HEADING, 0): spaced_terms(words_in(headings)), **rows})
    names = sorted({name for definition in definitions_in(entry.facts.symbols) for name in definition.keys})
    comments = words_in("\n".join(filter(_COMMENT_LINE.match, lines)))
    branches = _branches_among(chain.from_iterable(words.values())) - _branches_among(comments)
    return NewDocument.of(key, Corpus.CODE, {(HEADING, 0): " ".join([*names, ""]), **rows}, branches)


def prose_document(entry: Entry) -> NewDocument:
    return NewDocument.of(keys_of(entry)[1], Corpus.CODE, {(HEADING, 0): spaced_terms(words_in(_prose_of(entry)))})


def _branches_among(words: Iterable[str]) -> int:
    return len(list(filter(_BRANCHES.__contains__, words)))


def _prose_of(entry: Entry) -> str:
    return "\n".join([entry.prose.purpose, *entry.prose.gotchas, *entry.prose.conventions]) if entry.prose else ""
