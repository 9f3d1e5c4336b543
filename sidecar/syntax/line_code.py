"""The code on some lines of a file, in forms that no reformat or comment changes."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from sidecar.syntax.layout import code_tokens
from sidecar.syntax.parser import first_line, is_comment, last_line
from sidecar.syntax.registry import Code

# Formatters add and drop brackets, separators and quotes.
_WORD = re.compile(r"""\w+|[^\w\s()\[\]{},;'"`\\]""")


class LineCode:
    def __init__(self, code: Code) -> None:
        self._layout = code.language.layout
        self._source = code.parse()

    @property
    def has_error(self) -> bool:
        return self._source.error_line() is not None

    def tokens(self, start: int, end: int) -> list[str]:
        """The tokens and structure of what lies wholly on those lines."""
        nodes = []
        for node in self._nodes(start, end):
            while node.child_count == 1 and node.children[0].is_named:  # A block of one statement is that statement.
                node = node.children[0]
            if node.is_named:
                nodes.append(node)
        return code_tokens(self._source, self._layout, nodes)

    def words(self, start: int, end: int) -> list[str]:
        """The words and operators on those lines, which need not hold whole statements."""
        found = []
        waiting = self._nodes(start, end)[::-1]
        while waiting:
            node = waiting.pop()
            if is_comment(node):
                continue
            if node.child_count and "string" not in node.type:
                waiting += reversed(node.children)
            else:
                found += _WORD.findall(self._source.text(node))
        return found

    def _nodes(self, start: int, end: int) -> list[Node]:
        """The largest nodes that lie wholly on the lines, in order."""
        found = []
        waiting = list(_touching(self._source.root, start, end))[::-1]
        while waiting:
            node = waiting.pop()
            if not node.child_count or (start <= first_line(node) and last_line(node) <= end):
                found.append(node)
            else:
                waiting += list(_touching(node, start, end))[::-1]
        return found


def _touching(node: Node, start: int, end: int) -> Iterator[Node]:
    cursor = node.walk()
    has_more = cursor.goto_first_child_for_point((start - 1, 0)) is not None
    while has_more and (child := cursor.node) and first_line(child) <= end:
        if last_line(child) >= start:
            yield child
        has_more = cursor.goto_next_sibling()
