"""What a language module hands to the registry."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from sidecar.syntax.facts import Facts
from sidecar.syntax.layout import Layout
from sidecar.syntax.parser import Grammar, Source
from sidecar.syntax.resolver import Resolver
from sidecar.syntax.symbols.rules import SymbolRules
from sidecar.syntax.units import Piece


@dataclass(frozen=True, slots=True)
class Fault:
    """A syntax error. One that is not sure may be valid syntax that the grammar lacks."""

    line: int
    message: str = "invalid syntax"
    is_sure: bool = True

    def __str__(self) -> str:
        return f"{self.message} on line {self.line}"


@dataclass(frozen=True, slots=True)
class Language:
    """Everything that is particular to one language.

    `grammars` goes by extension. `extract` takes the parsed file and its base name. A language with a better parser
    than its grammar also gives `judge`, which has the last word on syntax errors, and `pieces`, which returns None to
    leave a file to `layout`. `mend` masks valid syntax that the grammar does not know, in a file that fails to parse.
    `outline` rewrites every file and keeps only its lines in place, and `whole` then gives
    the tree in which uses are looked for. `recover` makes the best of an outline that has errors.
    """

    name: str
    grammars: Mapping[str, Grammar]
    extract: Callable[[Source, str], Facts]
    resolver: type[Resolver]
    layout: Layout
    symbols: SymbolRules | None = None
    judge: Callable[[str, Source], Fault | None] | None = None
    mend: Callable[[str], str] | None = None
    pieces: Callable[[str], list[Piece] | None] | None = None
    outline: Callable[[str], str] | None = None
    recover: Callable[[Source], Source] | None = None
    whole: Callable[[Grammar, str], Source] | None = None
