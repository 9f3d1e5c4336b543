"""The two ways in which a described language finds files: by the path that an import spells, or by declared names."""

from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar

from sidecar.syntax.facts import Facts, Import
from sidecar.syntax.resolver import Key, Lookup, Resolver, ancestors, child, folder_of, join, nearest
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.table import EXTENSION
from sidecar.syntax.symbols.values import Symbol


class PathResolver(Resolver):
    """An import names the first file that fits one of `patterns`, such as `{}/init.lua`, in one of its `folders`."""

    patterns: ClassVar[tuple[str, ...]] = ("{}",)
    # What an import writes for a slash.
    separator: ClassVar[str] = "/"
    # Where to look, below each folder that holds the importing file. With none, only beside it.
    roots: ClassVar[tuple[str, ...]] = ()

    def folders(self, path: str, module: str) -> Iterable[str]:
        return [child(each, root) for each in ancestors(path) for root in self.roots] or [folder_of(path)]

    def candidates(self, path: str, module: str) -> Iterable[str]:
        stem = module.replace(self.separator, "/")
        return (join(folder, each.format(stem)) for folder in self.folders(path, module) for each in self.patterns)

    def resolve(self, path: str, facts: Facts, lookup: Lookup) -> Iterator[str | None]:
        for entry in facts.imports:
            yield next(filter(lookup.exists, self.candidates(path, entry.module)), None)


class NameResolver(Resolver):
    """A file offers its exported top-level names and its `declares` in its `home`, which is its package by default.

    An import with names takes them from the home that it spells, and one without takes its own last word. A name in
    `uses` is sought in each of the file's `visible` homes in turn. Of several files with the name, the nearest counts.
    """

    def home(self, path: str, facts: Facts) -> str:
        return facts.package

    def visible(self, path: str, facts: Facts) -> Sequence[str]:
        return [self.home(path, facts), *(each.module for each in facts.imports if "*" in each.names)]

    def folders(self, path: str, facts: Facts, home: str) -> Iterable[str]:
        """Where a new file of that home is likely to appear."""
        return [folder_of(path)]

    def offers(self, path: str, facts: Facts) -> Iterable[Key]:
        scope = self._scope(self.home(path, facts))
        names = (each.name for each in facts.symbols if each.exported and each.kind != EXTENSION)
        return ((scope, name) for name in (*names, *facts.declares))

    def offering(self, path: str, facts: Facts, home: str, name: str, lookup: Lookup) -> Sequence[str]:
        return lookup.offering(self._scope(home), name, self.folders(path, facts, home))

    def find(self, path: str, facts: Facts, homes: Iterable[str], name: str, lookup: Lookup) -> Iterable[str | None]:
        found = next(filter(None, (self.offering(path, facts, home, name, lookup) for home in homes)), ())
        return [nearest(path, found)]

    def resolve(self, path: str, facts: Facts, lookup: Lookup) -> Iterator[str | None]:
        for entry in facts.imports:
            yield from self.locate(path, facts, entry, lookup)
        homes = self.visible(path, facts)
        for name in facts.uses:
            yield from self.find(path, facts, homes, name, lookup)

    def locate(self, path: str, facts: Facts, wanted: Import, lookup: Lookup) -> Iterator[str | None]:
        """With no module, the names are sought as the file's `uses` are."""
        if not wanted.names:
            home, _, name = wanted.module.rpartition(".")
            yield from self.find(path, facts, [home], name, lookup)
        for name in wanted.names:
            homes = [wanted.module] if wanted.module else self.visible(path, facts)
            yield from self.find(path, facts, homes, name, lookup) if name != "*" else ()

    def _scope(self, home: str) -> str:
        return f"{type(self).__name__}:{home}"


def located(meanings: Meanings, path: str, name: str, home: str = "") -> list[Symbol]:
    """The top-level definitions that a `NameResolver` finds for a name in the file at `path`."""
    found = (Symbol(each, name) for each in meanings.codebase.locate(path, Import(home, (name,))))
    return [each for each in found if any(one.kind != EXTENSION for one in meanings.definitions(each))]
