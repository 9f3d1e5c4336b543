"""Turns changed files into changed symbols. Layout, comments, and a move within a file or to another are no change."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from sidecar.api.impact_values import ChangeKind
from sidecar.impact.files import FilePair
from sidecar.impact.parameters import language_name, only_renames, without_layout
from sidecar.impact.versions import Version
from sidecar.syntax.symbols.table import Definition
from sidecar.syntax.symbols.values import Symbol


@dataclass(frozen=True, slots=True)
class Change:
    """What became of one symbol. `old` and `new` are the versions that have it. With no `kind` it only moved."""

    name: str
    kind: ChangeKind | None
    old: Version | None
    new: Version | None

    @property
    def symbol(self) -> Symbol:
        """Where it is now, or was last."""
        return Symbol(FilePair(self.old, self.new).path, self.name)

    @property
    def read_as(self) -> str:
        """The extension whose grammar reads its file."""
        return next(version.read_as for version in (self.new, self.old) if version)

    @property
    def origin(self) -> Symbol:
        return Symbol(self.old.path, self.name) if self.old else self.symbol

    @property
    def before(self) -> Sequence[Definition]:
        return self.old.symbols[self.name] if self.old else ()

    @property
    def after(self) -> Sequence[Definition]:
        return self.new.symbols[self.name] if self.new else ()

    @property
    def old_signatures(self) -> list[str]:
        return self.old.signatures(self.name) if self.old else []

    @property
    def new_signatures(self) -> list[str]:
        return self.new.signatures(self.name) if self.new else []

    @property
    def has_left(self) -> bool:
        """Whether it is no longer where it was."""
        return self.old is not None and (self.new is None or self.new.path != self.old.path)

    @property
    def may_break(self) -> bool:
        """Whether code that used it may no longer fit."""
        return self.has_left or self.kind is ChangeKind.SIGNATURE


@dataclass
class Changes:
    """`renamed` gives a file's old path by its new one."""

    pairs: Sequence[FilePair]
    symbols: list[Change] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)

    def outermost(self) -> list[Change]:
        """Without the members that came, went or moved with their class."""
        whole = {(each.kind, each.symbol) for each in self.symbols if each.has_left or each.old is None}
        return [each for each in self.symbols if (each.kind, _parent_of(each)) not in whole]

    def lost_exports(self) -> list[Symbol]:
        """The names that a file no longer offers, though no definition has left it: re-exports, mostly."""
        gone = {each.origin for each in self.symbols if each.has_left}
        lost = (
            Symbol(pair.old.path, name)
            for pair in self.pairs
            if pair.old
            for name in pair.old.table.exports
            if pair.new is None or pair.new.path != pair.old.path or name not in pair.new.table.exports
        )
        return [each for each in lost if each not in gone]


def compare(pairs: Sequence[FilePair]) -> Changes:
    renamed = _renames(pairs)
    old_paths = {old.path for old in renamed.values()}
    joined = [FilePair(renamed.get(pair.path, pair.old), pair.new) for pair in pairs if pair.path not in old_paths]
    found = [change for pair in joined for change in _changes_in(pair)]
    return Changes(joined, _with_moves(found), {path: old.path for path, old in renamed.items()})


def _changes_in(pair: FilePair) -> Iterator[Change]:
    old, new = pair.old, pair.new
    before, after = old.symbols if old else {}, new.symbols if new else {}
    for name in after:
        if old is None or new is None or name not in before:
            yield Change(name, ChangeKind.ADDED, None, new)
        elif (kind := _kind_of(name, old, new)) or old.path != new.path:
            yield Change(name, kind, old, new)
    # Past a syntax error the parser may miss a definition that is still written there.
    unparsed = set(new.lines) if new and new.table.error_line else set()
    for name, found in before.items():
        if old and name not in after and unparsed.isdisjoint(old.lines[found[0].line - 1 : found[0].line]):
            yield Change(name, ChangeKind.REMOVED, old, None)


def _kind_of(name: str, old: Version, new: Version) -> ChangeKind | None:
    if old.has_same_code(name, new):
        return None
    before, after = old.signatures(name), new.signatures(name)
    if sorted(map(without_layout, before)) == sorted(map(without_layout, after)):
        return ChangeKind.CHANGED
    overloads, language = zip(before, after, new.symbols[name], strict=False), language_name(new.read_as)
    is_same = len(before) == len(after) and all(only_renames(*each, language) for each in overloads)
    return ChangeKind.CHANGED if is_same else ChangeKind.SIGNATURE


def _renames(pairs: Sequence[FilePair]) -> dict[str, Version]:
    """For each new file that has most of a deleted one's symbols, or all its text, that one."""
    deleted = [pair.old for pair in pairs if pair.old and pair.new is None]
    added = [pair.new for pair in pairs if pair.new and pair.old is None]
    scored = [(_likeness(old, new), old, new) for old in deleted for new in added]
    found: dict[str, Version] = {}
    for likeness, old, new in sorted(scored, key=lambda each: -each[0]):
        if likeness > 0.5 and new.path not in found and old not in found.values():
            found[new.path] = old
    return found


def _likeness(old: Version, new: Version) -> float:
    if old.lines == new.lines:
        return 2
    if old.symbols.keys().isdisjoint(new.symbols):
        return 0
    before, after = ({line.strip() for line in each.lines} for each in (old, new))
    names = len(old.symbols.keys() & new.symbols) / max(len(old.symbols), len(new.symbols))
    return (names + len(before & after) / max(len(before), len(after))) / 2


def _with_moves(changes: Sequence[Change]) -> list[Change]:
    """Joins a removal with the one addition elsewhere that has its name, and its code or at least its signature."""
    counts = Counter((each.name, each.kind) for each in changes)
    removed = {each.name: each.old for each in changes if each.kind is ChangeKind.REMOVED and each.old}
    moves = {}
    for each in changes:
        is_paired = counts[each.name, ChangeKind.ADDED] == counts[each.name, ChangeKind.REMOVED] == 1
        if is_paired and each.kind is ChangeKind.ADDED and each.new:
            kind = _kind_of(each.name, removed[each.name], each.new)
            parent = each.after[0].parent
            if kind is not ChangeKind.SIGNATURE or parent in moves:
                moves[each.name] = Change(each.name, kind, removed[each.name], each.new)
    kept = [each for each in changes if each.name not in moves or each.kind is not ChangeKind.REMOVED]
    return [moves.get(each.name, each) if each.kind is ChangeKind.ADDED else each for each in kept]


def _parent_of(change: Change) -> Symbol:
    return Symbol(change.symbol.path, (change.after or change.before)[0].parent)
