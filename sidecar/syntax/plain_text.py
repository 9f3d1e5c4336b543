"""The shape of text that no grammar explains. Only blank lines, trailing space and the width of indents are layout."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator

from sidecar.syntax.units import Piece, digest

MIN_LINES = 8
MAX_LINES = 80

# About one in this many of the lines that could start a block does.
_ODDS = 12
_BLANK = " \t\r\f"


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
