"""Decides what kind of answer a query gets. What is certain comes alone, and what is nowhere is said to be so."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice, zip_longest

from sidecar.api.search import Hit, Results
from sidecar.search.definitions import line_of, owners_of_lines
from sidecar.search.files import File, Label
from sidecar.search.history import History
from sidecar.search.hits import Matches
from sidecar.search.imports import import_lines
from sidecar.search.literals import literal_places
from sidecar.search.names import (
    answer_name,
    definitions_for,
    is_anywhere,
    no_file,
    nowhere,
    shown_name,
    with_other_lines,
)
from sidecar.search.query import is_compound
from sidecar.search.quotations import Quotation, likely_quotations, quotations, templates
from sidecar.search.reranking import best_files
from sidecar.search.terms import terms_in, whole_terms, words_in
from sidecar.syntax.resolver import name_of
from sidecar.text import counted

# So many words in a row are no coincidence.
_WORDS_OF_A_MESSAGE = 5
# Docs that were not asked for follow the code if a passage has this share of the query, and take a third at most.
_LEAST_COVERAGE = 0.6
_HITS_A_DOC = 3
_MOST_ADDED_DOCS = 3
_BUILT = "No source file has those very words; these lines may build them from values."
_MOST_MISSING_NAMES = 3
_MOST_ALSO = 4
_MORE_FILES = "More files have it; grep lists them all."


def find(code: Matches, docs: Matches, history: History, limit: int) -> Results:
    query = code.query
    if (file := code.indexer.files.by_path.get(code.prefix)) and (found := _within_file(code, file)):
        left = f"{counted(len(found) - limit, 'more definition')} in it match too." if found[limit:] else None
        return Results([code.hit(file, lines[0], sorted(lines[1:])) for lines in found[:limit]], note=left)
    if query.literal:
        return _answer_literal(code, docs, limit)
    if not query.terms:
        hits = list(islice(chain(_scan(code), _scan(docs)), limit + 1))
        return Results(hits[:limit], note=_MORE_FILES if hits[limit:] else None)
    if named := [(matches, file) for matches in (code, docs) for file in _files_named(matches)]:
        return Results([matches.hit(file, 1) for matches, file in named[:limit]], more=len(named[limit:]))
    if query.symbol and (query.is_exact or _is_a_type_name(code, docs)):
        return answer_name(code, docs, limit)
    if query.is_exact:
        return _answer_message(code, docs, limit)
    certain: list[tuple[File, int]] = []
    if query.symbol:
        certain = [(file, line_of(each, code.lines(file))) for file, each in definitions_for(code)[:limit]]
    elif quoted := likely_quotations(code):
        if len(words_in(query.message)) >= _WORDS_OF_A_MESSAGE and not query.wants_docs:
            return with_other_lines(code, [(each.file, each.lines) for each in quoted[:limit]], len(quoted[limit:]))
        certain = [(each.file, each.lines[0]) for each in quoted]
    results = _ranked(code, docs, certain, history, limit)
    return replace(results, note=_missing_word(code, docs, results) if query.symbol else _missing_names(code, docs))


def _within_file(code: Matches, file: File) -> list[list[int]]:
    """The matching lines of each definition in the one file that is searched, unless a name or a message is sought."""
    query, lines = code.query, code.lines(file)
    if query.literal:
        found = [(number, {""}) for at, numbers in literal_places(code) if at is file for number in numbers]
    elif query.is_exact or query.symbol:
        return []
    else:
        found = [(number, query.terms.keys() & terms_in(line)) for number, line in enumerate(lines, 1)]
    weights = {"": 1.0} if query.literal else code.ranking.weights
    owners = owners_of_lines(file.entry.facts.symbols, len(lines))
    definitions: dict[int, dict[int, set[str]]] = {}
    for number, terms in found:
        if terms and number <= len(owners):
            definitions.setdefault(owners[number - 1] or -number, {})[number] = terms

    def merit(terms: Iterable[set[str]]) -> float:
        return sum(weights.get(term, 0) for term in sorted(set[str]().union(*terms)))

    # The best line counts too, or the longest definition would always win.
    merits = [(merit(each.values()) + max(merit([at]) for at in each.values()), each) for each in definitions.values()]
    least = max((each for each, _ in merits), default=0) / 2
    best = (each for value, each in sorted(merits, key=lambda pair: -pair[0]) if value >= least)
    return [sorted(each, key=lambda number: -merit([each[number]]))[: _MOST_ALSO + 1] for each in best]


def _files_named(matches: Matches) -> list[File]:
    """For a query that is a file's name or path."""
    files, text = matches.indexer.files, matches.query.text
    paths = [path for path in files.labelled(Label.NAME, name_of(text)) if f"/{path}".endswith(f"/{text}")]
    named = matches.inside(files.by_path[path] for path in paths)
    return sorted(named, key=lambda file: (file.role, file.entry.path.count("/"), file.entry.path))


def _is_a_type_name(code: Matches, docs: Matches) -> bool:
    """One word with a capital is an ordinary word only if nothing is called so, yet the word is in use."""
    word = code.query.spelling
    if not word[0].isupper():
        return False
    is_defined = any(each.names[-1] == word for _, each in definitions_for(code))
    return is_defined or not (is_anywhere(code, word) or is_anywhere(docs, word))


