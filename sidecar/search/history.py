"""What a worktree's latest commits say of its files: which are being worked on, and in what words."""

import heapq
import math
import sys
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from operator import itemgetter

from sidecar.brains.index.list_files import FileLister
from sidecar.errors import SidecarError
from sidecar.git.history import Commit, head_stamp, latest_commits, read_commits
from sidecar.git.repositories import Repository
from sidecar.search.terms import terms_in

_COMMITS = 1000
_FEWEST_COMMITS = 100
_HALF_LIFE_COMMITS = 5
# A sweeping change says nothing of any one file.
_MOST_FILES = 30
_SUBJECT_CHARACTERS = 200

# The terms of a commit's subject, and its files.
Change = tuple[Sequence[str], Sequence[str]]


class History:
    """It never changes. `recency` tells for each file how much of the very latest work went into it."""

    def __init__(self, newest_first: Sequence[Change] = ()) -> None:
        self._count = len(newest_first)
        self._by_term: dict[str, list[Sequence[str]]] = defaultdict(list)
        self.recency: dict[str, float] = {}
        for age, (terms, paths) in enumerate(newest_first):
            for term in terms:
                self._by_term[term].append(paths)
            for path in paths:
                self.recency[path] = self.recency.get(path, 0) + 0.5 ** (age / _HALF_LIFE_COMMITS) / len(paths) ** 0.5

    def likeness(self, terms: Mapping[str, float], paths: Collection[str]) -> dict[str, float]:
        """For each of `paths`, how well the subjects of its commits match the terms."""
        scores = dict.fromkeys(paths, 0.0)
        for term, weight in terms.items():
            commits = self._by_term.get(term, ())
            counts: dict[str, float] = defaultdict(float)
            for changed in commits:
                for path in filter(scores.__contains__, changed):
                    counts[path] += 1 / len(changed) ** 0.5
            for path, count in counts.items():
                scores[path] += weight * math.log(self._count / len(commits)) * count / (count + 1)
        return scores


class HistoryReader:
    """Asks git only when a HEAD has moved, and only about new commits. Call `refresh` from one thread at a time."""

    def __init__(self, tree: FileLister) -> None:
        self.history = History()
        self._tree = tree
        self._stamps: dict[str, object] = {}
        self._changes: dict[str, dict[str, tuple[int, Change]]] = {}

    def refresh(self) -> None:
        """The inner repositories' commits are merged in by their times. The more there are, the fewer each gives."""
        inner = self._tree.inner_repositories()
        repositories = [each for each in (self._tree.repositories.own, *inner) if each.checkout]
        earlier, self._stamps = self._stamps, {each.folder: head_stamp(each.checkout) for each in repositories}
        if self._stamps == earlier:
            return
        self._changes = {folder: self._changes.get(folder, {}) for folder in self._stamps}
        for each in repositories:
            if self._stamps[each.folder] != earlier.get(each.folder):
                self._read(each, max(_FEWEST_COMMITS, _COMMITS // len(inner)) if each.folder else _COMMITS)
        merged = heapq.merge(*(each.values() for each in self._changes.values()), key=itemgetter(0), reverse=True)
        self.history = History([change for _, change in merged])

    def _read(self, repository: Repository, count: int) -> None:
        """A repository with no commit, or whose commits cannot be read, keeps the history that it had."""
        with suppress(SidecarError):
            ids, known = latest_commits(repository.root, count), self._changes[repository.folder]
            new = read_commits(repository.root, [each for each in ids if each not in known])
            self._changes[repository.folder] = {
                each: known.get(each) or _change(repository, new.get(each)) for each in ids
            }


def _change(repository: Repository, commit: Commit | None) -> tuple[int, Change]:
    """With its time. A commit that is not known holds back none of those behind it."""
    if commit is None or len(commit.paths) > _MOST_FILES:
        return commit.time if commit else sys.maxsize, ((), ())
    terms, paths = set(terms_in(commit.subject[:_SUBJECT_CHARACTERS])), map(repository.outside, commit.paths)
    return commit.time, (tuple(map(sys.intern, terms)), tuple(map(sys.intern, paths)))
