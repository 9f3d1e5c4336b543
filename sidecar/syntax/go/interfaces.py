"""Which of Go's types satisfy an interface, and which methods a call through one may reach."""

import re
from collections.abc import Iterator

from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.table import TYPE_KINDS
from sidecar.syntax.symbols.terms import last_name
from sidecar.syntax.symbols.values import Symbol, Values

INTERFACE = frozenset({"interface"})
METHOD = frozenset({"method"})
_ALIAS = frozenset({"type"})

_RECEIVER = re.compile(r"func\s*\(.*?\)\s*")
_QUALIFIER = re.compile(r"\w+\.(?=\w)")
_NAMED = re.compile(r"(?!(?:chan|func|interface|struct|map)\b)\w+\s+(?=\S)")
_SYNONYMS = {"any": "interface", "byte": "uint8", "rune": "int32"}


def implementers(meanings: Meanings, interface: Symbol) -> list[Symbol]:
    """The types that have all its methods, by themselves or through what they embed."""
    wanted = _symbols(meanings.remembered(_methods, interface))
    if not wanted:
        return _embedders_of(meanings, interface)
    rarest = min((each.simple_name for each in wanted), key=lambda name: len(meanings.codebase.defining(name)))
    owners = dict.fromkeys(filter(None, map(meanings.owner, meanings.named(rarest))))
    candidates = {each for owner in owners for each in (owner, *_embedders_of(meanings, owner))}
    return sorted(each for each in candidates if _satisfies(meanings, each, interface))


def implements(meanings: Meanings, method: Symbol, other: Symbol) -> bool:
    """Whether `other` belongs to an interface, and `method` stands for it in some type that satisfies that."""
    owner, interface = meanings.owner(method), meanings.owner(other)
    if owner is None or interface is None or not meanings.is_kind(interface, INTERFACE):
        return False
    if not _is_same_method(meanings, method, other):
        return False
    return _satisfies(meanings, owner, interface) or any(
        method in meanings.inherited(outer, method.simple_name) and _satisfies(meanings, outer, interface)
        for outer in _embedders_of(meanings, owner)
    )


def _satisfies(meanings: Meanings, symbol: Symbol, interface: Symbol) -> bool:
    """A method that is missing may come from a foreign type that it embeds."""
    if meanings.identity(symbol) == meanings.identity(interface) or not symbol.path.lower().endswith(".go"):
        return False
    for wanted in _symbols(meanings.remembered(_methods, interface)):
        found = _symbols(meanings.inherited(symbol, wanted.simple_name))
        fits = any(_is_same_method(meanings, each, wanted) for each in found)
        if not fits and (found or not meanings.has_foreign_base(symbol)):
            return False
    return True


def _methods(meanings: Meanings, interface: Symbol) -> Iterator[Symbol]:
    for each in (interface, *meanings.ancestors(interface)):
        for definition in meanings.codebase.table(each.path).definitions:
            if definition.parent == each.name and definition.kind == "method":
                yield Symbol(each.path, definition.name)


def _embedders_of(meanings: Meanings, symbol: Symbol) -> list[Symbol]:
    found = {symbol: None}
    waiting = [symbol]
    for inner in waiting:
        outer = [each for each in _symbols(meanings.remembered(_direct_embedders, inner)) if each not in found]
        found |= dict.fromkeys(outer)
        waiting += outer
    return waiting[1:]


def _direct_embedders(meanings: Meanings, symbol: Symbol) -> Iterator[Symbol]:
    name = symbol.simple_name
    for path in meanings.codebase.mentioning(name):
        for each in meanings.codebase.table(path).definitions if path.lower().endswith(".go") else ():
            is_named = each.bases and each.kind in TYPE_KINDS and name in map(last_name, each.bases)
            if is_named and meanings.derives_from(Symbol(path, each.name), symbol):
                yield Symbol(path, each.name)


def _is_same_method(meanings: Meanings, one: Symbol, other: Symbol) -> bool:
    """Types are compared by their spelling, so an alias or a generic type's parameter is taken to fit."""
    if not (meanings.is_kind(one, METHOD) and meanings.is_kind(other, METHOD)):
        return False
    signatures = [meanings.definitions(each)[0].signature for each in (one, other)]
    if any(signature.endswith("…") for signature in signatures):
        return True
    own, theirs = map(_types, signatures)
    if list(map(len, own)) != list(map(len, theirs)):
        return False
    pairs = zip((*own[0], *own[1]), (*theirs[0], *theirs[1]), strict=True)
    return all(a == b or _may_be_same(meanings, (one, other), f"{a} {b}") for a, b in pairs)


def _may_be_same(meanings: Meanings, methods: tuple[Symbol, Symbol], spellings: str) -> bool:
    """A function's type may differ by its parameters' names alone."""
    words = set(re.findall(r"\w+", spellings))
    owners = filter(None, map(meanings.owner, methods))
    return (
        spellings.count("func") > 1
        or any(
            "[" in each.signature.partition(" struct")[0] for owner in owners for each in meanings.definitions(owner)
        )
        or any(meanings.is_kind(each, _ALIAS) for word in words for each in meanings.named(word))
    )


def _types(signature: str) -> tuple[list[str], list[str]]:
    """The types of a method's parameters and of its results."""
    head = _RECEIVER.sub("", signature, count=1) if signature.startswith("func") else signature
    parameters, rest = _listed(_QUALIFIER.sub("", head).partition("(")[2])
    results = _listed(rest[1:] if rest.startswith("(") else rest + ")")[0]
    return _without_names(parameters), _without_names(results)


def _listed(text: str) -> tuple[list[str], str]:
    """What the commas part up to the closing bracket, and the text after that."""
    entries, depth, start = [], 0, 0
    for mark in re.finditer(r"[()\[\]{},]", text):
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        if depth < 0 or (depth == 0 and mark[0] == ","):
            entries.append(text[start : mark.start()].strip())
            start = mark.end()
        if depth < 0:
            break
    return list(filter(None, entries)), text[start:].strip()


def _without_names(entries: list[str]) -> list[str]:
    """In `a, b int` a bare word is a name that shares the next type."""
    has_names = any(map(_NAMED.match, entries))
    types: list[str] = []
    for entry in reversed(entries):
        named = _NAMED.match(entry)
        types.append(entry[named.end() :] if named else types[-1] if has_names and types else entry)
    tokens = (re.findall(r"\w+|[*\[.]", each) for each in reversed(types))
    return [" ".join(_SYNONYMS.get(token, token) for token in each) for each in tokens]


def _symbols(values: Values) -> list[Symbol]:
    return sorted(each for each in values if isinstance(each, Symbol))
