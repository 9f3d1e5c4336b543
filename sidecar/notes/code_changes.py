"""Tells what has become of cited code: changed, renamed, moved or gone, with its diff. Safe in any thread."""

import asyncio
import logging
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sidecar.access.form_versions import version_of
from sidecar.api.notes import CodeChange, CodeState
from sidecar.brains.index.path_rules import PathRules
from sidecar.brains.service import Brains
from sidecar.brains.worktree import Worktree
from sidecar.errors import SidecarError
from sidecar.executors import Executor
from sidecar.notes.anchors import Anchor, Anchors
from sidecar.notes.citations import Citation, CitedCode, Code, definitions, is_called
from sidecar.notes.diffs import unified_diff
from sidecar.notes.whereabouts import Found, Whereabouts
from sidecar.syntax.facts import REEXPORT
from sidecar.system.paths import ignores_case

_log = logging.getLogger(__name__)

QUIET_SECONDS = 1.0
# Not a command, a pattern, an address, or a name such as Node.js.
_PLAINLY_A_FILE = re.compile(r"(?![A-Z][a-z]+\.js$|[^/]*\.[^/]*/)[\w./@+\[\]-]+\.[A-Za-z]\w{0,9}")
_HUNK = re.compile(r"^@@ -(\d+)(,\d+)? \+(\d+)(,\d+)? @@.*", re.MULTILINE)


@dataclass(frozen=True)
class Finding:
    """A change, with the anchors that it concerns and what confirming would tie them to."""

    change: CodeChange
    anchors: Sequence[Anchor]
    code: Code | None


