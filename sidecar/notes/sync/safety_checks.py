"""The checks that keep a sync from doing harm which no later sync could undo. Each raises with the way out."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from sidecar.client.location import Location
from sidecar.errors import BadSetting, Conflict
from sidecar.git.checkout import run_git
from sidecar.git.notes.log import Logged, read_log
from sidecar.git.notes.remote import shown_url
from sidecar.notes.paths import is_note
from sidecar.notes.repository import OpenNotes
from sidecar.notes.storage.encoding import SavedText
from sidecar.notes.sync.trailers import COPY_TRAILER
from sidecar.secrets import find_secret
from sidecar.system.shells import for_shell

_THE_CODE = (
    "knowledge.remote is the code's own repository, so nothing is synced; give the notes a repository of their own, "
    "or set knowledge.branch to a branch that is for them alone."
)


def refuse_the_codes_remote(location: Location, url: str, tips: Collection[str]) -> None:
    """Before anything is fetched. It blocks."""
    if location.common_dir is None:
        return
    listed = run_git(location.main, "config", "--get-regexp", r"^remote\..*\.(push)?url$", succeeds=(0, 1))
    urls = [line.partition(" ")[2] for line in listed.decode(errors="replace").splitlines()]
    commits = run_git(location.main, "for-each-ref", "--format=%(objectname)", "refs/heads", "refs/remotes").decode()
    if _place(url) in map(_place, [*urls, str(location.main)]) or not set(commits.split()).isdisjoint(tips):
        raise BadSetting(_THE_CODE)


def first_commits_of_the_code(location: Location) -> list[str]:
    if location.common_dir is None:
        return []
    return run_git(location.main, "rev-list", "--max-parents=0", "HEAD", "--", succeeds=(0, 128)).decode().split()


def refuse_the_codes_history(notes: OpenNotes, tip: str, first_commits: Collection[str]) -> None:
    if any(notes.repository.contains(tip, commit) for commit in first_commits):
        raise BadSetting(_THE_CODE)


def refuse_another_branch(notes: OpenNotes, synced: str | None) -> None:
    notes.committer.stand_back_if_needed()
    if synced not in (None, notes.repository.branch()) and notes.repository.has_branch(synced or ""):
        name = (synced or "").removeprefix("refs/heads/")
        raise Conflict(f"Only the notes' branch {name} is synced; run `git switch {name}` in the knowledge folder.")


def refuse_rewritten(notes: OpenNotes, tip: str | None, agreed: str | None) -> None:
    """Someone may have taken a secret out of the remote's history, and a merge would put it back."""
    contains = notes.repository.contains
    if agreed and contains(notes.committed.head, agreed) and not contains(tip, agreed):
        git = f"git -C {for_shell([notes.folder.path.as_posix()])}"
        follow = f", or `{git} rebase --onto {tip[:12]} {agreed[:12]}` to drop them here too" if tip else ""
        raise Conflict(
            "The remote has lost commits that it had, so the sync has stopped; "
            f"run `sidecar notes sync --rejoin` to put them back{follow}."
        )


@dataclass(frozen=True)
class Leak:
    """`original` is the person's own commit, where `commit` is a copy of it."""

    commit: str
    original: str
    what: str

    def refusal(self) -> Conflict:
        return Conflict(
            f"Nothing is pushed, since in commit {self.original[:10]} {self.what}; take it out of the notes' history "
            "with git, or run `sidecar notes sync --allow-secrets` if it is none."
        )


def find_leak(notes: OpenNotes, head: str, tip: str | None) -> Leak | None:
    """Sidecar's own commits have passed the guard, and those that a person made with git have not."""
    outgoing = (each for each in read_log(notes.repository.git_dir, head, tip) if "Audit" not in each.trailers)
    return next(filter(None, (_leak_in(notes, commit) for commit in outgoing)), None)


def _leak_in(notes: OpenNotes, commit: Logged) -> Leak | None:
    original = commit.trailers.get(COPY_TRAILER, commit.commit)
    if secret := find_secret(commit.message):
        return Leak(commit.commit, original, f"the message holds {secret}")
    for change in commit.changes:
        blob = change.blob if is_note(change.path) else None
        if blob and notes.repository.size(blob) <= notes.committed.largest_file:
            saved = SavedText.of(notes.repository.read(blob))
            if saved and (secret := find_secret(saved.text)):
                return Leak(commit.commit, original, f"{change.path} holds {secret}")
    return None


def _place(url: str) -> str:
    """The same for a repository's ssh and HTTPS addresses."""
    return re.sub(r"^\w+://|^[^/]*@|/?\.git/?$|/$", "", shown_url(url)).replace(":", "/").lower()
