"""Carries the notes' whole history out of one repository and into an empty one, as a pack and its references.

It only reads the source, and takes no lock there. A pack may be large, so it goes through files, with no time limit.
"""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from sidecar.files import replace_file
from sidecar.git.checkout import DURABLE, GitFailed, run_git
from sidecar.git.notes.repository import create_repository
from sidecar.system.byte_names import decode_name, encode_name
from sidecar.system.private_folders import make_private_folder

_PLAIN_MODES = {b"100644": False, b"100755": True}
_MIRROR_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.logAllRefUpdates=always",
    "protocol.file.allow=always",
    "fetch.fsckObjects=false",
    "gc.autoDetach=false",
    "maintenance.autoDetach=false",
)
_FOR_A_MIRROR = (*DURABLE, *(word for setting in _MIRROR_SETTINGS for word in ("-c", setting)))


@dataclass(frozen=True)
class Tips:
    """`branch` is None where no branch is checked out. `shallow` has the commits at which a shallow clone ends."""

    head: str | None
    branch: str | None
    references: Mapping[str, str]
    shallow: tuple[str, ...] = ()

    @property
    def objects(self) -> list[str]:
        return sorted({*self.references.values(), *([self.head] if self.head else [])})


@dataclass(frozen=True, slots=True)
class CommittedFile:
    blob: str
    is_executable: bool


def read_tips(git_dir: Path, head: str | None, branch: str | None) -> Tips:
    """The branch is taken to be at `head`, wherever someone has moved it since."""
    listed = decode_name(_ask(git_dir, "for-each-ref", "--format=%(refname) %(objectname) %(symref)"))
    rows = (line.split(" ") for line in listed.split("\n") if line)
    references = {name: target for name, target, alias in rows if not alias and name != branch}
    if branch and head:
        references[branch] = head
    shallow = git_dir / "shallow"
    return Tips(head, branch, references, tuple(shallow.read_text().split()) if shallow.exists() else ())


def files_at(git_dir: Path, commit: str | None) -> dict[str, CommittedFile]:
    """The plain files of a commit, by path."""
    files = {}
    for line in _ask(git_dir, "ls-tree", "-r", "-z", "--full-tree", commit).split(b"\0")[:-1] if commit else ():
        description, _, path = line.partition(b"\t")
        mode, _, blob = description.split()
        if mode in _PLAIN_MODES:
            files[decode_name(path)] = CommittedFile(blob.decode(), _PLAIN_MODES[mode])
    return files


def write_pack(git_dir: Path, tips: Tips, pack: Path) -> None:
    wanted = "".join(f"{name}\n" for name in tips.objects).encode()
    with pack.open("wb") as file:
        command = ("pack-objects", "--revs", "--delta-base-offset", "--stdout", "-q")
        _run_long(git_dir, command, input=wanted, stdout=file)


def rebuild(git_dir: Path, tips: Tips, pack: Path) -> int:
    """Makes a repository of them, and counts the commits. git hashes each object, and fails if any is missing."""
    create_repository(git_dir)
    if tips.shallow:
        (git_dir / "shallow").write_bytes("".join(f"{commit}\n" for commit in tips.shallow).encode())
    with pack.open("rb") as file:
        _run_long(git_dir, ("index-pack", "--stdin"), stdin=file, stdout=subprocess.DEVNULL)
    updates = "".join(f"create {name}\0{target}\0" for name, target in tips.references.items())
    _ask(git_dir, "update-ref", "-z", "--stdin", stdin=encode_name(updates))
    if tips.branch:
        _ask(git_dir, "symbolic-ref", "--", "HEAD", tips.branch)
    elif tips.head:
        _ask(git_dir, "update-ref", "--no-deref", "--", "HEAD", tips.head)
    _run_long(git_dir, ("fsck", "--connectivity-only", "--no-dangling"), stdout=subprocess.DEVNULL)
    if tips.head is None:
        return 0
    _ask(git_dir, "read-tree", "HEAD")
    return int(_ask(git_dir, "rev-list", "--count", "HEAD", "--"))


def has_sound_settings(git_dir: Path) -> bool:
    try:
        return bool(run_git(git_dir.parent, "config", "--file", str(git_dir / "config"), "--list"))
    except GitFailed:
        return False


def _ask(git_dir: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    return run_git(git_dir, "--git-dir=.", "-c", f"core.hooksPath={os.devnull}", *arguments, stdin=stdin)


def _run_long(git_dir: Path, arguments: tuple[str, ...], options: tuple[str, ...] = (), **streams: object) -> None:
    command = ["git", "-C", str(git_dir), "--git-dir=.", *options, *arguments]
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    done = subprocess.run(command, env=inherited, stderr=subprocess.PIPE, **streams)  # type: ignore[call-overload]
    if done.returncode != 0:
        reason = done.stderr.decode(errors="replace").strip().partition("\n")[0] or "objects are missing"
        raise GitFailed(f"git {arguments[0]} failed on the notes' history ({reason}); check the free space.")


def prepare_mirror(target: Path) -> None:
    """Makes an empty one if there is none, which only its owner can read. The caller is its only writer."""
    if not (target / "HEAD").exists():
        make_private_folder(target, exist_ok=True)
        _run_long(target, ("init", "-q", "--bare", "--template="), umask=0o077)
    for left_by_a_kill in (*target.glob("*.lock"), *target.glob("refs/**/*.lock")):
        left_by_a_kill.unlink()


def mirror(git_dir: Path, target: Path) -> None:
    """Gives the bare repository `target` the references of `git_dir`, at the cost of the objects that it lacks.

    Its reflog keeps for a month what a rewritten history has dropped.
    """
    prepare_mirror(target)
    head = (git_dir / "HEAD").read_bytes()
    # With HEAD named, a source that is being deleted fails the fetch before anything is pruned.
    fetch = ("fetch", "-q", "--prune", "--no-tags", "--update-head-ok", "--update-shallow", "--no-recurse-submodules")
    _run_long(target, (*fetch, str(git_dir), "HEAD", "+refs/*:refs/*"), _FOR_A_MIRROR, umask=0o077)
    if (target / "HEAD").read_bytes() != head:
        replace_file(target / "HEAD", head, mode=0o600)


def head_of(git_dir: Path) -> tuple[str | None, str | None]:
    """The commit and the branch that are checked out."""
    if not (git_dir / "HEAD").exists():
        return None, None
    asked = (("rev-parse", "-q", "--verify", "HEAD"), ("symbolic-ref", "-q", "HEAD"))
    head, branch = (decode_name(run_git(git_dir, "--git-dir=.", *each, succeeds=(0, 1))).strip() for each in asked)
    return head or None, branch or None


def has_commit(git_dir: Path, commit: str) -> bool:
    return bool(run_git(git_dir, "--git-dir=.", "rev-parse", "-q", "--verify", f"{commit}^{{commit}}", succeeds=(0, 1)))
