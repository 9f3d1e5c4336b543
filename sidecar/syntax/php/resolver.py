"""Where PHP's names and includes lead."""

from collections.abc import Iterable, Iterator

from sidecar.syntax.facts import Facts
from sidecar.syntax.php.definitions import INCLUDED, RELATIVE, full_name
from sidecar.syntax.resolver import Key, Lookup, Resolver, ancestors, folder_of, join, nearest, package_folder


class PhpResolver(Resolver):
    """Resolves PHP's names by the namespace that each file declares, so no autoloader is read."""

    def offers(self, path: str, facts: Facts) -> Iterable[Key]:
        return map(_key, facts.declares)

    def resolve(self, path: str, facts: Facts, lookup: Lookup) -> Iterator[str | None]:
        def find(name: str) -> str | None:
            """The file that declares the name; the nearest, if several do."""
            own, other = facts.package.replace("\\", "/"), folder_of(name.replace("\\", "/"))
            found = lookup.offering(*_key(name), [package_folder(path, own, other)])
            return path if path in found else nearest(path, found)

        for entry in facts.imports:
            if entry.kind in (RELATIVE, INCLUDED):
                folders = [folder_of(path)] if entry.kind == RELATIVE else ancestors(path)
                places = (join(folder, entry.module) for folder in folders)
                yield next((place for place in places if place != path and lookup.exists(place)), None)
            else:
                ending = "()" if entry.kind == "function" else ""
                yield from (find(full_name(entry.module.strip("\\"), name) + ending) for name in entry.names)
        for name in facts.uses:
            # A function that its namespace lacks is a global one.
            yield find(name) or (find(name.rpartition("\\")[2]) if name.endswith("()") else None)


def _key(name: str) -> Key:
    namespace, _, last = name.lower().rpartition("\\")
    return f"php:{namespace}", last
