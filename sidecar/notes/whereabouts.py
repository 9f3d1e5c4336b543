"""Finds cited code that was renamed or moved. It names a place only where one fits clearly better than the rest."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from sidecar.brains.index.path_rules import is_hidden
from sidecar.brains.worktree import Worktree
from sidecar.client.location import locate
from sidecar.files import stamp_of
from sidecar.git.checkout import GitFailed, checkout_of
from sidecar.notes.anchors import Anchor
from sidecar.notes.citations import Citation, CitedCode, Code, Excerpt, definitions, is_called
from sidecar.syntax.facts import REEXPORT, Symbol
from sidecar.syntax.registry import read_facts
from sidecar.syntax.resolver import extension_of

_WORD = re.compile(r"[\w$]+")
_TOKEN = re.compile(r"[\w$]+|\S")
_MOST_CANDIDATES = 12
_MOST_RECENT_DEFINITIONS = 5000
_LEAST_LIKENESS = 0.7
_CLEAR_LEAD = 0.1
# Shorter code, such as `return None`, is the same in many places by chance.
_FEWEST_WORDS_OF_UNIQUE_CODE = 10


@dataclass(frozen=True)
class Found:
    """`is_same` says that nothing has changed but the name or the place."""

    citation: Citation
    code: Code
    excerpt: Excerpt | None
    is_same: bool


class Whereabouts:
    """For one question about one worktree."""

    def __init__(self, worktree: Worktree, code: CitedCode) -> None:
        self._worktree = worktree
        self._root = worktree.root
        self._code = code

    def of(self, anchor: Anchor, old_text: str | None) -> Found | None:
        """Without the old text, only code that has moved unchanged is found."""
        candidates = self._symbols(anchor, old_text) if anchor.symbol else self._files(anchor, old_text)
        found = self._best(anchor, old_text, candidates)
        if found is None and anchor.symbol and old_text:
            found = self._best(anchor, old_text, self._with_its_head(anchor, old_text))
            return found if found and found.is_same else None
        return found

    def _best(self, anchor: Anchor, old_text: str | None, named: Iterable[Citation]) -> Found | None:
        candidates = list(dict.fromkeys(named))[:_MOST_CANDIDATES]
        readable = self._code.readable(self._root, {each.file for each in candidates})
        judged = (self._judged(anchor, old_text, each) for each in candidates if each.file in readable)
        best = sorted(filter(None, judged), key=lambda pair: -pair[0])
        is_clear = best and best[0][0] >= _LEAST_LIKENESS and (not best[1:] or best[0][0] - best[1][0] >= _CLEAR_LEAD)
        return best[0][1] if is_clear else None

    def meant_by(self, citation: Citation) -> list[Citation]:
        """What a citation may stand for that gives only the end of a path."""
        files = self._indexed.get(posixpath.basename(citation.file), ())
        return [Citation(file, citation.symbol) for file in files if file.endswith(f"/{citation.file}")]

    @cached_property
    def _indexed(self) -> dict[str, list[str]]:
        """Paths by their last part."""
        worktree = self._worktree
        return _by_name([*(each.path for each in (*worktree.entries(), *worktree.docs())), *worktree.skipped()])

    @cached_property
    def _all_files(self) -> dict[str, list[str]]:
        """With settings, data and the like, which only git knows of."""
        checkout = checkout_of(locate(self._root))
        with suppress(GitFailed):
            return _by_name(file for file in checkout.files() if not is_hidden(file)) if checkout else self._indexed
        return self._indexed

    @cached_property
    def _definitions(self) -> list[tuple[Citation, Symbol]]:
        """In the files that were changed last first."""
        entries = sorted(self._worktree.entries(), key=lambda each: -max(each.edited_at, each.modified_at))
        every = ((entry.path, *each) for entry in entries for each in definitions(entry.facts.symbols))
        return [(Citation(file, name), symbol) for file, name, symbol in every if symbol.kind != REEXPORT]

    @cached_property
    def _defining(self) -> dict[str, list[Citation]]:
        """By the name's last part."""
        found = defaultdict(list)
        for citation, _ in self._definitions:
            found[citation.symbol.rpartition(".")[2]].append(citation)
        return found

    def _with_its_head(self, anchor: Anchor, old_text: str) -> Iterator[Citation]:
        """Code of other files that may be it under a new name: about as long, with no other new word in its head."""
        words, lines = set(_WORD.findall(old_text)), old_text.count("\n")
        if len(words) < _FEWEST_WORDS_OF_UNIQUE_CODE:
            return
        for citation, symbol in self._definitions[:_MOST_RECENT_DEFINITIONS]:
            is_as_long = lines / 2 <= symbol.end - symbol.start + 1 <= lines + 2
            if (
                is_as_long
                and citation.file != anchor.file
                and {*_WORD.findall(symbol.signature)} <= {*words, symbol.name}
            ):
                yield citation

    def _symbols(self, anchor: Anchor, old_text: str | None) -> Iterator[Citation]:
        whole, *known = (anchor.neighbours or anchor.symbol).split("\n")
        owner, _, last = whole.rpartition(".")
        elsewhere = [each for each in self._defining.get(last, ()) if each.file != anchor.file]
        yield from (each for each in elsewhere[:200] if is_called(each.symbol, whole))
        if old_text is not None and anchor.neighbours:
            for name in self._code.names_in(self._root, anchor.file):
                its_owner, _, its_last = name.rpartition(".")
                if (its_owner == owner or its_last == last) and name not in (whole, *known):
                    yield Citation(anchor.file, name)

    def _files(self, anchor: Anchor, old_text: str | None) -> Iterator[Citation]:
        names = [symbol.name for symbol in read_facts(anchor.file, old_text or "").symbols]
        by_name = self._indexed if names else self._all_files
        yield from map(Citation, by_name.get(posixpath.basename(anchor.file), ())[: _MOST_CANDIDATES // 2])
        shared = Counter(each.file for name in names for each in self._defining.get(name, ()) if each.symbol == name)
        yield from (Citation(file) for file, count in shared.most_common(_MOST_CANDIDATES) if count >= len(names) / 2)
        if not names:
            kind = (posixpath.dirname(anchor.file), extension_of(anchor.file))
            beside = [f for f in chain(*by_name.values()) if (posixpath.dirname(f), extension_of(f)) == kind]
            stamps = {file: stamp for file in beside if (stamp := stamp_of(self._root / file))}
            yield from map(Citation, sorted(stamps, key=lambda file: -stamps[file].ctime_ns))

    def _judged(self, anchor: Anchor, old_text: str | None, candidate: Citation) -> tuple[float, Found] | None:
        code = self._code.find(self._root, candidate)
        if code is None or not code.is_defined:
            return None
        excerpt = self._code.excerpt(self._root, candidate, code)
        old_name, new_name = (each.rpartition(".")[2] for each in (anchor.symbol, candidate.symbol))
        is_same, likeness = code.digest == anchor.digest, 0.0
        if old_text is not None and excerpt is not None:
            old, new = ([old_name if t == new_name else t for t in _TOKEN.findall(e)] for e in (old_text, excerpt.text))
            is_same, likeness = is_same or old == new, _likeness(*(_words(each, old_name) for each in (old, new)))
        if not anchor.symbol and posixpath.basename(candidate.file) != posixpath.basename(anchor.file):
            likeness -= _CLEAR_LEAD  # Settings files of one folder are often much alike.
        return 1 + _CLEAR_LEAD * 2 if is_same else likeness, Found(candidate, code, excerpt, is_same)


def _by_name(paths: Iterable[str]) -> dict[str, list[str]]:
    files = defaultdict(list)
    for path in sorted(set(paths)):
        files[posixpath.basename(path)].append(path)
    return files


def _words(tokens: Iterable[str], name: str) -> Counter[str]:
    return Counter(token for token in tokens if token != name and _WORD.match(token))


def _likeness(old: Counter[str], new: Counter[str]) -> float:
    return 2 * (old & new).total() / max(old.total() + new.total(), 1)
