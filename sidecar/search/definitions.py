"""A file's symbols as search sees them: flat, under qualified names, and by keys that ignore case and underscores."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sidecar.search.terms import words_in
from sidecar.syntax.facts import Symbol

_QUALIFIER = re.compile(r"::|[.#]")


@dataclass(frozen=True, slots=True)
class Definition:
    """`names` leads from the outermost symbol to this one, as in `("Cart", "total")`."""

    names: tuple[str, ...]
    symbol: Symbol

    @property
    def title(self) -> str:
        return ".".join(self.names)

    @property
    def keys(self) -> set[str]:
        """The keys of its own name, and of that name with its owner's."""
        return {key_of(self.names[-1:]), key_of(self.names[-2:])}


def key_of(names: Sequence[str]) -> str:
    """One term for a name. It opens with a digit, as no identifier does, to keep it apart from the file's text."""
    return "0" + "".join(map(_folded, names))


def _folded(name: str) -> str:
    plain = name if name.isascii() and name.isidentifier() else "".join(words_in(name))
    return plain.replace("_", "").casefold()


def names_in(qualified: str) -> tuple[str, ...]:
    if qualified.isidentifier():
        return (qualified,)
    return tuple(filter(None, _QUALIFIER.split(qualified))) or (qualified,)


def definitions_in(symbols: Sequence[Symbol], owner: tuple[str, ...] = ()) -> Iterator[Definition]:
    for symbol in symbols:
        names = owner + names_in(symbol.name)
        yield Definition(names, symbol)
        yield from definitions_in(symbol.members, names)


def definitions_named(symbols: Sequence[Symbol], names: Sequence[str]) -> list[Definition]:
    """Those that `names` may mean, the likeliest first."""
    name = _folded(names[-1])
    found = [each for each in definitions_in(symbols) if _folded(each.names[-1]) == name]
    return sorted(found, key=lambda each: closeness(each, names), reverse=True)


def closeness(definition: Definition, names: Sequence[str]) -> tuple[bool, bool, bool]:
    """Whether it is spelt as asked, whether its owner is the one asked for, and whether it is a definition proper."""
    has_owner = key_of(definition.names[-2:]) == key_of(names[-2:])
    return definition.names[-1] == names[-1], has_owner, not is_pointer(definition.symbol)


def is_pointer(symbol: Symbol) -> bool:
    """Whether it only leads to code in another file."""
    return symbol.kind == "re-export" or (symbol.kind == "module" and not symbol.members)


def definition_at(symbols: Sequence[Symbol], line: int, owner: tuple[str, ...] = ()) -> Definition | None:
    """The innermost one around `line`."""
    # In Go and Rust a method lies outside the lines of its type.
    for symbol in symbols:
        if symbol.members and (inner := definition_at(symbol.members, line, (*owner, symbol.name))):
            return inner
    around = (symbol for symbol in reversed(symbols) if symbol.start <= line <= symbol.end)
    return next((Definition((*owner, symbol.name), symbol) for symbol in around), None)


def owners_of_lines(symbols: Sequence[Symbol], count: int) -> list[int]:
    """For each line, a number that stands for the innermost definition around it, or 0."""
    owners = [0] * count
    spans = [
        (each.symbol.start - 1, each.symbol.end) for each in definitions_in(symbols) if not is_pointer(each.symbol)
    ]
    for number, (start, end) in sorted(enumerate(spans, 1), key=lambda each: each[1][0] - each[1][1]):
        owners[start:end] = [number] * len(owners[start:end])
    return owners


def starts_in(symbols: Sequence[Symbol]) -> set[int]:
    """The first lines of the outermost symbols and of their members."""
    return {each.start for symbol in symbols for each in (symbol, *symbol.members)}


def line_of(definition: Definition, lines: Sequence[str]) -> int:
    """The line that names it, which decorators may push below its start."""
    name = re.compile(rf"(?<![\w@]){re.escape(definition.names[-1])}(?!\w)")
    numbers = range(definition.symbol.start, min(definition.symbol.end, len(lines)) + 1)
    naming = (number for number in numbers if name.search(lines[number - 1]))
    return next((number for number in naming if not lines[number - 1].lstrip().startswith(("@", "#["))), numbers.start)
