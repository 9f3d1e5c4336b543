"""Finds the files of a language whose imports spell paths."""

from collections.abc import Iterable, Iterator
from typing import ClassVar

from sidecar.syntax.facts import Facts
from sidecar.syntax.resolver import Lookup, Resolver, ancestors, child, folder_of, join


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
