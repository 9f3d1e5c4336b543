"""Finds who uses the changed symbols, and which of those uses the change has left behind."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import itemgetter

from sidecar.api.impact_values import ChangeKind
from sidecar.brains.index.path_rules import is_test
from sidecar.brains.index.read_source import Skip, SourceFile
from sidecar.impact.calls import SignatureChange
from sidecar.impact.changes import Change, Changes
from sidecar.impact.construction import Constructors, changes_bases, is_constructor, reconstructed
from sidecar.impact.overlay import Overlay, Unparsed
from sidecar.impact.parameters import language_name, read_signature
from sidecar.impact.versions import TEST, TOP_LEVEL, call_marks, decorators
from sidecar.symbols.gaps import lasting_gaps_for
from sidecar.symbols.index import SymbolIndex
from sidecar.symbols.view import CodeView
from sidecar.syntax.registry import code_of, meanings_in, symbol_rules_of
from sidecar.syntax.resolver import folder_of
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.references import Reference, find_constructions, find_references, overrides, subtypes
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.table import Use
from sidecar.syntax.symbols.values import Symbol

OVERRIDE = "override"
# More possible uses than this belong to a common name rather than to the symbol.
MOST_POSSIBLE = 12
# The files that one answer looks into, each counted once for every symbol whose name it has.
_MOST_FILES = 1000
_MOST_FILES_IF_URGENT = 20_000
_MOST_FILES_OVER = 200
_MOST_SYMBOLS = 500
# Processor time after which no further search begins. It is met while the tables are still being made.
_SECONDS = 20


@dataclass(frozen=True, slots=True)
class Usage:
    """A use of `symbol`, in the definition `within`."""

    symbol: Symbol
    place: Reference
    within: str
    is_left_behind: bool


@dataclass
class Search:
    """`gaps` has the names that each reason for missed uses concerns."""

    usages: list[Usage] = field(default_factory=list)
    unsearched: list[Change] = field(default_factory=list)
    gaps: dict[str, dict[str, None]] = field(default_factory=dict)

    def note(self, symbol: Symbol, gaps: Iterable[str]) -> None:
        for gap in gaps:
            self.gaps.setdefault(gap, {})[symbol.name] = None


class Users:
    """For one question, on the symbols' thread."""

    def __init__(self, index: SymbolIndex, changes: Changes) -> None:
        # A use on a new line is inside the diff, and matters only if it may have been left behind.
        may_break = changes.lost_exports() or any(each.may_break or _reshapes(each) for each in changes.symbols)
        self.meanings = meanings_in(index if may_break else Unparsed(index, changes.pairs))
        self._index = index
        self._changes = changes
        self._view = CodeView(index, with_source=False)
        self._blamed: dict[Symbol, Symbol] = {}
        self._sources: dict[str, SourceFile] = {}
        self._lines: dict[str, Sequence[str]] = {}
        self._pairs = {pair.path: pair for pair in changes.pairs}

    def of(self, change: Change) -> list[Usage]:
        """Every use of a symbol that is there, and those that are left behind of one that has gone or moved."""
        if (change.after or change.before)[0].kind == TEST:
            return []
        found = self._dangling(change) if change.has_left else []
        found += [*self._constructions(change), *self._disinherited(change)]
        if change.new is None or change.kind is None:
            return found
        signature = SignatureChange.of(change) if change.kind is ChangeKind.SIGNATURE else None
        known = {each.place for each in found}
        places = self._references(change)
        places += self._shut_out(change, places) if signature and signature.hides() else ()
        for place in places:
            if place.kind != "import" and place not in known:
                is_behind = signature is not None and self._is_behind(change, signature, place)
                found.append(self._usage(change.symbol, place, is_behind))
        return found + list(self._overrides(change))

    def left_behind(self, change: Change) -> list[Usage]:
        is_harmless = not changes_bases(change) and not change.has_left and not self.breaks_callers(change)
        return [] if is_harmless else [each for each in self.of(change) if each.is_left_behind]

    def breaks_callers(self, change: Change) -> bool:
        """Whether a use in a file that cannot be searched may well have been left behind."""
        if made := reconstructed(change):
            signature = self._construction(made)
            if signature.new and not (signature.old and signature.is_compatible):
                return True
        if change.new is None:
            return not is_constructor(change)
        if change.has_left and self.meanings.identity(change.symbol)[0] == change.symbol.path:
            return not self.meanings.exported(change.origin.path, change.name.partition(".")[0]) or _breaks(change)
        return _breaks(change)

    def is_unique(self, symbol: Symbol) -> bool:
        """Whether no other definition has its name, but for its constructor."""
        namesakes = self.meanings.named(symbol.simple_name)
        return all(each == symbol or each.name == f"{symbol.name}.{symbol.simple_name}" for each in namesakes)

    def gaps(self, symbol: Symbol) -> list[str]:
        """Why some of its uses cannot be seen."""
        return lasting_gaps_for(self._view, symbol.simple_name, symbol.path)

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
        return 1 + len(self._index.mentioning(spelled_as(change).simple_name))

    def source(self, path: str) -> SourceFile:
        """An empty one if the file has just gone."""
        if path not in self._sources:
            self._sources[path] = SourceFile(path, b"")
            with suppress(Skip):
                source = self._index.worktree.read(path)
                code = code_of(path, source.unmasked_text)  # A use's column is one in this text.
                self._lines[path] = (code.text if code else source.unmasked_text).split("\n")
                self._sources[path] = source
        return self._sources[path]

    @cached_property
    def _before(self) -> Meanings:
        return meanings_in(Overlay(self._index, self._changes.pairs))

    def _references(self, change: Change) -> list[Reference]:
        found = (find_constructions if is_constructor(change) else find_references)(self.meanings, change.symbol)
        return [each for each in found if each.certain or _may_see(each.path, change)]

    def _shut_out(self, change: Change, known: Sequence[Reference]) -> list[Reference]:
        """Other files' uses of what has become private, which in some languages no longer lead to it."""
        pair, origin = self._pairs.get(change.symbol.path), change.origin
        earlier = meanings_in(Overlay(self._index, (), [pair.old] if pair and pair.old else []))
        places = {(each.path, each.line, each.column) for each in known}
        return [
            each
            for each in find_references(earlier, origin)
            if each.certain and each.path != origin.path and (each.path, each.line, each.column) not in places
            if not self._leads_somewhere(each, origin.simple_name)
        ]

    def _dangling(self, change: Change) -> list[Usage]:
        origin = change.origin
        owner = self._before.owner(origin)
        # A base outside the repository may have a member of that name, which takes over.
        is_sure = owner is None or not self._before.has_foreign_base(owner)
        before = find_references(self._before, origin)
        places = [each for each in before if each.certain or (change.new is None and _may_see(each.path, change))]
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
        if _switches(change):
            is_call = place.kind == "call"
            return is_call if change.after[0].kind == "property" else not is_call and not self._is_rewritten(place)
        return place.kind == "call" and self._misfits(signature, place, is_wrapped=_is_wrapped(change))

    def _misfits(self, signature: SignatureChange, place: Reference, *, is_wrapped: bool = False) -> bool:
        call = (self._lines_now(place.path), place.line, place.column)
        if self._is_rewritten(place) or not signature.old:
            return signature.rejects(*call, is_certain=place.certain and not is_wrapped)
        return not signature.is_compatible and signature.affects(*call)

    def _lines_now(self, path: str) -> Sequence[str]:
        self.source(path)
        return self._lines.get(path, ())

    @cached_property
    def _earlier(self) -> Constructors:
        old = {pair.old.path: pair.old for pair in self._changes.pairs if pair.old}
        meanings = meanings_in(Overlay(self._index, (), old.values()))
        return Constructors(meanings, lambda path: old[path].lines if path in old else self._lines_now(path))

    def _construction(self, made: Symbol) -> SignatureChange:
        now = Constructors(self.meanings, self._lines_now)
        return SignatureChange(
            language_name(self._index.table(made.path).read_as), self._earlier.of(made), now.of(made), made.simple_name
        )

    def _constructions(self, change: Change) -> Iterator[Usage]:
        """The calls of a class, and of its heirs, that now take other arguments. Only one change is given them."""
        made = reconstructed(change)
        if made is None or self._blamed.setdefault(made, change.symbol) != change.symbol:
            return
        own = self._construction(made)
        if own.old == own.new:
            return
        calls = {}
        if is_constructor(change) and change.new:  # Such as `super().__init__()`.
            calls = dict.fromkeys(self._references(change), own)
        for each in (made, *subtypes(self.meanings, made)):
            if (signature := self._construction(each)).old != signature.new:
                calls |= dict.fromkeys(find_references(self.meanings, each), signature)
        for place, signature in calls.items():
            if place.kind == "call":
                yield self._usage(change.symbol, place, bool(signature.new) and self._misfits(signature, place))

    def _disinherited(self, change: Change) -> Iterator[Usage]:
        """The uses of members that a class had from a base which it has lost."""
        if not changes_bases(change):
            return
        heir, before = change.symbol, self._before
        lost = set(before.ancestors(heir)) - set(self.meanings.ancestors(heir))
        for base in (part for each in sorted(lost) for part in before.parts(each)):
            for name in before.codebase.table(base.path).by_name:
                member = Symbol(base.path, name)
                if before.owner(member) != base or self.meanings.inherited(heir, member.simple_name):
                    continue
                for place in find_references(before, member):
                    if place.certain and not self._leads_somewhere(place, member.simple_name):
                        yield self._usage(
                            member, replace(place, certain=not self.meanings.has_foreign_base(heir)), True
                        )

    def _is_rewritten(self, place: Reference) -> bool:
        """Whether its line is new in this change, and so may have been written for the new signature."""
        pair = self._pairs.get(place.path)
        if pair is None or pair.new is None:
            return False
        text = "".join(pair.new.lines[place.line - 1 : place.line]).strip()
        if pair.old is None:
            return True
        # The same line may have stood in another definition all along.
        around = pair.new.table.around(place.line)
        name = around.name if around and around.name in pair.old.symbols else TOP_LEVEL
        lines = pair.old.lines
        return all(line.strip() != text for start, end in pair.old.spans(name) for line in lines[start - 1 : end])

    def _overrides(self, change: Change) -> Iterator[Usage]:
        name, meanings = change.symbol.simple_name, self.meanings
        if change.kind is not ChangeKind.SIGNATURE or name in meanings.rules(change.symbol.path).constructors:
            return
        signature = SignatureChange.of(change)
        for other in overrides(meanings, change.symbol):
            definitions = meanings.definitions(other)
            lines = self._lines_now(other.path)
            own = (
                read_signature(call_marks(lines, each) + each.signature, each, signature.language)
                for each in definitions
            )
            is_behind = not any(map(signature.is_followed_by, own))
            yield Usage(
                change.symbol, Reference(other.path, definitions[0].line, 0, OVERRIDE, True), other.name, is_behind
            )

    def _usage(self, symbol: Symbol, place: Reference, is_left_behind: bool) -> Usage:
        around = self.meanings.codebase.table(place.path).around(place.line)
        return Usage(symbol, place, around.name if around else "", is_left_behind)


