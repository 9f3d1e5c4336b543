"""Scores one worktree's files for a query. Every signal holds in any language, and is weighed by its rarity there.

Finding a file's best passage is the costly part. So each file first gets a ceiling, the score that it would have if all
its matches stood in one passage, and passages are looked at only in the files whose ceilings come to the top.
"""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from sidecar.search.definitions import key_of
from sidecar.search.files import File, FileRole, Files, Label
from sidecar.search.query import Query
from sidecar.store.code_index import CodeIndex, Places

_WHOLE_FILE = 1.5
_BEST_PASSAGE = 0.5
_PAIR = 0.25
_QUOTATION = 4
_RUNS_A_QUOTATION = 3
_SIZE = 0.2
_PROSE_COUNTS = 3
_ASIDE = 0.6
_NOT_THE_TEST = 0.75
# BM25's k1 and b. A file that is about something names it many times, so k1 is far above that for prose.
_FILE_SATURATION = 5
_LENGTH_SHARE = 0.5
_PASSAGE_SATURATION = 1.2
_SHORTEST_PREFIX = 4
# Keeps a ceiling above its score whatever the rounding.
_HEADROOM = 1e-9


@dataclass(frozen=True, slots=True)
class _Match:
    """A term or phrase, which gives a passage `weight` times the share that its count earns under `saturation`."""

    places: Places
    documents: Mapping[int, int]
    weight: float
    saturation: float


