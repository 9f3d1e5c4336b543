"""Writes uses and symbols in few bytes: a path once, and under it a row for each line that matters."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from sidecar.brains.index.path_rules import is_test
from sidecar.symbols.outline import short_name, span_of
from sidecar.symbols.view import CodeView
from sidecar.syntax.resolver import folder_of, name_of
from sidecar.syntax.symbols.references import Reference
from sidecar.syntax.symbols.values import Symbol
from sidecar.text import clip, one_line

_TEXT_CHARACTERS = 100
# A longer name of a class is not repeated from one row to the next.
_SHORT_OWNER = 4
_OUTSIDE = "(top)"
_SIGNATURE_BYTES = 70
# Modifiers that no caller needs, and a Go receiver, whose type is in the symbol's name.
_UNTELLING = re.compile(r"\b(?:public|private|protected|internal|final|export|pub(?:\(\w+\))?) |(?<=^func )\([^()]*\) ")
_UNNAMED = re.compile(r"<anonymous>(?:@\d+)?\.")


def brief_heading(heading: str) -> str:
    """A symbol's heading with a short signature, which would otherwise be half of a small answer."""
    place, _, signature = heading.partition("  ")
    code, equals, value = signature.partition("=")
    signature = _UNTELLING.sub("", code) + equals + value
    if len(signature.encode()) > _SIGNATURE_BYTES:
        signature = clip(signature, _SIGNATURE_BYTES)
        whole, comma, _ = signature.rpartition(", ")
        signature = f"{whole}, …" if comma else signature
    return f"{place}  {signature}"


def by_line(references: Iterable[Reference], home: str = "") -> list[Reference]:
    """One for each line, the certain if any, in reading order: the file `home`, other sources, then tests."""
    lines: dict[tuple[str, int], Reference] = {}
    for each in sorted(references, key=lambda each: (not each.certain, each.kind == "import", each.column)):
        lines.setdefault((each.path, each.line), each)
    order = {path: (path != home, is_test(path), path) for path, _ in lines}
    return sorted(lines.values(), key=lambda each: (order[each.path], each.line))


def by_file(references: Iterable[Reference]) -> Iterator[tuple[str, list[Reference]]]:
    return ((path, list(group)) for path, group in groupby(references, lambda each: each.path))


def around(view: CodeView, use: Reference) -> str:
    """The name of the definition that the use stands in, if any."""
    definition = view.index.table(use.path).around(use.line)
    return definition.name if definition else ""


def file_rows(view: CodeView, uses: Sequence[Reference], *, is_named: bool = True) -> list[str]:
    """The rows for some lines of one file. The first has its path and its import lines, unless it `is_named` above.

    A row leaves out the definition around it if that is the same as in the row before, and `.b` follows `LongName.a`.
    Before the first row, the class is the one that the file is named after. Neighbours with one text share a row.
    """
    imports = numbers_of(each for each in uses if each.kind == "import")
    rows = [uses[0].path + (f"  import {imports}" if imports else "")] if is_named or imports else []
    previous, last_text, stem = "", "", name_of(uses[0].path).partition(".")[0]
    for name, group in groupby((each for each in uses if each.kind != "import"), lambda each: around(view, each)):
        by_text: dict[str, list[Reference]] = {}
        for use in group:
            by_text.setdefault(text_of(view, use), []).append(use)
        label = _label(_UNNAMED.sub("", name), _UNNAMED.sub("", previous) or (stem if name else ""))
        for text, alike in by_text.items():
            places = f" {numbers_of(alike)}{label and ' '}{label}"
            if label and text and text == last_text:
                places = f"{rows.pop().removesuffix(f'  {text}')};{places}"
            rows.append(f"{places}{text and '  '}{text}")
            label, last_text = "", text
        previous = name
    return rows


def symbol_rows(view: CodeView, symbols: Iterable[Symbol], ending: str = "") -> list[str]:
    """A row for each file, such as `src/cart.py: Cart L12-88, Cart.add L20-30`. Names lose a shared `ending`."""
    named: dict[str, list[str]] = {}
    for symbol in symbols:
        name = symbol.name.removesuffix(ending)
        named.setdefault(symbol.path, []).append(f"{short_name(name)} {span_of(view.definition(symbol))}")
    return [f"{path}: {', '.join(names)}" for path, names in named.items()]


def shortened(path: str, beside: str) -> str:
    """A file in the same folder goes by its name, unless that would read as a file at the root."""
    return name_of(path) if folder_of(path) == folder_of(beside) else path if "/" in path else f"./{path}"


def text_of(view: CodeView, use: Reference) -> str:
    """The use's line, or of a long one the part around the name. Nothing for a caller who may not read source."""
    lines = view.lines(use.path) if view.with_source else ()
    line = lines[use.line - 1] if use.line <= len(lines) else ""
    first = len(line) - len(line.lstrip())
    if len(line) - first <= _TEXT_CHARACTERS:
        return one_line(line)
    column = len(line.encode()[: use.column].decode(errors="ignore"))
    start = max(first, min(column - _TEXT_CHARACTERS // 3, len(line) - _TEXT_CHARACTERS))
    end = start + _TEXT_CHARACTERS
    return ("…" if start > first else "") + one_line(line[start:end]) + ("…" if line[end:].strip() else "")


def _label(name: str, previous: str) -> str:
    if not name:
        return _OUTSIDE if previous else ""
    owner, _, member = name.rpartition(".")
    is_repeated = len(owner) > _SHORT_OWNER and f"{previous}.".startswith(f"{owner}.")
    return short_name(f".{member}" if is_repeated else name)


def numbers_of(uses: Iterable[Reference]) -> str:
    return ",".join(str(each.line) for each in uses)
