"""Answers a query that is only a name: where it is defined, where else it stands, or that it is nowhere."""

import heapq
import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import islice

from sidecar.api.search import DEFAULT_HITS, Hit, Results
from sidecar.search.definitions import Definition, closeness, definitions_in, definitions_named, is_pointer, line_of
from sidecar.search.files import File, folder_and_stem
from sidecar.search.hits import Matches
from sidecar.search.imports import import_lines
from sidecar.search.terms import parts_in, whole_terms
from sidecar.secrets.mask import mask
from sidecar.text import clip, counted

# A part of the uses would pass for all of them, so they are listed only if they are this few.
_MOST_USING_FILES = 3
_MOST_OTHER_LINES = 8
_MOST_READ = 8
_MOST_NAMESAKES = 3
_MOST_NEAREST = 4
_MOST_LONGER = 4
_MOST_FILES_FOR_LONGER = 60
_NEAREST_COMPARED = 60
_LEAST_LIKENESS = 0.6
_NAME_BYTES = 80
_DECLARING = r"\b(?:def|fn|func|fun|function|class|struct|enum|type|const|let|var|val)\s+(?:mut\s+)?"
_SEE_REFERENCES = "find_references lists the uses."

Defined = list[tuple[File, Definition]]


def definitions_for(code: Matches) -> Defined:
    """The files that define the name in any case, each with its likeliest definition, the closest spelling first."""
    names, ranking = code.query.symbol, code.exact_ranking
    defining = list(
        ranking.best_first(code.with_content([at for at, own in ranking.names.items() if names[-1:] in own]))
    )
    defining.sort(key=lambda file: names[-2:] not in ranking.names_defined_in(file))
    found = [(file, each) for file in defining for each in definitions_named(file.entry.facts.symbols, names)[:1]]
    if len(names) == 1 and names[0].isalpha() and names[0].islower() and any(file.is_product for file in code.files):
        # A test's variable called `cache` is not what someone who asks for the cache is after.
        found = [(file, each) for file, each in found if file.is_product or each.symbol.end > each.symbol.start]

    def fit(pair: tuple[File, Definition]) -> tuple[bool, ...]:
        file, definition = pair
        is_spelt_so, has_owner, is_proper = closeness(definition, names)
        is_outermost = len(definition.names) == 1
        return is_proper, is_spelt_so, has_owner and not is_outermost, file.is_product, is_outermost

    return sorted(found, key=fit, reverse=True)


def answer_name(code: Matches, docs: Matches, limit: int) -> Results:
    """No file is a hit that lacks the name, unless a note says how it differs."""
    query = code.query
    names, shown = query.symbol, shown_name(query.spelling)
    defined = definitions_for(code)
    defined = [pair for pair in defined if not is_pointer(pair[1].symbol)] or defined
    spelt_so = [pair for pair in defined if pair[1].names[-1] == names[-1]]
    if exact := [pair for pair in spelt_so if len(names) == 1 or _belongs_to(names[-2], *pair)]:
        results = _with_uses(code, exact, limit)
        return replace(results, note=" ".join(filter(None, (results.note, _longer_names(code)))) or None)
    if modules := _modules(code):
        return Results([code.hit(file, 1) for file in modules[:limit]], more=len(modules[limit:]))
    if spelt_so and all(is_anywhere(code, name) for name in names[-2:-1]):
        note = f"Nothing is defined as {shown}. These define {shown_name(names[-1])}, and it may be one of them."
        return _definitions(code, spelt_so, min(limit, _MOST_NAMESAKES), note)
    if found := _mentions(code, limit):
        return found
    if defined and not spelt_so and (len(names) == 1 or _belongs_to(names[-2], *defined[0])):
        return _definitions(code, defined, 1, f"No source file has {shown}; this one spells it another way.")
    if found := _mentions(docs, limit) or _mentions(code, limit, f"No file has {shown} in that case."):
        return found
    return Results([], note=nowhere(code, query.spelling))


