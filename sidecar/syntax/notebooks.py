"""Reads a Jupyter notebook as the text of its code cells, each line at the number that it has in the file.

Outputs and Markdown are left out. Where a file has several lines of code on one of its own, those follow one another.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from sidecar.text import plain_lines

NOTEBOOK = ".ipynb"

_SOURCE_KEY = re.compile(r'(?<!\\)"source"\s*:\s*')
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_CELL = re.compile(r"# %% cell \d+")
# The magics whose argument, or whose cell, is Python.
_RUNS_PYTHON = r"(?:time|timeit|prun|capture|debug)\b"
_TIMED = re.compile(rf"(\s*)%{_RUNS_PYTHON}(?:\s+-[nrp]\s*\d+|\s+-\w+)*\s+(?=\S)")
# It leaves the file's names in the notebook.
_RUN = re.compile(r"""(\s*)%run\s+(?:-\w\s+)*["']?(?:\.\.?/)*((?:[A-Za-z_]\w*/)*[A-Za-z_]\w*)\.(?:py|ipynb)\b""")
_FOREIGN_CELL = re.compile(rf"%%(?!{_RUNS_PYTHON})\w")
_COMMAND = re.compile(
    r"(\s*)(?:([\w, ]+=\s*)?(?:%%?[A-Za-z]|!(?!=))|\?|[\w.*]+\?\??\s*$"
    r"|(?:pip|conda|cd|ls|cat|mkdir)\s+(?!(?:if|in|is|and|or|for|not)\b)[\w~/])"
)
_STRING_OR_BRACKET = re.compile(r"""#.*|'{3}|"{3}|'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[(\[{}\])]""")


def code_cells(text: str) -> str:
    """Each cell follows a line such as `# %% cell 3`, which counts all cells from 1. Raises `ValueError`."""
    try:
        notebook = json.loads(text)
        metadata = notebook.get("metadata", {})
        language = metadata.get("kernelspec", {}).get("language") or metadata.get("language_info", {}).get("name")
        if language and not language.lower().startswith("python"):
            raise ValueError("a notebook that is not in Python")
        lines: list[str] = []
        for row, line in _placed(text, notebook["cells"]):
            lines += [*[""] * (row - len(lines)), line]
    except (json.JSONDecodeError, RecursionError, AttributeError, KeyError, TypeError):
        raise ValueError("not a notebook of format 4") from None
    # JSON can spell half a character, which no encoding can.
    return "".join(f"{line}\n" for line in lines).encode(errors="replace").decode()


def _placed(text: str, cells: list[dict[str, Any]]) -> Iterator[tuple[int, str]]:
    """Each line with the row, from 0, at which it starts in `text`."""
    keys, decoder = _SOURCE_KEY.finditer(text), json.JSONDecoder()
    counted = row = 0

    def row_of(place: int) -> int:
        nonlocal counted, row
        counted, row = place, row + text.count("\n", counted, place)
        return row

    for number, cell in enumerate(cells, 1):
        for key in keys:  # Outputs and metadata may have a key of that name too.
            source, end = decoder.raw_decode(text, key.end())
            if source == cell["source"]:
                break
        else:
            return
        if cell["cell_type"] != "code" or not source:
            continue
        yield row_of(key.start()) - isinstance(source, str), f"# %% cell {number}"
        rest, start = "", 0
        for string in _STRING.finditer(text, key.end(), end):
            start = start if rest else row_of(string.start())
            *whole, rest = plain_lines(rest + json.loads(string[0])).split("\n")
            yield from ((start, line) for line in whole)
        if rest:
            yield start, rest


def as_python(cells: str) -> str:
    """The same lines, without IPython's magics and shell commands, and without the cells' headings."""
    lines = cells.split("\n")
    is_foreign = is_continued = False
    depth, quote = 0, ""
    for row, line in enumerate(lines):
        if _CELL.fullmatch(line):
            lines[row], is_foreign, is_continued, depth, quote = "", False, False, 0, ""
        elif is_foreign or is_continued or (not quote and _FOREIGN_CELL.match(line)):
            lines[row], is_foreign, is_continued = "", not is_continued, is_continued and line.endswith("\\")
        elif depth <= 0 and not quote and (timed := _TIMED.match(line)):
            lines[row] = f"{timed[1]}0;".ljust(timed.end()) + line[timed.end() :]
        elif depth <= 0 and not quote and (run := _RUN.match(line)):
            lines[row] = f"{run[1]}from {run[2].replace('/', '.')} import *"
        elif depth <= 0 and not quote and (command := _COMMAND.match(line)):
            lines[row], is_continued = command[1] + (f"{command[2]}[]" if command[2] else "pass"), line.endswith("\\")
        for token in _STRING_OR_BRACKET.findall(lines[row]) if not quote or quote in line else ():
            if quote:
                quote = "" if quote in token else quote
            elif token in ("'''", '"""'):
                quote = token
            elif len(token) == 1:
                depth += (token in "([{") - (token in ")]}")
    return "\n".join(lines)