class CodeChanges:
    """Without `brains`, as in a backup while the daemon is down, nothing is looked for elsewhere."""

    def __init__(self, anchors: Anchors, code: CitedCode, brains: Brains | None) -> None:
        self._anchors = anchors
        self._code = code
        self._brains = brains
        # By worktree: each citation whose code is no longer at its place, and where that was last found.
        self._lost: dict[Path, dict[Citation, Citation | None]] = {}

    def amiss(self, root: Path, anchors: Sequence[Anchor]) -> list[Anchor]:
        """Those that are outdated, or were meant for code and name none."""
        rules = PathRules(self._code.settings.brains)
        untied = [each for each in anchors if each.digest is None and _is_meant_for_code(root, each, rules)]
        readable = self._code.readable(root, {each.file for each in untied})
        dead = [each for each in untied if each.file not in readable or not self._code.find(root, each.citation)]
        return [*self._anchors.outdated(root, anchors), *dead]

    async def worktree_for(self, root: Path, anchors: Sequence[Anchor]) -> Worktree | None:
        """The current worktree, if code has to be looked for."""

        def is_any_lost() -> bool:
            return any(each.digest is None or each.has_lost(self._code.find(root, each.citation)) for each in anchors)

        is_needed = bool(anchors) and await Executor.NOTES.run(is_any_lost)
        return await self._brains.current(root) if self._brains and is_needed else None

    def findings(
        self, root: Path, anchors: Iterable[Anchor], worktree: Worktree | None, *, with_diffs: bool
    ) -> dict[str, list[Finding]]:
        """By note, for anchors that are `amiss`. Diffs take the notes' thread."""
        alike: dict[tuple[Citation, str | None], dict[str, list[Anchor]]] = defaultdict(lambda: defaultdict(list))
        for anchor in sorted(anchors, key=lambda each: (each.file, each.symbol)):
            alike[anchor.citation, anchor.digest][anchor.note].append(anchor)
        whereabouts = Whereabouts(worktree, self._code) if worktree else None
        readable = self._code.readable(root, {citation.file for citation, _ in alike})
        rules, findings = PathRules(self._code.settings.brains, any_case=ignores_case(root)), defaultdict(list)
        for (citation, digest), by_note in alike.items():
            anchor = next(iter(by_note.values()))[0]
            if digest is None:
                meant = whereabouts.meant_by(citation) if whereabouts else []
                if meant[1:] and not citation.symbol:
                    continue  # A name such as `conftest.py` may stand for any of them.
                state, found, diff = CodeState.DEAD, self._only_one(root, meant), ""
            elif citation.file not in readable and (rules.is_excluded(anchor.file) or (root / anchor.file).exists()):
                state, found, diff = CodeState.GONE, None, ""
            else:
                state, found, diff = self._fate(root, anchor, whereabouts, with_diffs)
            now = str(found.citation) if found and found.citation != citation else None
            version = version_of(str(citation), digest, now, found and found.code.digest)
            for note, own in by_note.items():
                change = CodeChange(str(citation), state, sorted({each.line for each in own}), now, diff, version)
                findings[note].append(Finding(change, own, found.code if found else None))
        return {note: sorted(own, key=lambda each: each.change.lines) for note, own in findings.items()}

    def come_to(self, root: Path, file: str) -> dict[Citation, Citation]:
        """The citations whose code was last found in this file, with its present spelling. Reads memory only."""
        return {old: new for old, new in self._lost.get(root, {}).items() if new and new.file == file}

    async def run(self) -> None:
        """Keeps track of cited code that has left its place, so that its notes are given with its new one."""
        if (brains := self._brains) is None:
            return
        changed: dict[Path, set[str]] = {root: set() for root in brains.roots}
        woken = asyncio.Event()

        def note_change(root: Path, paths: Collection[str]) -> None:
            changed.setdefault(root, set()).update(paths)
            woken.set()

        woken.set()
        with brains.changed.subscribe(note_change):
            while await woken.wait():
                await asyncio.sleep(QUIET_SECONDS)
                woken.clear()
                self._lost = {root: lost for root, lost in self._lost.items() if root in brains.roots}
                for root, paths in [(root, changed.pop(root)) for root in list(changed)]:
                    try:
                        await self._follow(brains, root, paths)
                    except Exception:
                        _log.exception("Unexpected failure while following cited code")

    async def _follow(self, brains: Brains, root: Path, paths: set[str]) -> None:
        with suppress(SidecarError):  # The worktree or the state has gone; the next change tries again.
            if root in brains.roots and (worktree := await brains.worktree(root)).scanned.is_set():
                self._lost = self._lost | {root: await Executor.NOTES.run(self._still_lost, worktree, paths)}

    def _still_lost(self, worktree: Worktree, changed: set[str]) -> dict[Citation, Citation | None]:
        before = self._lost.get(worktree.root)
        files = None if before is None else changed | {citation.file for citation in before}
        tied = {each.citation: each for each in self._anchors.of_files(files) if each.digest}
        lost = [each for each in tied.values() if self._is_lost(worktree, each)]
        arrived = {n.rpartition(".")[2] for p in changed for n in _names_in(worktree, p)} if lost and before else set()
        whereabouts, known = Whereabouts(worktree, self._code), before or {}

        def place_of(anchor: Anchor) -> Citation | None:
            last = known.get(anchor.citation)
            is_touched = anchor.file in changed or (last and last.file in changed)
            may_have_come = anchor.symbol.rpartition(".")[2] in arrived if anchor.symbol else last is None
            if anchor.citation in known and not (is_touched or may_have_come):
                return last
            found = whereabouts.of(anchor, self._anchors.text_of(anchor))
            return found.citation if found else None

        return {anchor.citation: place_of(anchor) for anchor in lost}

    def _is_lost(self, worktree: Worktree, anchor: Anchor) -> bool:
        """The index spares a parse for nearly all."""
        if not anchor.symbol:
            return not os.path.isfile(worktree.root / anchor.file)
        if any(is_called(name, anchor.symbol) for name in _names_in(worktree, anchor.file)):
            return False
        return anchor.has_lost(self._code.find(worktree.root, anchor.citation))

    def _fate(
        self, root: Path, anchor: Anchor, whereabouts: Whereabouts | None, with_diff: bool
    ) -> tuple[CodeState, Found | None, str]:
        old_text, code = self._anchors.text_of(anchor), self._code.find(root, anchor.citation)
        found = None
        if code is not None and not anchor.has_lost(code):
            excerpt = self._code.excerpt(root, anchor.citation, code) if with_diff else None
            found = Found(anchor.citation, code, excerpt, is_same=False)
        elif whereabouts is not None:
            found = whereabouts.of(anchor, old_text)
        if found is not None and found.is_same:
            return CodeState.RENAMED if found.citation.file == anchor.file else CodeState.MOVED, found, ""
        state = CodeState.CHANGED if found else CodeState.GONE
        if not with_diff or old_text is None or (found and found.excerpt is None):
            return state, found, ""
        new = found.excerpt if found else None
        diff = unified_diff(anchor.file, old_text, new.text if new else None)
        return state, found, _numbered_from(diff, anchor.code_line, new.line if new else 1)

    def _only_one(self, root: Path, meant: Sequence[Citation]) -> Found | None:
        readable = self._code.readable(root, {each.file for each in meant[:20]})
        codes = {each: self._code.find(root, each) for each in meant if each.file in readable}
        found = [Found(each, code, None, is_same=False) for each, code in codes.items() if code and code.is_defined]
        return found[0] if len(found) == 1 else None


def _names_in(worktree: Worktree, path: str) -> list[str]:
    entry = worktree.entry(path)
    return [name for name, symbol in definitions(entry.facts.symbols) if symbol.kind != REEXPORT] if entry else []


def _is_meant_for_code(root: Path, anchor: Anchor, rules: PathRules) -> bool:
    """Much that looks like a path is none, such as `os.path` or `origin/main`. Markdown is for the links' check."""
    if anchor.symbol:
        return True
    if not _PLAINLY_A_FILE.fullmatch(anchor.file) or anchor.file.lower().endswith(".md"):
        return False
    top, slash, _ = anchor.file.partition("/")
    return rules.is_source(anchor.file) or bool(slash and os.path.isdir(root / top))


def _numbered_from(diff: str, old_line: int, new_line: int) -> str:
    def shifted(hunk: re.Match[str]) -> str:
        return f"@@ -{int(hunk[1]) + old_line - 1}{hunk[2] or ''} +{int(hunk[3]) + new_line - 1}{hunk[4] or ''} @@"

    return _HUNK.sub(shifted, diff)
