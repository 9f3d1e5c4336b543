"""Parses with the standard `ast`, from any thread and without warnings, and knows when to doubt its verdict."""

import ast
import sys
import threading
import warnings

from sidecar.syntax.faults import grammar_fault
from sidecar.syntax.language import Fault
from sidecar.syntax.masks import masking
from sidecar.syntax.parser import Source, first_line, last_line

_FILE_NAME = "<sidecar source>"

# `ast.parse` keeps its recursion depth in state that all threads share.
_LOCK = threading.Lock()

# Syntax that the grammar knows and an older interpreter rejects, with the version that brought it.
_NEWER_SYNTAX = (
    ((3, 12), "(type_alias_statement) @new"),
    ((3, 12), "(_ type_parameters: (type_parameter) @new)"),
    ((3, 12), "(string (interpolation)) @new"),
    ((3, 14), '(except_clause "," @new)'),
    ((3, 14), '(string (string_start) @start (#match? @start "[tT]")) @new'),
)
_BRACKETS = r"\[(?:[^\[\]]|\[(?:[^\[\]]|\[[^\[\]]*+\])*+\])*+\]"

# Syntax that neither of them may know.
mend = masking(
    # Type parameters with defaults.
    (rf"\b(?:def|class|type)[ \t]+\w+\[\s*+\*{{0,2}}\w+((?:[^\[\]]|{_BRACKETS})*+)\]", ""),
    (r"(?m)^[ \t]*(lazy )(?=import |from )", "pass;"),
    # `[*row for row in rows]`.
    (r"[\[(]\s*(\*)(?=[\w.]+(?:\([^()]*\))?\s+for\b)|\{\s*(\*\*?)(?=[\w.]+(?:\([^()]*\))?\s+for\b)", ""),
)


def parse(text: str) -> ast.Module | Fault | None:
    """The tree, or the syntax error, or None for a text nested too deeply to tell."""
    if "\0" in text:
        return Fault(text.count("\n", 0, text.index("\0")) + 1, "null byte")
    with _LOCK:
        # `catch_warnings` would swap the filters of every thread; this filter matches only the text parsed here.
        warnings.filterwarnings("ignore", module=_FILE_NAME)
        try:
            return ast.parse(text, _FILE_NAME)
        except SyntaxError as error:
            return Fault(error.lineno or 1, error.msg.partition(" (")[0].partition(" on line ")[0])
        except UnicodeEncodeError as error:
            return Fault(text.count("\n", 0, error.start) + 1, "invalid character")
        except (RecursionError, MemoryError, ValueError):
            return None


def judge(text: str, source: Source) -> Fault | None:
    """The interpreter's verdict, or the grammar's where the interpreter may only be too old for the text."""
    verdict = parse(text)
    if isinstance(verdict, Fault) and (mended := mend(text)) != text:
        verdict = parse(mended)
    if isinstance(verdict, ast.Module):
        return None
    if verdict is not None and ("indent" in verdict.message or not _is_newer_syntax(source, verdict.line)):
        return verdict
    return grammar_fault(source)


def _is_newer_syntax(source: Source, line: int) -> bool:
    query = " ".join(pattern for version, pattern in _NEWER_SYNTAX if sys.version_info < version)
    nodes = source.captures(query).get("new", []) if query else []
    return any(first_line(node) <= line <= last_line(node) for node in nodes)
