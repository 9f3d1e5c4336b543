"""Finds the symbols that a caller's `path::Class.method`, or bare or dotted name, may mean."""

from sidecar.errors import NotFound
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.values import Symbol


def symbols_spelt(meanings: Meanings, given: str) -> list[Symbol]:
    """Raises `NotFound` if there is none."""
    path, _, name = given.rpartition("::")
    found = [each for each in meanings.named(name.rpartition(".")[2]) if path in ("", each.path)]
    found = [each for each in found if each.name == name] or [each for each in found if each.name.endswith(f".{name}")]
    if not found:
        raise NotFound(f"No definition is named `{given}`.")
    return found
