"""The searchable files of one worktree, with the roles, sums and look-ups that ranking needs, kept up to date."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import TypeVar

from sidecar.brains.index.entry import Entry
from sidecar.brains.index.path_rules import is_test
from sidecar.search.terms import parts_in, terms_in
from sidecar.store.code_index import CodeDocument
from sidecar.syntax.resolver import name_of

_TEST_SUPPORT = re.compile(r"(^|/)(__mocks__|__fixtures__|\w+[-_]tests|test[-_]?(suite|cases))/|[._-]tests\.\w+$")
# Below `src/main` the folders are a package's name, as in `com/example`.
_SOURCE_SET = re.compile(r"(^|/)src/main/.*")
_SHOWCASE = re.compile(r"(^|/)_?(docs?|examples?|samples?|demos?|bench|benches|benchmarks?|fixtures)/", re.IGNORECASE)
_CHANGES_OR_BORROWED = re.compile(
    r"(^|/)(change(s|logs?)|history|news|releases?|release[-_]?notes|_?vendor|third[-_]?party)[-./]", re.IGNORECASE
)
_TERMS_A_PASSAGE = 160
# Files that stand for their folder.
_ENTRY_POINTS = frozenset({"__init__", "index", "mod"})

K = TypeVar("K")
V = TypeVar("V")


class FileRole(IntEnum):
    PRODUCT = auto()
    TEST = auto()
    SHOWCASE = auto()
    BORROWED = auto()


def role_of(entry: Entry) -> FileRole:
    """A showcase is documentation, an example or a benchmark. Borrowed code is vendored or generated."""
    role = role_at(entry.path)
    return FileRole.BORROWED if role is FileRole.PRODUCT and entry.facts_only else role


def role_of_doc(entry: Entry) -> FileRole:
    """A changelog has words for everything and explains little, so it ranks with what is vendored."""
    if _CHANGES_OR_BORROWED.search(entry.path):
        return FileRole.BORROWED
    return FileRole.TEST if role_at(entry.path) is FileRole.TEST else FileRole.PRODUCT


def role_at(path: str) -> FileRole:
    if is_test(path) or _TEST_SUPPORT.search(path):
        return FileRole.TEST
    return FileRole.SHOWCASE if _SHOWCASE.search(_SOURCE_SET.sub("/", path)) else FileRole.PRODUCT


class Label(IntEnum):
    """The ways in which a path can hold a word."""

    NAME = auto()
    NAME_TERM = auto()
    FOLDER_TERM = auto()


@dataclass(frozen=True, slots=True)
class File:
    """The heading of `content` holds the keys of a source's definitions, or the words of a doc's headings."""

    entry: Entry
    content: CodeDocument
    prose: CodeDocument | None
    role: FileRole

    @property
    def is_product(self) -> bool:
        return self.role is FileRole.PRODUCT


class Files:
    """`lengths` and `holders` go by the id of a content, `described` by that of a prose. Shared content counts once."""

    def __init__(self) -> None:
        self.by_path: dict[str, File] = {}
        self.lengths: dict[int, int] = {}
        self.holders: dict[int, dict[str, File]] = {}
        self.described: dict[int, dict[str, File]] = {}
        self.content_length = 0
        self.prose_length = 0
        self.passage_count = 0
        self._labels: dict[tuple[Label, str], dict[str, float]] = {}

    def labelled(self, label: Label, word: str) -> Mapping[str, float]:
        """The paths that hold `word` in that way. It counts by its share of a file's name, and otherwise in full."""
        return self._labels.get((label, word), {})

    def holding(self, documents: Collection[int]) -> list[File]:
        return [file for document in documents for file in self.holders[document].values()]

    def uses(self, document: CodeDocument) -> bool:
        return document.id in self.holders or document.id in self.described

    def add(self, file: File) -> None:
        path = file.entry.path
        self.discard(path)
        self.by_path[path] = file
        if _join(self.holders, file.content.id, path, file):
            self.lengths[file.content.id] = file.content.length
            self._count(file.content, 1)
        if file.prose and _join(self.described, file.prose.id, path, file):
            self.prose_length += file.prose.length
        for key, share in _labels_of(path):
            _join(self._labels, key, path, share)

    def discard(self, path: str) -> None:
        file = self.by_path.pop(path, None)
        if file is None:
            return
        if _leave(self.holders, file.content.id, path):
            del self.lengths[file.content.id]
            self._count(file.content, -1)
        if file.prose and _leave(self.described, file.prose.id, path):
            self.prose_length -= file.prose.length
        for key, _ in _labels_of(path):
            _leave(self._labels, key, path)

    def _count(self, content: CodeDocument, sign: int) -> None:
        self.content_length += sign * content.length
        self.passage_count += sign * (1 + content.length // _TERMS_A_PASSAGE)


def folder_and_stem(path: str) -> tuple[str, str]:
    """A file such as `cart/index.ts` goes by its folder's name."""
    folder, name = posixpath.split(posixpath.splitext(path)[0])
    return posixpath.split(folder) if folder and name in _ENTRY_POINTS else (folder, name)


def _labels_of(path: str) -> Iterator[tuple[tuple[Label, str], float]]:
    folder, name = folder_and_stem(path)
    yield (Label.NAME, name_of(path)), 1
    for term in set(terms_in(name)):
        yield (Label.NAME_TERM, term), 1 / len(parts_in(name))
    for term in set(terms_in(folder)):
        yield (Label.FOLDER_TERM, term), 1


def _join(groups: dict[K, dict[str, V]], key: K, path: str, value: V) -> bool:
    """True if that made the group."""
    group = groups.setdefault(key, {})
    group[path] = value
    return len(group) == 1


def _leave(groups: dict[K, dict[str, V]], key: K, path: str) -> bool:
    """True if that ended the group."""
    del groups[key][path]
    if not groups[key]:
        del groups[key]
    return key not in groups
