"""Turns a file, or its prose, into a document of the code index. Documents are named by their content."""

import hashlib
import re
from itertools import filterfalse

from sidecar.brains.index.entry import Entry
from sidecar.brains.index.read_source import SourceFile
from sidecar.search.definitions import definitions_in, owners_of_lines
from sidecar.search.headings import sections_in
from sidecar.search.terms import terms_in
from sidecar.store.code_index import HEADING, PASSAGE_LINES, Corpus, NewDocument
from sidecar.syntax.registry import name_key

_BRANCH = re.compile(r"\b(?:if|for|while|match|switch)\b")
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
    rows = {place: terms_in("\n".join(piece)) for place, piece in pieces.items()}
    if entry.is_doc:
        headings = "\n".join(section.name for section in sections_in(entry.path, lines))
        return NewDocument.of(key, Corpus.DOCS, {(HEADING, 0): terms_in(headings), **rows})
    names = sorted({name for definition in definitions_in(entry.facts.symbols) for name in definition.keys})
    branches = _BRANCH.findall("\n".join(filterfalse(_COMMENT_LINE.match, lines)))
    return NewDocument.of(key, Corpus.CODE, {(HEADING, 0): names, **rows}, len(branches))


def prose_document(entry: Entry) -> NewDocument:
    return NewDocument.of(keys_of(entry)[1], Corpus.CODE, {(HEADING, 0): terms_in(_prose_of(entry))})


def _prose_of(entry: Entry) -> str:
    return "\n".join([entry.prose.purpose, *entry.prose.gotchas, *entry.prose.conventions]) if entry.prose else ""
