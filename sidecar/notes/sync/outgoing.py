"""Decides which commit is pushed, so that nothing of a held space leaves the machine. Use it on the notes' thread.

A commit that has nothing of such a space in its tree, message or history is pushed as it is. Any other is copied
without that, and dropped if nothing is left. The branch then gets a merge of the last copy that changes no note, so it
has all that the remote has, and the next merge and the next push start from there.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, nullcontext

from sidecar.git.notes.log import Logged, commits_between, last_with_trailer, read_log, with_trailers
from sidecar.git.notes.repository import COMMITTER_EMAIL, Author
from sidecar.git.notes.trees import CommitFilter
from sidecar.notes.paths import space_of
from sidecar.notes.privacy_record import PRIVATE_TRAILER
from sidecar.notes.repository import OpenNotes
from sidecar.notes.storage.commit import Landing
from sidecar.notes.sync.trailers import COPY_TRAILER, SENT_TRAILER, clashes_in
from sidecar.system.paths import folded

_PATIENCE_SECONDS = 0.5
_MANY_COMMITS = 100
_ALL = 1_000_000
_PLAIN_MESSAGE = "Change notes"
_KEPT_TRAILERS = ("Audit", "Action", "Actor", "Origin", "Proposal")
_NAMED = re.compile(rf"^Sidecar-{PRIVATE_TRAILER}: (.+)$", re.MULTILINE)


def commit_to_push(notes: OpenNotes, head: str, tip: str | None, held: Collection[str]) -> str | None:
    """It has the remote's `tip` in its history, as `head` must."""
    if not held or head == tip:
        return head
    with closing(CommitFilter(notes.repository.git_dir)) as copier:
        return _Filter(notes, copier, tip, held).copy_of(head)


def note_as_sent(notes: OpenNotes, head: str, copy: str) -> str:
    """Call it before `copy` is pushed in the place of `head`. It gives the commit that the branch is at then."""
    repository = notes.repository
    if repository.contains(head, copy):
        return head
    private = {PRIVATE_TRAILER: "/".join(notes.spaces.private())}
    message = with_trailers("Send the notes without the private spaces", {SENT_TRAILER: copy, **private})
    with closing(CommitFilter(repository.git_dir)) as copier, notes.committer.locked(head, _PATIENCE_SECONDS):
        tree = copier.tree(head)
        merge = repository.commit_tree(tree, [head, copy], Author("Sidecar", COMMITTER_EMAIL), message)
        notes.committer.land(head, Landing(merge, {}, [], []), ())
    notes.catch_up()
    return merge


class _Filter:
    """One run, over the commits that the remote lacks."""

    def __init__(self, notes: OpenNotes, copier: CommitFilter, tip: str | None, held: Collection[str]) -> None:
        self._repository = notes.repository
        self._copier = copier
        self._tip = tip
        self._held = set(map(folded, held))
        # The name of a space that the remote has already is no secret, and tells a newcomer to keep it private.
        self._unnamed = self._held - {folded(space_of(path)) for path in copier.top_paths(tip)}
        self._named = "/".join(key for key in notes.spaces.private() if folded(key) not in self._unnamed)
        self._copies: dict[str, str | None] = {}
        self._last_sent: str | None = None

    def copy_of(self, head: str) -> str | None:
        git_dir, tip = self._repository.git_dir, self._tip
        start = self._last_sending(head)
        if start is None or tip is None:
            commits = read_log(git_dir, head, tip)
        else:
            self._last_sent = start.trailers[SENT_TRAILER]
            arrived = set(commits_between(git_dir, tip, start.commit))
            commits = [start, *(each for each in read_log(git_dir, head, start.commit) if each.commit not in arrived)]
        with self._repository.flushing_once() if len(commits) > _MANY_COMMITS else nullcontext():
            for commit, moved_in in reversed(list(self._with_later_moves(commits))):
                parents = [self._last_sent] if commit is start else self._parents_for(commit)
                self._copies[commit.commit] = self._copy(commit, list(filter(None, parents)), moved_in)
        return self._copies[head]

    def _last_sending(self, head: str) -> Logged | None:
        """The newest merge of a copy that has reached the remote."""
        for count in (1, _ALL) if self._tip else ():
            found = last_with_trailer(self._repository.git_dir, f"{self._tip}..{head}", SENT_TRAILER, "", count)
            for commit in reversed(found):
                sent = self._repository.find_commit(commit.trailers.get(SENT_TRAILER, ""))
                if sent and self._repository.contains(self._tip, sent):
                    return commit
        return None

    def _with_later_moves(self, commits: Sequence[Logged]) -> Iterator[tuple[Logged, frozenset[str]]]:
        """Newest first, each with the paths of notes that go into a held space afterwards, which are held too."""
        paths: frozenset[str] = frozenset()
        for commit in reversed(commits):
            yield commit, paths
            moves = [each for each in commit.changes if each.path in paths or self._is_held(each.path)]
            if sources := {each.moved_from for each in moves if each.moved_from and not self._is_held(each.moved_from)}:
                paths |= sources

    def _parents_for(self, commit: Logged) -> list[str | None]:
        """A copy that never reached the remote is made anew, since more may be held by now."""
        parents = self._copier.parents(commit.commit)[: 1 if SENT_TRAILER in commit.trailers else None]
        return [self._copies[each] if each in self._copies else self._on_remote(each) for each in parents]

    def _on_remote(self, commit: str) -> str | None:
        return commit if self._repository.contains(self._tip, commit) else self._last_sent

    def _copy(self, commit: Logged, parents: list[str], moved_in: frozenset[str]) -> str | None:
        copier, contains = self._copier, self._repository.contains
        parents = list(dict.fromkeys(parents))
        base = parents[-1] if parents else None
        if parents[1:] and self._tip:
            base = next((each for each in parents if contains(each, self._tip)), base)
        tree = copier.tree_without(commit.commit, base, self._is_held, moved_in)
        paths = [*(change.path for change in commit.changes), *(clash.path for clash in clashes_in(commit))]
        is_touched = any(path in moved_in or self._is_held(path) for path in paths)
        is_same = parents == copier.parents(commit.commit) and tree == copier.tree(commit.commit)
        if is_same and not is_touched and not self._names_a_held_space(commit):
            return commit.commit
        parents = [each for each in parents if not any(other != each and contains(other, each) for other in parents)]
        if len(parents) < 2 and tree == copier.tree(only := next(iter(parents), None)):
            return only
        text = _PLAIN_MESSAGE if is_touched or commit.is_merge else _NAMED.sub("", commit.message)
        return copier.copy(commit.commit, tree, parents, with_trailers(text or _PLAIN_MESSAGE, self._trailers(commit)))

    def _is_held(self, path: str) -> bool:
        return folded(space_of(path)) in self._held

    def _names_a_held_space(self, commit: Logged) -> bool:
        named = "/".join(_NAMED.findall(self._copier.message(commit.commit)))
        return not self._unnamed.isdisjoint(folded(named).split("/"))

    def _trailers(self, commit: Logged) -> Mapping[str, str]:
        kept = {name: value for name, value in commit.trailers.items() if name in _KEPT_TRAILERS}
        return kept | ({PRIVATE_TRAILER: self._named} if self._named else {}) | {COPY_TRAILER: commit.commit}
