"""What a worktree's latest commits say of its files: which are being worked on, and in what words."""

import math
import sys
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from sidecar.client.location import Location, locate
from sidecar.errors import SidecarError
from sidecar.git.history import Commit, head_stamp, latest_commits, read_commits
from sidecar.search.terms import terms_in

_COMMITS = 1000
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
    """Asks git only when HEAD has moved, and only about new commits. Call `refresh` from one thread at a time."""

    def __init__(self, root: Path) -> None:
        self.history = History()
        self._root = root
        self._location: Location | None = None
        self._stamp: object = None
        self._changes: dict[str, Change] = {}

    def refresh(self) -> None:
        """A repository with no commit, or whose commits cannot be read, keeps the history that it had."""
        with suppress(SidecarError):
            self._location = self._location or locate(self._root)
            earlier, self._stamp = self._stamp, head_stamp(self._location)
            if self._stamp == earlier:
                return
            ids = latest_commits(self._root, _COMMITS)
            new = read_commits(self._root, [each for each in ids if each not in self._changes])
            self._changes = {each: self._changes.get(each) or _change(new.get(each)) for each in ids}
            self.history = History(list(self._changes.values()))


def _change(commit: Commit | None) -> Change:
    if commit is None or len(commit.paths) > _MOST_FILES:
        return (), ()
    terms = set(terms_in(commit.subject[:_SUBJECT_CHARACTERS]))
    return tuple(map(sys.intern, terms)), tuple(map(sys.intern, commit.paths))
