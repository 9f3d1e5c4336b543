"""Finds who uses the changed symbols, and which of those uses the change has left behind."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter

from sidecar.api.impact_values import ChangeKind
from sidecar.brains.index.path_rules import is_test
from sidecar.brains.index.read_source import Skip, SourceFile
from sidecar.impact.calls import SignatureChange
from sidecar.impact.changes import Change, Changes
from sidecar.impact.overlay import Overlay, Unparsed
from sidecar.impact.versions import TEST
from sidecar.symbols.index import SymbolIndex
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.references import Reference, find_references, overrides
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.table import Use
from sidecar.syntax.symbols.values import Symbol

OVERRIDE = "override"
# The files that one answer looks into, each counted once for every symbol whose name it has.
_MOST_FILES = 1000
_MOST_FILES_IF_URGENT = 20_000
_MOST_FILES_OVER = 200
_MOST_SYMBOLS = 500
# Processor time after which no further search begins. It is met while the tables are still being made.
_SECONDS = 3
_SECONDS_IF_URGENT = 20


@dataclass(frozen=True, slots=True)
class Usage:
    """A use of `symbol`, in the definition `within`."""

    symbol: Symbol
    place: Reference
    within: str
    is_left_behind: bool


class Users:
    """For one question, on the symbols' thread."""

    def __init__(self, index: SymbolIndex, changes: Changes) -> None:
        # A use on a new line is inside the diff, and matters only if it may have been left behind.
        may_break = changes.lost_exports() or any(each.may_break for each in changes.symbols)
        self.meanings = Meanings(index if may_break else Unparsed(index, changes.pairs))
        self._index = index
        self._changes = changes
        self._sources: dict[str, SourceFile] = {}
        self._lines: dict[str, Sequence[str]] = {}
        self._pairs = {pair.path: pair for pair in changes.pairs}

    def of(self, change: Change) -> list[Usage]:
        """Every use of a symbol that is there, and those that are left behind of one that has gone or moved."""
        if (change.after or change.before)[0].kind == TEST:
            return []
        found = self._dangling(change) if change.has_left else []
        if change.new is None or change.kind is None:
            return found
        signature = breaking(change)
        for place in find_references(self.meanings, change.symbol):
            if place.kind != "import":
                found.append(
                    self._usage(change.symbol, place, bool(signature and self._is_behind(change, signature, place)))
                )
        return found + list(self._overrides(change))

    def left_behind(self, change: Change) -> list[Usage]:
        return [each for each in self.of(change) if each.is_left_behind] if change.has_left or breaking(change) else []

    def of_export(self, export: Symbol) -> list[Usage]:
        """The uses that are left behind of a name which a file no longer offers."""
        offered = {each for each in self._before.exported(export.path, export.name) if isinstance(each, Symbol)}
        found = []
        for path in sorted(self._index.mentioning(export.name)) if offered else ():
            for use in self._index.uses(path).named(export.name) if path != export.path else ():
                place = Reference(path, use.line, use.column, use.kind, certain=True)
                if offered & self._before.of(path, use.term) and not self._leads_somewhere(place, export.name):
                    found.append(self._usage(export, place, is_left_behind=True))
        return found

    def cost(self, change: Change) -> int:
        """How many files a search for its uses looks into."""
        return 1 + len(self._index.mentioning(change.symbol.simple_name))

    def source(self, path: str) -> SourceFile:
        """An empty one if the file has just gone."""
        if path not in self._sources:
            self._sources[path] = SourceFile(path, b"")
            with suppress(Skip):
                source = self._index.worktree.read(path)
                self._lines[path] = source.unmasked_text.split("\n")
                self._sources[path] = source
        return self._sources[path]

    @cached_property
    def _before(self) -> Meanings:
        return Meanings(Overlay(self._index, self._changes.pairs))

    def _dangling(self, change: Change) -> list[Usage]:
        origin = change.origin
        owner = self._before.owner(origin)
        # A base outside the repository may have a member of that name, which takes over.
        is_sure = owner is None or not self._before.has_foreign_base(owner)
        places = [each for each in find_references(self._before, origin) if each.certain or change.new is None]
        if owner is None:  # In its own file the name is now bound by nothing.
            own = self._index.uses(origin.path).named(origin.simple_name)
            places += [Reference(origin.path, *use[:3], True) for use in own if use.term[0] == terms.FREE]
        found = {}
        for place in places:
            if not self._leads_somewhere(place, origin.simple_name):
                sure = Reference(place.path, place.line, place.column, place.kind, place.certain and is_sure)
                found[place.path, place.line, place.column] = self._usage(origin, sure, True)
        return [found[key] for key in sorted(found)]

    def _leads_somewhere(self, place: Reference, name: str) -> bool:
        """Whether the use now means another definition, such as the moved one, or the one that it overrode."""
        uses = self._index.uses(place.path)
        there: list[Use] = [use for use in uses.named(name) if use[:2] == (place.line, place.column)]
        there = there or [use for _, use in uses if use[:2] == (place.line, place.column)]
        return any(isinstance(value, Symbol) for use in there for value in self.meanings.of(place.path, use.term))

    def _is_behind(self, change: Change, signature: SignatureChange, place: Reference) -> bool:
        if signature.hides() and place.path != change.symbol.path:
            return True
        if place.kind != "call" or self._is_rewritten(place):
            return False
        self.source(place.path)
        return signature.affects(self._lines.get(place.path, ()), place.line, place.column)

    def _is_rewritten(self, place: Reference) -> bool:
        """Whether its line is new in this change, and so was written for the new signature."""
        pair = self._pairs.get(place.path)
        if pair is None or pair.new is None:
            return False
        text = "".join(pair.new.lines[place.line - 1 : place.line]).strip()
        return pair.old is None or text not in pair.old.source.unmasked_text

    def _overrides(self, change: Change) -> Iterator[Usage]:
        name, meanings = change.symbol.simple_name, self.meanings
        if change.kind is not ChangeKind.SIGNATURE or name in meanings.rules(change.symbol.path).constructors:
            return
        signature = SignatureChange(change)
        for other in overrides(meanings, change.symbol):
            definitions = meanings.definitions(other)
            is_behind = not any(signature.is_followed_by(each.signature) for each in definitions)
            yield Usage(
                change.symbol, Reference(other.path, definitions[0].line, 0, OVERRIDE, True), other.name, is_behind
            )

    def _usage(self, symbol: Symbol, place: Reference, is_left_behind: bool) -> Usage:
        around = self.meanings.codebase.table(place.path).around(place.line)
        return Usage(symbol, place, around.name if around else "", is_left_behind)


