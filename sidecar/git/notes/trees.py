"""Compares and builds whole trees of the notes, and copies commits without some files. It moves no reference."""

import errno
import stat
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pygit2

from sidecar.git.checkout import DURABLE, run_git
from sidecar.git.notes.repository import COMMITTER_EMAIL
from sidecar.system.byte_names import decode_name, encode_name

_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"


@dataclass(frozen=True, slots=True)
class TreeFile:
    blob: str
    mode: int = 0o100644

    @property
    def is_plain(self) -> bool:
        """Neither a link nor a submodule."""
        return stat.S_ISREG(self.mode)


# What each path is to hold, or None for nothing.
Files = Mapping[str, TreeFile | None]


@dataclass(frozen=True, slots=True)
class Difference:
    """What became of one file. `path` is where it is now, which is another place after a move."""

    old: TreeFile | None
    new: TreeFile | None
    path: str


def differences(git_dir: Path, old: str | None, new: str, *, moves: bool = False) -> dict[str, Difference]:
    """By each file's path at the commit `old`; a new file has its own."""
    finding = "--find-renames" if moves else "--no-renames"
    listing = git_in(git_dir, "diff-tree", "-r", "-z", "--raw", "--no-abbrev", finding, old or _EMPTY_TREE, new)
    fields = listing.split(b"\0")[-2::-1]
    found = {}
    while fields:
        old_mode, new_mode, old_blob, new_blob, status = fields.pop().decode().removeprefix(":").split()
        source = decode_name(fields.pop())
        path = decode_name(fields.pop()) if status.startswith("R") else source
        found[source] = Difference(_file(old_blob, old_mode), _file(new_blob, new_mode), path)
    return found


def changed_tree(git_dir: Path, commit: str, files: Files) -> str:
    """Call it under the notes' lock."""
    index = git_dir / "sidecar.tree"
    Path(f"{index}.lock").unlink(missing_ok=True)
    try:
        git_in(git_dir, "read-tree", commit, index=index)
        update_index(git_dir, index, files)
        return git_in(git_dir, "write-tree", index=index).decode().strip()
    finally:
        index.unlink(missing_ok=True)


def update_index(git_dir: Path, index: Path, files: Files, absent: Collection[str] = ()) -> None:
    """git is told that `absent` files are not on disk on purpose, so that `git commit -a` does not delete them."""
    gone = [f"0 {'0' * 40}\t{path}" for path, file in files.items() if file is None]
    kept = [f"{file.mode:o} {file.blob}\t{path}" for path, file in files.items() if file]
    for option, lines in ((["--index-info"], gone + kept), (["--skip-worktree", "--stdin"], absent)):
        if lines:
            asked = b"".join(encode_name(line) + b"\0" for line in lines)
            git_in(git_dir, "update-index", "-z", *option, stdin=asked, index=index)


def git_in(git_dir: Path, *arguments: str, stdin: bytes = b"", index: Path | None = None) -> bytes:
    # libgit2 reads no split index.
    settings = (*DURABLE, "-c", "core.splitIndex=false")
    return run_git(git_dir, "--git-dir=.", *settings, *arguments, stdin=stdin, index=index)


def _file(blob: str, mode: str) -> TreeFile | None:
    return TreeFile(blob, int(mode, 8)) if int(mode, 8) else None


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
    return sys.intern(decode_name(entry.raw_name or b""))


def _path_of(entry: pygit2.Object) -> str:
    return _name_of(entry) + ("/" if isinstance(entry, pygit2.Tree) else "")
