"""Scores one worktree's files for a query. Every signal holds in any language, and is weighed by its rarity there.

Finding a file's best passage is the costly part. So each file first gets a ceiling, the score that it would have if all
its matches stood in one passage, and passages are looked at only in the files whose ceilings come to the top.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from sidecar.search.definitions import key_of
from sidecar.search.files import File, FileRole, Files, Label
from sidecar.search.query import Query
from sidecar.store.code_index import HEADING, CodeIndex, Corpus, Places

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
_SYMBOL_SATURATION = 0.7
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

    `names` has those of the query's names that a content defines, with their weights.
    Unless it goes `by_terms`, it knows only those and the paths, and costs little however common the words are.
    """

    def __init__(self, index: CodeIndex, corpus: Corpus, files: Files, query: Query, *, by_terms: bool = True) -> None:
        self._index = index
        self._corpus = corpus
        self._files = files
        self._query = query
        self._scores: dict[int, float] = defaultdict(float)
        self._passage_ceilings: dict[int, float] = defaultdict(float)
        self._matches: list[_Match] = []
        self._by_term: dict[str, _Match] = {}
        self._passages: dict[int, dict[int, float]] = {}
        self.names: dict[int, dict[tuple[str, ...], float]] = {}
        self.weights: dict[str, float] = {}
        if by_terms:
            self._weigh_terms()
            self._weigh_runs()
        self._weigh_definitions()
        self._by_path = self._path_scores()
        self._size_weight = _SIZE * self._rarity(1)

    def matching(self) -> list[File]:
        """The files that match at all."""
        named = (self._files.by_path[path] for path in self._by_path)
        return self._files.holding(self._scores) + [file for file in named if file.content.id not in self._scores]

    def best_first(self, files: Iterable[File]) -> Iterator[File]:
        ceilings = self._passage_ceilings
        standing = {role: self._standing(role) for role in FileRole}
        heap = []
        for file in files:
            ceiling = self._whole_score(file) + _BEST_PASSAGE * ceilings.get(file.content.id, 0) + _HEADROOM
            heap.append((-ceiling * standing[file.role], file.entry.path, False))
        heapq.heapify(heap)
        while heap:
            _, path, is_scored = heapq.heappop(heap)
            file = self._files.by_path[path]
            if is_scored:
                yield file
            else:
                heapq.heappush(heap, (-self.score(file), path, True))

    def score(self, file: File) -> float:
        return self.plain_score(file) * self._standing(file.role)

    def plain_score(self, file: File) -> float:
        """Whatever its role."""
        return self._whole_score(file) + _BEST_PASSAGE * max(self._passages_of(file).values(), default=0)

    def best_passages(self, file: File) -> list[int]:
        """The numbers of its passages that match, best first."""
        passages = self._passages_of(file)
        return sorted(passages, key=lambda passage: (-passages[passage], passage))

    def best_symbol(self, file: File) -> float:
        """How much of the query one of its definitions says."""
        scores: dict[int, float] = defaultdict(float)
        for term, match in self._by_term.items():
            for symbol, count in match.places.by_symbol(file.content.id).items() if self.has(file, term) else ():
                scores[symbol] += self.weights[term] * count / (count + _SYMBOL_SATURATION)
        return max(scores.values(), default=0)

    def coverage(self, file: File) -> float:
        """The largest share of the query's terms that one of its passages has. It compares across rankings."""
        shares: dict[int, float] = defaultdict(float)
        for term, weight in self._query.terms.items():
            for passage in self._by_term[term].places.by_passage(file.content.id):
                shares[passage] += weight
        return max(shares.values(), default=0) / sum(self._query.terms.values())

    def has(self, file: File, term: str) -> bool:
        """False too for a term that is not the query's."""
        return term in self._by_term and file.content.id in self._by_term[term].documents

    def _whole_score(self, file: File) -> float:
        matching = self._scores.get(file.content.id, 0) + self._by_path.get(file.entry.path, 0)
        return matching + self._size_weight * math.log(file.content.length + 10)

    def names_defined_in(self, file: File) -> Mapping[tuple[str, ...], float]:
        return self.names.get(file.content.id, {})

    def _passages_of(self, file: File) -> dict[int, float]:
        document = file.content.id
        if document not in self._passages:
            passages = self._passages[document] = defaultdict(float)
            for match in self._matches:
                for passage, count in match.places.by_passage(document).items() if document in match.documents else ():
                    passages[passage] += match.weight * count / (count + match.saturation)
            passages.pop(HEADING, None)
        return self._passages[document]

    def _standing(self, role: FileRole) -> float:
        if role in self._query.wanted:
            return 1
        if role is FileRole.PRODUCT:
            return _NOT_THE_TEST if FileRole.TEST in self._query.wanted else 1
        return _ASIDE

    def _weigh_terms(self) -> None:
        for term, weight in self._query.terms.items():
            is_known = self._weigh_term(term, weight, self._index.occurrences(self._corpus, term))
            if not is_known and len(term) >= _SHORTEST_PREFIX:
                self._weigh_term(term, weight / 2, self._index.occurrences_by_prefix(self._corpus, term))
        for term in self._query.compounds:
            self._weigh_term(term, 1, self._index.occurrences(self._corpus, term))
        for pair, weight in self._query.pairs.items():
            self._weigh_phrase(pair, _PAIR * weight)

    def _weigh_term(self, term: str, weight: float, places: Places) -> bool:
        """False if no file of this worktree has the term."""
        files = self._files
        counts = places.by_document()
        others = {document: counts.pop(document) for document in counts.keys() - files.lengths.keys()}
        other_passages = sum(1 if each in files.described else len(places.by_passage(each)) for each in others)
        passage_weight = weight * _rarity(places.passage_count() - other_passages, files.passage_count)
        self._by_term[term] = _Match(places, counts, passage_weight, _PASSAGE_SATURATION)
        self._matches.append(self._by_term[term])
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

    def _weigh_runs(self) -> None:
        for run in self._query.runs:
            self._weigh_phrase(run, _QUOTATION / min(len(self._query.runs), _RUNS_A_QUOTATION))

    def _weigh_phrase(self, phrase: tuple[str, ...], weight: float) -> None:
        places = self._index.rows_with(self._corpus, phrase)
        counts = places.by_document()
        documents = counts.keys() & self._files.lengths.keys()
        # Half goes to the file and half to the passage, so that the passage with the phrase becomes the best one.
        half = weight * self._rarity(len(documents)) / 2
        self._matches.append(_Match(places, counts, half / _BEST_PASSAGE, 0))
        for document in documents:
            self._scores[document] += half
            self._passage_ceilings[document] += half / _BEST_PASSAGE

    def _weigh_definitions(self) -> None:
        for names, weight in self._query.names.items():
            places = self._index.occurrences(self._corpus, key_of(names))
            found = places.by_document().keys() & self._files.lengths.keys()
            documents = [document for document in found if HEADING in places.by_passage(document)]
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
