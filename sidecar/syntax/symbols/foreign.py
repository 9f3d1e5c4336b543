"""Tells when a member of a foreign type cannot be one of the repository's, from what is known of standard libraries.

A `List`'s `remove` is not that of a class whose only foreign base is `Iterable`. A base that is not listed here may
have any supertype and any member, so it rules nothing out.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.terms import last_name
from sidecar.syntax.symbols.values import Foreign, Package, Symbol, Value

if TYPE_CHECKING:
    from sidecar.syntax.symbols.resolve import Meanings


@dataclass(frozen=True)
class StandardTypes:
    """Some types of a standard library. Case makes no difference to a type's name, nor does a leading `Mutable`.

    `supertypes` has for each type all the others here that it derives from. `members` has all members of the smallest
    types, and under "" those that every value has. `packages` are where the types stand.
    """

    supertypes: Mapping[str, frozenset[str]]
    members: Mapping[str, frozenset[str]]
    packages: frozenset[str]

    @classmethod
    def of(cls, supertypes: Mapping[str, str], members: Mapping[str, str], packages: str = "") -> "StandardTypes":
        """A key of `supertypes` may name several types. Those of `members` that it lacks have no supertype."""
        lines = {name: "" for name in members if name}
        lines |= {name: above for names, above in supertypes.items() for name in names.split()}
        return cls(
            {_plain(name): frozenset(map(_plain, [name, *above.split()])) for name, above in lines.items()},
            {_plain(name): frozenset(words.split()) for name, words in members.items()},
            frozenset(packages.split()),
        )

    def may_reach(self, meanings: "Meanings", receiver: str, name: str, types: Sequence[Symbol]) -> bool:
        """Whether `name` on the foreign type `receiver`, or on an unnamed one, may be a member of these types."""
        bases = {base for each in types for base in self._bases(meanings, each)}
        return any(self._leads(_plain(receiver), name, base) for base in bases)

    def _leads(self, receiver: str, name: str, base: str) -> bool:
        if base not in self.supertypes:
            return True
        if base in self.members and name not in self.members[base] | self.members[""]:
            return False
        return receiver not in self.supertypes or receiver in self.supertypes[base]

    def _bases(self, meanings: "Meanings", symbol: Symbol) -> Iterator[str]:
        """The names of its own and its ancestors' foreign bases, with "" for one that is not the standard library's."""
        for part in (part for each in (symbol, *meanings.ancestors(symbol)) for part in meanings.parts(each)):
            for base in (base for definition in meanings.definitions(part) for base in definition.bases):
                for value in meanings.held(part.path, base[1] if base[0] == terms.GENERIC else base):
                    if not isinstance(value, Symbol):
                        yield _plain(name_of(value, last_name(base))) if self._has(meanings, part, value) else ""

    def _has(self, meanings: "Meanings", heir: Symbol, base: Value) -> bool:
        """A name that no import gives is sought in the heir's own package, or in one around it."""
        if not isinstance(base, Package):
            return base == Foreign()
        package = base.home.partition(":")[2].rpartition(".")[0]
        own = meanings.codebase.table(heir.path).package_of(heir.name)
        return not package or package.partition(".")[0] in self.packages or f"{own}.".startswith(f"{package}.")


def name_of(foreign_type: Value, written: str) -> str:
    """The simple name of a type that is `written` so, perhaps through an alias."""
    return foreign_type.home.partition(":")[2].rpartition(".")[2] if isinstance(foreign_type, Package) else written


def _plain(name: str) -> str:
    return name.removeprefix("Mutable").lower()