def search_within_limits(users: Users, changes: Changes) -> Search:
    """What may break others comes first, then the rarer names."""
    listed = changes.outermost()
    urgent = [each for each in listed if each.may_break or _reshapes(each)]
    rest = [each for each in listed if not (each.may_break or _reshapes(each))]
    search = Search()
    for export in changes.lost_exports()[:_MOST_SYMBOLS]:
        search.usages += users.of_export(export)
        search.note(export, users.gaps(export) if is_declared_export(export) else ())
    deadline = time.thread_time() + _SECONDS
    for group, files in ((urgent, _MOST_FILES_IF_URGENT), (rest, _MOST_FILES)):
        group.sort(key=lambda each: is_test(each.symbol.path))
        search.unsearched += group[_MOST_SYMBOLS:]
        for cost, change in sorted(((users.cost(each), each) for each in group[:_MOST_SYMBOLS]), key=itemgetter(0)):
            if files > 0 and cost <= files + _MOST_FILES_OVER and time.thread_time() < deadline:
                search.usages += users.of(change)
                if (change.old or reconstructed(change)) and (change.after or change.before)[0].kind != TEST:
                    search.note(spelled_as(change), users.gaps(spelled_as(change)))
                files -= cost
            elif change.old is not None or group is urgent:  # What is new has no users outside the diff.
                search.unsearched.append(change)
    return search


