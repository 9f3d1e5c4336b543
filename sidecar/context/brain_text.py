"""A look-up's result as Markdown."""

from sidecar.brains.found import FoundFile, FoundFolder


def describe(found: FoundFile | FoundFolder) -> list[str]:
    return found.pieces()
