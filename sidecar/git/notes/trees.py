"""Compares and builds whole trees of the notes' repository. The git command does it, since it takes any file name."""

import os
import stat
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from sidecar.git.checkout import DURABLE, run_git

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
        source = os.fsdecode(fields.pop())
        path = os.fsdecode(fields.pop()) if status.startswith("R") else source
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
            asked = b"".join(os.fsencode(line) + b"\0" for line in lines)
            git_in(git_dir, "update-index", "-z", *option, stdin=asked, index=index)


def git_in(git_dir: Path, *arguments: str, stdin: bytes = b"", index: Path | None = None) -> bytes:
    # libgit2 reads no split index.
    settings = (*DURABLE, "-c", "core.splitIndex=false")
    return run_git(git_dir, "--git-dir=.", *settings, *arguments, stdin=stdin, index=index)


def _file(blob: str, mode: str) -> TreeFile | None:
    return TreeFile(blob, int(mode, 8)) if int(mode, 8) else None
