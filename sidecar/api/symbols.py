"""The questions about a symbol."""

from dataclasses import dataclass

from sidecar.api.search import CodeOperation


@dataclass(frozen=True, slots=True)
class ListedReference:
    """`symbol` is the definition around the line, and empty if there is none."""

    path: str
    line: int
    symbol: str
    kind: str
    certain: bool


@dataclass(frozen=True)
class ReferenceList:
    references: list[ListedReference]
    complete: bool


class ListReferences(CodeOperation[ReferenceList], name="refs"):
    """Every use of a symbol, never cut."""

    symbol: str
