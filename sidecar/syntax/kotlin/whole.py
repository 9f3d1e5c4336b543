"""Parses a Kotlin file with its functions' bodies, and blanks out only what the grammar cannot read.

No byte moves, so the tree is read with the file's own text.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sidecar.syntax.kotlin.outline import outline_edits
from sidecar.syntax.parser import Grammar, Source

# The grammar takes these for comparisons when the call has at most one argument.
_TYPE_ARGUMENTS = re.compile(rb"(?<=\w)<[\w., ?*<>]{1,200}>(?= ?[({]|::)")
# It takes `in1` for a keyword, and `open(…)` for a modifier.
_MISREAD_WORDS = re.compile(rb"\b(?:(?:in|is|as)(?=[\d_])|open(?=\())")
_ANNOTATED = re.compile(rb"@[^@{}]{0,400}?\s(class|interface|object|fun|val|var|typealias)\s")
_VISIBLE = re.compile(rb"[^\n]")

_Span = tuple[int, int]


@dataclass(frozen=True, slots=True)
class MendedSource(Source):
    """`blanked` has the first and last bytes of each stretch that the tree lacks."""

    blanked: Sequence[_Span] = ()


def whole(grammar: Grammar, text: str) -> Source:
    source = written = grammar.parse(text)
    blanked = list(_misread_type_arguments(source))
    data = bytearray(source.data)
    if source.root.has_error or _has_misread_declaration(source):
        data = bytearray(_MISREAD_WORDS.sub(lambda word: b"x" * len(word[0]), data))
        blanked += _apply_outline(grammar, text, data)
    for start, end in blanked:
        if data[start:end] == written.data[start:end]:
            data[start:end] = _VISIBLE.sub(b" ", data[start:end])
    if data != written.data:
        source = grammar.parse(data.decode(errors="replace"))
    return MendedSource(written.data, source.root, grammar, source.complete, blanked=blanked)


def _misread_type_arguments(source: Source) -> Iterator[_Span]:
    for match in source.matches(_TYPE_ARGUMENTS):
        around = source.root.named_descendant_for_byte_range(match.start(), match.start() + 1)
        if around is not None and around.type == "binary_expression":
            yield match.span()


def _has_misread_declaration(source: Source) -> bool:
    """The grammar takes some annotated declarations for expressions."""
    nodes = (source.root.named_descendant_for_byte_range(*each.span(1)) for each in source.matches(_ANNOTATED))
    return any(node is not None and node.type == "identifier" for node in nodes)


def _apply_outline(grammar: Grammar, text: str, data: bytearray) -> Iterator[_Span]:
    """Makes each of the outline's edits that fits in its place, but keeps the strings, and the bodies that parse."""
    position = byte = 0
    for start, end, replacement in outline_edits(text):
        byte += len(text[position:start].encode(errors="replace"))
        position, first, last = start, byte, byte + len(text[start:end].encode(errors="replace"))
        old, new = bytes(data[first:last]), replacement.strip().replace("\n", "").encode(errors="replace")
        if new == b";}":
            data[first - 1 : first] = data[first - 1 : first].replace(b" ", b";")
        elif new == b"{}":
            if grammar.parse("f " + old.decode(errors="replace")).root.has_error:
                data[first + 1 : last - 1] = _VISIBLE.sub(b" ", old[1:-1])
                yield first, last
        elif not new.startswith(b'"') and (padded := _padded(old, new)):
            data[first:last] = padded
            yield first + (len(new) - 1 if new.endswith(b"(") else 0), last


def _padded(old: bytes, new: bytes) -> bytes | None:
    """`new` with the length and the line ends of `old`. A constructor's parenthesis may need a line end's place."""
    blank = _VISIBLE.sub(b" ", old)
    if b"\n" not in old[: len(new)]:
        return new + blank[len(new) :] if len(new) <= len(old) else None
    room = blank.find(b" ", len(new))
    return new + blank[len(new) : room] + b"\n" + blank[room + 1 :] if new.endswith(b"(") and room > 0 else None
