"""Tells which of a function's overloads a caller named, and which calls plainly mean another.

This is for Java, Kotlin and C#, whose definitions say how many arguments they take. What cannot be told stays.
"""

import re
from collections.abc import Sequence
from itertools import accumulate

from sidecar.symbols.spelling import Spelling, lines_spelt
from sidecar.symbols.view import CodeView
from sidecar.syntax.brackets import OPENING, items_of
from sidecar.syntax.symbols.classes import UNLIMITED
from sidecar.syntax.symbols.namesakes import count_fits
from sidecar.syntax.symbols.references import Reference
from sidecar.syntax.symbols.table import Definition, Use
from sidecar.syntax.symbols.values import Symbol

_UNFIT, _MAY_FIT, _EXACT = range(3)
_MOST_LINES = 20
_MOST_LINES_ABOVE = 300
_PARAMETERS = re.compile(r"\w\((.*)")
_WORD = re.compile(r"\w+")
_TYPE_FIRST = re.compile(r"(?:final )?(?:\w+\.)*(\w+) \w+(?: =.*)?")
_NAME_FIRST = re.compile(r"\w+: (?:\w+\.)*(\w+)(?: =.*)?")
_NAMED = re.compile(r"\w+\s*[:=](?![:=>])")
_CONSTRUCTED = re.compile(r"new (\w+)\([^()]*\)")
_LITERALS = {"string": re.compile(r'"(?:\\.|[^"\\])*"'), "int": re.compile(r"-?\d{1,9}")}
_LITERALS |= {"boolean": re.compile("true|false")}
# No value of one sort converts to another.
_SORTS = {"string": "text", "boolean": "truth"} | dict.fromkeys(("int", "long", "short", "double", "float"), "number")
_SPELLINGS = {"String": "string", "Int": "int", "bool": "boolean"}
_NO_CODE = re.compile(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|//.*|/\*[\s\S]*?\*/""")
# What may stand before a name that is not being declared.
_NO_TYPES = frozenset({"return", "new", "throw", "case", "else", "in", "is", "as", "out", "ref", "await", "yield"})


def overloads_named(view: CodeView, symbol: Symbol, given: str) -> Sequence[Definition]:
    """Those at its line or with its parameters, by type or by name. Nothing, unless that leaves some out."""
    every = view.meanings.definitions(symbol)
    if len(every) < 2 or not all(each.takes for each in every):
        return ()
    if lines := lines_spelt(view, Spelling.of(given)):
        named = [each for each in every if each.start <= lines.first <= each.end]
    else:
        listed = _PARAMETERS.search(given)
        wanted = items_of(listed[1], angles=True)[0] if listed else []
        named = [each for each in every if wanted and _has_parameters(each, wanted)]
    return named if len(named) < len(every) else ()


def fits_no_overload(view: CodeView, symbol: Symbol, use: Reference) -> bool:
    """By its count of arguments. The signature may just have changed, so the call may still be meant for it."""
    every = _overloads(view, symbol)
    count = _count(view, symbol.simple_name, use) if all(each.takes for each in every) else None
    return count is not None and not count_fits(every, count)


def overloads_called(view: CodeView, symbol: Symbol, path: str, use: Use) -> list[Definition]:
    """Every one that the use may mean. Nothing, unless the function has overloads with bodies of their own."""
    every = view.meanings.definitions(symbol)
    if len(every) < 2:
        return []
    if not all(each.takes for each in every):
        is_c = view.meanings.rules(symbol.path).family == "c"
        bodies = [each for each in every if is_c and each.kind in ("function", "method", "constructor")]
        return bodies if len(bodies) > 1 else []
    call = Reference(path, use.line, use.column, use.kind, True)
    types = _argument_types(view, symbol, call)
    fitting = [each for each in every if types is None or not _suits_another(view, symbol, [each], call, types)]
    return fitting or list(every)


def means_another(view: CodeView, symbol: Symbol, named: Sequence[Definition], use: Reference) -> bool:
    """Whether the call suits another overload better than any that is `named`."""
    types = _argument_types(view, symbol, use)
    return types is not None and _suits_another(view, symbol, named, use, types)


def _argument_types(view: CodeView, symbol: Symbol, use: Reference) -> list[str] | None:
    """An empty name for each that is not known. None if they cannot even be counted."""
    if use.kind != "call":
        return None
    count, arguments = _count(view, symbol.simple_name, use), _arguments(view, use)
    if count is None and (arguments is None or not use.path.endswith((".java", ".cs"))):
        return None
    count = len(arguments or ()) if count is None else count
    is_plain = arguments is not None and len(arguments) == count and not any(map(_NAMED.match, arguments))
    return [_type_of(view, use, each) for each in arguments or ()] if is_plain else [""] * count


def _suits_another(
    view: CodeView, symbol: Symbol, named: Sequence[Definition], use: Reference, types: Sequence[str]
) -> bool:
    others = [each for each in _overloads(view, symbol) if each not in named]
    # An exact fit wins only if the call is sure to see that overload.
    seen = [each for each in others if not each.inputs and (use.path == symbol.path or "public " in each.signature)]
    theirs = max(min(_suits(each, types), _EXACT if each in seen else _MAY_FIT) for each in others)
    return theirs > max(_suits(each, types) for each in named)


def _suits(overload: Definition, arguments: Sequence[str]) -> int:
    if not count_fits([overload], len(arguments)):
        return _UNFIT
    written = _parameters(overload)
    if (overload.takes and overload.takes[1] == UNLIMITED) or not written or written[0].startswith("this "):
        return _EXACT if not written and not arguments else _MAY_FIT
    matches = (_NAME_FIRST.fullmatch(each) or _TYPE_FIRST.fullmatch(each) for each in written)
    pairs = list(zip((_plain(each[1]) if each else "" for each in matches), arguments, strict=False))
    if any(taken in _SORTS and given in _SORTS and _SORTS[taken] != _SORTS[given] for taken, given in pairs):
        return _UNFIT
    is_exact = len(written) == len(arguments) and all(taken and taken == given for taken, given in pairs)
    return _EXACT if is_exact else _MAY_FIT


def _overloads(view: CodeView, symbol: Symbol) -> list[Definition]:
    return [each for part in view.meanings.parts(symbol) for each in view.meanings.definitions(part)]


def _parameters(overload: Definition) -> list[str]:
    name = re.search(rf"\b{re.escape(overload.simple_name)}{OPENING.pattern}", overload.signature)
    return items_of(overload.signature[name.end() :], angles=True)[0] if name else []


def _has_parameters(overload: Definition, wanted: Sequence[str]) -> bool:
    """A type may be given with its package."""
    own = _parameters(overload)
    return len(own) == len(wanted) and all(
        set(_WORD.findall(re.sub(r"\b(?:\w+\.(?=\w))+", "", given))) <= set(_WORD.findall(written))
        for given, written in zip(wanted, own, strict=True)
    )


def _count(view: CodeView, name: str, use: Reference) -> int | None:
    return view.argument_counts(use.path, name).get((use.line, use.column))


def _arguments(view: CodeView, use: Reference) -> list[str] | None:
    """None if they cannot be read, as when a comma may belong to a generic type."""
    lines = view.lines(use.path)[use.line - 1 : use.line + _MOST_LINES]
    text = "\n".join(lines).encode(errors="replace")[use.column :].decode(errors="ignore")
    opening = re.match(rf"\w+{OPENING.pattern}", text)
    items, rest = items_of(text[opening.end() :], angles=False) if opening else ([], None)
    return None if rest is None or any(each.count("<") > each.count(">") for each in items) else items


def _type_of(view: CodeView, use: Reference, argument: str) -> str:
    """That of a literal, of `new Cart()`, or of a name that the function around the call declares once, above it."""
    for name, literal in _LITERALS.items():
        if literal.fullmatch(argument):
            return name
    if constructed := _CONSTRUCTED.fullmatch(argument):
        return _plain(constructed[1])
    argument = argument.strip("+-")
    around = view.index.table(use.path).around(use.line)
    if not argument.isidentifier() or not around or not around.takes or not use.path.endswith((".java", ".cs")):
        return ""
    if use.line - around.start > _MOST_LINES_ABOVE:
        return ""
    *above, own = view.lines(use.path)[around.start - 1 : use.line]
    return _declared_type("\n".join([*above, own.encode()[: use.column].decode(errors="ignore")]), argument)


def _declared_type(text: str, name: str) -> str:
    """Nothing if its block has ended, or a lambda may have a parameter of that name."""
    text = _NO_CODE.sub("''", text)
    declaring = re.finditer(rf"(\w+|[>\]?]|\.\.\.) +{name}\b(?!\s*[(.])(\s*\[)?", text)
    found = [each for each in declaring if each[1] not in _NO_TYPES]
    if len(found) != 1 or found[0][2] or re.search(rf"\b{name}\b[\w, ]*\)?\s*[-=]>", text):
        return ""
    before, after = text[: found[0].start()], text[found[0].end() :]
    if before.count("(") > before.count(")"):  # A parameter, or a loop's variable, holds in the block that follows.
        block = re.match(r"[\w\s,.]*\{", rest := items_of(after, angles=False)[1] or "")
        if block is None:
            return ""
        after = rest[block.end() :]
    depths = accumulate(1 if brace == "{" else -1 for brace in re.findall("[{}]", after))
    return "" if -1 in depths else _plain(found[0][1])


def _plain(type_name: str) -> str:
    return _SPELLINGS.get(type_name, type_name)
