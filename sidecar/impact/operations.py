"""Carries out `impact` and `sidecar impact`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache

from sidecar.access.permissions import Access
from sidecar.api.actors import Permission
from sidecar.api.impact import AskImpact
from sidecar.api.impact_values import (
    ChangedFile,
    CitingNote,
    ClaimOnFile,
    Impact,
    TestToRun,
    User,
)
from sidecar.api.operation import Call, handler
from sidecar.brains.index.path_rules import is_test
from sidecar.brains.lookup import without_lists
from sidecar.brains.service import Brains
from sidecar.errors import InvalidRequest
from sidecar.executors import Executor
from sidecar.impact.cases import with_cases
from sidecar.impact.changes import Changes
from sidecar.impact.choose_tests import choose_tests
from sidecar.impact.construction import is_constructor
from sidecar.impact.edits import described
from sidecar.impact.files import MOST_FILES, FileReader
from sidecar.impact.history import Commits, History
from sidecar.impact.subject import Subject, find_subject
from sidecar.impact.users import MOST_POSSIBLE, Users, search_within_limits
from sidecar.impact.versions import TOP_LEVEL
from sidecar.impact.worktrees import Worktrees
from sidecar.notes.read import NoteReader
from sidecar.store.state.database import StateUnavailable
from sidecar.symbols.index import SymbolIndex
from sidecar.symbols.service import Symbols
from sidecar.tasks.service import Work
from sidecar.text import clip, counted, one_line

MOST_PATHS = 200
_LINE_BYTES = 120
_MOST_QUOTED = 100
_MOST_NAMED = 5


@dataclass
class _Reach:
    users: list[User] = field(default_factory=list)
    tests: list[TestToRun] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)


class ImpactOperations:
    def __init__(
        self, brains: Brains, symbols: Symbols, worktrees: Worktrees, notes: NoteReader, work: Work, access: Access
    ) -> None:
        self._brains = brains
        self._symbols = symbols
        self._worktrees = worktrees
        self._notes = notes
        self._work = work
        self._access = access
        self._history = cache(History)

    @handler
    async def impact(self, call: Call, asked: AskImpact) -> Impact:
        given = without_lists(call.root, asked.paths or [])
        if len(given) > MOST_PATHS:
            raise InvalidRequest(f"{len(given):,} paths are too many; give at most {MOST_PATHS}, or their folders.")
        there, paths = self._brains.whereabouts.follow_all(call, given)
        impact = await self._impact(there.call, replace(asked, paths=paths))
        return replace(impact, subject=there.noted(impact.subject))

    async def _impact(self, call: Call, asked: AskImpact) -> Impact:
        root, reader = call.root, self._worktrees.reader(call.root)
        worktree = await self._brains.worktree(root)
        subject = await find_subject(worktree, reader, asked, lambda: self._symbols.ask(root, id))
        changes = subject.changes
        commits = await Executor.IMPACT.run(self._commits, subject, reader)
        may_quote = self._access.allows(call.actor, Permission.SOURCE)
        reach = await self._symbols.ask(root, lambda index: _reach(index, subject, commits, may_quote=may_quote))
        collisions, gaps = await self._worktrees.collisions(
            root, (part.heads for part in subject.parts.values()), changes
        )
        gaps = [*_gaps(subject), *reach.gaps, *gaps]
        if reader.has_hidden_changes:
            gaps.append("Dot files and excluded files are not compared.")
        notes, claims = await self._notes_and_claims(call, subject, gaps)
        listed = [each for each in changes.outermost() if each.kind]
        changed = await Executor.IMPACT.run(lambda: described(listed, may_quote=may_quote))
        files = await Executor.IMPACT.run(_files, subject)
        return Impact(subject.title, changed, files, reach.users, reach.tests, notes, claims, collisions, gaps)

    def _commits(self, subject: Subject, reader: FileReader) -> Commits:
        """Those before the change, in the repositories that it touches."""
        touched = (
            each for each in reader.tree.repositories.grouped(subject.files.paths) if each.folder in subject.parts
        )
        found = (self._history(each.folder).before(each.root, subject.parts[each.folder].start) for each in touched)
        return [files for commits in found for files in commits]

    async def _notes_and_claims(
        self, call: Call, subject: Subject, gaps: list[str]
    ) -> tuple[list[CitingNote], list[ClaimOnFile]]:
        state = self._work.state
        paths = [*subject.files.paths, *subject.changes.renamed.values()]
        with suppress(StateUnavailable):
            notes = await state.promptly(self._citing(call, subject.changes, list(dict.fromkeys(paths))))
            return notes, await state.promptly(Executor.IMPACT.run(self._claims, call, paths))
        gaps.append("Notes and claims are not known, since the state database cannot be read.")
        return [], []

    async def _citing(self, call: Call, changes: Changes, paths: Sequence[str]) -> list[CitingNote]:
        found: dict[str, CitingNote] = {}
        for path in paths:
            for note in await self._notes.citing(call.actor, call.root, path):
                touched = [f".{each.name}." for each in changes.symbols if path in (each.origin.path, each.symbol.path)]
                cited = [name for name in note.symbols if not name or any(f".{name}." in each for each in touched)]
                if citations := [f"{path}::{name}" if name else path for name in cited] or note.outdated:
                    known = found.get(note.path, CitingNote(note.path, note.title, [], outdated=False))
                    is_outdated = known.outdated or bool(note.outdated)
                    found[note.path] = CitingNote(note.path, note.title, known.cites + citations, is_outdated)
        return sorted(found.values(), key=lambda note: (not note.outdated, note.path))

    def _claims(self, call: Call, paths: Sequence[str]) -> list[ClaimOnFile]:
        claims = self._work.claims
        if not self._access.allows(call.actor, Permission.READ_TASKS):
            return []
        found = {}
        for path in paths:
            for claim in () if claims.claimed_files.rules_out(path) else claims.on_file(call.root, path):
                if claims.may_read(call.actor, claim):
                    holder, is_own = claim.lease.shown_holder, claim.lease.is_held_by(call.actor)
                    found[claim.space, claim.key.text] = ClaimOnFile(claim.key.text, holder, claim.note, is_own)
        return list(found.values())


def _reach(index: SymbolIndex, subject: Subject, commits: Commits, *, may_quote: bool) -> _Reach:
    changes, paths = subject.changes, subject.files.paths
    if not paths:
        return _Reach()
    users = Users(index, changes)
    search = search_within_limits(users, changes)
    usages, unsearched = search.usages, search.unsearched
    tests = choose_tests(index, changes, paths, usages, commits, may_quote=may_quote)
    reach = _Reach(tests=with_cases(index, users.meanings, changes, usages, tests))
    inside = _changed_lines(changes)
    new_files = {pair.path for pair in changes.pairs if pair.old is None} - changes.renamed.keys()
    added = {each.symbol for each in changes.symbols if each.old is None and not is_constructor(each)}
    doubts = Counter(each.symbol for each in usages if each.is_left_behind and not each.place.certain)
    common = {symbol for symbol, count in doubts.items() if count > MOST_POSSIBLE or not users.is_unique(symbol)}
    for usage in sorted(
        usages, key=lambda each: (not each.is_left_behind, not each.place.certain, is_test(each.place.path), each.place)
    ):
        place = usage.place
        is_outside = place.path not in new_files and (place.path, place.line) not in inside
        if usage.is_left_behind or (is_outside and (place.certain or usage.symbol not in added)):
            is_quoted = may_quote and usage.is_left_behind and len(reach.users) < _MOST_QUOTED
            lines = users.source(place.path).text.split("\n")[place.line - 1 : place.line] if is_quoted else []
            where = (place.path, place.line, usage.within, place.kind, place.certain)
            text = clip(one_line("".join(lines)), _LINE_BYTES)
            is_common = usage.is_left_behind and not place.certain and usage.symbol in common
            reach.users.append(User(str(usage.symbol), *where, usage.is_left_behind, text, is_common))
    if unsearched:
        names = _few([each.name for each in unsearched])
        reach.gaps.append(
            f"The users of {counted(len(unsearched), 'symbol')} were not sought ({names}); ask find_references."
        )
    reach.gaps += [f"Uses of {_few(list(names))} may be missing: {gap}." for gap, names in search.gaps.items()]
    if not search.gaps and (index.missed or not index.is_whole):
        reach.gaps.append("Some files are still being read, so uses may be missing; ask again.")
    return reach


def _few(names: Sequence[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + (", …" if names[_MOST_NAMED:] else "")


def _changed_lines(changes: Changes) -> set[tuple[str, int]]:
    changed = ((each.new, each.name) for each in changes.symbols if each.kind and each.new)
    return {
        (new.path, line)
        for new, name in changed
        for start, end in new.own_spans(name)
        for line in range(start, end + 1)
    }


def _files(subject: Subject) -> list[ChangedFile]:
    """What the symbols do not tell of each file."""
    changes = subject.changes
    told = {each.symbol.path for each in changes.symbols if each.kind}
    moves = Counter((each.symbol.path, each.origin.path) for each in changes.outermost() if each.has_left and each.new)
    found = []
    for pair in changes.pairs:
        path = pair.path
        if path in changes.renamed:
            remarks = [f"renamed from {changes.renamed[path]}"]
        else:
            remarks = ["removed"] if pair.new is None else ["added"] if pair.old is None else []
            remarks += [
                f"{counted(count, 'definition')} moved from {old}" for (new, old), count in moves.items() if new == path
            ]
        if pair.old and pair.new and path not in told and not remarks:
            if any(old == path for _, old in moves):
                remarks = ["definitions moved out"]
            elif pair.old is pair.new:
                remarks = ["unchanged"]
            else:
                is_same = pair.old.has_same_code(TOP_LEVEL, pair.new)
                remarks = ["only layout, order or comments" if is_same else "changed outside its definitions"]
        found.append(ChangedFile(path, "; ".join(remarks) or "changed"))
    found += [ChangedFile(path, fate) for path, fate in subject.files.others.items()]
    return sorted(
        [*found, *(ChangedFile(path, "not compared") for path in subject.files.left_out)],
        key=lambda each: (is_test(each.path), each.path),
    )


def _gaps(subject: Subject) -> Iterator[str]:
    yield from subject.gaps
    if left_out := subject.files.left_out:
        yield f"{counted(len(left_out), 'file')} past the limit of {MOST_FILES} were not compared; narrow `paths`."
    broken = [pair.new for pair in subject.changes.pairs if pair.new and pair.is_newly_broken]
    for version in broken[:_MOST_NAMED]:
        yield f"{version.path} does not parse at line {version.table.error_line}, so its changes may be misread."
