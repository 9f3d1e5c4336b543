"""Says why a list of a name's uses may be incomplete."""

import codecs
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import islice

from sidecar.brains.index.list_files import NOT_CHECKED_OUT
from sidecar.brains.index.path_rules import is_code
from sidecar.brains.index.read_source import Skip, read_source
from sidecar.files import stamp_of
from sidecar.symbols.index import SymbolIndex
from sidecar.symbols.listing import text_of
from sidecar.symbols.view import CodeView
from sidecar.syntax.registry import EXTENSIONS, language_of, symbol_rules_for
from sidecar.syntax.symbols.codebase import WORD
from sidecar.syntax.symbols.references import Reference
from sidecar.syntax.unparsed import REACHES
from sidecar.text import counted

_MOST_FILES = 4
_MOST_LINES = 6
_MOST_SHOWN = 3
# Files with no entry are searched for the name up to this size in all. Any beyond it is taken to mention it.
_MOST_BYTES_SEARCHED = 32_000_000
# A larger file is searched anew each time, which is far quicker than collecting its words.
_MOST_BYTES_KEPT = 100_000
_WORD = re.compile(rb"[\w$\x80-\xff]+")


def gaps_for(view: CodeView, name: str, home: str, prefix: str = "") -> list[str]:
    """Ask last, once the answer is made. `home` defines the name, and only paths that start with `prefix` count."""
    gaps, index = lasting_gaps_for(view, name, home, prefix), view.index
    if index.missed:
        gaps.append(f"files changed while they were read, so ask again ({_few(sorted(index.missed))})")
    return gaps if index.is_whole else ["Sidecar is still reading this repository", *gaps]


def lasting_gaps_for(view: CodeView, name: str, home: str, prefix: str = "") -> list[str]:
    """Those that asking again would not close."""
    worktree, is_concerned = view.index.worktree, partial(_is_concerned, view, home, prefix)
    unparsed: list[str] = []
    broken: list[str] = []
    foreign: list[str] = []
    for path, lines, has_parser in _unread(view, name, home, prefix):
        found = unparsed if not has_parser else foreign if _is_foreign(view, home, path) else broken
        found.extend(_places(path, lines))
    others = [path for path, extension in worktree.other_code().items() if is_concerned(path, extension)]
    unparsed += _holding(view.index, others, name)
    skipped = [
        path for path in worktree.skipped() if is_concerned(path) and (is_code(path) or worktree.tree.is_source(path))
    ]
    unlisted = {path: why for path, why in dict(worktree.tree.last.skipped).items() if is_concerned(path)}
    absent = sorted(path for path, why in unlisted.items() if why == NOT_CHECKED_OUT)
    reasons = {
        "the name is also in files that have no parser": unparsed,
        "the name is also in files of another language": foreign,
        "the name is also in files that do not wholly parse": broken,
        "files that were skipped may use it": [*_holding(view.index, skipped, name), *sorted(unlisted.keys() - absent)],
        f"{counted(len(absent), 'submodule')} that may use it {'are' if absent[1:] else 'is'} not checked out": absent,
    }
    return [f"{reason} ({_few(places)})" for reason, places in reasons.items() if places]


def gap_rows(view: CodeView, name: str, home: str, prefix: str = "") -> list[str]:
    """The text of the first few lines that the gaps name, for a caller who may read source."""
    unread = _unread(view, name, home, prefix) if view.with_source else ()
    rows = []
    for path, line in islice(((path, line) for path, lines, _ in unread for line in lines), _MOST_SHOWN):
        column = len(view.lines(path)[line - 1].partition(name)[0].encode(errors="replace"))
        rows.append(f"{path}:{line}  {text_of(view, Reference(path, line, column, 'use', False))}")
    return ["Not parsed:", *rows] if rows else []


def _unread(view: CodeView, name: str, home: str, prefix: str) -> Iterator[tuple[str, list[int], bool]]:
    """Files with their lines that have the name and were not understood, and whether they have a parser."""
    for path in sorted(each for each in view.index.mentioning(name) if _is_concerned(view, home, prefix, each)):
        entry = view.index.worktree.entry(path)
        if language_of(path, entry.facts if entry else None) is None:
            yield path, view.lines_naming(path, name), False
        elif _is_foreign(view, home, path):
            yield path, view.lines_naming(path, name), True
        elif entry and entry.facts.error_line is not None:
            yield path, _unexplained(view, path, name), True


def _is_foreign(view: CodeView, home: str, path: str) -> bool:
    """Swift and Zig can call C, but their uses are not followed there."""
    return view.meanings.rules(path).family != view.meanings.rules(home).family


def _is_concerned(view: CodeView, home: str, prefix: str, path: str, extension: str = "") -> bool:
    family = view.meanings.rules(home).family
    return path.startswith(prefix) and _can_use(extension or view.index.worktree.tree.extension_for(path), family)


@cache
def _can_use(extension: str, family: str) -> bool:
    """A kind of file that is wholly unknown may use any language's definitions."""
    used = [extension, *REACHES.get(extension, ())] if extension in EXTENSIONS else REACHES.get(extension)
    return used is None or any(symbol_rules_for(each).family == family for each in used)


def _unexplained(view: CodeView, path: str, name: str) -> list[int]:
    """The lines that have the name, but in which the parser made out neither a use nor a definition of it."""
    known = {use.line for use in view.index.uses(path).named(name)}
    known.update(each.line for each in view.index.table(path).definitions if each.simple_name == name)
    return [line for line in view.lines_naming(path, name) if line not in known]


def _holding(index: SymbolIndex, paths: Iterable[str], name: str) -> Iterator[str]:
    """Those that have the name, or cannot be searched for it. A small file is read once, and its words are kept."""
    worktree, kept, room = index.worktree, index.words_without_entry, _MOST_BYTES_SEARCHED
    wanted = [word.encode() for word in WORD.findall(name) or [name]]
    for path in sorted(paths):
        revision = worktree.index.revision(path)
        if path in kept and kept[path][0] == revision:
            _, size, words = kept[path]
        elif (stamp := stamp_of(worktree.root / path)) and stat.S_ISREG(stamp.mode):
            try:
                data = read_source(worktree.root, path, stamp, room).data
            except Skip:
                yield path
                continue
            size, words = len(data), _searchable(data)
            if size <= _MOST_BYTES_KEPT:
                words = b" ".join(set(_WORD.findall(words)))
                kept[path] = revision, size, words
        else:
            continue
        room -= size
        if all(word in words and re.search(rb"%b(?<!\w%b)(?!\w)" % ((re.escape(word),) * 2), words) for word in wanted):
            yield path


def _searchable(data: bytes) -> bytes:
    """As UTF-8, as far as that can be told quickly. Without its NUL bytes, UTF-16 with no mark has its ASCII names."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace").encode()
    return data + b" " + data.replace(b"\0", b"") if b"\0" in data[:100] else data


def _places(path: str, lines: Sequence[int]) -> list[str]:
    more = ",…" if len(lines) > _MOST_LINES else ""
    return [f"{path}:{','.join(map(str, lines[:_MOST_LINES]))}{more}"] if lines else []


def _few(places: Sequence[str]) -> str:
    more = f" and {len(places) - _MOST_FILES} more" if len(places) > _MOST_FILES else ""
    return " ".join(places[:_MOST_FILES]) + more
