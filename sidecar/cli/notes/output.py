"""Prints notes and diffs. On a terminal their control characters are spelt out; a pipe gets a note as it is."""

import sys

from rich.text import Text

from sidecar.cli.output import console
from sidecar.text import plain_lines, printable

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def print_note(content: str) -> None:
    if not sys.stdout.isatty():
        sys.stdout.buffer.write(content.encode())
        return

    from rich.syntax import Syntax

    console().print(Syntax("\n".join(_safe_lines(content)), "markdown", theme="ansi_dark", word_wrap=True))


def print_diff(diff: str) -> None:
    """All of it: a person decides on what they see here."""
    lines = (Text(line, _DIFF_STYLES.get(line[:1], "")) for line in _safe_lines(diff or "No difference."))
    console().print(Text("\n").join(lines), soft_wrap=True)


def _safe_lines(text: str) -> list[str]:
    return ["\t".join(map(printable, line.split("\t"))) for line in plain_lines(text).removesuffix("\n").split("\n")]
