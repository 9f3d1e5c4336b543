"""Finds the symbols that a caller may mean: by `path::Class.method`, by a bare or dotted name, or by a line.

It also takes what a language, a stack trace or a test runner would write, such as `Type::method` and `Class#method`.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import islice
from unicodedata import normalize

from sidecar.brains.index.path_rules import is_test
from sidecar.brains.lookup import explain_no_brain, unseen
from sidecar.errors import InvalidRequest, NotFound
from sidecar.symbols.outline import plain_name
from sidecar.symbols.view import CodeView
from sidecar.syntax.facts import REEXPORT, Facts
from sidecar.syntax.registry import language_of
from sidecar.syntax.resolver import extension_of
from sidecar.syntax.symbols.table import EXTENSION, VALUE_KINDS
from sidecar.syntax.symbols.values import Instance, Symbol, Value
from sidecar.text import clip, counted, has_controls, printable

_LONGEST = 1000
_MOST_QUALIFIERS = 12
_MOST_OWNERS = 20
_MOST_NEAR = 4
_MOST_PLACES = 5
_LEAST_LIKENESS = 0.75

_PLACED = re.compile(
    r"(?P<path>(?:(?!::).)*?\.\w{1,10}|(?:/?[A-Za-z]:[/\\]|[^:#]*/)[^:#]*)(?:(?:::?|#| (?=L\d))(?P<rest>.*))?"
)
_LINES = re.compile(r"L?(?P<first>\d{1,9})(?:[-\u2013,]L?(?P<last>\d{1,9})|:\d+)?:?")
# With no space beside it, an arrow inside a name is C's or PHP's.
_ARROW = re.compile(r"(?<!operator)(?<!operator )(?:(?<= )->|->(?= |$)|\u2192)")
_MOST_ARROWS = 5
_SPAN = re.compile(r" L\d+(?:-\d+)?$")
_KEYWORDS = re.compile(
    r"^(?:(?:async|def|class|func|function|fn|fun|struct|interface|type|new|const|pub|export) +)+@?|^@"
)
_RECEIVER = re.compile(r"\((?:\w+ )?\*?([^()]+)\)[. ] *")
_ARGUMENTS = re.compile(r"(?<=[\w?!])(?:\(.*\)|(?:::)?<[^<>]*>|\[[^\[\]]+\])")
_ARITY = re.compile(r"^&(?=.*/\d)|/\d+$")
_OPERATOR = re.compile(r"\boperator\b.*")
_SEPARATOR = re.compile(r"\.prototype\.|::|->|(?<=\w)#|[.\\/:]")
# The files that stand for their folder.
_FOLDER_FILES = frozenset({"__init__", "index", "mod", "lib"})
# What opens a name in code and is no part of it.
_RELATIVE = frozenset({"self", "this", "cls", "crate", "super", "Self"})


@dataclass(frozen=True)
class Spelling:
    """`path` is the part that looks like a file's or a folder's, if any, and `rest` what follows it.

    In a call path those are of its start, and `onward` has what follows each arrow.
    """

    given: str
    path: str
    rest: str
    onward: tuple[str, ...] = ()

    @classmethod
    def of(cls, given: str) -> "Spelling":
        text = given.strip().strip("`").strip()
        if not text or len(text) > _LONGEST or has_controls(text):
            shown = clip(printable(text), 80)
            raise InvalidRequest(f"`{shown}` is not a symbol; give a name, or path::Class.method.")
        start, *onward = [text] if '"' in text else [each.strip() for each in _ARROW.split(text)]
        if onward:
            if not all((start, *onward[:-1])) or len(onward) > _MOST_ARROWS:
                raise InvalidRequest(
                    f"Write a call path as `A -> B` or `A ->`, with up to {_MOST_ARROWS} arrows; "
                    "find_references gives what calls a symbol."
                )
            return replace(cls.of(start), onward=tuple(onward))
        placed = _PLACED.fullmatch(text)
        return cls(text, placed["path"], placed["rest"] or "") if placed else cls(text, "", text)


@dataclass(frozen=True)
class Lines:
    """Lines of a file. With no `last` it is the one line, and with no `first` the whole file."""

    path: str
    first: int = 0
    last: int = 0


def lines_spelt(view: CodeView, spelling: Spelling) -> Lines | None:
    """None unless it names a file, or lines of one."""
    numbers = _LINES.fullmatch(spelling.rest)
    if not spelling.path or (spelling.rest and not numbers):
        return None
    files = _files(view, spelling)
    if files is None:
        return None
    if _is_folder(view, spelling.path):
        raise InvalidRequest(f"{spelling.path} is a folder; get_brain lists its files.")
    if len(files) > 1:
        listed = ", ".join(files[:_MOST_PLACES]) + (", …" if len(files) > _MOST_PLACES else "")
        raise InvalidRequest(f"{counted(len(files), 'file')} end in {spelling.path}; name one: {listed}")
    if numbers is None:
        return Lines(files[0])
    if spelling.rest in view.index.table(files[0]).by_name:  # Such as a class `L2`.
        return None
    first, last = max(int(numbers["first"]), 1), int(numbers["last"] or 0)
    if numbers["last"] and last < first:
        raise InvalidRequest(f"The lines {spelling.rest} end before they start.")
    return Lines(files[0], first, last)


def symbols_spelt(view: CodeView, spelling: Spelling) -> list[Symbol]:
    """The likeliest come first, and one part stands for a symbol that has several. Raises `NotFound` for none."""
    if spelling.onward:
        raise InvalidRequest("Give one symbol here; a call path is for read_symbol and `sidecar show`.")
    if lines := lines_spelt(view, spelling):
        return [_at_line(view, lines)]
    files = _files(view, spelling)
    written = _SPAN.sub("", spelling.given if files is None else spelling.rest)
    tables = ((path, view.index.table(path)) for path in (files if files and len(files) == 1 else ()))
    if exact := [Symbol(path, written) for path, table in tables if written in table.by_name]:
        return exact
    names = names_in(_ARITY.sub("", written))
    # Bash's `log::say` and Elixir's `@limit` are single names.
    found = _named(view, files, written, ()) if "::" in written or written.startswith("@") else []
    found = found or (_fitting(view, files, names) if names else [])
    if not found:
        raise NotFound(_absence(view, spelling, files, names))
    ranked = sorted(found, key=lambda each: (rank_of(view, each), -_length(view, each), each))
    by_identity: dict[object, Symbol] = {}
    for symbol in ranked:
        by_identity.setdefault((view.meanings.group(symbol.path), view.meanings.identity(symbol)), symbol)
    return sorted(by_identity.values(), key=lambda each: (rank_of(view, each), each.name.count("."), each))


def rank_of(view: CodeView, symbol: Symbol) -> tuple[bool, ...]:
    """Lower for what a bare name more likely means: neither a test's, nor local, nor a field."""
    definition = view.definition(symbol)
    is_field = definition.kind in VALUE_KINDS - {"property"} and bool(definition.parent)
    return is_test(symbol.path), definition.kind == EXTENSION, definition.is_local, is_field


