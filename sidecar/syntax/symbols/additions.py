"""Lets a language's rules add matches to those of its query, for what a query cannot say."""

from collections import defaultdict

from tree_sitter import Node

from sidecar.syntax.symbols.scopes import Parts


class Additions:
    """Each match that is added counts as a later pattern than all before it."""

    _FIRST_PATTERN = 10_000

    def __init__(self, found: list[tuple[int, Parts]]) -> None:
        self.matches = found
        self._nodes: defaultdict[str, list[Node]] = defaultdict(list)
        for _, parts in found:
            for capture, nodes in parts.items():
                if capture[0] == "_":
                    self._nodes[capture] += nodes

    def nodes(self, capture: str) -> list[Node]:
        """What the query captured as `@_CAPTURE`, which has no role."""
        return self._nodes.get(f"_{capture}", [])

    def add(self, role: str, node: Node, parts: Parts | None = None) -> None:
        self.matches.append((self._FIRST_PATTERN + len(self.matches), {role: [node], **(parts or {})}))
