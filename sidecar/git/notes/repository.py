"""The objects and the branch of the notes' repository, through pygit2. Use it from one thread only.

It knows nothing of the files on disk. Whatever it stores is flushed to the disk before the branch points to it.
pygit2 never frees a name that it is asked to look up, so those are interned.
"""

import errno
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pygit2
from pygit2.enums import ConfigLevel, FileMode, RepositoryOpenFlag

from sidecar.errors import SidecarError
from sidecar.git.checkout import Checkout
from sidecar.system.files import flush_all
from sidecar.system.in_use import move, remove_tree
from sidecar.text import one_line

COMMITTER_EMAIL = "sidecar@localhost"
STORAGE_ERRORS = (OSError, pygit2.GitError)
COMMIT_ID = re.compile(r"[0-9a-fA-F]{7,40}")

_FILE_MODES = (FileMode.BLOB, FileMode.BLOB_EXECUTABLE)

# The new blob of each path, or None for a path to delete.
Blobs = Mapping[str, str | None]


class BranchMoved(Exception):
    """Someone else's git has moved the branch, or is moving it."""


@dataclass(frozen=True)
class Author:
    name: str
    email: str


def storage_failure(error: BaseException) -> SidecarError:
    """One of `STORAGE_ERRORS`, fit to show. It names no file, which the caller may have no right to know of."""
    reason = getattr(error, "strerror", None) or str(error).rpartition(": ")[2]
    return SidecarError(f"The knowledge folder cannot be used ({reason}); check the free space and the permissions.")


def blob_id(data: bytes) -> str:
    return str(pygit2.hash(data))


def create_repository(git_dir: Path) -> None:
    """Makes an empty repository that stores bytes as they are. A crash leaves a whole one or none."""
    draft = git_dir.with_name(f"{git_dir.name}.new")
    remove_tree(draft, ignore_errors=True)
    repository = pygit2.init_repository(draft, bare=True, initial_head="main")
    repository.config["core.bare"] = False
    repository.config["core.logAllRefUpdates"] = True
    repository.config["core.autocrlf"] = False
    repository.free()
    (draft / "info").mkdir(exist_ok=True)
    (draft / "info" / "attributes").write_bytes(b"* -text\n")
    move(draft, git_dir, replace=False)