def _length(view: CodeView, symbol: Symbol) -> int:
    definition = view.definition(symbol)
    return definition.end - definition.start


def _at_line(view: CodeView, lines: Lines) -> Symbol:
    if not lines.first:
        raise InvalidRequest(f"{lines.path} is a file; name a symbol in it, or ask get_brain for its importers.")
    around = view.index.table(lines.path).around(lines.first)
    if around is None:
        raise NotFound(f"Line {lines.first} of {lines.path} is in no definition; give the symbol's name.")
    return Symbol(lines.path, around.name)


def _is_folder(view: CodeView, path: str) -> bool:
    return path.rstrip("/") in view.index.worktree.tree.last.folders


def _files(view: CodeView, spelling: Spelling) -> list[str] | None:
    """The files that its path names, wholly or by their ending. None if that is no path, but the start of a name."""
    worktree, path = view.index.worktree, spelling.path.replace("\\", "/")
    if not path:
        return None
    if worktree.entry(path) or worktree.doc(path):
        return [path]
    is_folder = _is_folder(view, path)
    is_source = worktree.tree.rules.is_source(path)
    if (
        not is_folder
        and not is_source
        and os.path.lexists(worktree.root / path)
        and _LINES.fullmatch(spelling.rest or "1")
    ):
        explain_no_brain(worktree, path)
    if not is_folder and not is_source and "/" not in path:
        return None
    below = worktree.entries(path.rstrip("/") + "/") if is_folder else worktree.entries()
    if found := sorted(each.path for each in below if is_folder or each.path.endswith(f"/{path}")):
        return found
    if is_source and ("/" in path or spelling.rest or os.path.lexists(worktree.root / path)):
        explain_no_brain(worktree, path)
    return None


