"""Dart. `package:` imports lead to the `lib` folder beside the `pubspec.yaml` of that name."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from sidecar.syntax.dart.bindings import VARIABLE_HEAD
from sidecar.syntax.dart.symbols import DartSymbols
from sidecar.syntax.described.description import Description, Reading
from sidecar.syntax.described.resolvers import PathResolver
from sidecar.syntax.facts import Facts, Import
from sidecar.syntax.masks import masking
from sidecar.syntax.resolver import Key, Lookup, folder_of, join, nearest

_NAME = re.compile(r"""^name:[ \t]*["']?(\w+)""", re.MULTILINE)
# Stands for all the files that one imports whole, any of which may give a name that it does not bind.
_ANY = "*"


class DartResolver(PathResolver):
    def __init__(self, manifests: Mapping[str, str]) -> None:
        super().__init__(manifests)
        self._packages: dict[str, list[str]] = {}
        for path, text in manifests.items():
            for name in _NAME.findall(text)[:1]:
                self._packages.setdefault(name, []).append(path)
        self.basis = self._packages

    def candidates(self, path: str, module: str) -> Iterable[str]:
        if not module.startswith("package:"):
            return () if ":" in module else super().candidates(path, module)
        name, _, rest = module.removeprefix("package:").partition("/")
        manifest = nearest(path, self._packages.get(name, ()))
        return [join(folder_of(manifest), f"lib/{rest}")] if manifest else ()

    def offers(self, path: str, facts: Facts) -> Iterable[Key]:
        return [("dart libraries", facts.package)] if facts.package else ()

    def resolve(self, path: str, facts: Facts, lookup: Lookup) -> Iterator[str | None]:
        """`part of` may give a library's name and not its file."""
        yield from super().resolve(path, facts, lookup)
        for each in facts.imports:
            if not each.module.endswith(".dart") and ":" not in each.module:
                yield nearest(path, lookup.offering("dart libraries", each.module))

    def locate(self, path: str, facts: Facts, wanted: Import, lookup: Lookup) -> Iterable[str | None]:
        return (
            self.resolve(path, facts, lookup) if wanted.module == _ANY else super().locate(path, facts, wanted, lookup)
        )


def _with_members(facts: Facts, reading: Reading) -> Facts:
    names = reading.free | {name for name in reading.members if name[:1].isupper()}
    return replace(facts, members=(Import(_ANY, tuple(sorted(names))),) if names else ())


DART = Description(
    name="dart",
    extensions=".dart",
    rules=DartSymbols(),
    resolver=DartResolver,
    is_exported=lambda definition: not definition.simple_name.startswith("_"),
    verbatim="string_literal",
    optional="",
    prefixes=f"annotation method_signature function_signature getter_signature setter_signature {VARIABLE_HEAD}",
    sorts_imports=True,
    identifiers="identifier type_identifier",
    finish=_with_members,
    # A class's primary constructor.
    mend=masking(
        (r"\bclass (?:(const) )?\w+(?:<[^<>()]*>)?((?:\.\w+)?\([^()]*\))(?!;)", ""),
        (r"\bclass \w+(?:<[^<>()]*>)?((?:\.\w+)?\([^()]*\);)", "{}"),
    ),
).language()