def search_within_limits(users: Users, changes: Changes) -> tuple[list[Usage], list[Change]]:
    """The uses, and the changes whose uses were not sought. What may break others comes first, then the rarer names."""
    listed = changes.outermost()
    urgent = [each for each in listed if each.may_break]
    rest = [each for each in listed if not each.may_break]
    found = [usage for export in changes.lost_exports()[:_MOST_SYMBOLS] for usage in users.of_export(export)]
    unsearched: list[Change] = []
    for group, files, seconds in ((urgent, _MOST_FILES_IF_URGENT, _SECONDS_IF_URGENT), (rest, _MOST_FILES, _SECONDS)):
        deadline = time.thread_time() + seconds
        group.sort(key=lambda each: is_test(each.symbol.path))
        unsearched += group[_MOST_SYMBOLS:]
        for cost, change in sorted(((users.cost(each), each) for each in group[:_MOST_SYMBOLS]), key=itemgetter(0)):
            if files > 0 and cost <= files + _MOST_FILES_OVER and time.thread_time() < deadline:
                found += users.of(change)
                files -= cost
            else:
                unsearched.append(change)
    return found, unsearched


def breaking(change: Change) -> SignatureChange | None:
    """The change of its signature, if a call that was right may now be wrong."""
    signature = SignatureChange(change) if change.kind is ChangeKind.SIGNATURE else None
    return signature if signature and not signature.is_compatible() else None
