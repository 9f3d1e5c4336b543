"""Who uses a symbol, extends it or overrides it, and the pages of `find_references` that say so."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from sidecar.api.paging import position_of
from sidecar.brains.index.path_rules import is_test
from sidecar.symbols.decorators import registering_decorators
from sidecar.symbols.gaps import gap_rows, gaps_for
from sidecar.symbols.listing import around, brief_heading, by_file, by_line, file_rows, symbol_rows
from sidecar.symbols.outline import head_of, span_of
from sidecar.symbols.overloads import fits_no_overload, means_another, overloads_named
from sidecar.symbols.receivers import files_first_naming, is_assigned, likeliest_uses, receivers_row
from sidecar.symbols.spelling import rank_of
from sidecar.symbols.view import NO_SOURCE, CodeView
from sidecar.syntax.symbols.references import Reference, find_references, overridden, overrides, subtypes
from sidecar.syntax.symbols.table import Definition
from sidecar.syntax.symbols.values import Symbol
from sidecar.text import clip, counted, one_line

# Half of what a client would take: whoever gets this much should sooner narrow the question than read on.
_PAGE_BYTES = 12_000
_USES_A_BLOCK = 25
_RECEIVERS_A_BLOCK = 100
_ROW_BYTES = 2000
_MOST_POSSIBLE_IN_FULL = 15
_MOST_IN_FULL_UNDER_A_PATH = 50
_MOST_OVERLOADS = 8
_OVERLOAD_BYTES = 100
# Finding the subtypes of subtypes takes a search for each.
_MOST_SUBTYPES_FOLLOWED = 60
_MOST_SUBTYPES_NAMED = 6
_MOST_ANSWERED = 4
_SHORT_BYTES = 4000
_MOST_LISTED = 30
_MOST_ALSO = 3
_MOST_FOLDERS = 5


@dataclass(frozen=True)
class Usage:
    """`certain` and `possible` have a reference for each line. `heirs` are its subtypes, or the overriding members.

    If only some `overloads` are meant, `left_out` counts the lines that call the others.
    """

    symbol: Symbol
    prefix: str
    certain: list[Reference]
    possible: list[Reference]
    heirs: list[Symbol]
    are_heirs_whole: bool
    overridden: list[Symbol]
    overloads: Sequence[Definition]
    left_out: int
    # The possible lines whose calls have too few or too many arguments.
    misfits: frozenset[Reference]
    # The possible lines that only assign to a method's name.
    assigned: frozenset[Reference]


def usage_of(view: CodeView, symbol: Symbol, prefix: str = "", overloads: Sequence[Definition] = ()) -> Usage:
    """In the files whose paths start with `prefix`."""
    found = find_references(view.meanings, symbol)
    extending = [each for each in found if each.certain and each.kind == "extends"]
    is_whole = len(extending) <= _MOST_SUBTYPES_FOLLOWED
    heirs = subtypes(view.meanings, symbol) if is_whole else [Symbol(at.path, around(view, at)) for at in extending]
    heirs += overrides(view.meanings, symbol)
    heirs = sorted((each for each in heirs if each.path.startswith(prefix)), key=lambda at: (is_test(at.path), at.path))
    found = [each for each in found if each.path.startswith(prefix)]
    kept = [each for each in found if not overloads or not means_another(view, symbol, overloads, each)]
    lines = by_line(kept, symbol.path)
    left_out = len({(each.path, each.line) for each in found}) - len(lines)
    fitting = {(at.path, at.line) for at in kept if at.certain or not fits_no_overload(view, symbol, at)}
    misfits = frozenset(each for each in lines if (each.path, each.line) not in fitting)
    certain, possible = [each for each in lines if each.certain], [each for each in lines if not each.certain]
    is_method = view.definition(symbol).kind == "method"
    reading = {(at.path, at.line) for at in kept if at.certain or not is_method or not is_assigned(view, at)}
    assigned = frozenset(each for each in possible if (each.path, each.line) not in reading)
    bases = overridden(view.meanings, symbol)
    return Usage(symbol, prefix, certain, possible, heirs, is_whole, bases, overloads, left_out, misfits, assigned)


def count_of(certain: Sequence[Reference], possible: Sequence[Reference]) -> str:
    """Such as `5 uses in 2 files, 3 possible`. An import is no use, but a file that only imports it is counted."""
    uses = [each.path for each in certain if each.kind != "import"]
    parts = [f"{counted(len(uses), 'use')} in {counted(len(set(uses)), 'file')}" if uses else "0 uses"]
    if importers := {each.path for each in certain}.difference(uses):
        parts.append(f"{len(importers)} only importing")
    return ", ".join([*parts, f"{len(possible):,} possible"] if possible else parts)


def likeliest(view: CodeView, symbols: Sequence[Symbol]) -> list[Symbol]:
    """Those of a name's fits that are as likely to be meant as the first."""
    best = rank_of(view, symbols[0])
    return [each for each in symbols if rank_of(view, each) == best]


