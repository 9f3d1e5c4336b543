"""Turns a ranking into hits. A definition or a quoted message that is certain goes first, whatever the scores say."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import chain, islice

from sidecar.api.search import Hit
from sidecar.brains.index.entry import Entry
from sidecar.search.definitions import closeness, definitions_named, line_of, title_at
from sidecar.search.files import File, FileRole, Files, Label
from sidecar.search.indexer import Indexer
from sidecar.search.query import Query
from sidecar.search.ranking import Ranking
from sidecar.search.snippets import best_line, quotation_in, snippet_of
from sidecar.search.terms import words_in
from sidecar.store.code_index import CodeIndex
from sidecar.syntax.paths import name_of
from sidecar.text import one_line

_MOST_DEFINITIONS = 40
_MOST_QUOTATIONS = 10
# The runs that span the end of a passage are not in the index.
_RUNS_LOST_AT_A_BREAK = 3

Lines = Callable[[str], Sequence[str]]


def find(index: CodeIndex, indexer: Indexer, query: Query, prefix: str, limit: int) -> list[Hit]:
    """The best files whose paths start with `prefix`, a hit for each."""
    by_path = indexer.files.by_path
    lines = cache(lambda path: indexer.lines_of(by_path[path].entry))
    if not query.terms:
        return list(islice(_scan(indexer, query, prefix), limit))
    ranking = Ranking(index, indexer.files, query)
    files = ranking.matching()
    if prefix:
        files = [file for file in files if file.entry.path.startswith(prefix)]
    named = islice(ranking.best_first(_files_named(indexer.files, query, prefix)), limit)
    certain = {file.entry.path: 1 for file in named} | _definitions(files, query, ranking, lines)
    certain = certain or _quotations(files, query, ranking, lines)
    others = (file.entry.path for file in ranking.best_first(files) if file.entry.path not in certain)
    hits = []
    for path in islice(filter(lines, chain(certain, others)), limit):
        line = certain.get(path) or best_line(by_path[path], lines(path), query, ranking)
        hits.append(_hit(by_path[path].entry, lines(path), line, query))
    return hits


def _files_named(files: Files, query: Query, prefix: str) -> list[File]:
    """For a query that is a file's name or path."""
    paths = files.labelled(Label.NAME, name_of(query.text))
    return [files.by_path[path] for path in paths if f"/{path}".endswith(f"/{query.text}") and path.startswith(prefix)]


def _definitions(files: Sequence[File], query: Query, ranking: Ranking, lines: Lines) -> dict[str, int]:
    """For a query that is only a name: the files that define it and their lines, the closest spelling first."""
    names = query.symbol
    if not names:
        return {}
    defining = list(ranking.best_first(file for file in files if names[-1:] in ranking.names_defined_in(file)))
    defining.sort(key=lambda file: names[-2:] not in ranking.names_defined_in(file))
    if len(names) == 1 and names[0].isalpha() and names[0].islower() and any(map(_is_product, files)):
        # A test's variable called `cache` is not what someone who asks for the cache is after.
        defining = [file for file in defining if _is_product(file) or _has_a_body(file, names)]
    found = []
    for file in defining[:_MOST_DEFINITIONS]:
        for definition in definitions_named(file.entry.facts.symbols, names)[:1]:
            is_spelt_so, has_owner, is_proper = closeness(definition, names)
            is_outermost = len(definition.names) == 1
            fit = (is_proper, is_spelt_so, has_owner and not is_outermost, _is_product(file), is_outermost)
            found.append((fit, file.entry.path, definition))
    found.sort(key=lambda each: each[0], reverse=True)
    return {path: line_of(definition, lines(path)) for _, path, definition in found}


def _is_product(file: File) -> bool:
    return file.role is FileRole.PRODUCT


def _has_a_body(file: File, names: Sequence[str]) -> bool:
    return any(each.symbol.end > each.symbol.start for each in definitions_named(file.entry.facts.symbols, names))


def _quotations(files: Sequence[File], query: Query, ranking: Ranking, lines: Lines) -> dict[str, int]:
    """The files that hold the query word for word, and those lines: in a string first, then in a comment."""
    if len(words_in(query.message)) < 2 and (query.message.isascii() or len(query.parts) < 2):
        return {}
    runs = len(query.runs)
    if runs:
        files = [file for file in files if file.content.id in ranking.runs]
    quoting = [file for file in files if ranking.runs[file.content.id] >= runs - _RUNS_LOST_AT_A_BREAK]
    # A test spells out the whole of a message that the code builds from pieces.
    if any(_is_product(file) and 3 * ranking.runs[file.content.id] >= runs for file in files):
        quoting = list(filter(_is_product, quoting))
    paths = [file.entry.path for file in islice(ranking.best_first(quoting), _MOST_QUOTATIONS)]
    found = {path: place for path in paths if (place := quotation_in(lines(path), query.message))}
    return {path: found[path].line for path in sorted(found, key=lambda path: not found[path].is_string)}


def _scan(indexer: Indexer, query: Query, prefix: str) -> Iterator[Hit]:
    """For a query with no word in it, such as an operator, which the index knows nothing of."""
    files = [file for path, file in sorted(indexer.files.by_path.items()) if path.startswith(prefix)]
    for file in sorted(files, key=lambda file: not _is_product(file)):
        lines = indexer.lines_of(file.entry)
        if number := next((number for number, line in enumerate(lines, 1) if query.text in line), 0):
            yield _hit(file.entry, lines, number, query)


def _hit(entry: Entry, lines: Sequence[str], number: int, query: Query) -> Hit:
    line = "".join(lines[number - 1 : number])
    return Hit(entry.path, number, title_at(entry.facts.symbols, number), snippet_of(one_line(line), query))
