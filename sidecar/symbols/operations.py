"""Carries out `sidecar refs`."""

from sidecar.api.operation import Call, handler
from sidecar.api.symbols import ListedReference, ListReferences, ReferenceList
from sidecar.symbols.index import SymbolIndex
from sidecar.symbols.service import Symbols
from sidecar.symbols.spelling import symbols_spelt
from sidecar.syntax.symbols.references import find_references
from sidecar.syntax.symbols.resolve import Meanings


class SymbolOperations:
    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols

    @handler
    async def list_references(self, call: Call, asked: ListReferences) -> ReferenceList:
        def listed(index: SymbolIndex) -> ReferenceList:
            meanings = Meanings(index)
            references = []
            for symbol in symbols_spelt(meanings, asked.symbol):
                for use in find_references(meanings, symbol):
                    around = index.table(use.path).around(use.line)
                    name = around.name if around else ""
                    references.append(ListedReference(use.path, use.line, name, use.kind, use.certain))
            return ReferenceList(references, not index.missed)

        return await self._symbols.ask(call.root, listed)
