"""Reads what a query asks for: its terms and phrases, the symbols that it names, and the files that it wants."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

from sidecar.errors import InvalidRequest
from sidecar.search.definitions import names_in
from sidecar.search.files import FileRole
from sidecar.search.terms import parts_in, terms_in, terms_of, words_in
from sidecar.stemming import stem
from sidecar.text import one_line

_GRAMMAR = frozenset(
    parts_in(
        "a an the of to in on for and or is are was be been it its this that these with by as at from when if not no "
        "do does how where what which who why we i should can could would than then into only also there so but "
        "has have"
    )
)
# Words that tell what someone means to do, and little of where.
_INTENT = frozenset(
    parts_in(
        "fix add remove use support make allow improve update change avoid ensure bug issue handle implement code "
        "refactor feat correct properly incorrect wrong missing some more instead better new defined"
    )
)
_INTENT_WEIGHT = 0.3
_PLAIN_NAME_WEIGHT = 0.25
_MOST_CHARACTERS = 2000
_MOST_TERMS = 48
_MOST_PHRASES = 24
_RUN = 4

_NAME = r"[^\W\d][\w$]*(?:(?:\.|::|#)[^\W\d][\w$]*)*"
_NAMES = re.compile(rf"(`?)({_NAME})([`(]?)")
_KIND = "class|def|fn|func|function|method|struct|enum|trait|interface|type|const"
_ONLY_A_NAME = re.compile(
    r"(?:(?:where is|where's|find|who calls|(?:definition|callers|uses|usages) of) )?(?:the )?"
    rf"(?:(?:{_KIND}) )?[`'\"@$]*({_NAME})!?(?:\(\)?)?[`'\"]*"
    rf"(?: (?:{_KIND}))?(?: (?:defined|declared|implemented|definition|called|used))?\??",
    re.IGNORECASE,
)
_HUMP = re.compile(r"[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}")
_DECLARED = re.compile(rf"(?:{_KIND}) [A-Z]|(?:def|fn|func) ")
_QUOTED = re.compile(r"""(?<!\w)(?:"(.+)"|'(.+)'|“(.+)”|`([^`]+)`)(?!\w)""")
_PUNCTUATION = re.compile(r"[^\w\s]")
# All that may stand around a quotation if the query is to be about that alone.
_ASKING = _GRAMMAR.union(
    parts_in("find error exception warning message string text raise throw thrown log print emit come defined produce")
)
_QUESTION = re.compile(r"^(?:where|how|what|which|who|why)\b|[?\uff1f]$", re.IGNORECASE)
_DOC_WORDS = re.compile(
    r"\b(?:docs|documentation|documented|readme|changelog|release notes|tutorial|guide)\b|\.(?:mdx?|rst)\b|文档",
    re.IGNORECASE,
)
_LABEL = re.compile(r"^(?:Uncaught )?(?:[\w.$]*[A-Z]\w*|error|panic|fatal): (?=\S+ \S|[^ -~])")
# "Fix X and add tests" is about X.
_TESTS_IN_PASSING = re.compile(r"(?<=\S) (?:and|with) (?:add\w* |update\w* )?(?:\w+ )?tests?\b", re.IGNORECASE)
_ROLE_WORDS = {
    FileRole.TEST: re.compile(
        r"(?i:(?<![a-z])(?:unit)?test(?:s|ed)?(?![a-z]))|Tests?(?![a-z])|\btest[A-Z]|\.spec\b|测试"
    ),
    FileRole.SHOWCASE: re.compile(r"\b(?:example|sample|demo|benchmark)s?\b", re.IGNORECASE),
}

Phrase = tuple[str, ...]


@dataclass(frozen=True)
class Query:
    """Mappings give weights up to 1. `runs` are stretches of the query that a quoted message would share with the code.

    `message` is the text without quotes or a label such as `ValueError:`. `compounds` are neighbouring words as one,
    as `checksum` for "check sum". `symbol` is set if the query is nothing but a name, which it writes as `spelling`.
    It `is_exact` if that name can only be code, or if the message is in quotes: nothing else will do then.
    `literal` is the text in quotes, if that has punctuation which must match too, or is one ordinary word.
    """

    text: str
    message: str
    parts: Phrase
    terms: Mapping[str, float]
    compounds: tuple[str, ...]
    pairs: Mapping[Phrase, float]
    runs: tuple[Phrase, ...]
    names: Mapping[tuple[str, ...], float]
    symbol: tuple[str, ...]
    spelling: str
    is_exact: bool
    literal: str
    wanted: frozenset[FileRole]
    wants_docs: bool
    is_question: bool


def read_query(given: str) -> Query:
    text = one_line(given[:_MOST_CHARACTERS])
    if not text:
        raise InvalidRequest("The query is empty; give a question, a symbol's name or an error message.")
    parts = tuple(parts_in(text))
    asked = _TESTS_IN_PASSING.sub("", text)
    every = list(dict.fromkeys(terms_in(asked)))
    telling = [term for term in every if term not in _GRAMMAR] or every
    intent = 1.0 if _INTENT.issuperset(telling) else _INTENT_WEIGHT
    terms = {term: intent if term in _INTENT else 1.0 for term in telling[:_MOST_TERMS]}
    pairs = [pair for pair in pairwise(parts) if all(term in terms for term in pair)]
    only_a_name = _ONLY_A_NAME.fullmatch(text)
    spelling = only_a_name[1] if only_a_name else ""
    symbol = names_in(spelling) if spelling else ()
    inside = _quoted(_LABEL.sub("", text))
    quoted = inside if not spelling and len(parts_in(inside)) > 1 else ""
    is_a_name = spelling and (inside == spelling or text[0] not in "\"'")
    message = _LABEL.sub("", quoted or text).strip("\"'`")
    is_a_quoted_word = text == f'"{inside}"' and inside.isalpha() and inside.isascii() and inside.islower()
    is_marked = any(mark in text for mark in "`(") or bool(_DECLARED.match(text))
    return Query(
        text,
        message,
        parts,
        terms,
        _compounds(text, terms),
        {pair: min(terms[term] for term in pair) for pair in pairs[:_MOST_PHRASES]},
        _runs(message),
        _names(text, terms) | ({symbol[-1:]: 1.0} if symbol else {}),
        symbol,
        spelling,
        bool(quoted) or (bool(symbol) and (is_marked or len(symbol) > 1 or is_compound(spelling))),
        inside if is_a_quoted_word or (_PUNCTUATION.search(inside) and not is_a_name) else "",
        frozenset(role for role, words in _ROLE_WORDS.items() if words.search(asked)),
        bool(_DOC_WORDS.search(text.replace(quoted, ""))),
        bool(_QUESTION.search(text)),
    )


