"""The three indexes. They are open from the start, so that the first scan fills them all with one read of each file."""

from typing import Any

from sidecar.brains.index.parse_source import Extract
from sidecar.client.location import CODE_INDEX_NAME, SYMBOL_STORE_NAME, Location
from sidecar.search.documents import content_document
from sidecar.store.brain_index import Index
from sidecar.store.code_index import CodeIndex
from sidecar.store.symbol_store import SymbolStore
from sidecar.symbols.stored import stored_words


class Indexes:
    def __init__(self, location: Location) -> None:
        self.brains = Index(location.index_file)
        self.search = CodeIndex(location.state / CODE_INDEX_NAME)
        self.symbols = SymbolStore(location.state / SYMBOL_STORE_NAME)
        self.extracts: list[Extract[Any]] = [
            Extract(content_document, self.search.add),
            Extract(stored_words, self.symbols.add_words),
        ]

    def close(self) -> None:
        for index in (self.brains, self.search, self.symbols):
            index.close()
