"""Follows re-exports. A barrel is a file that offers other files' names, such as an `index.ts` or an `__init__.py`."""

from collections.abc import Callable, Iterable, Mapping

from sidecar.syntax.facts import REEXPORT, Facts, Import
from sidecar.syntax.resolver import Lookup

# The files that define each name.
Origins = Mapping[str, frozenset[str]]

_MOST_HOPS = 16


def own_names(facts: Facts) -> set[str]:
    return {symbol.name for symbol in facts.symbols if symbol.exported and symbol.kind != REEXPORT}


def origins_of(barrel: str, lookup: Lookup, locate: Callable[[str, Import, Lookup], Iterable[str]]) -> Origins:
    """Where the names that the barrel passes on are defined, as far as the repository's files tell."""
    known: dict[str, dict[str, frozenset[str]]] = {}

    def offered(path: str, hops: int) -> Origins:
        if path in known or hops > _MOST_HOPS:
            return known.get(path, {})
        facts, itself = lookup.exports_of(path), frozenset({path})
        # A file that leads back here gets the names that are known so far.
        names = known[path] = dict.fromkeys(own_names(facts), itself)
        for each in facts.reexports:
            if each.name != "*":
                targets = [target for target in locate(path, each.origin, lookup) if target != path]
                found = [behind(target, each.origin, hops) for target in targets] or [itself]
                names[each.name] = names.get(each.name, frozenset()).union(*found)
        spelled = set(names)
        for each in facts.reexports:
            for target in locate(path, each.origin, lookup) if each.name == "*" else ():
                for name, files in list(offered(target, hops + 1).items()):
                    if name not in spelled and name != "default":
                        names[name] = names[name] | files if name in names else files
        return names

    def behind(target: str, origin: Import, hops: int) -> frozenset[str]:
        is_barrel = origin.names and lookup.reexports_of(target)
        found = offered(target, hops + 1).get(origin.names[0]) if is_barrel else None
        return found or frozenset({target})

    return {name: files for name, files in offered(barrel, 0).items() if files != {barrel}}
