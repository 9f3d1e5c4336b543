"""Where Ruby's `require`s and constants lead."""

import re
from collections.abc import Callable, Iterator

from sidecar.syntax.facts import Facts
from sidecar.syntax.resolver import (
    Key,
    Lookup,
    Resolver,
    ancestors,
    child,
    folder_of,
    join,
    name_of,
    nearest,
    package_folder,
    path_key,
)
from sidecar.syntax.ruby.definitions import CORE_CLASS, RELATIVE, nested_name

_WORD_START = re.compile(r"(?<=[a-z\d])(?=[A-Z])")
_AUTOLOADED = ("app/models", "app/models/concerns", "app/controllers", "app/helpers", "app/services", "app/jobs", "lib")


class RubyResolver(Resolver):
    """Resolves Ruby's `require` through the usual load path, and constants as Zeitwerk would: by the file's name."""

    def offers(self, path: str, facts: Facts) -> Iterator[Key]:
        for constant in facts.declares:
            outer, _, name = constant.rpartition("::")
            if not CORE_CLASS.fullmatch(constant):
                yield f"ruby{'' if _is_named_after(path, name) else ' elsewhere'}:{outer}", name
        if "/lib/" in f"/{path}":
            yield path_key("ruby library", f"/{path}".rpartition("/lib/")[2].removesuffix(".rb"))

    def resolve(self, path: str, facts: Facts, lookup: Lookup) -> Iterator[str | None]:
        for entry in facts.imports:
            if entry.kind == RELATIVE or entry.module.startswith("."):
                yield lookup.with_suffix(join(folder_of(path), entry.module), (".rb", ""))
            else:
                yield _required(path, entry.module.removesuffix(".rb"), lookup)
        own = {nested_name(facts.package, symbol.name) for symbol in facts.symbols}
        members = {(symbol.name, member.name) for symbol in facts.symbols for member in symbol.members}

        def is_own(constant: str) -> bool:
            owner, _, last = constant.rpartition("::")
            return constant in own or (owner.rpartition("::")[2], last) in members

        for use in facts.uses:
            outer, _, name = use.rpartition(">")
            yield _constant(path, facts, outer, name, lookup, is_own)


def _required(path: str, name: str, lookup: Lookup) -> str | None:
    folders = [child(folder, each) for folder in ancestors(path) for each in ("lib", "test", "spec")]
    found = (lookup.with_suffix(child(folder, name), (".rb",)) for folder in (*folders, ""))
    return next(filter(None, found), None) or nearest(path, lookup.offering(*path_key("ruby library", name)))


def _constant(
    path: str, facts: Facts, outer: str, name: str, lookup: Lookup, is_own: Callable[[str], bool]
) -> str | None:
    """The file of the longest part of the name that is defined, from the innermost class outwards.

    Inside a namespace that the file shares, a file of any name will do if no other defines the constant.
    """
    for scope in (*_prefixes(outer), ""):
        for constant in (nested_name(scope, part) for part in _prefixes(name)):
            owner, _, last = constant.rpartition("::")
            if is_own(constant):
                return None
            found = lookup.offering(f"ruby:{owner}", last, _likely_folders(path, facts, owner))
            if not found and owner and owner.partition("::")[0] == outer.partition("::")[0]:
                others = lookup.offering(f"ruby elsewhere:{owner}", last)
                found = others if len(others) == 1 else ()
            if found:
                return nearest(path, found)
    return None


def _prefixes(name: str) -> list[str]:
    parts = name.split("::") if name else []
    return ["::".join(parts[:count]) for count in range(len(parts), 0, -1)]


def _is_named_after(path: str, constant: str) -> bool:
    return name_of(path).partition(".")[0].replace("_", "").lower() == constant.replace("_", "").lower()


def _as_folder(namespace: str) -> str:
    return _WORD_START.sub("_", namespace).lower().replace("::", "/")


def _likely_folders(path: str, facts: Facts, namespace: str) -> Iterator[str]:
    yield package_folder(path, _as_folder(facts.package), _as_folder(namespace))
    root = re.split(r"(?:^|/)(?:app|lib|test|spec)/", path)[0] if "/" in path else ""
    yield from (child(child("" if root == path else root, each), _as_folder(namespace)) for each in _AUTOLOADED)
