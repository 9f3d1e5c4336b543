"""Names the uses that an edit has left behind, and its collisions with other worktrees, in under 500 characters.

A file is compared with what it was before the edit: as the before-edit hook saw it, or else as the last after-edit hook
did, as it is committed, or as the watcher last knew it. An edit that cannot be judged yet, since the file does not
parse or time runs out, is judged with the session's next one.
"""

import asyncio
import logging
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from sidecar.api.impact_text import collision_lines
from sidecar.api.impact_values import ChangeKind, Collision
from sidecar.brains.service import Brains
from sidecar.brains.worktree import Worktree
from sidecar.errors import SidecarError
from sidecar.executors import Executor
from sidecar.hooks.claim_check import HookCaller
from sidecar.impact.body_edits import body_edits
from sidecar.impact.changes import Change, Changes, compare
from sidecar.impact.files import FilePair, FileReader
from sidecar.impact.users import MOST_POSSIBLE, Usage, Users, is_declared_export, is_risky, spelled_as
from sidecar.impact.versions import Outline, Version
from sidecar.impact.worktrees import Heads, Worktrees, heads_of
from sidecar.symbols.index import SymbolIndex
from sidecar.symbols.service import Symbols
from sidecar.text import clip, counted, printable

_log = logging.getLogger(__name__)

K = TypeVar("K")
V = TypeVar("V")

MOST_CHARACTERS = 499
SECONDS = 3.0
SECONDS_IF_AWAITED = 1.0
_COLLISION_BYTES = 250
_NAME_BYTES = 60
_MOST_FILES_KEPT = 60
_MOST_TOLD = 10_000
_MOST_TRIES = 3
_MOST_NAMED = 3

_Session = tuple[Hashable, Path]


@dataclass(frozen=True)
class _Deed:
    """What the edit did, in `words`, with the uses that it left behind and the reasons to fear more."""

    words: str
    usages: Sequence[Usage]
    gaps: Sequence[str]


_Behind = list[_Deed]


@dataclass(frozen=True)
class _Before:
    """A file before an edit, if that `is_known`. Once the edit is made, `tries` counts the attempts to judge it."""

    version: Version | None = None
    is_known: bool = False
    tries: int = 0


@dataclass(frozen=True)
class _Edit:
    """`before` pairs each file with what it was before the edit, and `committed` with what the last commit has.

    `commits` has that commit for each file, in the repository that holds it.
    """

    heads: Sequence[Heads]
    commits: Mapping[str, str | None]
    before: Sequence[FilePair]
    committed: Sequence[FilePair]