class NoteRepository:
    """Commits and blobs are named by their hexadecimal ids, and paths have forward slashes."""

    def __init__(self, path: Path) -> None:
        """`path` is a folder with a `.git`, or a git directory whose folder may not exist yet."""
        pygit2.settings.enable_fsync_gitdir(True)
        # libgit2 read HOME when it was imported.
        pygit2.settings.search_path[ConfigLevel.GLOBAL] = str(Path.home())
        # The default lets the cache of parsed objects grow to 256 MB, and it takes about four times what it counts.
        pygit2.settings.cache_max_size(256 * 1024)
        # By default a whole pack stays mapped, and what has been read of it counts as the daemon's memory.
        pygit2.settings.mwindow_size = 256 * 1024
        pygit2.settings.mwindow_mapped_limit = 1024 * 1024
        self._git = _open(path)
        self.git_dir = Path(self._git.path)

    @classmethod
    def made_if_missing(cls, git_dir: Path) -> "NoteRepository":
        """`git_dir` is a folder's `.git`, or lies apart from its folder."""
        if not os.path.lexists(git_dir):
            git_dir.parent.mkdir(exist_ok=True)
            create_repository(git_dir)
        return cls(git_dir.parent if git_dir.name == ".git" else git_dir)

    def attach(self, folder: Path) -> None:
        """Names the folder whose ignore rules and attributes count."""
        self._git.workdir = str(folder)

    def reopen(self) -> None:
        """libgit2 keeps every pack open that it has read, and so on the disk, long after a repack has replaced it."""
        fresh = _open(self.git_dir)
        fresh.workdir = self._git.workdir
        self.close()
        self._git = fresh

    def close(self) -> None:
        self._git.free()

    def head(self) -> str | None:
        return None if self._git.head_is_unborn else str(self._git.head.target)

    def branch(self) -> str | None:
        """The full name of the branch that is checked out."""
        target = self._git.references["HEAD"].target
        return target if isinstance(target, str) else None

    def operation(self) -> str | None:
        """The name of a person's unfinished merge or rebase."""
        return Checkout(self.git_dir, self.git_dir, self.git_dir).operation()

    def find_commit(self, given: str) -> str | None:
        with suppress(KeyError, ValueError, pygit2.GitError):
            if COMMIT_ID.fullmatch(given) and isinstance(found := self._git[given.lower()], pygit2.Commit):
                return str(found.id)
        return None

    def descends_from(self, commit: str, ancestor: str) -> bool:
        return self.find_commit(ancestor) is not None and self._git.descendant_of(commit, ancestor)

    def contains(self, commit: str | None, other: str) -> bool:
        """Whether `other` is `commit` or in its history."""
        return commit is not None and (commit == other or self.descends_from(commit, other))

    def merge_base(self, one: str, other: str) -> str | None:
        base = self._git.merge_base(one, other)
        return None if base is None else str(base)

    def has_branch(self, name: str) -> bool:
        return sys.intern(name) in self._git.references

    def blob_at(self, commit: str | None, path: str) -> str | None:
        """The blob of a plain file; a link or a folder has none."""
        return self.blobs_at(commit, [path])[path]

    def blobs_at(self, commit: str | None, paths: list[str]) -> dict[str, str | None]:
        folders: dict[str, pygit2.Object | None] = {"": self._tree_of(commit)}
        blobs = {}
        for path in paths:
            folder, _, name = path.rpartition("/")
            if folder not in folders:
                folders[folder] = _child(folders[""], folder)
            entry = _child(folders[folder], name)
            blobs[path] = str(entry.id) if entry is not None and entry.filemode in _FILE_MODES else None
        return blobs

    def read(self, blob: str) -> bytes:
        return self._git.odb.read(blob)[1]

    def size(self, blob: str) -> int:
        return self._git.odb.read_header(pygit2.Oid(hex=blob))[1]

    def store(self, data: bytes) -> str:
        return str(self._git.create_blob(data))

    @contextmanager
    def flushing_once(self) -> Iterator[None]:
        """For storing many blobs: one flush at the end costs far less than two for each."""
        pygit2.settings.enable_fsync_gitdir(False)
        try:
            yield
        finally:
            pygit2.settings.enable_fsync_gitdir(True)
            flush_all(self.git_dir / "objects")

    def draft_commit(self, parent: str | None, blobs: Blobs, author: Author, message: str) -> str:
        """A commit that no branch points to yet."""
        tree = self._changed_tree(self._tree_of(parent), blobs) or self._git.TreeBuilder().write()
        return self.commit_tree(str(tree), [parent] if parent else [], author, message)

    def commit_tree(self, tree: str, parents: list[str], author: Author, message: str) -> str:
        committer = pygit2.Signature("Sidecar", COMMITTER_EMAIL)
        signature = pygit2.Signature(_signable(author.name), _signable(author.email))
        commit = self._git.create_commit(None, signature, committer, message, tree, parents)
        if not self._git.odb.exists(commit):  # libgit2 gives an id and no error where the disk has refused it.
            raise OSError(errno.EIO, "a commit could not be stored")
        return str(commit)

    def advance(self, branch: str, parent: str | None, commit: str) -> None:
        """Moves the branch from `parent` to `commit`, as one compare-and-swap."""
        try:
            if parent is None:
                self._git.references.create(branch, commit)
            elif str((reference := self._git.references[sys.intern(branch)]).target) == parent:
                reference.set_target(commit, "sidecar: commit")
            else:
                raise BranchMoved
        except (*STORAGE_ERRORS, ValueError):
            if self.head() == commit:
                return  # A failure after the swap, as in flushing it, does not undo it.
            if self.head() != parent or (self.git_dir / f"{branch}.lock").exists():
                raise BranchMoved from None
            raise

    def merge(self, base: str, ours: str, theirs: str) -> str | None:
        """Three texts merged line by line, or None if their changes overlap."""
        entries = [
            pygit2.IndexEntry("note.md", self._git.create_blob(text.encode()), FileMode.BLOB)
            for text in (base, ours, theirs)
        ]
        merged = self._git.merge_file_from_index(entries[0], entries[1], entries[2])
        return merged.contents if merged.automergeable else None

    def is_ignored(self, path: str) -> bool:
        return self._git.path_is_ignored(path)

    def converts_line_ends(self, path: str) -> bool:
        """Whether git stores this file with LF though it has CRLF on disk."""
        text = self._git.get_attr(path, "text")
        config = self._git.config
        automatic = "core.autocrlf" in config and str(config["core.autocrlf"]).lower() in ("true", "input")
        return text is not False and bool(text or automatic or self._git.get_attr(path, "eol"))

    def fill(self, index: pygit2.Index) -> None:
        """Makes `index` hold what the branch holds."""
        if (tree := self._tree_of(self.head())) is not None:
            index.read_tree(tree)

    def _tree_of(self, commit: str | None) -> pygit2.Tree | None:
        return self._git[commit].peel(pygit2.Tree) if commit else None

    def _changed_tree(self, tree: pygit2.Object | None, blobs: Blobs) -> pygit2.Oid | None:
        builder = self._git.TreeBuilder(tree) if isinstance(tree, pygit2.Tree) else self._git.TreeBuilder()
        below: dict[str, dict[str, str | None]] = defaultdict(dict)
        for path, blob in blobs.items():
            name, _, rest = path.partition("/")
            if rest:
                below[name][rest] = blob
            elif blob is not None:
                builder.insert(name, blob, FileMode.BLOB)
            elif _child(tree, name) is not None:
                builder.remove(sys.intern(name))
        for name, inner in below.items():
            old = _child(tree, name)
            if (changed := self._changed_tree(old, inner)) is not None:
                builder.insert(name, changed, FileMode.TREE)
            elif isinstance(old, pygit2.Tree) and blobs.get(name) is None:
                builder.remove(sys.intern(name))
        return builder.write() if len(builder) else None


def _open(path: Path) -> pygit2.Repository:
    try:
        return pygit2.Repository(str(path), RepositoryOpenFlag.NO_SEARCH)
    except pygit2.GitError as error:
        raise SidecarError(
            f"The git repository in {path} cannot be opened ({error}); "
            "use one with SHA-1 objects and plain references, or change knowledge.folder."
        ) from None


def _child(tree: pygit2.Object | None, path: str) -> pygit2.Object | None:
    with suppress(KeyError):
        return tree[sys.intern(path)] if isinstance(tree, pygit2.Tree) else None
    return None


def _signable(text: str) -> str:
    """git takes no angle brackets in a signature, and trims punctuation from its ends."""
    return one_line(re.sub("[<>]", " ", text)).strip(" .,:;\"'\\") or "unknown"