def names_in(written: str) -> list[str]:
    """`['Cart', 'total']` for `Cart#total`, `(*Cart).total`, `def Cart<T>::total(int)` and the like."""
    operator = _OPERATOR.search(written)
    text = _KEYWORDS.sub("", written[: operator.start()] if operator else written)
    text = _ARGUMENTS.sub("", _RECEIVER.sub(r"\1.", text))
    names = [name.strip() for name in _SEPARATOR.split(text) if name.strip()]
    names += [operator[0]] if operator else []
    while len(names) > 1 and names[0] in _RELATIVE:
        del names[0]
    return names[-_MOST_QUALIFIERS:]


def _fitting(view: CodeView, files: Sequence[str] | None, names: Sequence[str]) -> list[Symbol]:
    """The first way of reading the names that finds anything."""
    *qualifiers, last = names
    variants = dict.fromkeys((last, last.lstrip("$"), f"#{last}", normalize("NFKC", last)))
    named = [each for name in variants for each in _named(view, files, name, qualifiers)]
    if files is not None and len(files) == 1:
        named = [each for each in named if plain_name(each.name) == ".".join(names)] or named
    found = [each for each in named if _full_name(each)[-len(names) : -1] == qualifiers]
    if qualifiers or not found:
        found += _exported(view, files, qualifiers, last)
    if not found and qualifiers:
        owners = _fitting(view, files, qualifiers)[:_MOST_OWNERS]
        owners += [each for owner in owners for each in _aliased(view, owner)]
        found = _symbols(value for owner in owners for value in view.meanings.inherited(owner, last))
        if not owners:
            found = [each for each in named if _is_in_order(qualifiers, _outer_names(view, each))]
    return list(dict.fromkeys(found))


def _aliased(view: CodeView, symbol: Symbol) -> list[Symbol]:
    """The types that it is another name for, as a struct's tag is for its `typedef`."""
    aliases = (each.holds for each in view.meanings.definitions(symbol) if each.kind == "type" and each.holds)
    values = (value for term in aliases for value in view.meanings.held(symbol.path, term))
    return sorted(each.type for each in values if isinstance(each, Instance))


def _named(view: CodeView, files: Sequence[str] | None, name: str, qualifiers: Sequence[str]) -> list[Symbol]:
    """Only the files that have the last qualifier in their text or path are looked into."""
    paths = set(files or ())
    if len(paths) != 1:
        paths = set(view.index.defining(name)) if files is None else paths.intersection(view.index.defining(name))
        if qualifiers:
            having, word = set(view.index.mentioning(qualifiers[-1])), qualifiers[-1].lower()
            paths = {path for path in paths if path in having or word in path.lower().replace("-", "_")}
    found = (Symbol(path, each) for path in sorted(paths) for each in view.index.table(path).by_name if name in each)
    return [each for each in found if each.simple_name == name]


def _outer_names(view: CodeView, symbol: Symbol) -> list[str]:
    return [*_SEPARATOR.split(view.index.table(symbol.path).package), *_full_name(symbol)[:-1]]


def _full_name(symbol: Symbol) -> list[str]:
    return [*_module_name(symbol.path), *plain_name(symbol.name).split(".")]


def _module_name(path: str) -> list[str]:
    *folders, stem = path.removesuffix(extension_of(path)).replace("-", "_").split("/")
    return folders if stem in _FOLDER_FILES else [*folders, stem]


def _is_in_order(qualifiers: Sequence[str], full: Sequence[str]) -> bool:
    """As with a Go package or a C# namespace, whose names leave out the file's. The first may be the project's."""
    remaining = iter(name.lower() for name in full)
    known = {name.lower() for name in full}
    wanted = [name.lower() for name in qualifiers]
    while len(wanted) > 1 and wanted[0] not in known:
        del wanted[0]
    return all(name in remaining for name in wanted)


def _exported(view: CodeView, files: Sequence[str] | None, qualifiers: Sequence[str], name: str) -> list[Symbol]:
    """What the files, or the module of that name, offer under the name, though it is defined elsewhere."""
    paths: Iterable[str]
    if files is not None:
        paths = () if qualifiers else files[:_MOST_OWNERS]
    elif qualifiers:
        likely = (entry.path for entry in view.index.worktree.entries() if qualifiers[-1] in entry.path)
        modules = (path for path in likely if _module_name(path)[-len(qualifiers) :] == qualifiers)
        paths = (path for path in modules if _offers(view, path, name, or_all=True))
    else:
        paths = (path for path in view.index.mentioning(name) if _offers(view, path, name, or_all=False))
    return _symbols(value for path in islice(paths, _MOST_OWNERS) for value in view.meanings.exported(path, name))