class CodeChanges:
    """Use it on the event loop."""

    def __init__(self, brains: Brains, symbols: Symbols, worktrees: Worktrees) -> None:
        self._brains = brains
        self._symbols = symbols
        self._worktrees = worktrees
        self._before: dict[tuple[_Session, str], _Before] = {}
        self._judged: dict[tuple[Path, str | None, str], Version | None] = {}
        self._told: dict[Hashable, None] = {}

    async def before_edit(self, caller: HookCaller, paths: Sequence[str]) -> None:
        session, reader = caller.key, self._worktrees.reader(caller.root)
        with suppress(SidecarError):
            worktree = await self._brains.worktree(caller.root)
            for path in paths[:_MOST_FILES_KEPT]:
                if not self._before.get((session, path), _Before()).tries:
                    self._before.pop((session, path), None)
                    if worktree.entry(path) and (version := await Executor.HOOKS.run(reader.current, path)):
                        _keep(self._before, (session, path), _Before(version, is_known=True), _MOST_FILES_KEPT)

    async def after_edit(self, caller: HookCaller, paths: Sequence[str], *, is_awaited: bool) -> str:
        """It gives up sooner if another notice `is_awaited`, and no failure of its own costs that notice."""
        session, reader = caller.key, self._worktrees.reader(caller.root)
        owed = [path for (whose, path), before in self._before.items() if whose == session and before.tries]
        paths = [path for path in dict.fromkeys([*paths, *owed]) if reader.is_parsed(path)][:_MOST_FILES_KEPT]
        for path in paths:
            before = self._before.get((session, path), _Before())
            _keep(self._before, (session, path), replace(before, tries=before.tries + 1), _MOST_FILES_KEPT)
        behind: _Behind = []
        collisions: list[Collision] = []
        try:
            async with asyncio.timeout(SECONDS_IF_AWAITED if is_awaited else SECONDS):
                if paths:
                    edit = await self._read(session, reader, paths)
                    behind = await self._left_behind(session, edit)
                    collisions = await self._collisions(session, edit)
        except (TimeoutError, SidecarError):
            pass
        except Exception:
            _log.exception("Unexpected failure while judging an edit")
        self._before = {key: before for key, before in self._before.items() if before.tries < _MOST_TRIES}
        untold = self._tell(session, collisions)
        return "\n".join(filter(None, [_worded(behind, MOST_CHARACTERS - len(untold) - 1), untold]))

    async def _read(self, session: _Session, reader: FileReader, paths: Sequence[str]) -> _Edit:
        worktree = await self._brains.worktree(reader.root)
        heads, commits = await Executor.IMPACT.run(_heads_for, worktree, paths)
        keys = {path: (reader.root, commits.get(path), path) for path in paths}
        known = {path: self._judged[key] for path, key in keys.items() if key in self._judged}
        seen = {path: self._before.get((session, path), _Before()) for path in paths}
        known |= {path: before.version for path, before in seen.items() if before.is_known}
        edit = await Executor.IMPACT.run(_read_edit, worktree, reader, _Edit(heads, commits, (), ()), paths, known)
        for path in paths:
            self._before.pop((session, path), None)
        for pair in edit.before:
            self._before[session, pair.path] = _Before(pair.old, True, seen[pair.path].tries)
        return edit

    async def _left_behind(self, session: _Session, edit: _Edit) -> _Behind:
        root = session[1]
        changes, broken = await Executor.IMPACT.run(_compare_heads, edit.before)
        risky = [each for each in changes.outermost() if is_risky(each)]
        found = []
        if risky or changes.lost_exports():
            found = await self._symbols.ask(root, lambda index: _left_behind(index, changes, risky))
        for pair in edit.before:
            before = self._before.pop((session, pair.path), None)
            if pair.path not in broken:
                _keep(self._judged, (root, edit.commits.get(pair.path), pair.path), pair.new, _MOST_FILES_KEPT)
            elif before:
                self._before[session, pair.path] = replace(before, tries=1)
        return found

    async def _collisions(self, session: _Session, edit: _Edit) -> list[Collision]:
        if not edit.committed:
            return []
        changes = await Executor.IMPACT.run(_compare_whole, edit.committed)
        found, _ = await self._worktrees.collisions(session[1], edit.heads, changes)
        return [each for each in found if not each.still_fits and _key(session, each) not in self._told]

    def _tell(self, session: _Session, collisions: Sequence[Collision]) -> str:
        """All count as told, since the agent is sent to `impact` for the rest."""
        if not collisions:
            return ""
        for each in collisions:
            _keep(self._told, _key(session, each), None, _MOST_TOLD)
        first, *rest = collision_lines([replace(each, signature="") for each in collisions])
        more = f" `impact` has {len(rest):,} more." if rest else ""
        return f"Sidecar: collision with another worktree: {clip(printable(first), _COLLISION_BYTES)}.{more}"


def _key(session: _Session, collision: Collision) -> Hashable:
    return session, collision.worktree, collision.symbol


def _keep(kept: dict[K, V], key: K, value: V, most: int) -> None:
    kept.pop(key, None)
    kept[key] = value
    if len(kept) > most:
        del kept[next(iter(kept))]


def _heads_for(worktree: Worktree, paths: Sequence[str]) -> tuple[list[Heads], dict[str, str | None]]:
    """Those of the repositories that hold the files, and each file's last commit."""
    groups = worktree.tree.repositories.grouped(paths)
    heads = {repository: heads_of(repository) for repository in groups if repository.checkout}
    return list(heads.values()), {path: heads[each].own.commit for each in heads for path in groups[each]}


