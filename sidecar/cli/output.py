"""Everything that reaches the terminal. Text is always data: it is never markup, and cannot steer the screen.

Rich is imported where it is used, since a command that only passes text on to a pipe needs none of it.
"""

import json
import os
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING

from sidecar.api.codec import to_json
from sidecar.client.socket import OnProgress
from sidecar.text import plain_lines, printable

if TYPE_CHECKING:
    from rich.console import Console

_SECONDS_BETWEEN_PLAIN_LINES = 2
_GAP = "  "
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def print_styled(*pieces: tuple[str, str], stderr: bool = False) -> None:
    """One line, of printable texts that each have a style or none."""
    stream = sys.stderr if stderr else sys.stdout
    if not stream.isatty() and "FORCE_COLOR" not in os.environ:
        print("".join(text for text, _ in pieces), file=stream, flush=True)
        return

    from rich.text import Text

    console(stderr=stderr).print(Text.assemble(*pieces), soft_wrap=True)


def say(message: str, style: str = "", *, stderr: bool = False) -> None:
    print_styled((printable(message), style), stderr=stderr)


def warn(message: str) -> None:
    print_styled(("! ", "bold yellow"), (printable(message), ""))


def print_json(value: object, *, compact: bool = False) -> None:
    print(json.dumps(to_json(value), indent=None if compact else 2), flush=True)


def duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"


@contextmanager
def progress(*, in_bytes: bool = False) -> Iterator[OnProgress]:
    """Shows long work on standard error: as a bar on a terminal, and as plain lines in a pipe."""
    if not sys.stderr.isatty():
        yield _plain_lines()
        return

    from rich.progress import BarColumn, DownloadColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    count = DownloadColumn() if in_bytes else MofNCompleteColumn()
    columns = (BarColumn(), count, TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    with Progress(*columns, console=console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None, visible=False)

        def update(message: str, done: int, total: int) -> None:
            bar.update(task, description=printable(message), completed=done, total=total or None, visible=True)

        yield update


def _plain_lines() -> OnProgress:
    last_time = time.monotonic()
    last_line = ""

    def update(message: str, done: int, total: int) -> None:
        nonlocal last_time, last_line
        line = f"{message}: {done:,} of {total:,}" if total else message
        if line != last_line and time.monotonic() - last_time >= _SECONDS_BETWEEN_PLAIN_LINES:
            last_time, last_line = time.monotonic(), line
            say(line, stderr=True)

    return update


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], *, empty: str) -> None:
    """`empty` is said instead if there are no rows. A cell may be None, a bool, a list or anything with a `str`."""
    cells = [[_cell(value) for value in row] for row in rows]
    if not cells:
        say(empty)
        return
    titles = [heading.upper() for heading in headings]
    widths = [max(map(_width, column)) for column in zip(titles, *cells, strict=True)]
    screen = console()
    room = screen.width - len(_GAP) * (len(widths) - 1)
    if screen.is_terminal and sum(widths) > room:
        _print_folded(titles, cells, _narrowed(widths, [titles, *cells], room))
        return
    say(_line(titles, widths), "cyan")
    print_styled(("\n".join(_line(row, widths) for row in cells), ""))


def print_fields(fields: Mapping[str, object]) -> None:
    """One thing in detail: a line for each name and its value."""
    width = max(map(_width, fields))
    for name, value in fields.items():
        print_styled((printable(name).ljust(width) + _GAP, "cyan"), (_cell(value), ""))


def local_time(moment: float | str | None) -> str | None:
    """Seconds since the epoch, or an ISO time, on this machine's clock."""
    if moment is None:
        return None
    parsed = datetime.fromisoformat(moment) if isinstance(moment, str) else datetime.fromtimestamp(moment)
    return f"{parsed.astimezone():%Y-%m-%d %H:%M:%S}"


def _width(text: str) -> int:
    from rich.cells import cell_len

    return cell_len(text)


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        value = ", ".join(map(str, value))
    return "-" if value is None or value == "" else printable(str(value))


def _line(cells: Sequence[str], widths: Sequence[int]) -> str:
    return _GAP.join(cell + " " * (width - _width(cell)) for cell, width in zip(cells, widths, strict=True)).rstrip()


def _narrowed(widths: Sequence[int], rows: Sequence[Sequence[str]], room: int) -> list[int]:
    """Text folds between words first. An id or a path, which people copy, is broken only if nothing else will do."""
    words = [max(map(_width, " ".join(column).split())) for column in zip(*rows, strict=True)]
    narrowed = [min(width, max(room, 1)) for width in widths]
    while sum(narrowed) > max(room, len(narrowed)):
        spare = [width - word for width, word in zip(narrowed, words, strict=True)]
        narrowed[spare.index(max(spare)) if max(spare) > 0 else narrowed.index(max(narrowed))] -= 1
    return narrowed


def _print_folded(titles: Sequence[str], cells: Sequence[Sequence[str]], widths: Sequence[int]) -> None:
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(title, width=width, overflow="fold") for title, width in zip(titles, widths, strict=True))
    table = Table(*columns, box=None, pad_edge=False, header_style="cyan")
    for row in cells:
        table.add_row(*map(Text, row))
    console().print(table)


def print_note(content: str) -> None:
    if not sys.stdout.isatty():
        sys.stdout.buffer.write(content.encode())
        return

    from rich.syntax import Syntax

    console().print(Syntax("\n".join(_safe_lines(content)), "markdown", theme="ansi_dark", word_wrap=True))


def print_lines(text: str) -> None:
    """Plain text, with its tabs and without wrapping."""
    sys.stdout.buffer.write("".join(f"{line}\n" for line in _safe_lines(text)).encode())
    sys.stdout.flush()


def print_diff(diff: str, *, stderr: bool = False) -> None:
    """All of it: a person decides on what they see here."""
    from rich.text import Text

    lines = (Text(line, _DIFF_STYLES.get(line[:1], "")) for line in _safe_lines(diff or "No difference."))
    console(stderr=stderr).print(Text("\n").join(lines), soft_wrap=True)


def _safe_lines(text: str) -> list[str]:
    return ["\t".join(map(printable, line.split("\t"))) for line in plain_lines(text).removesuffix("\n").split("\n")]
