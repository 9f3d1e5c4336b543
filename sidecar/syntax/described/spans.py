"""A run of nodes that stands for one, where a grammar gives a definition, a scope or a name no node of its own."""

from typing import Any, cast

from tree_sitter import Node


class _Span:
    """It answers as its first node does, except about its end and its children."""

    def __init__(self, first: Node, last: Node) -> None:
        self._first, self.last = first, last
        self.start_byte, self.start_point = first.start_byte, first.start_point
        self.end_byte, self.end_point = last.end_byte, last.end_point
        self.byte_range = self.start_byte, self.end_byte
        self.id = -abs(hash((first.id, last.id)))
        self.type, self.child_count = "span", 2
        self.children = self.named_children = [first, last]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._first, name)


def span(first: Node, last: Node) -> Node:
    return first if first.id == last.id else cast(Node, _Span(first, last))


def last_of(node: Node) -> Node:
    return cast(Node, getattr(node, "last", node))