def _read_edit(
    worktree: Worktree, reader: FileReader, edit: _Edit, paths: Sequence[str], known: dict[str, Version | None]
) -> _Edit:
    commits, has_others = edit.commits, any(each.others for each in edit.heads)
    paths = [path for path in paths if worktree.entry(path) or not worktree.tree.refusal(path)]
    wanted = [path for path in paths if commits.get(path) and (has_others or path not in known)]
    stored = reader.stored({f"{commits[path]}:{path}": path for path in wanted})
    before, committed = [], []
    for path in paths:
        new, in_commit = reader.current(path), stored.get(f"{commits.get(path)}:{path}")
        if new is None and (worktree.root / path).exists():
            continue
        old = known.get(path, in_commit)
        if new and not old and path not in known and (facts := worktree.facts_before(path, new.source.digest)):
            old = Outline(new, facts)
        before += [FilePair(old, new)] if old or new else []
        committed += [FilePair(in_commit, new)] if has_others and (in_commit or new) else []
    return replace(edit, before=before, committed=committed)


def _compare_heads(pairs: Sequence[FilePair]) -> tuple[Changes, set[str]]:
    """The changes that may matter to others, and the files that no longer parse. Most edits need no parse."""
    pairs = [pair for pair in pairs if pair.old is not pair.new and not body_edits(pair)]
    return _compare_whole(pairs), {pair.path for pair in pairs if pair.is_newly_broken}


def _compare_whole(pairs: Sequence[FilePair]) -> Changes:
    return compare([pair for pair in pairs if pair.old is not pair.new and not pair.is_newly_broken])


def _left_behind(index: SymbolIndex, changes: Changes, risky: Sequence[Change]) -> _Behind:
    """Possible uses, and files that cannot be searched, count only where no other definition has the name."""
    users = Users(index, changes)
    found = []
    for change in risky:
        behind, named = users.left_behind(change), spelled_as(change)
        certain = [each for each in behind if each.place.certain]
        is_rare = 0 < len(behind) - len(certain) <= MOST_POSSIBLE
        if is_rare and users.is_unique(change.symbol):
            certain += [each for each in behind if not each.place.certain]
        unseen = users.gaps(named) if users.breaks_callers(change) else []
        found.append(
            _Deed(_deed(_verb(change), change.name), certain, unseen if unseen and users.is_unique(named) else [])
        )
    for each in changes.lost_exports():
        unseen = users.gaps(each) if is_declared_export(each) and len(users.meanings.named(each.name)) == 1 else []
        found.append(_Deed(_deed("stopped exporting", each.name), users.of_export(each), unseen))
    return [each for each in found if each.usages or each.gaps]


def _deed(verb: str, name: str) -> str:
    return f"{verb} `{clip(printable(name), _NAME_BYTES)}`"


def _worded(behind: _Behind, room: int) -> str:
    if not behind:
        return ""
    deeds = [each.words for each in behind]
    found = sorted((each.place for deed in behind for each in deed.usages), key=lambda each: (not each.certain, each))
    places: dict[tuple[str, int], bool] = {}
    for each in found:
        places.setdefault((each.path, each.line), each.certain)
    gap = printable("; ".join(dict.fromkeys(gap for each in behind for gap in each.gaps)))
    outcome = f"left {counted(len(places), 'use')} behind" if places else "may have left uses behind"
    for count in range(min(len(deeds), _MOST_NAMED), 0, -1):
        more = f" and {len(deeds) - count:,} more" if deeds[count:] else ""
        text = f"Sidecar: this edit {', '.join(deeds[:count])}{more}, and {outcome}:"
        if len(text) <= room // 2:
            break
    if not places:
        return clip(f"{text} {gap}.", room - 1)
    caveat = f" There may be more: {clip(gap, room // 4)}." if gap else ""
    ending = f" `impact` lists them all.{caveat}"
    for number, ((path, line), is_certain) in enumerate(places.items()):
        place = f" {printable(path)}:{line}{'' if is_certain else ' (possibly)'},"
        if len(text + place + ending) + 2 > room:
            return f"{text} …{ending}" if number else f"{text}{ending}"
        text += place
    return f"{text[:-1]}.{caveat}"


def _verb(change: Change) -> str:
    if change.kind is ChangeKind.SIGNATURE:
        return "changed the signature of"
    if change.has_left:
        return "moved" if change.new else "removed"
    return "changed" if change.old else "added"