def _answer_literal(code: Matches, docs: Matches, limit: int) -> Results:
    """Several words may also be a message that the code breaks over lines, or builds from values."""
    query = code.query
    may_be_a_message = query.is_exact and not query.symbol
    matches, places = code, list(islice(literal_places(code), limit + 1))
    # A test spells out the whole of a message that the code builds from pieces.
    if may_be_a_message and not (places and (places[0][0].is_product or " " not in query.literal)):
        loose = _answer_message(code, docs, limit)
        shown = {hit.path for hit in loose.hits}
        exact = {file.entry.path for file, _ in places or islice(literal_places(docs), limit)}
        if loose.hits and exact.isdisjoint(shown) and not (loose.note or "").startswith(_BUILT):
            note = "No line has it with that punctuation; these have its words."
            loose = replace(loose, note=f"{note} {loose.note or ''}".rstrip())
        if loose.hits and (not exact or not exact.isdisjoint(shown)):
            return loose
    if not places:
        matches, places = docs, list(islice(literal_places(docs), limit + 1))
    if not places:
        return Results([], note=_text_nowhere(code))
    return with_other_lines(matches, places[:limit], note=_MORE_FILES if places[limit:] else None)


def _text_nowhere(code: Matches) -> str:
    return f"That text is in {no_file(code)}. Without quotes, its words are searched one by one."


def _answer_message(code: Matches, docs: Matches, limit: int) -> Results:
    found, more = quotations(code, limit)
    # A test spells out the whole of a message that the code builds from pieces.
    built = [] if any(each.file.is_product for each in found) else templates(code)
    built = [each for each in built if each.file.is_product or not found]
    if found or built:
        note = None if found else _BUILT
        places = [(each.file, _imports_last(code, each)) for each in (*built, *found)]
        return with_other_lines(code, places[:limit], more + len(places[limit:]), note)
    found, more = quotations(docs, limit)
    note = None if found else _text_nowhere(code)
    return with_other_lines(docs, [(each.file, each.lines) for each in found], more, note)


def _imports_last(code: Matches, quotation: Quotation) -> list[int]:
    imports = import_lines(code.lines(quotation.file)) if quotation.lines[1:] else set()
    return sorted(quotation.lines, key=imports.__contains__)


def _ranked(code: Matches, docs: Matches, certain: list[tuple[File, int]], history: History, limit: int) -> Results:
    query = code.query
    lines = {file.entry.path: line for file, line in certain}
    ranked = best_files(code.ranking, code.files, query, history, limit) if code.files else []
    sources = [*(file for file, _ in certain), *(file for file in ranked if file.entry.path not in lines)][:limit]
    in_code = [(code, file) for file in sources]
    if not sources or _points_at_docs(code, docs):
        chosen = _best_docs(docs, docs.files, limit) + in_code
    elif query.wants_docs:
        # Comments and docstrings are documentation too.
        chosen = [each for pair in zip_longest(_best_docs(docs, docs.files, limit), in_code) for each in pair if each]
    else:
        added = _docs_worth_adding(code, sources, docs)[: max(limit // _HITS_A_DOC, limit - len(sources))]
        chosen = in_code[: limit - len(added)] + added
    readable = [(matches, file) for matches, file in chosen[:limit] if matches.lines(file)]
    hits = [matches.hit(file, lines.get(file.entry.path) or matches.best_line(file)) for matches, file in readable]
    return Results(hits, more=len(code.files) + len(docs.files) - len(hits))


def _best_docs(docs: Matches, files: list[File], limit: int) -> list[tuple[Matches, File]]:
    return [(docs, file) for file in islice(docs.ranking.best_first(files), limit)] if files else []


def _points_at_docs(code: Matches, docs: Matches) -> bool:
    if not code.prefix:
        return False
    sources = code.everything()
    return not any(file.is_product for file in sources) and len(docs.everything()) > len(sources)


def _docs_worth_adding(code: Matches, sources: list[File], docs: Matches) -> list[tuple[Matches, File]]:
    """Those that have more of the query than the best code, or else one that has as much. No changelog is one."""
    best = max(map(code.ranking.coverage, sources[:_MOST_ADDED_DOCS]))
    pages = _best_docs(docs, [file for file in docs.files if file.is_product], _MOST_ADDED_DOCS)
    shares = [(docs.ranking.coverage(page[1]), page) for page in pages]
    as_good = [(share, page) for share, page in shares if share >= max(_LEAST_COVERAGE, best)]
    return [page for share, page in as_good if share > best] or [page for _, page in as_good[:1]]


def _missing_word(code: Matches, docs: Matches, results: Results) -> str | None:
    """For one ordinary word, whose other forms are worth showing."""
    word = code.query.spelling
    if not results.hits:
        return nowhere(code, word)
    is_shown = not word.isascii() or any(word.lower() in f"{hit.path} {hit.snippet}".lower() for hit in results.hits)
    if is_shown or is_anywhere(code, word) or is_anywhere(docs, word):
        return None
    return f"The word {shown_name(word)} is in {no_file(code)}; these files are about words like it."


def _missing_names(code: Matches, docs: Matches) -> str | None:
    """The names in a longer query that the hits might be taken to have, though no file has them."""
    names = [names[0] for names in code.query.names if len(names) == 1 and is_compound(names[0])]
    missing = [name for name in names if not any(each.holding(whole_terms([name])) for each in (code, docs))]
    if not missing:
        return None
    verb = "is" if len(missing) == 1 else "are"
    return f"{', '.join(map(shown_name, missing[:_MOST_MISSING_NAMES]))} {verb} in {no_file(code)}."


def _scan(matches: Matches) -> Iterator[Hit]:
    """For a query with no word in it, such as an operator, which the index knows nothing of."""
    text = matches.query.text
    for file in sorted(matches.everything(), key=lambda file: (not file.is_product, file.entry.path)):
        # Not through `matches`, which would keep the text of every file.
        lines = matches.indexer.lines_of(file.entry)
        if number := next((number for number, line in enumerate(lines, 1) if text in line), 0):
            yield matches.hit(file, number)
