"""Resolves `#include` by where headers usually lie, so no build file is needed. When in doubt it links nothing."""

import re
from collections.abc import Iterable, Iterator

from sidecar.syntax.c.definitions import ANGLED
from sidecar.syntax.facts import Facts
from sidecar.syntax.resolver import Key, Lookup, Resolver, ancestors, child, folder_of, join, name_of, nearness

_SYSTEM = re.compile(
    r"(?:sys|linux|asm|bits|arpa|netinet|mach|machine)/.*|net/(?:if\w*|ethernet|route)\.h|[^./]+"
    r"|(?:std(?:align|arg|atomic|bool|def|int|io|lib|noreturn)|assert|complex|ctype|errno|fenv|float|inttypes|limits"
    r"|locale|math|setjmp|signal|strings?|threads|time|wchar|wctype|alloca|dirent|dlfcn|endian|fcntl|getopt|grp|iconv"
    r"|malloc|netdb|poll|pthread|pwd|sched|semaphore|syslog|termios|unistd|windows|winsock2)\.h"
)
_VENDORED = frozenset({"deps", "extern", "external", "third_party", "third-party", "thirdparty", "3rdparty", "vendor"})


class IncludeResolver(Resolver):
    def offers(self, path: str, facts: Facts) -> Iterable[Key]:
        return [_key(path)]

    def resolve(self, path: str, facts: Facts, lookup: Lookup) -> Iterator[str | None]:
        for entry in facts.imports:
            name = entry.module.replace("\\", "/")
            is_angled = entry.kind == ANGLED
            places = (join(folder, name) for folder in _folders(path, name, is_angled))
            found = next((place for place in places if place != path and lookup.exists(place)), None)
            yield found or _by_suffix(path, name, is_angled, lookup)


def _key(path: str) -> Key:
    """Each base name is a scope of its own, since every file offers one."""
    return f"c:{name_of(path)}", ""


def _folders(path: str, name: str, is_angled: bool) -> Iterator[str]:
    """Only an `include` folder can stand in for the system's, and `<name.h>` is not looked for among the sources."""
    if not is_angled:
        yield folder_of(path)
    is_system = _SYSTEM.fullmatch(name)
    for folder in ancestors(path):
        yield child(folder, "include")
        if is_system:
            continue
        yield child(folder, "inc")
        if not is_angled or "/" in name or not folder:
            yield folder
        if not is_angled or "/" in name:
            yield child(folder, "src")


def _by_suffix(path: str, name: str, is_angled: bool, lookup: Lookup) -> str | None:
    """The file whose path ends in the name, if there is one only, or one nearer than the rest."""
    if _SYSTEM.fullmatch(name):
        return None
    found = [other for other in lookup.offering(*_key(name)) if other.endswith(f"/{name}") and other != path]
    if is_angled and "/" not in name:
        found = [other for other in found if _is_public(other)]
    best = max((nearness(path, other) for other in found), default=0)
    closest = [other for other in found if nearness(path, other) == best]
    return closest[0] if len(closest) == 1 else None


def _is_public(header: str) -> bool:
    """Whether it lies in an `include` folder or is a bundled library's own, as `deps/lua/src/lua.h` is."""
    *folders, name = header.split("/")
    return folders[-1] == "include" or (name.partition(".")[0] in folders and not _VENDORED.isdisjoint(folders))
