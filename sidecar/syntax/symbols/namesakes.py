"""Tells definitions of one name apart by what a use wants: a type, a value, or a function for so many arguments."""

from collections.abc import Sequence
from typing import Final

from sidecar.syntax.symbols.rules import SymbolRules
from sidecar.syntax.symbols.table import CONTAINER_KINDS, VALUE_KINDS, Definition

# A number is a call's count of arguments. `(at _){` has its labels, and a brace for each closure that follows it.
Wanted = str | int

ANY: Final = ""
TYPE: Final = "type"
FUNCTION: Final = "function"
NO_FUNCTION: Final = "value"

_TYPE_NAMES = CONTAINER_KINDS | {"type"}


def kind_fits(kind: str, wanted: Wanted, rules: SymbolRules) -> bool:
    if wanted == TYPE:
        return kind in _TYPE_NAMES
    if wanted == NO_FUNCTION:
        return kind in VALUE_KINDS or kind in _TYPE_NAMES
    return wanted == ANY or not rules.has_separate_functions or kind in rules.called_kinds or kind not in VALUE_KINDS


def is_call(wanted: Wanted) -> bool:
    return isinstance(wanted, int) or wanted.startswith("(")


def count_fits(definitions: Sequence[Definition], wanted: Wanted) -> bool:
    if isinstance(wanted, str):
        return not is_call(wanted) or any(not each.takes or _labels_fit(each, wanted) for each in definitions)
    return any(each.takes is None or each.takes[0] <= wanted <= each.takes[1] for each in definitions)


def labels_of(definition: Definition) -> Sequence[str]:
    """Its parameters' labels, which end its `inputs`. `=` follows one with a default, and `*` a variadic one."""
    return definition.inputs[-1] if definition.inputs else ()


def _labels_fit(definition: Definition, wanted: str) -> bool:
    listed, _, closures = wanted[1:].partition(")")
    given, required, unused = listed.split()[::-1], 0, 0
    for label in labels_of(definition):
        if given[-1:] == [label.rstrip("=*")]:
            given.pop()
            while label.endswith("*") and given[-1:] == ["_"]:
                given.pop()
        elif given and not label.endswith(("=", "*")):
            return False
        elif not given:
            required, unused = required + (not label.endswith(("=", "*"))), unused + 1
    return not given and required <= len(closures) <= unused
