"""Orders possible uses by how likely they are, and writes the less likely by what they are called on."""

import re
from collections.abc import Sequence

from sidecar.symbols.listing import numbers_of
from sidecar.symbols.view import CodeView
from sidecar.syntax.symbols.references import Reference
from sidecar.syntax.symbols.values import Symbol
from sidecar.text import one_line

_LONGEST = 40
_SHORTEST_WORD = 3
_SHARED_START = 4
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_NAME = re.compile(r"[\w$#]*")
_ASSIGNED = re.compile(r"[\w$#]+\s*=(?![=>~])")
_GROUP = r"[)\]](?:[^()\[\]]|[)\]][^()\[\]]*[(\[])*[(\[]"
# Read from right to left: names, member signs, and brackets up to two deep.
_BACKWARDS = re.compile(rf"(?:[\w$@.?!:\"']|>-|{_GROUP})*")


def likeliest_uses(
    view: CodeView, symbol: Symbol, uses: Sequence[Reference], most: int, *, fills: bool
) -> list[Reference]:
    """Up to `most`: those on a receiver that is named like the symbol's type, or else those in files that name it.

    If it `fills`, the others follow until there are `most`.
    """
    if len(uses) <= most:
        return list(uses)
    signs = _signs(view, symbol, uses)
    best = max(signs.values())
    likely = [each for each in uses if fills or (signs[each][0] == best[0] and any(signs[each]))]
    chosen = set(sorted(likely, key=lambda each: signs[each], reverse=True)[:most])
    return [each for each in uses if each in chosen]


def files_first_naming(view: CodeView, symbol: Symbol, uses: Sequence[Reference]) -> list[Reference]:
    naming = _files_naming(view, symbol)
    return sorted(uses, key=lambda each: each.path not in naming)


def is_assigned(view: CodeView, use: Reference) -> bool:
    """Whether it is the target of an assignment. By its text, since the tables do not tell a write from a read."""
    line = "".join(view.lines(use.path)[use.line - 1 : use.line]) if use.kind == "use" else ""
    return _ASSIGNED.match(line.encode(errors="replace")[use.column :].decode(errors="ignore")) is not None


def receivers_row(view: CodeView, uses: Sequence[Reference]) -> str:
    """One file's lines, such as `src/parser.py  stack.remove 552,997; it.remove 12`."""
    groups: dict[str, list[Reference]] = {}
    for use in uses:
        groups.setdefault("".join(_written(view, use)), []).append(use)
    return f"{uses[0].path}  " + "; ".join(f"{text} {numbers_of(alike)}".lstrip() for text, alike in groups.items())


def _signs(view: CodeView, symbol: Symbol, uses: Sequence[Reference]) -> dict[Reference, tuple[bool, bool]]:
    naming, own = _files_naming(view, symbol), _words(_home_name(view, symbol))

    def is_named_alike(use: Reference) -> bool:
        last = re.sub(r"\(.*?\)|\[.*?\]", "", _written(view, use)[0]).rstrip(".?!:->").rpartition(".")[2]
        return any(mine.startswith(word[:_SHARED_START]) for word in _words(last) for mine in own)

    return {each: (is_named_alike(each), each.path in naming) for each in uses}


def _home_name(view: CodeView, symbol: Symbol) -> str:
    """Its type's name, or else its file's."""
    owner = view.meanings.owner(symbol)
    return owner.simple_name if owner else symbol.path.rpartition("/")[2].partition(".")[0]


def _files_naming(view: CodeView, symbol: Symbol) -> set[str]:
    return {symbol.path, *view.index.importers(symbol.path), *view.index.mentioning(_home_name(view, symbol))}


def _words(name: str) -> list[str]:
    return [each.lower() for each in _WORDS.findall(name) if len(each) >= _SHORTEST_WORD]


def _written(view: CodeView, use: Reference) -> tuple[str, str]:
    """What the name is reached through, which may stand on the line above, and the name. Nothing without source."""
    lines = view.lines(use.path) if view.with_source else ()
    if use.line > len(lines):
        return "", ""
    line = lines[use.line - 1]
    column = use.column if line.isascii() else len(line.encode()[: use.column].decode(errors="ignore"))
    before = line[max(0, column - 2 * _LONGEST) : column].lstrip()
    if before in (".", "?.", "->") and use.line > 1:
        before = lines[use.line - 2][-2 * _LONGEST :].strip() + before
    backwards, name = _BACKWARDS.match(before[::-1]), _NAME.match(line, column, column + 2 * _LONGEST)
    receiver = one_line(backwards[0][::-1].lstrip("!") if backwards else "")
    return receiver if len(receiver) <= _LONGEST else f"…{receiver[-_LONGEST:]}", name[0] if name else ""
