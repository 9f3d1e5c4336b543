"""Spares a file's new symbol table, which is the dearest step, where only the bodies of functions were edited."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from sidecar.brains.index.entry import Entry
from sidecar.impact.files import FilePair
from sidecar.impact.parameters import without_layout
from sidecar.impact.versions import TEST, Version
from sidecar.syntax.symbols.table import Definition, Use, Uses

_FUNCTIONS = frozenset({"function", "method", "constructor"})
_MOST_LINES_MATCHED = 1500


class Hunk(NamedTuple):
    """The old lines after `kept`, up to `end`, have become `written`."""

    kept: int
    end: int
    written: Sequence[str]


def body_edits(pair: FilePair) -> list[Hunk] | None:
    """The differences, if all plainly lie inside functions' bodies. It does not parse the new side."""
    old, new = pair.old, pair.new
    if old is None or new is None or old.source is new.source:
        return None
    hunks = _hunks(old.lines, new.lines)
    return hunks if hunks and all(_is_in_a_body(old, hunk) for hunk in hunks) else None


def _hunks(old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    kept = _shared_length(old, new)
    kept_at_end = _shared_length(old[kept:][::-1], new[kept:][::-1])
    old, new = old[kept : len(old) - kept_at_end], new[kept : len(new) - kept_at_end]
    steps = SequenceMatcher(None, old, new).get_opcodes() if len(old) + len(new) <= 2 * _MOST_LINES_MATCHED else ()
    return [Hunk(kept + a, kept + b, new[c:d]) for step, a, b, c, d in steps if step != "equal"]


def _shared_length(one: Sequence[str], other: Sequence[str]) -> int:
    return sum(1 for _ in takewhile(bool, map(eq, one, other)))


def _is_in_a_body(old: Version, hunk: Hunk) -> bool:
    kept, end, written = hunk
    definitions = old.table.definitions
    function = next((each for each in definitions if each.line <= kept <= end <= each.end and _has_body(each)), None)
    if function is None or any(kept < each.line <= end or each.kind == TEST for each in definitions):
        return False
    head = old.lines[function.line - 1]
    indent = head[: len(head) - len(head.lstrip())]
    # The first line of the body, or the mark that opens it, must follow the whole signature.
    before = without_layout("".join(old.lines[function.start - 1 : kept]))[:-1]
    is_indented = all(line.startswith((f"{indent} ", f"{indent}\t")) for line in written if line.strip())
    return is_indented and without_layout(function.signature) in before


def _has_body(definition: Definition) -> bool:
    """Outside Python, what follows a property's name may declare its accessors."""
    return definition.kind in _FUNCTIONS or (definition.kind == "property" and definition.signature.startswith("def "))


def _moved(line: int, hunks: Sequence[Hunk], *, is_last: bool = False) -> int:
    return line + sum(len(written) - (end - kept) for kept, end, written in hunks if end < line + is_last)


@dataclass(frozen=True, slots=True)
class _MovedUses(Uses):
    hunks: Sequence[Hunk] = ()

    def named(self, name: str, kinds: Collection[str] = ()) -> list[Use]:
        hunks, uses = self.hunks, Uses.named(self, name, kinds)
        left = (use for use in uses if not any(kept < use.line <= end for kept, end, _ in hunks))
        return [use._replace(line=_moved(use.line, hunks)) for use in left]


class EditedBodies(Version):
    """A new version whose table is the old one's with its lines moved. `uses` are its real ones, and take a parse."""

    def __init__(self, old: Version, new: Version, hunks: Sequence[Hunk]) -> None:
        super().__init__(new.source, new._store)
        self._old = old
        self._hunks = hunks
        self.table = replace(old.table, definitions=list(map(self._placed, old.table.definitions)))

    @property
    def uses_outside_the_edits(self) -> Uses:
        """Only by name."""
        return _MovedUses(self._old.uses.text, self._hunks)

    def _placed(self, definition: Definition) -> Definition:
        if definition.end < self._hunks[0].kept:
            return definition
        start, line = (_moved(each, self._hunks) for each in (definition.start, definition.line))
        return definition._replace(start=start, line=line, end=_moved(definition.end, self._hunks, is_last=True))


def without_parsing(pair: FilePair, entry: Entry | None) -> FilePair:
    """The pair, with a new side that needs no table of its own if that can be had."""
    if pair.old and pair.new and (hunks := body_edits(pair)) and pair.new.parses(entry):
        return FilePair(pair.old, EditedBodies(pair.old, pair.new, hunks))
    return pair
