"""The questions about a symbol."""

from dataclasses import dataclass

from sidecar.api.operation import argument
from sidecar.api.search import CodeOperation


@dataclass(frozen=True, slots=True)
class ListedReference:
    """`symbol` is the definition around the line, and empty if there is none. `target` is what the line uses."""

    path: str
    line: int
    symbol: str
    kind: str
    certain: bool
    target: str


@dataclass(frozen=True)
class ReferenceList:
    """`symbols` are the definitions that fit the name. `gaps` say why the list is not `complete`."""

    references: list[ListedReference]
    complete: bool
    symbols: list[str]
    gaps: list[str]


@dataclass(frozen=True, slots=True)
class ShownDefinition:
    symbol: str
    path: str
    kind: str
    start: int
    end: int
    signature: str


@dataclass(frozen=True)
class ShownSymbols:
    """`failed` has the names that gave nothing; `text` says why."""

    definitions: list[ShownDefinition]
    text: str
    failed: list[str]


class ReadSymbols(CodeOperation[ShownSymbols], name="show", tool="read_symbol"):
    """Gives symbols' source, with their calls, users and notes. Use it instead of reading a file."""

    symbols: list[str] = argument(
        min_length=1,
        max_length=50,
        description="Name, Class.method, path::name, path:line, path:1-9; trace calls: A -> B, A ->",
    )
    cursor: str | None = None
    whole: bool = argument(default=False, in_tool=False)

    def tool_text(self, result: ShownSymbols) -> str:
        return result.text


class FindReferences(CodeOperation[str], name="find_references", tool="find_references"):
    """Lists a symbol's every use, subclass and override, without its namesakes'. Use it instead of grep."""

    symbol: str = argument(description="A name, Class.method or path::Class.method.")
    path: str = argument(default="", description="A prefix.")
    cursor: str | None = None
    whole: bool = argument(default=False, in_tool=False)


class ListReferences(CodeOperation[ReferenceList], name="refs"):
    """Every use of every definition that fits, never cut."""

    symbol: str
    path: str = ""