def _offers(view: CodeView, path: str, name: str, *, or_all: bool) -> bool:
    """Tells from the facts, so that few tables are made."""
    entry = view.index.worktree.entry(path)
    offered = [each.name for each in entry.facts.symbols if each.kind == REEXPORT] if entry else []
    is_folder_file = path.rpartition("/")[2].partition(".")[0] in _FOLDER_FILES
    return name in offered or (or_all and (is_folder_file or any(each.endswith("*") for each in offered)))


def _symbols(values: Iterable[Value]) -> list[Symbol]:
    return sorted(value for value in values if isinstance(value, Symbol))


def _facts(view: CodeView, path: str) -> Facts | None:
    entry = view.index.worktree.entry(path)
    return entry.facts if entry else None


def _absence(view: CodeView, spelling: Spelling, files: Sequence[str] | None, names: Sequence[str]) -> str:
    if files and all(language_of(path, _facts(view, path)) is None for path in files):
        return f"Sidecar has no parser for {files[0]}, so it knows no symbol there; give lines, as {files[0]}:1-80."
    sentences = [f"No definition is named `{spelling.given}`."]
    if near := list(islice(dict.fromkeys(_nearest(view, files, names)), _MOST_NEAR)) if names else []:
        sentences.append(f"Nearest: {', '.join(near)}.")
    if names and not view.meanings.named(names[-1]):
        sentences += filter(None, [*_mentions(view, names[-1]), unseen(view.index.worktree)])
    if not view.index.is_whole:
        sentences.append("Sidecar is still reading this repository.")
    return " ".join(sentences)


def _nearest(view: CodeView, files: Sequence[str] | None, names: Sequence[str]) -> Iterator[str]:
    """Like names beside it, then its namesakes elsewhere, then like names anywhere."""
    *qualifiers, last = names
    owners = _fitting(view, files, qualifiers)[:_MOST_NEAR] if qualifiers else []
    lineage = [each for owner in owners for each in (owner, *view.meanings.ancestors(owner))]
    places = [(each.path, each.name) for each in lineage] or [(path, "") for path in (files or ())[:1]]
    beside = {
        each.simple_name: f"{path}::{each.name}"
        for path, parent in reversed(places)
        for each in view.index.table(path).definitions
        if not parent or each.name.rpartition(".")[0] == parent
    }
    like = [beside[name] for name in _like(last, beside)]
    namesakes = sorted(view.meanings.named(last), key=lambda each: (rank_of(view, each), each))
    yield from like
    yield from map(str, namesakes)
    if not like and not namesakes:
        symbols = (each for entry in view.index.worktree.entries() for each in entry.facts.symbols)
        yield from _like(last, {member.name for each in symbols for member in (each, *each.members)})


def _like(name: str, names: Iterable[str]) -> list[str]:
    """Only those that start or end alike are compared, since there may be a great many."""
    wanted = name.lower().replace("_", "")
    start, end = wanted[:2], wanted[-3:]
    folded = ((each.lower().replace("_", ""), each) for each in names if abs(len(each) - len(name)) <= 8)
    likely = dict(sorted(pair for pair in folded if pair[0].startswith(start) or pair[0].endswith(end)))
    return [likely[each] for each in get_close_matches(wanted, likely, _MOST_NEAR, _LEAST_LIKENESS)]


def _mentions(view: CodeView, name: str) -> list[str]:
    """Where a name stands that is a library's, a local's, or whose definition has just been removed."""
    paths = sorted(view.index.mentioning(name), key=lambda path: (is_test(path), path))
    read = paths[: 2 * _MOST_PLACES]
    places = [(path, found) for path in read if (found := view.lines_naming(path, name))]
    if not places:
        return [] if paths[len(read) :] else ["No source file has that word."]
    shown = (f"{path}:{','.join(map(str, found[:_MOST_PLACES]))}" for path, found in places[:_MOST_PLACES])
    is_cut = len(paths) > len(read) or len(places) > _MOST_PLACES or any(len(at) > _MOST_PLACES for _, at in places)
    return [f"The word stands at {' '.join(shown)}" + (" and elsewhere." if is_cut else ".")]
