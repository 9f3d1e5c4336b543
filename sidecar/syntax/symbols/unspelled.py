"""Finds what the search for a name cannot: a construction that does not name its class, and a variable's other values.

Both look only in files that name a class concerned, since most files of a repository may have a word such as `data`.
"""

from collections.abc import Iterator, Sequence

from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.table import ASSIGNMENT, CONSTRUCTION, VALUE_KINDS, Use
from sidecar.syntax.symbols.values import Instance, Symbol, Value


def constructions(meanings: Meanings, classes: Sequence[Symbol]) -> Iterator[tuple[str, Use, bool]]:
    """Each with its file, and whether it is certain. A member may be initialised in a file that includes its own."""
    codebase, family = meanings.codebase, meanings.rules(classes[0].path).family
    identities = set(map(meanings.identity, classes))
    seen = {path for each in classes for path in codebase.mentioning(each.simple_name)}
    waiting = [path for path in seen if meanings.rules(path).family == family]
    for path in waiting:
        for use in codebase.uses(path).named(CONSTRUCTION):
            values = meanings.held(path, use.term)
            types = {each.type if isinstance(each, Instance) else each for each in values}
            made = {each for each in types if isinstance(each, Symbol) and meanings.identity(each) in identities}
            if made or use.term[0] == terms.UNKNOWN[0]:
                yield path, use, use.kind != "type" and not made.isdisjoint(values)
            if made and use.kind == "type":
                further = set(codebase.importers(path)) - seen
                seen |= further
                waiting += further


def other_values(meanings: Meanings, variable: Symbol, sought: Symbol) -> Iterator[Value]:
    """What is assigned to its name from outside, or held by a subclass's namesake. `sought` is the class wanted."""
    codebase, name, owner = meanings.codebase, variable.simple_name, meanings.owner(variable)
    home = owner.simple_name if owner else variable.path.rpartition("/")[2].partition(".")[0]
    for path in {variable.path}.union(*(codebase.mentioning(f"{name} {each}") for each in (home, sought.simple_name))):
        for use in codebase.uses(path).named(ASSIGNMENT + name.lstrip("@")):
            yield from meanings.held(path, use.term)
        for qualified in codebase.table(path).by_name if owner else ():
            if qualified.endswith(f".{name}") and meanings.is_kind(other := Symbol(path, qualified), VALUE_KINDS):
                heir = meanings.owner(other)
                if owner and heir and meanings.derives_from(heir, owner):
                    yield from meanings.held(path, (terms.DEFINED, qualified))
