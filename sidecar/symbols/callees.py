"""The `Calls:` line of `read_symbol`: the longest callees with their places, and the others by name."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from sidecar.errors import SidecarError
from sidecar.symbols.listing import shortened
from sidecar.symbols.outline import short_name, span_of
from sidecar.symbols.overloads import overloads_called
from sidecar.symbols.spelling import Spelling, names_in, symbols_spelt
from sidecar.symbols.usage import likeliest
from sidecar.symbols.view import CodeView
from sidecar.syntax.resolver import name_of
from sidecar.syntax.symbols.table import CONTAINER_KINDS, Definition, Use
from sidecar.syntax.symbols.values import Symbol

_PLACES_BYTES = 270
_ROW_BYTES = 330
_FEW_LINES = 4

# Each callee's overloads that are called, by their first lines.
Callees = dict[Symbol, dict[int, Definition]]


def calls_row(view: CodeView, symbol: Symbol, printed: Sequence[tuple[str, Definition]], beside: Sequence[str]) -> str:
    """Empty if there is nothing to list. `beside` spells the symbols of the same answer, which are left out."""
    callees: Callees = {}
    for path, definition in printed:
        for callee, use in _called_by(view, path, definition):
            called = overloads_called(view, callee, path, use) or [view.definition(callee)]
            callees.setdefault(callee, {}).update({each.start: each for each in called})
    for shown in (symbol, *_spelt(view, beside, {each.simple_name for each in callees})):
        callees.pop(shown, None)

    def length(callee: Symbol) -> int:
        """A class's length says nothing of what making one does."""
        found = callees[callee].values()
        return max(_FEW_LINES + 1 if each.kind in CONTAINER_KINDS else each.end - each.line + 1 for each in found)

    ranked = sorted(callees, key=lambda each: -length(each))
    placed: set[Symbol] = set()
    for callee in ranked:
        if length(callee) > _FEW_LINES and len(_places(callees, placed | {callee}, symbol).encode()) <= _PLACES_BYTES:
            placed.add(callee)
    places = _places(callees, placed, symbol)
    rest = list(dict.fromkeys(short_name(each.simple_name) for each in ranked if each not in placed))
    row, joint = f"Calls: {places}", "; also " if places else ""
    for at, name in enumerate(rest):
        if len(f"{row}{joint}{name}".encode()) > _ROW_BYTES:
            return f"{row} and {len(rest) - at:,} more"
        row, joint = f"{row}{joint}{name}", ", "
    return row if callees else ""


def _places(callees: Callees, chosen: set[Symbol], caller: Symbol) -> str:
    """In the order of the calls, but the caller's own file comes first, with no path."""
    files: dict[str, list[str]] = {caller.path: []}
    for callee in filter(chosen.__contains__, callees):
        spans = " ".join(span_of(each) for _, each in sorted(callees[callee].items()))
        owner = callee.name.rpartition(".")[0]
        home = caller.name.rpartition(".")[0] if callee.path == caller.path else name_of(callee.path).partition(".")[0]
        name = callee.name.removeprefix(owner) if owner == home else callee.name
        files.setdefault(callee.path, []).append(f"{short_name(name)} {spans}")
    return "; ".join(
        ("" if path == caller.path else f"{shortened(path, caller.path)}: ") + ", ".join(names)
        for path, names in files.items()
        if names
    )


def _spelt(view: CodeView, spellings: Sequence[str], names: set[str]) -> Iterator[Symbol]:
    """Those that have one of the names, and that their spelling alone fits."""
    for given in spellings:
        with suppress(SidecarError):
            if names.intersection(names_in(given)[-1:]) and not (spelling := Spelling.of(given)).onward:
                meant = likeliest(view, symbols_spelt(view, spelling))
                yield from meant if len(meant) == 1 else ()


def _called_by(view: CodeView, path: str, definition: Definition) -> Iterator[tuple[Symbol, Use]]:
    """In the order of the calls. Reading a property is a call too."""
    for use, callee in view.named_in(path, definition):
        found = view.definition(callee)
        is_inside = callee.path == path and definition.start <= found.start <= definition.end
        if found.kind == "prototype":
            yield max(view.meanings.parts(callee), key=lambda part: view.definition(part).kind != "prototype"), use
        elif not is_inside and (use.kind == "call" or found.kind in ("property", "function", "method")):
            yield callee, use