def is_compound(name: str) -> bool:
    """Whether it is spelt as only code is, like `parse_amount` or `parseAmount`."""
    return len(words_in(name)) == 1 and ("_" in name or _HUMP.search(name) is not None)


def _quoted(text: str) -> str:
    """The words in quotes, if they are all that the text asks about."""
    found = _QUOTED.search(text)
    if found is None or not _ASKING.issuperset(parts_in(f"{text[: found.start()]} {text[found.end() :]}")):
        return ""
    inside, mark = found[0][1:-1], found[0][0]
    is_several = re.search(f"{mark},? (?:and |or )?{mark}", inside)
    return "" if is_several else inside


def _compounds(text: str, terms: Mapping[str, float]) -> tuple[str, ...]:
    neighbours = [pair for pair in pairwise(words_in(text.lower())) if all(stem(word) in terms for word in pair)]
    joined = dict.fromkeys(stem(first + second) for first, second in neighbours[:_MOST_PHRASES])
    return tuple(term for term in joined if term not in terms)


def _runs(message: str) -> tuple[Phrase, ...]:
    """A run spans a space, where the script has spaces: one long identifier is no quotation."""
    placed = [(number, part) for number, chunk in enumerate(message.split()) for part in parts_in(chunk)]
    runs = []
    for start in range(max(1, len(placed) - _RUN + 1) if len(placed) > 2 else 0):
        chunks, run = zip(*placed[start : start + _RUN], strict=True)
        if chunks[0] != chunks[-1] or not message.isascii():
            runs.append(run)
    return tuple(dict.fromkeys(runs))[:_MOST_PHRASES]


def _names(text: str, terms: Mapping[str, float]) -> dict[tuple[str, ...], float]:
    """What is spelt like code counts in full as a symbol's name, and an ordinary word a little."""
    weights: dict[tuple[str, ...], float] = {}
    for before, qualified, after in _NAMES.findall(text)[:_MOST_TERMS]:
        names = names_in(qualified)
        for name in names:
            parts = terms_of(name)[0]
            if before or after or len(names) > 1 or len(parts) > 1:
                weights[name,] = 1.0
            elif parts and terms.get(parts[0]) == 1:
                weights.setdefault((name,), _PLAIN_NAME_WEIGHT)
        if len(names) > 1:
            weights[names[-2:]] = 1.0
    return weights
