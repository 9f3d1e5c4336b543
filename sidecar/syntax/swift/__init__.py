"""Swift. A module is a target of `Package.swift`, and the files outside any target count as one more."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from sidecar.syntax.described.description import Description, Reading
from sidecar.syntax.described.resolvers import NameResolver
from sidecar.syntax.facts import Facts, Import
from sidecar.syntax.resolver import Lookup, ancestors, child, folder_of, join, nearness
from sidecar.syntax.swift.mend import MEND
from sidecar.syntax.swift.symbols import HIDDEN, SwiftSymbols
from sidecar.syntax.symbols.table import EXTENSION

# Among a target's dependencies, the same words name another target.
_TARGET = re.compile(r'\.(?:\w+Target|target|macro)\(\s*name:\s*"([^"\n]+)"(?!\s*,\s*condition:)')
_DEPENDENCIES = re.compile(r"dependencies:\s*\[(?:[^\[\]]|\[[^\[\]]*\])*+\]")
_TARGET_PATH = re.compile(r'\bpath:\s*"([^"\n]*)"')


class SwiftResolver(NameResolver):
    """A member of an extension is offered and used as `.name`."""

    manifest_names = ("Package.swift",)

    def __init__(self, manifests: Mapping[str, str]) -> None:
        super().__init__(manifests)
        self._modules: dict[str, str] = {}
        for path, text in manifests.items():
            pieces = _TARGET.split(_DEPENDENCIES.sub("", text))
            for name, rest in zip(pieces[1::2], pieces[2::2], strict=True):
                usual = [child(each, name) for each in ("Sources", "Source", "src", "Tests")]
                for folder in _TARGET_PATH.findall(rest)[:1] or usual:
                    self._modules[join(folder_of(path), folder)] = re.sub(r"\W", "_", name)
        self.basis = self._modules

    def home(self, path: str, facts: Facts) -> str:
        return next((self._modules[each] for each in ancestors(path) if each in self._modules), "")

    def visible(self, path: str, facts: Facts) -> Sequence[str]:
        own, *imported = super().visible(path, facts)
        return [own, *(each for each in imported if each in self._modules.values())]

    def folders(self, path: str, facts: Facts, home: str) -> Iterable[str]:
        yield folder_of(path)
        yield from (folder for folder, name in self._modules.items() if name == home)

    def resolve(self, path: str, facts: Facts, lookup: Lookup) -> Iterator[str | None]:
        homes, used = self.visible(path, facts), set(facts.uses)
        for name in facts.uses:
            if not name.startswith("."):
                yield from self.find(path, facts, homes, name, lookup)
            if not name[:1].isupper():
                yield from self._extending(path, facts, homes, name.lstrip("."), used, lookup)

    def locate(self, path: str, facts: Facts, wanted: Import, lookup: Lookup) -> Iterator[str | None]:
        """The names are files that define something, and this gives those that the import, or a bare name, means."""
        for home in [wanted.module] if wanted.module else self.visible(path, facts):
            if found := [each for each in wanted.names if self.home(each, facts) == home]:
                best = max(nearness(path, each) for each in found)
                yield from (each for each in found if home or nearness(path, each) == best)
                return

    def _extending(
        self, path: str, facts: Facts, homes: Iterable[str], name: str, used: set[str], lookup: Lookup
    ) -> Iterator[str]:
        """The files that add the member to a type that this one names."""
        for home in homes:
            for other in self.offering(path, facts, home, f".{name}", lookup):
                owners = (each.name.partition(".")[0] for each in lookup.exports_of(other).symbols if each.exported)
                if not used.isdisjoint(owners):
                    yield other


def _with_members(facts: Facts, reading: Reading) -> Facts:
    blocks = {each.name for each in reading.table.definitions if each.kind == EXTENSION}
    blocks -= {each.name for each in reading.table.definitions if each.kind != EXTENSION}
    added = (each for each in reading.table.definitions if each.parent in blocks and not HIDDEN.match(each.signature))
    members = {f".{name}" for name in reading.members if name[:1].islower() and name != "init"}
    declares = tuple(dict.fromkeys(f".{each.simple_name}" for each in added))
    return replace(facts, uses=(*facts.uses, *sorted(members)), declares=declares)


SWIFT = Description(
    name="swift",
    extensions=".swift",
    rules=SwiftSymbols(),
    resolver=SwiftResolver,
    is_exported=lambda definition: not HIDDEN.match(definition.signature),
    verbatim="line_string_literal multi_line_string_literal raw_string_literal regex_literal",
    sorts_imports=True,
    links_by_name=True,
    identifiers="simple_identifier type_identifier",
    mend=MEND,
    finish=_with_members,
).language()
