"""Where Go's imports lead."""

import re
from collections.abc import Iterable, Iterator, Mapping

from sidecar.syntax.facts import Facts
from sidecar.syntax.go.definitions import DOT_IMPORT
from sidecar.syntax.resolver import Key, Lookup, Resolver, ancestors, below, child, folder_of, join, nearness

_MODULE = re.compile(r'^[ \t]*module\s+"?([^\s"]+)', re.MULTILINE)
_REPLACE = re.compile(r"^[ \t]*(?:replace[ \t]+)?([\w.~/-]+)(?:[ \t]+v\S+)?[ \t]*=>[ \t]*(\.\S*)", re.MULTILINE)

# Offered by every file of a package, for an import that uses no name from it.
_ANY_NAME = "*"


class GoResolver(Resolver):
    """Resolves Go imports to the files that define the names used, in imported packages and in the file's own."""

    def __init__(self, manifests: Mapping[str, str]) -> None:
        super().__init__(manifests)
        self._folders: dict[str, list[str]] = {}
        self._homes = set(map(folder_of, manifests))
        for path, text in manifests.items():
            for module in _MODULE.findall(text):
                # The standard library's packages are imported without its module's name.
                self._folders.setdefault("" if module == "std" else module, []).append(folder_of(path))
            for module, target in _REPLACE.findall(text):
                self._folders.setdefault(module, []).append(join(folder_of(path), target))
        self.basis = self._homes, self._folders

    def offers(self, path: str, facts: Facts) -> Iterator[Key]:
        inside = _scope(folder_of(path), facts.package)
        outside = _scope(folder_of(path), "")
        is_importable = not is_test(path) and facts.package != "main"
        if is_importable:
            yield outside, _ANY_NAME
        for symbol in facts.symbols:
            methods = [f"{symbol.name}.{member.name}" for member in symbol.members]
            for name in (symbol.name, *methods):
                yield inside, name
                _, dot, method = name.partition(".")
                if dot and not method[:1].isupper():
                    yield inside, f".{method}"
            if is_importable and symbol.exported and symbol.kind != "method":
                yield outside, symbol.name

    def resolve(self, path: str, facts: Facts, lookup: Lookup) -> Iterator[str]:
        own = folder_of(path)
        inside = _scope(own, facts.package)
        in_test = is_test(path)
        for name in facts.uses:
            found = [other for other in lookup.offering(inside, name, [own]) if in_test or not is_test(other)]
            # Several files define a name once for each platform, but a method's name alone can belong to any type.
            if path not in found and (len(found) == 1 or not name.startswith(".")):
                yield from found

        for entry in facts.imports:
            names = facts.uses if entry.kind == DOT_IMPORT else entry.names or (_ANY_NAME,)
            for folder in self._package_folders(path, entry.module):
                # An external test also sees what the package's own tests export.
                package = facts.package.removesuffix("_test") if folder == own and _ANY_NAME not in names else ""
                for name in names:
                    yield from lookup.offering(_scope(folder, package), name, [folder])

    def _package_folders(self, path: str, package: str) -> Iterable[str]:
        if package.startswith("."):
            return [join(folder_of(path), package)]
        module = next((name for name in (package, *ancestors(package)) if name in self._folders), None)
        if module is not None:
            home = min(self._folders[module], key=lambda folder: (-nearness(path, folder + "/"), len(folder), folder))
            return [child(home, below(package, module))]
        if "." not in package.partition("/")[0]:
            return []
        return [child(home, f"vendor/{package}") for home in ancestors(path) if home in self._homes][:1]


def _scope(folder: str, package: str) -> str:
    """The names that a package's own files see or, with no package given, those that its importers see."""
    return f"go:{folder}:{package}"


def is_test(path: str) -> bool:
    return path.lower().endswith("_test.go")
