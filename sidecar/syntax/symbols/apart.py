"""Resolves names in a tree some of whose repositories have nothing to do with each other.

Languages with one space of names, such as Java and Ruby, would otherwise take namesakes in two of them for one symbol.
"""

from collections.abc import Callable, Mapping, Sequence

from sidecar.syntax.boundaries import repository_of
from sidecar.syntax.symbols.codebase import Codebase
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.rules import SymbolRules
from sidecar.syntax.symbols.terms import Term
from sidecar.syntax.symbols.values import Foreign, Symbol, Values


class MeaningsApart(Meanings):
    def __init__(self, codebase: Codebase, rules_of: Callable[[str], SymbolRules], groups: Mapping[str, str]) -> None:
        super().__init__(codebase, rules_of)
        self._groups = groups

    def group(self, path: str) -> str:
        return self._groups[repository_of(path, self._groups)]

    def of(self, path: str, term: Term) -> Values:
        found, own = super().of(path, term), self.group(path)
        others = {each for each in found if isinstance(each, Symbol) and self.group(each.path) != own}
        return (found - others or frozenset({Foreign()})) if others else found

    def parts(self, symbol: Symbol) -> Sequence[Symbol]:
        return self.in_group_of(symbol, super().parts(symbol))
