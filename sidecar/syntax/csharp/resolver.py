"""Finds the files that the names in a C# file lead to."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from sidecar.syntax.facts import Facts
from sidecar.syntax.resolver import Key, Lookup, Resolver, ancestors, folder_of, nearest, package_folder

_PROJECT_USING = re.compile(r'<Using\s+Include="([\w.]+)"\s*/>')


class CSharpResolver(Resolver):
    """Resolves C#'s names through the namespaces that enclose a file and those that it, or its project, opens."""

    def __init__(self, manifests: Mapping[str, str]) -> None:
        super().__init__(manifests)
        self._usings = {folder_of(path): _PROJECT_USING.findall(text) for path, text in manifests.items()}
        self.basis = self._usings

    def offers(self, path: str, facts: Facts) -> Iterator[Key]:
        for declared in facts.declares:
            namespace, _, name = declared.rpartition(":")
            yield f"csharp:{namespace}", name
        if facts.modules:
            yield "csharp global usings", self._project(path)

    def resolve(self, path: str, facts: Facts, lookup: Lookup) -> Iterator[str]:
        def find(namespace: str, name: str) -> Sequence[str]:
            folder = package_folder(path, facts.package.replace(".", "/"), namespace.replace(".", "/"))
            return lookup.offering(f"csharp:{namespace}", name, [folder])

        def candidates(name: str) -> Iterator[Sequence[str]]:
            """The files that the name may mean, in the order in which the compiler looks."""
            if name.startswith("."):
                yield [found for namespace in visible(name) for found in find(namespace, name)]
                return
            parts = name.split(".")
            yield from (find(namespace, parts[0]) for namespace in visible(parts[0]))
            for count in range(1, len(parts)):
                yield from (find(".".join([outer, *parts[:count]]).lstrip("."), parts[count]) for outer in enclosing)

        enclosing = _enclosing(facts)
        visible = lookup.narrowing("csharp", [*enclosing, *self._opened(path, facts, lookup)])
        for name in (*facts.uses, *(entry.module for entry in facts.imports if entry.kind)):
            yield from self._in_nearest_project(path, next(filter(None, candidates(name)), ()))

    def _project(self, path: str) -> str:
        return next((folder for folder in ancestors(path) if folder in self._usings), "")

    def _opened(self, path: str, facts: Facts, lookup: Lookup) -> list[str]:
        project = self._project(path)
        sharing = sorted(lookup.offering("csharp global usings", project, [project]))
        usings = [*facts.imports, *(entry for other in sharing for entry in lookup.modules_of(other))]
        return [*dict.fromkeys(entry.module for entry in usings if not entry.kind), *self._usings.get(project, ())]

    def _in_nearest_project(self, path: str, found: Sequence[str]) -> Iterable[str]:
        """A partial type has several files. Another project's type of the same name is not one of them."""
        project = self._project(nearest(path, found) or path)
        return [other for other in found if self._project(other) == project]


def _enclosing(facts: Facts) -> list[str]:
    """The namespaces that hold the file's types, from the innermost to the global one."""
    own = dict.fromkeys(declared.rpartition(":")[0] for declared in facts.declares)
    outer = (folder for namespace in own for folder in ancestors(namespace.replace(".", "/")))
    return list(dict.fromkeys([*own, *(folder.replace("/", ".") for folder in outer), ""]))
