"""The scopes of one file, and the names that each binds."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from tree_sitter import Node

from sidecar.syntax.symbols.terms import Term

Parts = dict[str, list[Node]]


class ScopeKind(Enum):
    FILE = auto()
    NAMESPACE = auto()
    TYPE = auto()
    FUNCTION = auto()
    BLOCK = auto()
    # Stands in a definition, but sees only what lies around that, as a default argument does.
    OUTER = auto()


@dataclass(eq=False, slots=True)
class Binding:
    """One statement that gives a name its meaning, from the byte `since` on. `parts` are its captures.

    `defined` is the qualified name of a definition, and empty for a local or an import.
    """

    parts: Parts
    since: int
    defined: str = ""
    is_import: bool = False
    term: Term | None = None
    kind: str = "variable"


@dataclass(eq=False, slots=True)
class Scope:
    """`definition` is the qualified name of the definition that opens it, if one does."""

    start: int
    end: int
    kind: ScopeKind
    parent: "Scope | None" = None
    definition: str = ""
    names: dict[str, list[Binding]] = field(default_factory=dict)
    # The names that it takes from further out, though it assigns them.
    passed_on: tuple[str, ...] = ()

    def outward(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope is not None:
            yield scope
            scope = scope.parent

    def nearest(self, *kinds: ScopeKind) -> "Scope | None":
        return next((scope for scope in self.outward() if scope.kind in kinds), None)

    @property
    def within(self) -> str:
        """The qualified name of the innermost definition around it."""
        return next((scope.definition for scope in self.outward() if scope.definition), "")

    @property
    def sees(self) -> str:
        """The qualified name of the innermost definition whose names it sees."""
        scope: Scope | None = self
        while scope is not None and not scope.definition:
            scope = scope.parent.parent if scope.kind is ScopeKind.OUTER and scope.parent else scope.parent
        return scope.definition if scope else ""


class Scopes:
    """Finds the innermost scope at any byte. Scopes nested deeper than `DEEPEST` count as part of their parents."""

    DEEPEST = 64

    def __init__(self, size: int, scopes: Iterable[Scope]) -> None:
        self.file = Scope(0, size + 1, ScopeKind.FILE)
        self._edges = [0]
        self._innermost = [self.file]
        stack = [self.file]
        for scope in [*sorted(scopes, key=lambda scope: (scope.start, -scope.end)), Scope(size, size, ScopeKind.BLOCK)]:
            while stack[-1].end <= scope.start:
                self._edges.append(stack.pop().end)
                self._innermost.append(stack[-1])
            scope.parent = stack[-1]
            if len(stack) < self.DEEPEST:
                stack.append(scope)
                self._edges.append(scope.start)
                self._innermost.append(scope)

    def at(self, byte: int) -> Scope:
        return self._innermost[bisect_right(self._edges, byte) - 1]
