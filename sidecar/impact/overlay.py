"""A worktree's symbols with other versions of some files laid over them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from sidecar.impact.body_edits import EditedBodies
from sidecar.impact.files import FilePair
from sidecar.impact.versions import Version
from sidecar.symbols.index import SymbolIndex
from sidecar.syntax.facts import COMPONENT, Import
from sidecar.syntax.symbols.table import Definition, SymbolTable, Uses


class Unparsed:
    """A `Codebase` in which the files with edited bodies need no parse, and lack the uses on their new lines."""

    def __init__(self, index: SymbolIndex, pairs: Iterable[FilePair]) -> None:
        self._index = index
        self._edited = {pair.path: pair.new for pair in pairs if isinstance(pair.new, EditedBodies)}

    def table(self, path: str) -> SymbolTable:
        return self._edited[path].table if path in self._edited else self._index.table(path)

    def uses(self, path: str) -> Uses:
        return self._edited[path].uses_outside_the_edits if path in self._edited else self._index.uses(path)

    def mentioning(self, name: str) -> Collection[str]:
        return self._index.mentioning(name)

    def defining(self, name: str) -> Collection[str]:
        return self._index.defining(name)

    def locate(self, path: str, wanted: Import) -> Sequence[str]:
        return self._index.locate(path, wanted)

    def groups(self) -> Mapping[str, str]:
        return self._index.groups()

    def importers(self, path: str) -> Collection[str]:
        return self._index.importers(path)


class Overlay:
    """A `Codebase`. What `pairs` have removed is there again, a class's bases too, while every use stays as it is now.

    The files in `theirs` take the place of this worktree's, uses and all.
    """

    def __init__(self, index: SymbolIndex, pairs: Iterable[FilePair], theirs: Iterable[Version] = ()) -> None:
        self._index = index
        self._old = {pair.old.path: pair.old for pair in pairs if pair.old}
        self._theirs = {version.path: version for version in theirs}
        self._tables: dict[str, SymbolTable] = {path: version.table for path, version in self._theirs.items()}
        self._versions: Mapping[str, Version] = self._old | self._theirs
        self._absent = {path: each.facts for path, each in self._versions.items() if not index.worktree.entry(path)}

    def table(self, path: str) -> SymbolTable:
        if path not in self._versions:
            return self._index.table(path)
        if path not in self._tables:
            old, new = self._old[path].table, self._index.table(path)
            # A component's definition says which props it had.
            gone = [each for each in old.definitions if each.name not in new.by_name or each.kind == COMPONENT]
            exports = {**old.exports, **new.exports}
            kept = (_with_bases(each, old.by_name.get(each.name, ())) for each in new.definitions)
            merged = replace(new, definitions=[*kept, *gone], exports=exports)
            self._tables[path] = old if path in self._absent else merged
        return self._tables[path]

    def uses(self, path: str) -> Uses:
        return self._theirs[path].uses if path in self._theirs else self._index.uses(path)

    def mentioning(self, name: str) -> Collection[str]:
        return {*self._index.mentioning(name), *self._naming(name)}

    def defining(self, name: str) -> Collection[str]:
        return {*self._index.defining(name), *self._naming(name)}

    def locate(self, path: str, wanted: Import) -> Sequence[str]:
        return self._index.worktree.locate(path, wanted, self._absent)

    def groups(self) -> Mapping[str, str]:
        return self._index.groups()

    def importers(self, path: str) -> Collection[str]:
        if path not in self._absent:
            return self._index.importers(path)
        folder, _, name = path.rpartition("/")
        stem = name.partition(".")[0]
        return self._index.mentioning(folder.rpartition("/")[2] if stem == "index" and folder else stem)

    def _naming(self, name: str) -> list[str]:
        return [path for path, version in self._versions.items() if name in version.searchable]


def _with_bases(definition: Definition, earlier: Sequence[Definition]) -> Definition:
    lost = [base for each in earlier for base in each.bases if base not in definition.bases]
    return definition._replace(bases=[*definition.bases, *lost]) if lost else definition
