"""Finds the files that Swift's names lead to. A module is a target of `Package.swift`; all other files count as one."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from sidecar.syntax.facts import Facts, Import
from sidecar.syntax.resolver import Key, Lookup, Resolver, ancestors, child, folder_of, join, nearest
from sidecar.syntax.symbols.table import EXTENSION

_TARGET = re.compile(r'\.(?:\w+Target|target|macro)\(\s*name:\s*"([^"\n]+)"(?!\s*,\s*condition:)')
# Among these, the same words name another target.
_DEPENDENCIES = re.compile(r"dependencies:\s*\[(?:[^\[\]]|\[[^\[\]]*\])*+\]")
_TARGET_PATH = re.compile(r'\bpath:\s*"([^"\n]*)"')


class SwiftResolver(Resolver):
    """A member of an extension is offered and used as `.name`."""

    def __init__(self, manifests: Mapping[str, str]) -> None:
        super().__init__(manifests)
        self._modules: dict[str, str] = {}
        self._folders: dict[str, list[str]] = {}
        for path, text in manifests.items():
            pieces = _TARGET.split(_DEPENDENCIES.sub("", text))
            for name, rest in zip(pieces[1::2], pieces[2::2], strict=True):
                usual = [child(each, name) for each in ("Sources", "Source", "src", "Tests")]
                for folder in (join(folder_of(path), each) for each in _TARGET_PATH.findall(rest)[:1] or usual):
                    self._modules[folder] = re.sub(r"\W", "_", name)
                    self._folders.setdefault(self._modules[folder], []).append(folder)
        self.basis = self._modules

    def offers(self, path: str, facts: Facts) -> Iterable[Key]:
        names = (each.name for each in facts.symbols if each.exported and each.kind != EXTENSION)
        scope = f"swift:{self._module(path)}"
        return ((scope, name) for name in (*names, *facts.declares) if "." not in name[1:])

    def resolve(self, path: str, facts: Facts, lookup: Lookup) -> Iterator[str | None]:
        def offering(name: str) -> Iterator[Sequence[str]]:
            return (lookup.offering(f"swift:{module}", name, folders) for module, folders in places.items())

        places = {each: [folder_of(path), *self._folders.get(each, ())] for each in self._visible(path, facts)}
        used = set(facts.uses)
        for name in facts.uses:
            if not name.startswith("."):
                yield nearest(path, next(filter(None, offering(name)), ()))
            for other in (
                () if name[:1].isupper() else (each for found in offering(f".{name.lstrip('.')}") for each in found)
            ):
                types = (each.name.partition(".")[0] for each in lookup.exports_of(other).symbols if each.exported)
                yield None if used.isdisjoint(types) else other

    def locate(self, path: str, facts: Facts, wanted: Import, lookup: Lookup) -> Iterable[str | None]:
        """The `names` are the files that define one name. Gives those in the module, or else in the first in sight."""
        modules = [wanted.module] if wanted.module else self._visible(path, facts)
        found = ([each for each in wanted.names if self._module(each) == module] for module in modules)
        return next(filter(None, found), ())

    def _module(self, path: str) -> str:
        return next((self._modules[each] for each in ancestors(path) if each in self._modules), "")

    def _visible(self, path: str, facts: Facts) -> list[str]:
        return [self._module(path), *(each.module for each in facts.imports if each.module in self._folders)]
