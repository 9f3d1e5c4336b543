"""Hides credentials in sources and prose. Lines keep their numbers, and code that parsed still does."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sidecar.secrets.finder import TextKind, findings_in
from sidecar.secrets.values import MASK

# Each costs a pass over the text.
_MOST_VALUES = 200
_SHORTEST_VALUE = 6


@dataclass(frozen=True, repr=False)
class Masked:
    """`values` are what was taken out of `text`, longest first."""

    text: str
    values: Sequence[str] = ()


def mask(text: str, reading: TextKind = TextKind.PLAIN) -> Masked:
    pieces: list[str] = []
    found: dict[str, None] = {}
    taken = 0
    for start, end in sorted(span for finding in findings_in(text, reading) for span in finding.spans):
        if start >= taken:
            pieces += [text[taken:start], MASK]
        taken = max(taken, end)
        if end - start >= _SHORTEST_VALUE:
            found[text[start:end]] = None
    if not pieces:
        return Masked(text)
    values = sorted(list(found)[:_MOST_VALUES], key=len, reverse=True)
    # A value may stand a second time with nothing to show what it is. A plain word may also be a name in the code.
    repeated = [value for value in values if not value.replace("_", "").isalpha() and not value.isdigit()]
    return Masked(without_values("".join([*pieces, text[taken:]]), repeated), values)


def without_values(text: str, values: Iterable[str]) -> str:
    for value in values:
        text = text.replace(value, MASK)
    return text
