"""Decides what the merge of the local notes with the remote's holds. It always comes to an answer, and drops no text.

Where edits clash, the remote's version stays, since the team has seen it. An edit outlasts a deletion. A file that
cannot be offered as a proposal, such as an image, is kept beside the remote's under another name.
"""

import posixpath
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from sidecar.git.notes.log import Logged, commits_between, read_log
from sidecar.git.notes.repository import NoteRepository
from sidecar.git.notes.trees import Difference, TreeFile, differences
from sidecar.notes.paths import folders_of, is_note, space_of
from sidecar.notes.storage.head import Unfit, fit_blob, fit_text
from sidecar.notes.sync.merge_lines import merge_texts
from sidecar.notes.sync.trailers import SENT_TRAILER, Appended, Clash
from sidecar.system.paths import composed, folded

_APPEND = "note.append"


class Merge:
    """`files` are the changes to the remote's tree, and `set_apart` the new names of files that had to give way."""

    def __init__(
        self, repository: NoteRepository, largest: int, local: str, remote: str, private: Collection[str]
    ) -> None:
        self._private = set(map(folded, private))
        self._repository = repository
        self._largest = largest
        self._sides = (local, remote)
        self._base = repository.merge_base(local, remote)
        self.files: dict[str, TreeFile | None] = {}
        self.clashes: list[Clash] = []
        self.set_apart: list[str] = []

        ours, theirs = (differences(repository.git_dir, self._base, side, moves=True) for side in self._sides)
        self._incoming = {each.path: each.new for each in theirs.values() if each.new}
        self._newcomers: list[tuple[str, TreeFile, Clash | None]] = []
        for source, mine in ours.items():
            self._combine(source, mine, theirs.get(source) if mine.old else None)
        self._spellings = {folded(path): path for path in self._incoming}
        self._folders = {folded(folder) for path in self._incoming for folder in folders_of(path)}
        for path, file, clash in self._newcomers:
            self._offer(clash, self._place(path, file))

    def _combine(self, source: str, mine: Difference, other: Difference | None) -> None:
        """Both sides' changes to the file that was at `source`."""
        if other is None:
            if mine.old:
                self.files[source] = mine.new if mine.path == source else None
            if mine.new and (mine.old is None or mine.path != source):
                self._newcomers.append((mine.path, mine.new, None))
        elif mine.new and other.new and self._would_leave_private_space(source, mine.path, other.path):
            self._newcomers.append((mine.path, mine.new, None))
        elif mine.new and other.new:
            file, clash = self._merged(source, mine.old, other.new, mine.new)
            if other.path == source and mine.path != source:
                self.files[source] = None
                del self._incoming[source]
                self._newcomers.append((mine.path, file, clash))
            else:
                self.files[other.path] = self._incoming[other.path] = file
                self._offer(clash, other.path)
        elif mine.new:
            self._newcomers.append((mine.path, mine.new, self._against_deletion(None, mine.new)))
        elif other.new:
            self._offer(self._against_deletion(other.new, None), other.path)

    def _would_leave_private_space(self, source: str, local: str, remote: str) -> bool:
        """What was written in a private space here does not follow a teammate's move."""
        space = folded(space_of(local))
        return remote != source and space in self._private and space != folded(space_of(remote))

    def _place(self, path: str, file: TreeFile) -> str:
        """Finds room for a file that the remote does not have under this name, and says where."""
        for folder in folders_of(path):
            if blocking := self._incoming.pop(folder, None):
                self.files[folder] = None
                self._set_apart(folder, blocking)
        # macOS and Windows take names that differ only in letter case for one file.
        twin = path if path in self._incoming else self._spellings.get(folded(path))
        if twin in self._incoming and composed(space_of(twin)) == composed(space_of(path)):
            merged, clash = self._merged(twin, None, self._incoming[twin], file)
            self.files[twin] = self._incoming[twin] = merged
            self._offer(clash, twin)
            return twin
        if twin is not None or folded(path) in self._folders:
            return self._set_apart(path, file)
        self.files[path] = file
        return path

    def _merged(
        self, path: str, base: TreeFile | None, remote: TreeFile, local: TreeFile
    ) -> tuple[TreeFile, Clash | None]:
        if base in (local, remote):
            return (remote if base == local else local), None
        appended = self._appended(path, has_base=base is not None)
        if remote == local and appended is not Appended.ON_BOTH_SIDES:
            return remote, None
        with suppress(Unfit):
            if remote.is_plain and local.is_plain:
                old = base.blob if base and base.is_plain else None
                clash = Clash(path, old, remote.blob, local.blob, appended)
                present, other = versions_of(self._repository, self._largest, clash)
                if present == other or is_note(path):
                    return TreeFile(self._repository.store(present), remote.mode), None if present == other else clash
        self._set_apart(path, local)
        return remote, None

    def _against_deletion(self, remote: TreeFile | None, local: TreeFile | None) -> Clash | None:
        with suppress(Unfit):
            if (kept := remote or local) and kept.is_plain:
                fit_blob(self._repository, kept.blob, self._largest)
                return Clash("", None, remote.blob if remote else None, local.blob if local else None)
        return None

    def _offer(self, clash: Clash | None, path: str) -> None:
        if clash and is_note(path):
            self.clashes.append(replace(clash, path=path))

    def _set_apart(self, path: str, file: TreeFile) -> str:
        self.set_apart.append(name_apart(path, file.blob))
        self.files[self.set_apart[-1]] = file
        return self.set_apart[-1]

    def _appended(self, path: str, *, has_base: bool) -> Appended:
        """Two notes that were made at one path are one log only if a side did nothing but append to it."""
        actions = [side.get(path, set()) for side in self._actions]
        if not has_base and {_APPEND} not in actions:
            return Appended.NO
        return Appended(sum(_APPEND in each for each in actions))

    @cached_property
    def _actions(self) -> list[dict[str, set[str | None]]]:
        """What each side did to each note. A rewritten history has the same on both sides, which do not count."""
        logs = [self._log_since_base(side) for side in self._sides]
        ours, theirs = ({commit.trailers.get("Audit") for commit in log} - {None} for log in logs)
        on_both_sides = ours & theirs
        sides: list[dict[str, set[str | None]]] = [defaultdict(set), defaultdict(set)]
        for actions, log in zip(sides, logs, strict=True):
            for commit in log:
                if not (commit.is_merge and commit.trailers) and commit.trailers.get("Audit") not in on_both_sides:
                    for change in commit.changes:
                        actions[change.path].add(commit.trailers.get("Action"))
        return sides

    def _log_since_base(self, side: str) -> list[Logged]:
        """Without the commits whose copies the base has."""
        repository = self._repository
        log = read_log(repository.git_dir, side, self._base)
        for commit in reversed(log):
            sent = repository.find_commit(commit.trailers.get(SENT_TRAILER, ""))
            if sent and repository.contains(self._base, sent):
                later = set(commits_between(repository.git_dir, side, commit.commit))
                return [each for each in log if each.commit in later]
        return log


def name_apart(path: str, blob: str) -> str:
    """Where a version goes that must give way."""
    stem, extension = posixpath.splitext(path)
    return f"{stem}.conflict-{blob[:7]}{extension}"


def versions_of(repository: NoteRepository, largest: int, clash: Clash) -> tuple[bytes, bytes]:
    """The note as the merge leaves it, and the other version, which is empty for a deletion. Raises `Unfit`."""
    blobs = (clash.base, clash.remote, clash.local)
    base, remote, local = (fit_blob(repository, blob, largest) if blob else None for blob in blobs)
    if remote is None or local is None:
        return repository.read(clash.remote or clash.local or ""), b""
    merged = merge_texts(base, remote, local, clash.appended)
    present, other = merged.present.to_bytes(), merged.other.to_bytes()
    fit_text(present, largest)
    fit_text(other, largest)
    return present, other or (b"\n" if present else b"")
