"""Holds the notes' newest commits in memory until a mirror has them, for a repository that is deleted right after one.

Reading a commit here takes about a millisecond, while starting git to fetch it takes longer than `rm -rf` does.
"""

import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pygit2
from pygit2.enums import DeltaStatus, ObjectType, RepositoryOpenFlag

from sidecar.git.notes.repository import STORAGE_ERRORS

_MOST_COMMITS = 200
_MOST_FILES = 200
_MOST_BYTES = 16 << 20


@dataclass(frozen=True)
class _Commit:
    """`objects` are the commit and what it adds to its parent, each with its type."""

    id: str
    branch: str
    objects: list[tuple[ObjectType, bytes]]


class RecentCommits:
    """Safe in any thread. It takes only small commits with one parent or none, as a write of a note makes them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._by_parent: dict[str | None, _Commit] = {}
        self._mirrored: str | None = None

    def read(self, git_dir: Path) -> None:
        """Takes in the commits that are new at HEAD. A failure only leaves them to the next fetch."""
        with self._lock, suppress(KeyError, *STORAGE_ERRORS):
            repository = pygit2.Repository(str(git_dir), RepositoryOpenFlag.NO_SEARCH)
            try:
                self._read(repository)
            finally:
                repository.free()

    def has_any(self) -> bool:
        return bool(self._by_parent)

    def note_mirrored(self, head: str | None) -> None:
        with self._lock:
            self._mirrored = head
            self._by_parent = dict(self._following(head))

    def write_to(self, mirror: Path) -> None:
        """Adds those that follow the head of `mirror`."""
        repository = pygit2.Repository(str(mirror), RepositoryOpenFlag.NO_SEARCH)
        try:
            with self._lock:
                following = self._following(None if repository.head_is_unborn else str(repository.head.target))
            for _, commit in following:
                for kind, data in commit.objects:
                    repository.odb.write(kind, data)
                repository.references.create(commit.branch, commit.id, force=True)
                repository.set_head(commit.branch)
        finally:
            repository.free()

    def _following(self, head: str | None) -> list[tuple[str | None, _Commit]]:
        chain = []
        while commit := self._by_parent.get(head):
            chain.append((head, commit))
            head = commit.id
        return chain

    def _read(self, repository: pygit2.Repository) -> None:
        if repository.head_is_detached:
            return
        known = {self._mirrored, *(each.id for each in self._by_parent.values())}
        room = _MOST_BYTES - sum(len(data) for each in self._by_parent.values() for _, data in each.objects)
        commit: pygit2.Commit | None = repository.head.peel(pygit2.Commit)
        while commit is not None and str(commit.id) not in known and len(self._by_parent) < _MOST_COMMITS:
            parent = next(iter(commit.parents), None)
            ids = _added(commit, parent)
            room -= sum(repository.odb.read_header(each)[1] for each in ids)
            if not ids or room < 0:
                return
            objects = [repository.odb.read(each)[:2] for each in ids]
            self._by_parent[parent and str(parent.id)] = _Commit(str(commit.id), repository.head.name, objects)
            commit = parent


def _added(commit: pygit2.Commit, parent: pygit2.Commit | None) -> set[pygit2.Oid]:
    """Nothing for a merge or a large commit."""
    tree = commit.tree
    changes = tree.diff_to_tree(parent.tree, swap=True) if parent else tree.diff_to_tree(swap=True)
    if len(commit.parent_ids) > 1 or len(changes) > _MOST_FILES:
        return set()
    ids = {commit.id, tree.id}
    for change in changes.deltas:
        ids |= set() if change.status == DeltaStatus.DELETED else {change.new_file.id}
        for folder in PurePosixPath(change.new_file.path).parents[:-1]:
            with suppress(KeyError):  # Its last file was deleted.
                ids.add(tree[sys.intern(str(folder))].id)
    return ids