class Ranking:
    """The evidence for one query, by the id of a file's content. `weights` tells how much each of its terms says.

    `names` has those of the query's names that a content defines, with their weights, and `runs` counts its runs there.
    """

    def __init__(self, index: CodeIndex, files: Files, query: Query) -> None:
        self._index = index
        self._files = files
        self._query = query
        self._scores: dict[int, float] = defaultdict(float)
        self._passage_ceilings: dict[int, float] = defaultdict(float)
        self._matches: list[_Match] = []
        self._passages: dict[int, dict[int, float]] = {}
        self.names: dict[int, dict[tuple[str, ...], float]] = {}
        self.runs: Counter[int] = Counter()
        self.weights: dict[str, float] = {}
        self._weigh_terms()
        self._weigh_phrases()
        self._weigh_definitions()
        self._by_path = self._path_scores()

    def matching(self) -> list[File]:
        """The files that match at all."""
        named = (self._files.by_path[path] for path in self._by_path)
        return self._files.holding(self._scores) + [file for file in named if file.content.id not in self._scores]

    def best_first(self, files: Iterable[File]) -> Iterator[File]:
        scores, ceilings, by_path = self._scores, self._passage_ceilings, self._by_path
        size_weight = _SIZE * self._rarity(1)
        standing = {role: self._standing(role) for role in FileRole}
        heap = []
        for file in files:
            content, path = file.content, file.entry.path
            base = scores.get(content.id, 0) + by_path.get(path, 0) + size_weight * math.log(content.length + 10)
            ceiling = base + _BEST_PASSAGE * ceilings.get(content.id, 0) + _HEADROOM
            heap.append((-ceiling * standing[file.role], path, base))
        heapq.heapify(heap)
        scored = set()
        while heap:
            _, path, base = heapq.heappop(heap)
            file = self._files.by_path[path]
            if path in scored:
                yield file
            else:
                scored.add(path)
                score = base + _BEST_PASSAGE * max(self._passages_of(file).values(), default=0)
                heapq.heappush(heap, (-score * standing[file.role], path, base))

    def best_rows(self, file: File) -> list[int]:
        """The rows of its passages that match, best first."""
        passages = self._passages_of(file)
        return sorted(passages, key=lambda row: (-passages[row], row))

    def names_defined_in(self, file: File) -> Mapping[tuple[str, ...], float]:
        return self.names.get(file.content.id, {})

    def _passages_of(self, file: File) -> dict[int, float]:
        document = file.content.id
        if document not in self._passages:
            passages = self._passages[document] = defaultdict(float)
            for match in self._matches:
                for row, count in match.places.rows_in(document).items() if document in match.documents else ():
                    passages[row] += match.weight * count / (count + match.saturation)
            passages.pop(0, None)
        return self._passages[document]

    def _standing(self, role: FileRole) -> float:
        if role in self._query.wanted:
            return 1
        if role is FileRole.PRODUCT:
            return _NOT_THE_TEST if FileRole.TEST in self._query.wanted else 1
        return _ASIDE

    def _weigh_terms(self) -> None:
        for term, weight in self._query.terms.items():
            is_known = self._weigh_term(term, weight, self._index.occurrences(term))
            if not is_known and len(term) >= _SHORTEST_PREFIX:
                self._weigh_term(term, weight / 2, self._index.occurrences_by_prefix(term))
        for term in self._query.compounds:
            self._weigh_term(term, 1, self._index.occurrences(term))

    def _weigh_term(self, term: str, weight: float, places: Places) -> bool:
        """False if no file of this worktree has the term."""
        files = self._files
        counts = places.by_document()
        others = {document: counts.pop(document) for document in counts.keys() - files.lengths.keys()}
        other_rows = sum(1 if each in files.described else len(places.rows_in(each)) for each in others)
        passage_weight = weight * _rarity(places.row_count() - other_rows, files.passage_count)
        self._matches.append(_Match(places, counts, passage_weight, _PASSAGE_SATURATION))
        for prose in others.keys() & files.described.keys():
            for content in {file.content.id for file in files.described[prose].values()}:
                counts[content] += _PROSE_COUNTS * others[prose]
        self.weights[term] = weight * self._rarity(len(counts))
        self._add_up(counts, _WHOLE_FILE * self.weights[term], passage_weight)
        return bool(counts)

    def _add_up(self, counts: Mapping[int, int], file_weight: float, passage_weight: float) -> None:
        """BM25, with all that is the same for each file taken out of the loop."""
        scores, ceilings, lengths = self._scores, self._passage_ceilings, self._files.lengths
        fixed = _FILE_SATURATION * (1 - _LENGTH_SHARE)
        by_length = _FILE_SATURATION * _LENGTH_SHARE / max(1, self._files.content_length / max(1, len(lengths)))
        for document, count in counts.items():
            scores[document] += file_weight * count / (count + fixed + by_length * lengths[document])
            ceilings[document] += passage_weight * count / (count + _PASSAGE_SATURATION)

    def _weigh_phrases(self) -> None:
        for pair, weight in self._query.pairs.items():
            self._weigh_phrase(pair, _PAIR * weight)
        for run in self._query.runs:
            self.runs.update(self._weigh_phrase(run, _QUOTATION / min(len(self._query.runs), _RUNS_A_QUOTATION)))

    def _weigh_phrase(self, phrase: tuple[str, ...], weight: float) -> set[int]:
        """Gives the documents that have it."""
        places = self._index.rows_with(phrase)
        counts = places.by_document()
        documents = counts.keys() & self._files.lengths.keys()
        # Half goes to the file and half to the passage, so that the passage with the phrase becomes the best one.
        half = weight * self._rarity(len(documents)) / 2
        self._matches.append(_Match(places, counts, half / _BEST_PASSAGE, 0))
        for document in documents:
            self._scores[document] += half
            self._passage_ceilings[document] += half / _BEST_PASSAGE
        return documents

    def _weigh_definitions(self) -> None:
        for names, weight in self._query.names.items():
            places = self._index.occurrences(key_of(names))
            found = places.by_document().keys() & self._files.lengths.keys()
            documents = [document for document in found if 0 in places.rows_in(document)]
            score = weight * self._rarity(len(documents))
            for document in documents:
                self.names.setdefault(document, {})[names] = score
                self._scores[document] += score

    def _path_scores(self) -> dict[str, float]:
        scores: dict[str, float] = defaultdict(float)
        for term, weight in (dict.fromkeys(self._query.compounds, 1.0) | dict(self._query.terms)).items():
            for label in (Label.NAME_TERM, Label.FOLDER_TERM):
                shares = self._files.labelled(label, term)
                worth = weight * self._rarity(len(shares))
                for path, share in shares.items():
                    scores[path] += worth * share
        return scores

    def _rarity(self, files: int) -> float:
        return _rarity(files, len(self._files.by_path))


def _rarity(found: int, among: int) -> float:
    return math.log(1 + (max(0, among - found) + 0.5) / (found + 0.5))