def _longer_names(code: Matches) -> str | None:
    """The definitions whose names go on from the one asked for with another word, the shortest first."""
    *owners, name = code.query.symbol
    if owners:
        return None
    longer = re.compile(rf"{re.escape(name)}[A-Z_\d]")
    files = heapq.nsmallest(
        _MOST_FILES_FOR_LONGER + 1, code.defining_longer(name), lambda file: (not file.is_product, file.entry.path)
    )
    defined = ((file, each) for file in files for each in definitions_in(file.entry.facts.symbols))
    found = [(file, each.names[-1]) for file, each in defined if longer.match(each.names[-1])]
    found.sort(key=lambda pair: (not pair[0].is_product, len(pair[1])))
    names = list(dict.fromkeys(each for _, each in found))
    more = " and others" if names[_MOST_LONGER:] or files[_MOST_FILES_FOR_LONGER:] else ""
    return f"Longer names: {', '.join(map(shown_name, names[:_MOST_LONGER]))}{more}." if names else None


def nowhere(code: Matches, name: str) -> str:
    nearest = ", ".join(map(shown_name, _nearest(code, name)))
    return f"{shown_name(name)} is in {no_file(code)}." + (f" Nearest names: {nearest}." if nearest else "")


def no_file(matches: Matches) -> str:
    return "no source file or doc" + (f" under {clip(matches.prefix, _NAME_BYTES)}" if matches.prefix else "")


def shown_name(name: str) -> str:
    """A query may be a secret, which no answer repeats."""
    return f"`{clip(mask(name).text, _NAME_BYTES)}`"


def is_anywhere(matches: Matches, word: str) -> bool:
    """Whether a file has the word in some case. If many have words like it, that is taken for granted."""
    files = matches.holding(whole_terms([word]))
    pattern = _pattern([word], re.IGNORECASE)
    return len(files) > _MOST_READ or any(_lines_with(pattern, matches.lines(file)) for file in files)


def _belongs_to(owner: str, file: File, definition: Definition) -> bool:
    """An owner is a type, or for what is outermost a module or a package. An instance is often named like its type."""
    owners = definition.names[-2:-1] or (*re.split(r"[/.]", file.entry.path), file.entry.facts.package)
    return owner.replace("_", "").casefold() in (re.sub("[-_]", "", each).casefold() for each in owners)


def _modules(code: Matches) -> list[File]:
    """The files that a name such as `db.models.query` would import."""
    path = "/".join(code.query.symbol)
    likely = (file for file in code.everything() if path in file.entry.path)
    found = [file for file in likely if "/".join(("", *folder_and_stem(file.entry.path))).endswith(f"/{path}")]
    return sorted(found, key=lambda file: (file.role, file.entry.path))


def _definitions(code: Matches, defined: Defined, limit: int, note: str | None) -> Results:
    hits = [code.hit(file, line_of(each, code.lines(file))) for file, each in defined[:limit] if code.lines(file)]
    return Results(hits, more=len(defined[limit:]), note=note)


def _with_uses(code: Matches, defined: Defined, limit: int) -> Results:
    names = code.query.symbol
    if len(names) > 1 or len(defined) > limit:
        return _definitions(code, defined, limit, _SEE_REFERENCES)
    defining = {file.entry.path for file, _ in defined}
    others = [file for file in code.holding(whole_terms(names)) if file.entry.path not in defining]
    wants_many = limit > DEFAULT_HITS
    if len(others) > (limit if wants_many else _MOST_READ):
        return _definitions(code, defined, limit, f"Up to {len(others):,} more files have the name; {_SEE_REFERENCES}")
    pattern = _pattern(names)
    places = [(file, line_of(each, code.lines(file))) for file, each in defined if code.lines(file)]
    lines = {file.entry.path: _lines_with(pattern, code.lines(file)) for file in (*others, *(f for f, _ in places))}
    using = [file for file in code.exact_ranking.best_first(others) if lines[file.entry.path]]
    places += [(file, _telling_line(names[-1], code.lines(file), lines[file.entry.path])) for file in using]
    rest = [[number for number in lines[file.entry.path] if number != line] for file, line in places]
    is_few = len(using) <= _MOST_USING_FILES and all(len(each) <= _MOST_OTHER_LINES for each in rest)
    if len(places) <= limit and (is_few or wants_many):
        return with_other_lines(code, [(file, [line, *also]) for (file, line), also in zip(places, rest, strict=True)])
    files = len(using) + sum(map(bool, rest[: len(places) - len(using)]))
    amount = f"{counted(len(using) + sum(map(len, rest)), 'more line')} in {counted(files, 'file')}"
    return _definitions(code, defined, limit, f"The name is on {amount}; {_SEE_REFERENCES}")


