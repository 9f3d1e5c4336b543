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
    definitions: list[ShownDefinition]
    text: str


class ReadSymbols(CodeOperation[ShownSymbols], name="show", tool="read_symbol"):
    """Gives the source of functions, classes or constants by name, with line numbers, what each calls, how many use
    it, and gotchas and notes about it. A long class gives its outline. Use it instead of reading a file."""

    symbols: list[str] = argument(
        min_length=1, max_length=50, description="Each a name, Class.method, path::name, path:line or path:10-40."
    )
    cursor: str | None = None
    whole: bool = argument(default=False, in_tool=False)

    def tool_text(self, result: ShownSymbols) -> str:
        return result.text


class FindReferences(CodeOperation[str], name="find_references", tool="find_references"):
    """Lists every use of a symbol, with its line, enclosing definition and text, plus subclasses and overrides.
    Follows imports and types, skips namesakes, and says if the list is complete. Use it instead of grep."""

    symbol: str = argument(description="A name, Class.method or path::Class.method.")
    path: str = argument(default="", description="Only uses in files whose paths start with this.")
    cursor: str | None = None
    whole: bool = argument(default=False, in_tool=False)


class ListReferences(CodeOperation[ReferenceList], name="refs"):
    """Every use of every definition that fits, never cut."""

    symbol: str
    path: str = ""
