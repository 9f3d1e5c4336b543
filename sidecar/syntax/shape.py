"""A file's shape, which a reformat leaves unchanged, and the cutting of a large file along it. Safe in any thread."""

from collections.abc import Iterator
from itertools import accumulate

from sidecar.syntax.components import COMPONENTS
from sidecar.syntax.facts import Shape
from sidecar.syntax.layout import tree_pieces
from sidecar.syntax.registry import Code, code_of
from sidecar.syntax.resolver import extension_of
from sidecar.syntax.units import Piece, assemble, plain_pieces, split_text


def read_shape(path: str, text: str) -> Shape:
    """The shape of any text file. Where the language is unknown, the extension stands for it in the fingerprint."""
    lines = split_text(text)
    # A component's markup and styles are part of what it means, and its code leaves them out.
    code = None if extension_of(path) in COMPONENTS else code_of(path, text)
    pieces = _parsed_pieces(code) if code else None
    name = code.language.name if code else extension_of(path)
    return assemble(name, plain_pieces(lines) if pieces is None else pieces, len(lines))


def plain_fingerprint(path: str, text: str) -> str:
    """The fingerprint that the file has, or had, while no parser knows its language."""
    lines = split_text(text)
    return assemble(extension_of(path), plain_pieces(lines), len(lines)).fingerprint


def _parsed_pieces(code: Code) -> list[Piece] | None:
    language = code.language
    if language.pieces and (pieces := language.pieces(code.text)) is not None:
        return pieces
    source = code.parse()
    if not source.complete or source.root.is_error:
        return None
    return tree_pieces(source, language.layout)


def split_lines(text: str, shape: Shape, max_bytes: int) -> list[tuple[int, int]]:
    """Consecutive line ranges that cover the text, each at most `max_bytes` of UTF-8 unless it is a single line.

    A cut falls inside a unit's span only when that span alone is too large.
    """
    sizes = [len(line.encode(errors="replace")) + 1 for line in split_text(text)]
    if sizes and not text.endswith("\n"):
        sizes[-1] -= 1
    offsets = [0, *accumulate(sizes)]

    ranges: list[tuple[int, int]] = []
    for start, end in _uncut_ranges(shape, offsets, max_bytes):
        if ranges and offsets[end] - offsets[ranges[-1][0] - 1] <= max_bytes:
            start = ranges.pop()[0]
        ranges.append((start, end))
    return ranges


def _uncut_ranges(shape: Shape, offsets: list[int], max_bytes: int) -> Iterator[tuple[int, int]]:
    """Each span that fits, and each line of one that does not."""
    line_count = len(offsets) - 1
    ends = {end for unit in shape.units for _, end in unit.spans if end < line_count}
    start = 1
    for end in sorted(ends | {line_count}) if line_count else ():
        if offsets[end] - offsets[start - 1] <= max_bytes:
            yield start, end
        else:
            yield from ((line, line) for line in range(start, end + 1))
        start = end + 1
