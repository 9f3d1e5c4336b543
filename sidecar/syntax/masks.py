"""Hides valid syntax from a grammar that lacks it. No byte moves, so the tree is read with the file's own text."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from tree_sitter import Node

from sidecar.syntax.parser import Grammar, Source

Mend = Callable[[str], str]

_WORD = re.compile(rb"""'[^']*+'|"[^"]*+"|([A-Za-z_\x80-\xff][\w\x80-\xff]*+)""")
_BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


def masking(*masks: tuple[str, str]) -> Mend:
    """Each mask is a pattern and the text that overwrites each of its groups, or the match if it has none.

    Spaces fill the rest, and line ends stay. A keyword that serves as a name needs only `_` over its first letter.
    """

    def mend(text: str) -> str:
        data = text.encode(errors="replace")
        for pattern, cover in masks:
            data = re.sub(pattern.encode(), partial(_covered, cover.encode()), data)
        return data.decode(errors="replace")

    return mend


def _covered(cover: bytes, match: re.Match[bytes]) -> bytes:
    data = bytearray(match[0])
    for group in range(1, match.re.groups + 1) or [0]:
        if (old := match[group]) and len(cover) <= len(old) and b"\n" not in old[: len(cover)]:
            start = match.start(group) - match.start()
            data[start : start + len(old)] = cover + old[len(cover) :].translate(_BLANKS)
    return bytes(data)


def blanked(data: bytes, spans: Iterable[tuple[int, int]]) -> bytes:
    result = bytearray(data)
    for start, end in spans:
        result[start:end] = data[start:end].translate(_BLANKS)
    return bytes(result)


def parse_mended(grammar: Grammar, text: str, mend: Mend | None) -> Source:
    """The file's tree. If it has errors, their lines are mended; if that is not enough, all lines are."""
    source = grammar.parse(text)
    if mend is None or not source.root.has_error or not source.complete:
        return source
    written = source.data
    mended = mend(written.decode()).encode()
    local = bytearray(written)
    for start, end in _lines_with_errors(source):
        local[start:end] = mended[start:end]
    for data in dict.fromkeys((bytes(local), mended)):
        if data != written and source.root.has_error:
            attempt = replace(grammar.parse(data.decode(errors="replace")), data=written, written=text, masked=data)
            source = min(attempt, source, key=unread)
    return source


def hidden_words(source: Source) -> Iterator[tuple[int, int, int, str]]:
    """The row, column and byte of each word that a mask kept from the parser, and the word. Strings are left out."""
    start = 0
    lines = zip(source.data.split(b"\n"), source.masked.split(b"\n"), strict=True) if source.masked else ()
    for row, (line, seen) in enumerate(lines):
        for word in _WORD.finditer(line) if line != seen else ():
            if word[1] and not seen[word.start() + 1 : word.end()].strip() and seen[word.start()] != word[1][0]:
                yield row, word.start(), start + word.start(), word[1].decode(errors="replace")
        start += len(line) + 1


def unread(source: Source) -> int:
    """Roughly, the number of bytes that the parser made no sense of."""
    errors = errors_in(source.root) if source.root.has_error else ()
    return len(source.data) - source.root.end_byte + sum(1 + each.end_byte - each.start_byte for each in errors)


def _lines_with_errors(source: Source) -> Iterator[tuple[int, int]]:
    end = 0
    for node in errors_in(source.root):
        if node.end_byte > end or not end:
            start = source.data.rfind(b"\n", end, node.start_byte) + 1 or end
            end = max(source.data.find(b"\n", node.end_byte), node.end_byte)
            yield start, end


def errors_in(root: Node) -> Iterator[Node]:
    """In order, the outermost stretches that the parser skipped, and the tokens that it made up."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node.is_error or not (inner := [child for child in node.children if child.has_error]):
            yield node
        else:
            waiting += reversed(inner)