def choices(view: CodeView, symbols: Sequence[Symbol], given: str) -> str:
    """The list that is given when too many definitions fit."""
    rows = [clip(view.heading(each), 200) for each in symbols[:_MOST_LISTED]]
    if len(symbols) > _MOST_ALSO * _MOST_ANSWERED:
        rows = symbol_rows(view, symbols[:_MOST_LISTED])
    if len(symbols) > _MOST_LISTED:
        rows.append(f"… and {len(symbols) - _MOST_LISTED:,} more; Class.name or folder/::name narrows them.")
    return "\n".join([f"{len(symbols):,} definitions fit `{given}`; name one as path::name.", *rows, ""])


def also_fitting(view: CodeView, others: Sequence[Symbol]) -> str:
    more = f" and {len(others) - _MOST_ALSO:,} more" if len(others) > _MOST_ALSO else ""
    return f"Others of that name: {'; '.join(symbol_rows(view, others[:_MOST_ALSO]))}{more}\n" if others else ""


def references_text(
    view: CodeView, symbols: Sequence[Symbol], given: str, prefix: str, cursor: str | None, *, is_whole: bool
) -> str:
    """`symbols` are those that fit `given`. A member's answer covers the members that override it."""
    likely = likeliest(view, symbols)
    fits = set(likely)
    meant = [each for each in likely if fits.isdisjoint(overridden(view.meanings, each))] or likely
    if len(meant) > _MOST_ANSWERED:
        return choices(view, symbols, given)
    usages = [usage_of(view, each, prefix, overloads_named(view, each, given)) for each in meant]
    start = position_of(cursor) if len(usages) == 1 else 0
    pages = [_page(view, each, start, None if is_whole else _PAGE_BYTES) for each in usages]
    if len(pages) > 1 and sum(len(page.encode()) for page in pages) > _SHORT_BYTES:
        rows = (f"{clip(view.heading(at.symbol), 200)}  ({count_of(at.certain, at.possible)})\n" for at in usages)
        pages = [f"{len(usages)} definitions fit `{given}`; name one as path::name.\n" + "".join(rows)]
    covered = {each for usage in usages for each in (usage.symbol, *usage.heirs)}
    text, mark, rest = "\n".join(pages).partition("\nnext_cursor: ")
    others = also_fitting(view, [each for each in symbols if each not in covered and not start])
    notice = "" if view.with_source else f"{NO_SOURCE}\n"
    return text + others + notice + mark + rest


@dataclass(frozen=True)
class _Block:
    """Rows that stay on one page. They are written only if they are on it, since that reads the file."""

    title: str
    rows: Callable[[], list[str]]
    uses: Sequence[Reference] = ()


def _page(view: CodeView, usage: Usage, start: int, room: int | None) -> str:
    blocks = list(_blocks(view, usage))
    rows, title, path, size, end = [_heading(view, usage)], "", usage.symbol.path, 0, start
    for block in blocks[start:]:
        written = block.rows()
        if block.title not in ("", title):
            written = [block.title, *written]
        elif written[0] == path:  # The heading, or the block before, has named the file.
            written = written[1:]
        size += sum(len(row.encode()) + 1 for row in written)
        if room is not None and size > room and end > start:
            break
        rows += written
        title, path, end = block.title, block.uses[0].path if block.uses else "", end + 1
    gaps = gaps_for(view, usage.symbol.simple_name, usage.symbol.path, usage.prefix)
    rows += gap_rows(view, usage.symbol.simple_name, usage.symbol.path, usage.prefix) if gaps and not start else []
    verdict = f"may be incomplete: {'; '.join(gaps)}" if gaps else "complete" if end >= len(blocks) else ""
    count = count_of(usage.certain, usage.possible) + (f" under {usage.prefix}" if usage.prefix else "")
    others = f"left out {counted(usage.left_out, 'call')} of other overloads" if usage.left_out else ""
    rows.append("; ".join(filter(None, (count, others, verdict, _cut(blocks[end:])))) + ".")
    if not usage.certain and not usage.possible and not usage.prefix and not usage.left_out:
        rows += _unseen_uses(view, usage.symbol)
    return "\n".join(rows) + "\n" + (f"\nnext_cursor: {end}\n" if end < len(blocks) else "")


def _heading(view: CodeView, usage: Usage) -> str:
    """Overloads that each have a body of their own are all shown, unless only some are meant."""
    symbol = usage.symbol
    every = usage.overloads or view.meanings.definitions(symbol)
    has_bodies = all(each.takes for each in every) or view.meanings.rules(symbol.path).family == "c"
    shown = {each.signature: each for each in every if has_bodies and "(" in each.signature}
    if len(shown) < 2 and not usage.overloads:
        return brief_heading(view.heading(symbol))
    heads = [f"{span_of(each)}  {head_of(each, with_source=view.with_source)}" for each in shown.values()]
    more = f"; and {len(heads) - _MOST_OVERLOADS:,} more" if len(heads) > _MOST_OVERLOADS else ""
    listed = "; ".join(clip(each, _OVERLOAD_BYTES) for each in heads[:_MOST_OVERLOADS])
    return f"{one_line(str(symbol))} {listed}{more}"


