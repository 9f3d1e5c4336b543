"""The rules of languages whose names go by dotted packages or namespaces, and not by files.

A package is no part of a definition's qualified name. Nobody checks that one exists: `java.util.List` stays a package
with nothing in it, and counts as foreign wherever a type or a function is wanted.
"""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.rules import SymbolRules
from sidecar.syntax.symbols.table import dotted
from sidecar.syntax.symbols.values import Package, Symbol, Value


class PackageRules(SymbolRules):
    """A home is the family and the package, as in `java:shop.cart`."""

    # Code in `a.b` sees the names of `a` and of the root, and may spell `a.b.c` as `c` or `b.c`.
    sees_outer_packages: ClassVar[bool] = False

    def package(self, name: str) -> Package:
        return Package(f"{self.family}:{name}", nests=True)

    def home(self, meanings: Meanings, symbol: Symbol) -> str:
        table = meanings.codebase.table(symbol.path)
        return self.package(table.package_of(symbol.name)).home

    def module(self, meanings: Meanings, path: str, spelling: str) -> Iterable[Value]:
        """The spelling may go on past the package, to a type or a member."""
        names = dotted(spelling).split(".")
        values: Iterable[Value] = [self.package("")]
        for name in filter(None, names):
            values = {each for value in values for each in meanings.member(value, name)}
        outer = self._visible_packages(meanings, path, "") if self.sees_outer_packages else ()
        return [*values, *(self.package(".".join([each, *names])) for each in outer if each)]

    def package_name(self, meanings: Meanings, path: str, name: str, within: str) -> Iterable[Value]:
        homes = (self.package(each).home for each in self._visible_packages(meanings, path, within))
        return next(filter(None, (meanings.in_package(home, name) for home in homes)), ())

    def global_name(self, meanings: Meanings, path: str, name: str, within: str) -> Iterable[Value]:
        """A name that nothing defines may start a package's."""
        outer = self._visible_packages(meanings, path, within) if self.sees_outer_packages else [""]
        return [self.package(each).inner(name) for each in outer]

    def _visible_packages(self, meanings: Meanings, path: str, within: str) -> Sequence[str]:
        """The innermost first. Outside any definition, all of the file's count."""
        table = meanings.codebase.table(path)
        own = [table.package_of(within)] if within else [name for _, name in table.packages if name] or [""]
        if not self.sees_outer_packages:
            return own
        outer = {name.rsplit(".", count)[0] for name in own for count in range(name.count(".") + 1)}
        return sorted(outer | {""}, key=lambda name: (-len(name), name))
