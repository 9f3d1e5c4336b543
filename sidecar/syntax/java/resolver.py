"""Finds the files that the names in a Java or Kotlin file lead to."""

from collections.abc import Iterable, Iterator

from sidecar.syntax.facts import Facts
from sidecar.syntax.resolver import Key, Lookup, Resolver, child, folder_of, nearest


class JavaResolver(Resolver):
    """Resolves Java's and Kotlin's names by the package that each file declares, so no build file is needed."""

    def offers(self, path: str, facts: Facts) -> Iterable[Key]:
        # A Java type that is not public still serves its package, but what Kotlin does not export is the file's own.
        names = [symbol.name for symbol in facts.symbols if symbol.exported or facts.language == "java"]
        return ((f"java:{_own_package(path, facts)}", name) for name in (*names, *facts.declares))

    def resolve(self, path: str, facts: Facts, lookup: Lookup) -> Iterator[str]:
        def find(package: str, name: str) -> list[str]:
            """The name's file; the nearest, if several modules define it. A function's overloads may be in several."""
            found = lookup.offering(f"java:{package}", name, _likely_folders(path, facts, package))
            best = nearest(path, found) or ""
            if name[:1].isupper():
                return [best] if best else []
            return [other for other in found if folder_of(other) == folder_of(best)]

        packages = [_own_package(path, facts)]
        for entry in facts.imports:
            for name in entry.names:
                package, outer = _outer_type(f"{entry.module}.{name}")
                if outer == "*":
                    packages.append(package)
                else:
                    yield from find(package, outer)
        visible = lookup.narrowing("java", packages)
        for name in facts.uses:
            yield from next(filter(None, (find(package, name) for package in visible(name))), ())


def _own_package(path: str, facts: Facts) -> str:
    """Files without a package see only those in their folder."""
    return facts.package or f"/{folder_of(path)}"


def _outer_type(name: str) -> tuple[str, str]:
    """The package and top-level type in a name that may go on to a nested type or a member."""
    parts = name.split(".")
    index = next((index for index, part in enumerate(parts) if part[:1].isupper()), len(parts) - 1)
    return ".".join(parts[:index]), parts[index]


def _likely_folders(path: str, facts: Facts, package: str) -> Iterator[str]:
    """The package's folder under this file's source root and, for a test, the main one, in either language."""
    own = folder_of(path)
    root = own.removesuffix(facts.package.replace(".", "/")).rstrip("/")
    folder = own if package == _own_package(path, facts) else child(root, package.replace(".", "/"))
    for each in (folder, folder.replace("src/test/", "src/main/")):
        yield from (each, each.replace("/java/", "/kotlin/", 1), each.replace("/kotlin/", "/java/", 1))