def _blocks(view: CodeView, usage: Usage) -> Iterator[_Block]:
    symbol = usage.symbol
    others = [each for each in view.meanings.parts(symbol) if each != symbol]
    for title, related in (("Also defined in", others), ("Overrides", usage.overridden)):
        if related:
            yield _Block("", partial(list, [clip(f"{title} {'; '.join(symbol_rows(view, related))}", _ROW_BYTES)]))
    for _, uses in by_file(usage.certain):
        for at in range(0, len(uses), _USES_A_BLOCK):
            some = uses[at : at + _USES_A_BLOCK]
            yield _Block("", partial(file_rows, view, some), some)
    yield from _heir_blocks(view, usage)
    yield from _possible_blocks(view, usage)


def _possible_blocks(view: CodeView, usage: Usage) -> Iterator[_Block]:
    if not usage.possible:
        return
    ordered = files_first_naming(view, usage.symbol, usage.possible)
    fitting = [each for each in ordered if each not in usage.misfits and each not in usage.assigned]
    most = _MOST_IN_FULL_UNDER_A_PATH if usage.prefix else _MOST_POSSIBLE_IN_FULL
    likely = likeliest_uses(view, usage.symbol, fitting, most, fills=bool(usage.prefix))
    for _, uses in by_file(likely):
        for at in range(0, len(uses), _USES_A_BLOCK):
            some = uses[at : at + _USES_A_BLOCK]
            yield _Block("Possible, by name alone:", partial(file_rows, view, some), some)
    shown = set(likely)
    rest = {
        "Also possible:" if likely else "Possible, by name alone:": [each for each in fitting if each not in shown],
        "Unlikely, as no definition takes that many arguments:": [each for each in ordered if each in usage.misfits],
        "Unlikely, as they assign to it:": [each for each in ordered if each in usage.assigned],
    }
    for title, lines in rest.items():
        for _, uses in by_file(lines):
            for at in range(0, len(uses), _RECEIVERS_A_BLOCK):
                some = uses[at : at + _RECEIVERS_A_BLOCK]
                yield _Block(title, partial(_receiver_rows, view, some), some)


def _receiver_rows(view: CodeView, uses: Sequence[Reference]) -> list[str]:
    return [receivers_row(view, uses)]


def _heir_blocks(view: CodeView, usage: Usage) -> Iterator[_Block]:
    """A subtype whose line is among the uses is not placed a second time."""
    shown = {Symbol(each.path, around(view, each)) for each in usage.certain if each.kind == "extends"}
    direct = [each.name for each in usage.heirs if each in shown]
    rest = [each for each in usage.heirs if each not in shown]
    if direct:
        named = ", ".join(direct) if len(direct) <= _MOST_SUBTYPES_NAMED else f"{len(direct):,} among the uses above"
        rest_hint = "" if usage.are_heirs_whole else "; ask each for its own"
        yield _Block("", partial(list, [f"Subtypes: {named}{rest_hint}"]))
    ending = f".{usage.symbol.simple_name}"
    is_member = not direct and all(each.name.endswith(ending) for each in rest)
    title = "Overridden or implemented in:" if is_member else "Further subtypes:" if direct else "Subtypes:"
    for at in range(0, len(rest), _USES_A_BLOCK):
        yield _Block(title, partial(symbol_rows, view, rest[at : at + _USES_A_BLOCK], ending if is_member else ""))


def _unseen_uses(view: CodeView, symbol: Symbol) -> list[str]:
    """What should keep a reader from taking "0 uses" for dead code: a decorator, or its name in a string."""
    name, definition = symbol.simple_name, view.definition(symbol)
    if is_test(symbol.path):
        return []
    marks = registering_decorators(view.lines(symbol.path)[definition.start - 1 : definition.line])
    rows = [f"It is decorated with {clip(', '.join(marks), 100)}, so a framework may use it."] if marks else []
    quoted = re.compile(rf"""(["'])(?:[\w.:]*[.:])?{re.escape(name)}\1""")
    paths = sorted(view.index.mentioning(name), key=lambda path: (is_test(path), path))[:_MOST_LISTED]
    places = (
        f"{path}:{at}"
        for path in paths
        for at in view.lines_naming(path, name)
        if quoted.search(view.lines(path)[at - 1])
    )
    if first := list(islice(places, _MOST_ALSO)):
        rows.append(f"A string has its name, as at {' '.join(first)}.")
    return rows


def _cut(blocks: Sequence[_Block]) -> str:
    """Says where the lines of later pages are."""
    if not blocks:
        return ""
    paths = [use.path for block in blocks for use in block.uses if use.kind != "import"]
    folders = Counter("/".join(path.split("/")[:-1][:2]) + "/" for path in paths).most_common(_MOST_FOLDERS)
    where = f" (most in {', '.join(f'{folder} {count}' for folder, count in folders)})" if folders else ""
    return f"cut here, with {counted(len(paths), 'line')} to come{where}: give `cursor`, or narrow by `path`"
