"""Orders the best few source files again, by signals that would cost too much for every file that matches.

The weights are points on a scale where the first ranking's best file has ten. `bench/measures/search.py` says what they
were fitted on.
"""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import islice

from sidecar.api.search import DEFAULT_HITS
from sidecar.search.definitions import is_pointer
from sidecar.search.files import File, FileRole, folder_and_stem
from sidecar.search.history import History
from sidecar.search.query import Query
from sidecar.search.ranking import Ranking
from sidecar.search.terms import parts_in, terms_of, whole_terms

_CANDIDATES = 24
_LENDING_TESTS = 5
_BEST = 10
_FIRST_SCORE = 0.12
_BEST_SYMBOL = 0.32
_OUTERMOST_NAMES = 0.16
_WHOLE_NAME = 0.9
_SHORTENED_NAME = 1.2
_SHORTEST_SHORTENING = 3
_ITS_TEST = 0.75
_BRANCHES = 1.1
_RECENCY = 2.6
_SUBJECTS = 0.3
# A file this far behind the best is almost never the one, so it is not worth its bytes.
_HOPELESS = 10
_ALWAYS_SHOWN = 3
_TEST_MARK = re.compile(r"^test_|[._](?:test|spec)$|Tests?$")


def best_files(ranking: Ranking, files: Sequence[File], query: Query, history: History, limit: int) -> list[File]:
    """The best of `files`, in order."""
    count = max(_CANDIDATES, limit)
    others = list(islice(ranking.best_first(file for file in files if file.role is not FileRole.TEST), count))
    test_count = count if FileRole.TEST in query.wanted else max(_LENDING_TESTS, count - len(others))
    tests = list(islice(ranking.best_first(file for file in files if file.role is FileRole.TEST), test_count))
    candidates = {file.entry.path: file for file in (*others, *tests)}
    best = max(map(ranking.score, candidates.values()), default=0) or 1
    scores = {
        path: (_BEST / best + _FIRST_SCORE) * ranking.score(file) + _closer_match(ranking, file, query)
        for path, file in candidates.items()
    }
    # What follows tells where a change is likely, and would hide the tests or the examples that someone asks for.
    if not query.wanted:
        lent = {_subject(test): ranking.plain_score(test) / best for test in reversed(tests[:_LENDING_TESTS])}
        likeness = history.likeness(query.terms, candidates)
        for path, file in candidates.items():
            scores[path] += _BRANCHES * math.log((file.content.branches + 3) / (file.content.length + 10))
            scores[path] += _SUBJECTS * likeness[path]
            scores[path] += 0 if query.is_question else _RECENCY * math.log1p(history.recency.get(path, 0))
            scores[path] += 0 if file.role is FileRole.TEST else _ITS_TEST * lent.get(_subject(file), 0)
    return [candidates[path] for path in _order(scores, limit)]


def _order(scores: Mapping[str, float], limit: int) -> list[str]:
    """Someone who asks for more than the usual number gets the hopeless ones too."""
    paths = sorted(scores, key=lambda path: (-scores[path], path))[:limit]
    hopeful = sum(scores[path] > scores[paths[0]] - _HOPELESS for path in paths)
    return paths if limit > DEFAULT_HITS else paths[: max(_ALWAYS_SHOWN, hopeful)]


def _closer_match(ranking: Ranking, file: File, query: Query) -> float:
    symbols = file.entry.facts.symbols
    split = (terms_of(each.name) for each in symbols if each.name.isidentifier() and not is_pointer(each))
    outermost = {term for parts, wholes in split for term in parts + wholes}
    names = (names[0] for names, weight in query.names.items() if weight == 1 and len(names) == 1)
    return (
        _BEST_SYMBOL * ranking.best_symbol(file)
        + _OUTERMOST_NAMES * sum(ranking.weights[term] for term in sorted(ranking.weights.keys() & outermost))
        + _WHOLE_NAME * sum(all(ranking.has(file, term) for term in whole_terms([name])) for name in names)
        + _SHORTENED_NAME * any(_is_akin(part, term) for part in parts_in(_subject(file)) for term in query.terms)
    )


def _is_akin(part: str, term: str) -> bool:
    """As a file called `auth` is to "authentication", or one called `reverseproxy` to "proxy"."""
    return (
        min(len(part), len(term)) >= _SHORTEST_SHORTENING and part != term and (term in part or term.startswith(part))
    )


def _subject(file: File) -> str:
    """What a file and its test are both named after."""
    return _TEST_MARK.sub("", folder_and_stem(file.entry.path)[1]).lower().strip("_")