def is_risky(change: Change) -> bool:
    """Whether it may have left a use behind, as far as its own file can tell."""
    return change.has_left or _breaks(change) or _reshapes(change)


def is_declared_export(export: Symbol) -> bool:
    """Where every import is offered to others too, the loss of one says little."""
    return not symbol_rules_of(export.path).exports_definitions


def spelled_as(change: Change) -> Symbol:
    """What its users name, which for a constructor is the class."""
    is_by_class = is_constructor(change) or (change.old is None and reconstructed(change))
    return Symbol(change.symbol.path, change.name.rpartition(".")[0] or change.name) if is_by_class else change.symbol


def _may_see(path: str, change: Change) -> bool:
    """What is `pub(super)` in Rust, before and after, is hidden from all but the parent module."""
    if not all(each.signature.startswith("pub(super)") for each in (*change.before, *change.after)):
        return True
    parent = folder_of(change.symbol.path.removesuffix("/mod.rs"))
    return not parent or path == f"{parent}.rs" or path.startswith(f"{parent}/")


def _reshapes(change: Change) -> bool:
    return changes_bases(change) or reconstructed(change) is not None


def _breaks(change: Change) -> bool:
    return change.kind is ChangeKind.SIGNATURE and (_switches(change) or not SignatureChange.of(change).is_compatible)


def _is_wrapped(change: Change) -> bool:
    """Whether a decorator may give it other parameters than it shows."""
    names = (name for each in change.after for name in decorators(change.new.lines if change.new else (), each))
    return language_name(change.read_as) == "python" and not set(names) <= {"staticmethod", "classmethod"}


def _switches(change: Change) -> bool:
    """Whether a method has become a property, or the reverse. In Ruby and Java both are called alike."""
    kinds = {change.before[0].kind, change.after[0].kind}
    return kinds == {"method", "property"} and language_name(change.read_as) not in ("ruby", "java")
