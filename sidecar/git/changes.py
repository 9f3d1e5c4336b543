"""Asks git what has changed, and what a commit holds. It runs no diff driver, and writes nothing."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sidecar.errors import InvalidRequest, NotFound
from sidecar.git.checkout import run_git
from sidecar.system.byte_names import decode_name, encode_name
from sidecar.system.paths import ignores_case
from sidecar.text import clip, has_controls, printable

# A partial clone would otherwise fetch the objects that it lacks.
_OFFLINE = ("-c", "protocol.allow=never")
_LONGEST_REVISION = 250
_PLAIN_FILE = "100"


@dataclass(frozen=True, slots=True)
class Difference:
    """A path that may differ from a commit: git goes by its time and size. `blob` is what the commit has there."""

    path: str
    blob: str | None
    is_plain: bool = True


@dataclass(frozen=True, slots=True)
class Head:
    """What a worktree has checked out. There is no `commit` before the first, and no `branch` when it is detached."""

    root: Path
    commit: str | None
    branch: str | None


def heads(root: Path) -> list[Head]:
    """Those of the repository's worktrees that are still there."""
    found = []
    for record in decode_name(run_git(root, "worktree", "list", "--porcelain")).split("\n\n"):
        fields = dict(line.partition(" ")[::2] for line in record.split("\n"))
        if "HEAD" in fields and os.path.lexists(f"{fields['worktree']}/.git"):
            commit = fields["HEAD"] if fields["HEAD"].strip("0") else None
            branch = fields.get("branch", "").removeprefix("refs/heads/") or None
            found.append(Head(Path(fields["worktree"]).resolve(), commit, branch))
    return found


def head_commit(root: Path) -> str | None:
    return _commit(root, "HEAD")


def commit_named(root: Path, revision: str) -> str:
    shown = clip(printable(revision), _LONGEST_REVISION)
    if revision.startswith("-") or has_controls(revision) or len(revision) > _LONGEST_REVISION:
        raise InvalidRequest(f"`{shown}` is not a revision; give a branch, a tag or a commit, such as `main`.")
    if commit := _commit(root, revision):
        return commit
    raise NotFound(f"git knows no commit `{shown}`; give one branch, tag or commit, such as `main` or `HEAD~3`.")


def _commit(root: Path, revision: str) -> str | None:
    # Peeled in a second step, since a suffix would become part of the pattern in `:/text`.
    verify = (*_OFFLINE, "rev-parse", "--quiet", "--verify")
    name = run_git(root, *verify, revision, succeeds=(0, 1, 128)).decode().strip()
    if name.isalnum() and revision != "HEAD":
        name = run_git(root, *verify, f"{name}^{{commit}}", succeeds=(0, 1, 128)).decode().strip()
    return name if name.isalnum() else None


def recorded_commit(outer: Path, commit: str, folder: str) -> str | None:
    """The submodule's commit that `commit` of the outer repository names, if the submodule has it."""
    words = run_git(outer, *_OFFLINE, "--literal-pathspecs", "ls-tree", commit, "--", folder).split(maxsplit=3)
    return _commit(outer / folder, words[2].decode()) if words[1:2] == [b"commit"] else None


def merge_base(root: Path, one: str, other: str) -> str | None:
    return run_git(root, *_OFFLINE, "merge-base", one, other, succeeds=(0, 1)).decode().strip() or None


def tracked_differences(root: Path, commit: str | None, paths: Collection[str] = ()) -> list[Difference]:
    """Between the commit and the files on disk, among `paths` if there are any. With no commit, every tracked file."""
    if commit is None:
        return _listed(root, paths, "--cached")
    return [difference for difference, _ in _diff_index(root, commit, paths)]


def staged_files(root: Path, commit: str | None, paths: Collection[str] = ()) -> list[Difference]:
    """Those whose content differs between the commit and git's index, whatever is on disk."""
    if commit is None:
        return _listed(root, paths, "--cached")
    return [each for each, staged in _diff_index(root, commit, paths, "--cached") if each.blob != staged]


