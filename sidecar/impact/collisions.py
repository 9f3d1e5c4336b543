"""Finds where this work meets another worktree's, committed or not, since the last commit that the two share.

Only the files that matter to this work are compared there. Work that one side has taken over, even by a squash or a
cherry-pick, is no collision.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from sidecar.api.impact_values import ChangeKind, Collision, CollisionKind
from sidecar.files import Stamp, stamp_of
from sidecar.git.changes import Difference, Head, commits_before, merge_base
from sidecar.git.checkout import GitFailed
from sidecar.impact.calls import SignatureChange
from sidecar.impact.changes import Change, Changes, compare
from sidecar.impact.files import FileReader
from sidecar.impact.overlay import Overlay
from sidecar.impact.versions import Version
from sidecar.symbols.index import SymbolIndex
from sidecar.syntax.registry import meanings_in
from sidecar.syntax.resolver import below, is_within
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.table import TYPE_KINDS, Use
from sidecar.syntax.symbols.values import Symbol

_MOST_NAMED_PATHS = 300
_MOST_REMEMBERED = 20_000
_MOST_EARLIER_VERSIONS = 20


@dataclass(frozen=True, slots=True)
class Need:
    """A use in changed code. `goes_by_file` is false where a definition may move to another file unnoticed."""

    version: Version
    use: Use
    goes_by_file: bool


Needs = Mapping[Symbol, Sequence[Need]]


def needs_of(meanings: Meanings, changes: Changes, names: Collection[str] | None = None) -> Needs:
    """The symbols that the changed code uses, or those that it uses under one of `names`."""
    found: dict[Symbol, list[Need]] = {}
    for version, use in _changed_uses(changes, names):
        for symbol in meanings.of(version.path, use.term):
            if isinstance(symbol, Symbol):
                need = Need(version, use, meanings.identity(symbol)[0] == symbol.path)
                for each in (symbol, *(_constructors(meanings, symbol) if use.kind == "call" else ())):
                    found.setdefault(each, []).append(need)
    return found


def _changed_uses(changes: Changes, names: Collection[str] | None) -> Iterator[tuple[Version, Use]]:
    for pair in changes.pairs:
        if new := pair.new:
            spans = (
                span for each in changes.symbols if each.kind and each.new is new for span in new.own_spans(each.name)
            )
            changed = {line for start, end in spans for line in range(start, end + 1)}
            earlier = set(pair.old.lines if pair.old else ())
            changed.update(number for number, line in enumerate(new.lines, 1) if line not in earlier)
            uses = (
                (use for _, use in new.uses)
                if names is None
                else (use for name in names for use in new.uses.named(name))
            )
            yield from ((new, use) for use in uses if use.line in changed)


def _constructors(meanings: Meanings, symbol: Symbol) -> list[Symbol]:
    names = (
        (symbol.simple_name, *meanings.rules(symbol.path).constructors) if meanings.is_kind(symbol, TYPE_KINDS) else ()
    )
    return [each for name in names for each in meanings.inherited(symbol, name) if isinstance(each, Symbol)]


@dataclass(frozen=True)
class Side:
    """One of two worktrees, whose last shared commit is `base`."""

    head: Head
    base: str
    reader: FileReader

    def has_had(self, change: Change) -> bool:
        """Whether the symbol is here, or has been since `base`, as that change of the other side leaves it."""
        path = change.symbol.path
        inner = below(path, self.reader.folder)
        if _is_as_left(self.reader.current(path), change):
            return True
        commits = _commits_changing(self.head.root, self.head.commit or self.base, self.base, inner)
        stored = self.reader.stored({f"{commit}:{path}": path for commit in (self.base, *commits)})
        return any(_is_as_left(version, change) for version in stored.values())


def _is_as_left(version: Version | None, change: Change) -> bool:
    if version and change.new:
        return version.has_same_code(change.name, change.new)
    return change.new is None and (version is None or change.name not in version.symbols)


@lru_cache(maxsize=1024)
def _commits_changing(root: Path, commit: str, base: str, path: str) -> Sequence[str]:
    return [] if commit == base else commits_before(root, commit, _MOST_EARLIER_VERSIONS, base, path)


_merge_base = lru_cache(maxsize=256)(merge_base)


@dataclass
class Meeting:
    """What is known of one other worktree. `at_risk` are the changes here that its changed code may depend on."""

    head: Head
    theirs: Changes
    collisions: list[Collision] = field(default_factory=list)
    at_risk: list[Change] = field(default_factory=list)
    problem: str = ""

    def broken_there(self, index: SymbolIndex, ours: Changes) -> Iterator[Collision]:
        """Runs on the symbols' thread."""
        if not self.at_risk:
            return
        meanings = meanings_in(Overlay(index, ours.pairs, [pair.new for pair in self.theirs.pairs if pair.new]))
        needs = needs_of(meanings, self.theirs, _names_of(self.at_risk))
        for change in self.at_risk:
            yield from _broken(self.head, CollisionKind.USED_THERE, change, ours, needs.get(change.origin, ()))


