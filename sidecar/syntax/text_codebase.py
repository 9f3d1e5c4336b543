"""A codebase that needs no daemon, for tests and benchmarks."""

from collections.abc import Collection, Mapping, Sequence

from sidecar.syntax.facts import Import
from sidecar.syntax.graph import ImportGraph, is_manifest
from sidecar.syntax.registry import read_facts, read_symbols, searchable_text
from sidecar.syntax.symbols.codebase import WORD, words_in
from sidecar.syntax.symbols.table import SymbolTable, Uses


class TextCodebase:
    """A codebase that is given as texts, and parses each when it is first asked about."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self._texts = texts
        self._read: dict[str, tuple[SymbolTable, Uses]] = {}
        self._words = {path: words_in(searchable_text(path, text).lower()) for path, text in texts.items()}
        self._graph = ImportGraph()
        manifests = {
            path: text for path, text in texts.items() if is_manifest(path) or path.endswith((".json", ".git"))
        }
        self._graph.update({path: read_facts(path, text) for path, text in texts.items()}, manifests)

    def table(self, path: str) -> SymbolTable:
        return self._symbols(path)[0]

    def uses(self, path: str) -> Uses:
        return self._symbols(path)[1]

    def mentioning(self, name: str) -> Collection[str]:
        wanted = set(WORD.findall(name.lower()))
        return [path for path, words in self._words.items() if wanted <= words]

    def defining(self, name: str) -> Collection[str]:
        return self.mentioning(name)

    def locate(self, path: str, wanted: Import) -> Sequence[str]:
        return self._graph.locate(path, wanted)

    def groups(self) -> Mapping[str, str]:
        return self._graph.groups()

    def importers(self, path: str) -> Collection[str]:
        return self._graph.importers(path)

    def _symbols(self, path: str) -> tuple[SymbolTable, Uses]:
        if path not in self._read:
            self._read[path] = read_symbols(path, self._texts.get(path, ""))
        return self._read[path]