def _diff_index(root: Path, commit: str, paths: Collection[str], *more: str) -> list[tuple[Difference, str]]:
    """Each with the blob on the other side."""
    options = ("--raw", "-z", "--no-renames", "--ignore-submodules=dirty", *more)
    fields = run_git(root, *_OFFLINE, "diff-index", *options, commit, "--", *_pathspecs(root, paths)).split(b"\0")
    found = []
    for record, name in zip(fields[::2], fields[1::2], strict=False):
        old_mode, new_mode, blob, other, *_ = record.decode().removeprefix(":").split()
        is_plain = all(mode.startswith(_PLAIN_FILE) for mode in (old_mode, new_mode) if mode.strip("0"))
        found.append((Difference(decode_name(name), blob if blob.strip("0") else None, is_plain), other))
    return found


def placed_in(folder: str, differences: Iterable[Difference]) -> list[Difference]:
    """With the paths that they have in a tree that holds their repository at `folder`."""
    return [replace(each, path=f"{folder}/{each.path}") if folder else each for each in differences]


def untracked_files(root: Path, paths: Collection[str] = ()) -> list[Difference]:
    """Those that are not ignored. A repository inside this one is left out."""
    return [each for each in _listed(root, paths, "--others", "--exclude-standard") if not each.path.endswith("/")]


def _listed(root: Path, paths: Collection[str], *options: str) -> list[Difference]:
    names = run_git(root, "ls-files", "-z", *options, "--", *_pathspecs(root, paths)).split(b"\0")
    return [Difference(decode_name(name), None) for name in names if name]


def _pathspecs(root: Path, paths: Collection[str]) -> list[str]:
    """Where the disk ignores letter case, git keeps the case in which a file was added, which may be another."""
    magic = ":(literal,icase)" if paths and ignores_case(root) else ":(literal)"
    return [magic + path for path in paths]


def read_objects(root: Path, names: Sequence[str], limit: int) -> dict[str, bytes]:
    """The blobs of those names, such as `HEAD:cart.py`, but for those that are missing or larger than `limit`."""
    if not names:
        return {}
    heads = _cat_file(root, "--batch-check", names).decode(errors="replace").split("\n")
    described = ((name, head.split()) for name, head in zip(names, heads, strict=False))
    sizes = {name: int(words[2]) for name, words in described if words[1:-1] == ["blob"] and words[2].isdigit()}
    wanted = [name for name, size in sizes.items() if size <= limit]
    output = _cat_file(root, "--batch", wanted) if wanted else b""
    found = {}
    position = 0
    for name in wanted:
        start = output.find(b"\n", position) + 1
        position = start + sizes[name] + 1
        if 0 < start < position <= len(output):
            found[name] = output[start : position - 1]
    return found


def _cat_file(root: Path, option: str, names: Sequence[str]) -> bytes:
    asked = b"".join(encode_name(name) + b"\n" for name in names)
    return run_git(root, *_OFFLINE, "cat-file", option, stdin=asked, succeeds=(0, 128))


def commits_before(root: Path, commit: str, count: int, since: str | None = None, path: str | None = None) -> list[str]:
    """It and its ancestors, newest first and without merges: those after `since` and that changed `path`, if given."""
    limits = [f"--max-count={count}", commit, *([f"^{since}"] if since else []), "--", *([path] if path else [])]
    return run_git(root, *_OFFLINE, "--literal-pathspecs", "rev-list", "--no-merges", *limits).decode().split()


def files_changed_by(root: Path, commits: Sequence[str]) -> dict[str, list[str]]:
    """By commit. One with no parent changed none."""
    asked = "".join(f"{commit}\n" for commit in commits).encode()
    options = ("--stdin", "-r", "-z", "--raw", "--no-renames")
    fields = iter(run_git(root, *_OFFLINE, "diff-tree", *options, stdin=asked).split(b"\0"))
    found: dict[str, list[str]] = {commit: [] for commit in commits}
    files: list[str] = []
    for field in fields:
        if field.startswith(b":"):
            files.append(decode_name(next(fields)))
        else:
            files = found.get(field.decode(), [])
    return found