class OtherWorktrees:
    """Remembers which of their files differ from which commit. Everything here blocks."""

    def __init__(self) -> None:
        self._known: dict[tuple[Path, str, str], tuple[Stamp | None, Difference | None]] = {}

    def meet(
        self, own: Head, other: Head, reader_of: Callable[[Path], FileReader], ours: Changes, needs: Needs
    ) -> Meeting:
        meeting = Meeting(other, Changes(()))
        try:
            if base := own.commit and other.commit and _merge_base(own.root, own.commit, other.commit):
                here, there = (Side(head, base, reader_of(head.root)) for head in (own, other))
                self._compare(meeting, here, there, ours, needs)
        except GitFailed as error:
            meeting.problem = str(error)
        return meeting

    def _compare(self, meeting: Meeting, here: Side, there: Side, ours: Changes, needs: Needs) -> None:
        own = {each.origin: each for each in ours.symbols}
        paths = {symbol.path for symbol in (*own, *needs) if is_within(symbol.path, here.reader.folder)}
        differences = self._differences(there, paths)
        files = there.reader.read(differences)
        theirs = compare(files.pairs)
        risky = [each for each in ours.symbols if each.may_break and each.origin.path in paths]
        # What has gone from these files may have moved to others.
        gone = [each for each in theirs.symbols if each.has_left and (each.origin in own or each.origin in needs)]
        if names := _names_of([*risky, *gone]):
            others = [each for each in there.reader.differences(there.base) if each.path not in paths]
            files = there.reader.read([*differences, *there.reader.naming(others, names)])
            theirs = compare(files.pairs)
        meeting.theirs = theirs
        meeting.problem = "too many of its files have changed" if files.left_out else ""
        for change in theirs.symbols:
            mine = own.get(change.origin)
            if mine and mine.kind is ChangeKind.UNCHANGED:
                if change.kind and not here.has_had(change):
                    meeting.collisions.append(_collision(there.head, CollisionKind.CHANGED_THERE, change))
            elif mine and mine.kind and change.kind and not here.has_had(change) and not there.has_had(mine):
                meeting.collisions.append(_collision(there.head, CollisionKind.SAME_SYMBOL, change))
            elif change.may_break and change.origin in needs and not here.has_had(change):
                kind = CollisionKind.USED_HERE
                meeting.collisions += _broken(there.head, kind, change, theirs, needs[change.origin])
        texts = [pair.new.source.unmasked_text for pair in theirs.pairs if pair.new]
        named = [each for each in risky if any(name in text for name in _names_of([each]) for text in texts)]
        meeting.at_risk = [each for each in named if not there.has_had(each)]

    def _differences(self, side: Side, paths: Collection[str]) -> list[Difference]:
        root = side.head.root
        stamps = {path: stamp_of(f"{root}/{below(path, side.reader.folder)}") for path in paths}
        settled = {path for path, stamp in stamps.items() if stamp is None or stamp.is_settled()}
        known = {path: seen for path in paths if (seen := self._known.get((root, side.base, path)))}
        found = {path: difference for path, (stamp, difference) in known.items() if stamp == stamps[path]}
        if unknown := [path for path in paths if path not in found]:
            listed = side.reader.differences(side.base, unknown if len(unknown) <= _MOST_NAMED_PATHS else ())
            found |= dict.fromkeys(unknown) | {each.path: each for each in listed if each.path in stamps}
        if len(self._known) > _MOST_REMEMBERED:
            self._known = {}
        for path in settled.intersection(unknown):
            self._known[root, side.base, path] = (stamps[path], found[path])
        return [difference for _, difference in sorted(found.items()) if difference]


def _names_of(changes: Sequence[Change]) -> set[str]:
    """A member's class is named too, since a constructor is called by that."""
    return {name.partition("@")[0] for each in changes for name in each.name.split(".")[-2:]}


def _broken(head: Head, kind: CollisionKind, change: Change, among: Changes, needs: Sequence[Need]) -> list[Collision]:
    """The collision of a change with the uses that need the symbol as it was, if there is one."""
    origin = change.origin
    left_in = next((pair.new for pair in among.pairs if pair.path == origin.path), None)
    is_still_offered = left_in is not None and origin.name.partition(".")[0] in left_in.table.exports
    is_lost = change.has_left and not is_still_offered
    harmed = [each for each in needs if is_lost and (change.new is None or each.goes_by_file)]
    calls = [each for each in needs if each.use.kind == "call"] if change.kind is ChangeKind.SIGNATURE else []
    if calls and not harmed:
        signature = SignatureChange.of(change)
        harmed = [each for each in calls if signature.affects(each.version.lines, each.use.line, each.use.column)]
    if not harmed and not calls:
        return []
    need = min(harmed or calls, key=lambda each: (each.use.kind == "import", each.version.path, each.use.line))
    return [replace(_collision(head, kind, change), use=f"{need.version.path}:{need.use.line}", still_fits=not harmed)]


def _collision(head: Head, kind: CollisionKind, change: Change) -> Collision:
    signature = "; ".join(change.new_signatures) if change.kind is ChangeKind.SIGNATURE else ""
    what = ChangeKind.MOVED if change.has_left and change.new and not signature else change.kind
    branch = head.branch or f"(detached at {(head.commit or '')[:8]})"
    return Collision(str(change.origin), kind, what or ChangeKind.MOVED, branch, head.root.name, signature)
