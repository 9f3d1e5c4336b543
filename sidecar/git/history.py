"""The latest commits of one worktree, and the files that each changed. It reads only what is stored here."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sidecar.files import stamp_of
from sidecar.git.checkout import Checkout, run_git
from sidecar.system.byte_names import decode_name

# A partial clone would otherwise fetch the trees that it lacks.
_OFFLINE = ("-c", "protocol.allow=never")


@dataclass(frozen=True, slots=True)
class Commit:
    subject: str
    paths: list[str]
    time: int


def latest_commits(root: Path, count: int) -> list[str]:
    """The ids of those that lead to HEAD, newest first and without merges. Raises `GitFailed`."""
    return run_git(root, *_OFFLINE, "rev-list", "--no-merges", f"--max-count={count}", "HEAD", "--").decode().split()


def read_commits(root: Path, ids: list[str]) -> dict[str, Commit]:
    """One that changed nothing, or has no parent here, is left out. Raises `GitFailed`."""
    listing = ("diff-tree", "--stdin", "-r", "-z", "--name-only", "--no-renames", "--format=%x00%H %ct %s")
    output = run_git(root, *_OFFLINE, *listing, stdin="".join(f"{each}\n" for each in ids).encode())
    commits = {}
    for record in filter(None, output.strip(b"\0").split(b"\0\0")):
        heading, _, names = record.partition(b"\0")
        commit, time, subject = f"{heading.decode(errors='replace')} ".split(" ", 2)
        paths = [decode_name(name) for name in names.removeprefix(b"\n").split(b"\0")]
        commits[commit] = Commit(subject.strip(), paths, int(time) if time.isdigit() else 0)
    return commits


def head_stamp(checkout: Checkout | None) -> object:
    """Changes whenever HEAD comes to mean another commit. It runs no command."""
    if checkout is None:
        return None
    places = [checkout.git_dir / "HEAD", checkout.common_dir / "packed-refs"]
    places += [folder / "reftable" / "tables.list" for folder in (checkout.git_dir, checkout.common_dir)]
    with suppress(OSError):
        places.append(checkout.common_dir / decode_name(places[0].read_bytes().removeprefix(b"ref:").strip()))
    return list(map(stamp_of, places))
