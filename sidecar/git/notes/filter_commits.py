"""Copies commits of the notes without some of their files. It adds objects, and moves no reference."""

import errno
import os
import sys
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import pygit2

from sidecar.git.notes.repository import COMMITTER_EMAIL

_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"


class CommitFilter:
    """Use it from one thread, and close it. The same arguments always give the same object."""

    def __init__(self, git_dir: Path) -> None:
        self._git = pygit2.Repository(str(git_dir))

    def close(self) -> None:
        self._git.free()

    def parents(self, commit: str) -> list[str]:
        return list(map(str, self._commit(commit).parent_ids))

    def message(self, commit: str) -> str:
        return self._commit(commit).raw_message.decode(errors="replace")

    def tree(self, commit: str | None) -> str:
        return str(self._commit(commit).tree_id) if commit else _EMPTY_TREE

    def top_paths(self, commit: str | None) -> list[str]:
        """What lies at the top of the commit's tree. A folder ends in a slash."""
        return [_path_of(entry) for entry in self._commit(commit).tree] if commit else []

    def tree_without(
        self, commit: str, base: str | None, is_held: Callable[[str], bool], paths: Collection[str]
    ) -> str:
        """The commit's tree, with `base`'s version of `paths` and of each top path that `is_held`."""
        own, kept = self._commit(commit).tree, self._commit(base).tree if base else None
        builder = self._git.TreeBuilder(own)
        for entry in own:
            if is_held(_path_of(entry)):
                builder.remove(_name_of(entry))
        for entry in kept or ():
            if is_held(_path_of(entry)):
                builder.insert(_name_of(entry), entry.id, entry.filemode)
        tree = self._written(builder)
        for path in paths:
            tree = self._with(tree, path.split("/"), kept[path] if kept and path in kept else None)
        return _EMPTY_TREE if tree is None else str(tree.id)

    def copy(self, commit: str, tree: str, parents: Sequence[str], message: str) -> str:
        original = self._commit(commit)
        committer = pygit2.Signature("Sidecar", COMMITTER_EMAIL, original.commit_time, original.commit_time_offset)
        root = self._git.TreeBuilder().write() if tree == _EMPTY_TREE else tree
        copy = self._git.create_commit(None, original.author, committer, message, root, list(parents))
        if not self._git.odb.exists(copy):  # libgit2 gives an id and no error where the disk has refused it.
            raise OSError(errno.EIO, "a commit could not be stored")
        return str(copy)

    def _commit(self, commit: str) -> pygit2.Commit:
        return self._git[commit].peel(pygit2.Commit)

    def _with(self, tree: pygit2.Object | None, names: list[str], file: pygit2.Object | None) -> pygit2.Object | None:
        folder = tree if isinstance(tree, pygit2.Tree) else None
        builder = self._git.TreeBuilder(folder) if folder else self._git.TreeBuilder()
        name, old = names[0], folder[names[0]] if folder and names[0] in folder else None
        new = self._with(old, names[1:], file) if names[1:] else file
        if new is not None:
            builder.insert(name, new.id, pygit2.enums.FileMode.TREE if names[1:] else new.filemode)
        elif old is not None:
            builder.remove(name)
        return self._written(builder)

    def _written(self, builder: pygit2.TreeBuilder) -> pygit2.Object | None:
        return self._git[builder.write()] if len(builder) else None


def _name_of(entry: pygit2.Object) -> str:
    """Interned, since pygit2 never frees a name that it is asked to look up."""
    return sys.intern(os.fsdecode(entry.raw_name or b""))


def _path_of(entry: pygit2.Object) -> str:
    return _name_of(entry) + ("/" if isinstance(entry, pygit2.Tree) else "")
