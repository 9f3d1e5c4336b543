"""Builds a shape from a file's pieces, or from text that no grammar explains. Each line is in exactly one unit."""

import hashlib
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from sidecar.syntax.facts import Shape, Unit

IMPORTS = "(imports)"
STATEMENTS = "(statements)"

# Containers nested deeper than this are not taken apart.
MAX_NESTING = 8
MIN_LINES = 8
MAX_LINES = 80

# About one in this many of the lines that could start a block does.
_ODDS = 12
_BLANK = " \t\r\f"


@dataclass(frozen=True, slots=True)
class Piece:
    """A stretch of a file that ends on line `end` and starts after the piece before it. Those of one name form a unit.

    `code` is a digest. The `words` of its comments are kept apart, since formatters move comments between pieces.
    """

    name: str
    start: int
    end: int
    code: str
    words: tuple[str, ...] = ()


def digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="surrogatepass")).hexdigest()


def split_text(text: str) -> list[str]:
    """The text's lines without their ends. Only a line feed ends a line."""
    return text.removesuffix("\n").split("\n") if text else []


def qualified(owner: str, name: str) -> str:
    """A unit's name inside a class or the like. What has no name there belongs to the class's own unit."""
    if owner and name:
        return f"{owner}.{name}"
    return owner or name or STATEMENTS


def assemble(language: str, pieces: Sequence[Piece], line_count: int) -> Shape:
    """Lines between pieces go with the next one. A piece also counts for the unit that has its first line."""
    fingerprint = digest([language, *_content(pieces)])
    if not line_count:
        return Shape(fingerprint, ())

    members: dict[str, list[Piece]] = {}
    spans: dict[str, list[tuple[int, int]]] = {}
    owner = STATEMENTS
    taken = 0
    for piece in pieces:
        if piece.start <= taken:
            members[owner].append(piece)
        if piece.end > taken and taken < line_count:
            owner = piece.name
            members.setdefault(owner, []).append(piece)
            taken = _extend(spans.setdefault(owner, []), taken + 1, min(piece.end, line_count))
    if taken < line_count:
        _extend(spans.setdefault(owner, []), taken + 1, line_count)

    units = (Unit(name, digest(_content(members.get(name, []))), tuple(owned)) for name, owned in spans.items())
    return Shape(fingerprint, tuple(units))


def _content(pieces: Sequence[Piece]) -> list[str]:
    return [piece.code for piece in pieces if piece.code] + [word for piece in pieces for word in piece.words]


def _extend(spans: list[tuple[int, int]], start: int, end: int) -> int:
    if spans and spans[-1][1] == start - 1:
        start = spans.pop()[0]
    spans.append((start, end))
    return end


def nested_lines(lines: Iterable[str]) -> Iterator[tuple[int, str, str]]:
    """For each line that is not blank: its number, its nesting and its text."""
    widths: list[int] = [0]
    for number, line in enumerate(lines, 1):
        text = line.strip(_BLANK)
        if not text:
            continue
        width = len(line[: len(line) - len(line.lstrip(_BLANK))].expandtabs())
        closes = width < widths[-1]
        while width < widths[-1]:
            widths.pop()
        opens = width > widths[-1]
        if opens:
            widths.append(width)

        # A line that goes back to no earlier indent is neither inside the block that it left nor level with it.
        yield number, f"{len(widths)}{'+' if closes and opens else ''}", text


def plain_pieces(lines: Iterable[str]) -> list[Piece]:
    """Blocks that start at lines chosen by their own text, so that an edit moves no distant boundary."""
    blocks: list[list[tuple[int, str, str]]] = []
    for line in nested_lines(lines):
        if not blocks or len(blocks[-1]) >= MAX_LINES or (len(blocks[-1]) >= MIN_LINES and _starts_block(line[2])):
            blocks.append([])
        blocks[-1].append(line)

    pieces = []
    seen: Counter[str] = Counter()
    for block in blocks:
        start, _, text = block[0]
        name = text[:48]
        seen[name] += 1
        code = digest(f"{nesting} {text}" for _, nesting, text in block)
        pieces.append(Piece(f"block {seen[name]} at {name}", start, block[-1][0], code))
    return pieces


def _starts_block(text: str) -> bool:
    return len(text) > 3 and zlib.crc32(text.encode(errors="replace")) % _ODDS == 0
