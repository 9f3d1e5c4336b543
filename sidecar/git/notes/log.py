"""What the git command does better than libgit2 for the notes: the log, checking out, and packing."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from sidecar.git.checkout import GitFailed, run_git
from sidecar.git.notes.repository import COMMITTER_EMAIL, Author
from sidecar.git.notes.trees import git_in
from sidecar.system.byte_names import decode_name

_LOG = (
    "log --raw -z --root --reverse --topo-order --diff-merges=combined --find-renames --no-abbrev --no-color "
    "--no-show-signature --encoding=UTF-8 --format=%H%x20%P%x00%an%x00%ce%x00%at%x00%B"
)
# Of the year 9999. A commit may claim any date.
_LAST_SECOND = 253_402_300_799
_TRAILER = re.compile(r"^Sidecar-(\w+): (.+)$", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class LoggedChange:
    """`blob` is None for a deletion. A move is a deletion, and a change that is `moved_from` there."""

    path: str
    blob: str | None
    moved_from: str | None = None


@dataclass(frozen=True, slots=True)
class Logged:
    """A commit. `trailers` are those that Sidecar added, which `message` is without.

    A merge has only the changes that are its own, and not those that it took from one side.
    """

    commit: str
    author: str
    time: int
    message: str
    trailers: Mapping[str, str]
    changes: tuple[LoggedChange, ...]
    is_merge: bool = False


def with_trailers(message: str, trailers: Mapping[str, str]) -> str:
    return message.strip() + "\n\n" + "".join(f"Sidecar-{name}: {value}\n" for name, value in trailers.items())


def read_log(git_dir: Path, head: str, since: str | None, most: int = -1) -> list[Logged]:
    """The commits that `head` has and `since` lacks, oldest first; or the `most` newest of them."""
    return _parse(git_in(git_dir, *_LOG.split(), f"--max-count={most}", _range(head, since), "--"))


def commits_between(git_dir: Path, head: str, since: str | None) -> list[str]:
    return git_in(git_dir, "rev-list", _range(head, since), "--").decode().split()


def _range(head: str, since: str | None) -> str:
    return f"{since}..{head}" if since else head


def last_with_trailer(git_dir: Path, head: str, name: str, value: str, count: int) -> list[Logged]:
    return _parse(git_in(git_dir, *_LOG.split(), f"-{count}", "-F", f"--grep=Sidecar-{name}: {value}", head, "--"))


def trailer_values(git_dir: Path, name: str, most: int) -> list[tuple[int, str]]:
    """The time and the value of that trailer, for those of the `most` newest commits that have it."""
    asked = ("log", "-z", "--no-show-signature", "--encoding=UTF-8", "--format=%at%n%B", f"--max-count={most}")
    commits = git_in(git_dir, *asked, "--ignore-missing", "HEAD", "--").decode(errors="replace").split("\0")
    return [
        (int(text.partition("\n")[0] or 0), value)
        for text in commits
        for found, value in _TRAILER.findall(text.strip().rpartition("\n\n")[2])
        if found == name
    ]


def _parse(output: bytes) -> list[Logged]:
    fields = output.split(b"\0")[-2::-1]
    commits = []
    while fields:
        ids, author, committer, seconds, message = (fields.pop().decode(errors="replace") for _ in range(5))
        commit, *parents = ids.split()
        if fields and not fields[-1]:
            fields.pop()  # A merge's message is followed by an empty field.
        body, _, last = message.strip().rpartition("\n\n")
        trailers = dict(_TRAILER.findall(last)) if committer == COMMITTER_EMAIL else {}
        changes = tuple(_take_changes(fields, is_move=trailers.get("Action") == "note.move"))
        # A rebase makes the commit the person's, and leaves the trailers in it.
        text = body if body and not _TRAILER.sub("", last).strip() else message.strip()
        commits.append(
            Logged(commit, author, min(int(seconds or 0), _LAST_SECOND), text, trailers, changes, len(parents) > 1)
        )
    return commits


def _take_changes(fields: list[bytes], *, is_move: bool) -> Iterator[LoggedChange]:
    """git does not see the move of a short note whose links were rewritten, so the commit's own word counts."""
    changes = list(_with_statuses(fields))
    deleted = [change.path for status, change in changes if status == "D"]
    for status, change in changes:
        yield replace(change, moved_from=deleted[0]) if is_move and status == "A" and len(deleted) == 1 else change


def _with_statuses(fields: list[bytes]) -> Iterator[tuple[str, LoggedChange]]:
    while fields and fields[-1].lstrip().startswith(b":"):
        *columns, status = fields.pop().decode().split()
        # The modes, then the blobs: one of each for every parent, and the commit's own last.
        blob = columns[-1] if columns[len(columns) // 2 - 1].startswith("100") else None
        path = decode_name(fields.pop())
        if status.startswith("R") and len(columns) == 4:
            yield status, LoggedChange(path, None)
            yield status, LoggedChange(decode_name(fields.pop()), blob, path)
        else:
            yield status, LoggedChange(path, blob)


def person_at(git_dir: Path) -> Author:
    """Whom the settings of git name here, includes and all."""
    listed = run_git(git_dir, "--git-dir=.", "config", "--get-regexp", r"^user\.(name|email)$", succeeds=(0, 1))
    known = dict(line.partition(" ")[::2] for line in listed.decode(errors="replace").splitlines())
    return Author(known.get("user.name") or "owner", known.get("user.email") or "owner@sidecar.invalid")


def loose_objects(git_dir: Path) -> int:
    """An estimate, from four of the 256 folders that hold them."""
    folders = (git_dir / "objects" / name for name in ("17", "5a", "9d", "e0"))
    return 64 * sum(len(os.listdir(folder)) for folder in folders if folder.is_dir())


def pack(git_dir: Path) -> None:
    """Drops no object and locks no reference, so it is safe beside any git command."""
    try:
        git_in(git_dir, "repack", "-d", "-l", "-q", "--geometric=2")
    except GitFailed:
        git_in(git_dir, "repack", "-d", "-l", "-q")


def check_out_missing(git_dir: Path, folder: Path) -> None:
    """Writes each file of the index that is not on disk, and leaves the others as they are."""
    place = (f"--git-dir={git_dir}", "--work-tree=.")
    run_git(folder, *place, "checkout-index", "-z", "--stdin", stdin=run_git(folder, *place, "ls-files", "-dz"))