def with_other_lines(
    matches: Matches, places: Sequence[tuple[File, Sequence[int]]], more: int = 0, note: str | None = None
) -> Results:
    """A hit for the first of each file's lines, which lists the others or is followed by their count."""
    hits: list[Hit] = [matches.hit(file, lines[0], sorted(lines[1:])[:_MOST_OTHER_LINES]) for file, lines in places]
    left = sum(len(lines[1 + _MOST_OTHER_LINES :]) for _, lines in places)
    cut = f"These files have it on {counted(left, 'more line')}." if left else None
    return Results(hits, more=more, note=" ".join(filter(None, (note, cut))) or None)


def _mentions(matches: Matches, limit: int, note_on_case: str | None = None) -> Results | None:
    """For a name that is defined inside a function, or not in this repository. With the note, any case will do."""
    names = matches.query.symbol
    files = matches.holding(whole_terms(names))
    if len(names) > 1:
        in_a_row = matches.with_phrase(parts_in(matches.query.spelling))
        files = [file for file in files if file.content.id in in_a_row]
    pattern = _pattern(names, re.IGNORECASE if note_on_case else 0)
    unread = len(files)
    places = []
    for file in matches.exact_ranking.best_first(files) if files else ():
        unread -= 1
        if lines := _lines_with(pattern, matches.lines(file)):
            first = _telling_line(names[-1], matches.lines(file), lines)
            places.append((file, [first, *(number for number in lines if number != first)]))
        if len(places) == limit:
            break
    return with_other_lines(matches, places, unread, note_on_case) if places else None


def _pattern(names: Sequence[str], flags: int = 0) -> re.Pattern[str]:
    # The look behind comes second, since a pattern that opens with plain letters is found far more quickly.
    first, *rest = map(re.escape, names)
    return re.compile(r"(?:\??\.|::|#|->)".join([rf"{first}(?<!\w{first})", *rest]) + r"(?!\w)", flags)


def _lines_with(pattern: re.Pattern[str], lines: Sequence[str]) -> list[int]:
    return [number for number, found in enumerate(map(pattern.search, lines), 1) if found]


def _telling_line(name: str, lines: Sequence[str], numbers: Sequence[int]) -> int:
    """One that declares the name if there is one, and otherwise the first that is no import."""
    declaring = re.compile(rf"{_DECLARING}{re.escape(name)}\b")
    imports = import_lines(lines)
    return min(numbers, key=lambda at: (at in imports, not declaring.search(lines[at - 1])))


def _nearest(code: Matches, spelling: str) -> list[str]:
    """Defined names, with their owners if the spelling has one. Shared letters pick a few for the slow comparison."""
    wanted = re.sub("::|#", ".", spelling).lower()[-_NAME_BYTES:]
    depth = min(2, wanted.count(".") + 1)
    wanted = ".".join(wanted.split(".")[-depth:])
    files = sorted(code.everything(), key=lambda file: (not file.is_product, file.entry.path))
    known = dict.fromkeys(
        ".".join(each.names[-depth:]) for file in files for each in definitions_in(file.entry.facts.symbols)
    )
    pairs = re.compile("|".join({re.escape(wanted[at : at + 2]) for at in range(len(wanted))}), re.IGNORECASE)
    rough = heapq.nlargest(_NEAREST_COMPARED, known, lambda name: len(pairs.findall(name)) / (len(name) + len(wanted)))
    likeness = {name: SequenceMatcher(None, name.lower(), wanted).ratio() for name in rough}
    near = (name for name in sorted(likeness, key=lambda each: -likeness[each]) if likeness[name] >= _LEAST_LIKENESS)
    return list(islice(near, _MOST_NEAREST))
