"""Finds names in text that the grammar does not take apart, such as a template or a command in quotes."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from sidecar.syntax.parser import Source


def places_in(source: Source, node: Node, pattern: re.Pattern[bytes]) -> Iterator[tuple[re.Match[bytes], int, int]]:
    """Each match in the node's text, with its row and column counted from 0."""
    row, column = node.start_point
    for line in source.data[node.start_byte : node.end_byte].split(b"\n"):
        yield from ((match, row, column + match.start()) for match in pattern.finditer(line))
        row, column = row + 1, 0
