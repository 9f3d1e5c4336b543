"""Finds lost definitions and cut ranges by a file's layout, which owes nothing to the grammars.

A line that plainly starts a definition must be in one of that name. If the next line that is indented no deeper holds
only a closing brace or `end`, the definition must end there. Python's ranges come from the interpreter, where it can.
"""

import ast
import re
import warnings
from collections import Counter

from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, String
from pygments.util import ClassNotFound

_WORDS = r"(?:(?:public|private|protected|internal|static|final|abstract|sealed|partial|readonly|open|override|data) )"
_TYPE = rf"{_WORDS}*(?:class|interface|enum(?: class)?|record(?: struct| class)?|struct|trait|object) (\w+)"
_METHOD = rf"{_WORDS}+(?!class|new|record|delegate)[\w<>\[\], .?]+ (?<!operator )(\w+)\(.*(?<!;)$"
_SCRIPT = (
    r"(?:export )?(?:default )?(?:declare )?(?:abstract |async )?(?:function\*?|class|interface|enum) (\w+)(?!\$)\b"
)
_C = (
    r"(?:class|struct) (\w*[a-z]\w*)(?: final)?(?: :[^;]*|\s*\{|\n\{)$"
    r"|(?:\w+[ *&]+)+(?<!operator )(?:\w+::)*(?!(?:if|for|while|switch|catch)\b)([a-z]\w+)\([^;(){}]*\)(?: const)?\s\{$"
)
_HEADS = {
    "python": r"(?:async def|def|class) (\w+)",
    "javascript": _SCRIPT,
    "typescript": _SCRIPT,
    "go": r"(?:func(?: \([^()]*\))?|type) (?!_\b)(\w+)",
    "rust": r"(?:pub(?:\(\w+\))? )?(?:const |async |unsafe )*(?:fn|struct|enum|trait) (?:r#)?(\w+)",
    "java": f"{_TYPE}|{_METHOD}",
    "csharp": f"{_TYPE}|{_METHOD}",
    "kotlin": rf"{_TYPE}|{_WORDS}*(?:suspend |inline )*fun (\w+)\(",
    "php": rf"{_TYPE}|{_WORDS}*function (\w+)",
    "ruby": r"(?:class|module) (?:\w*::)*(\w+)|def (?:\w+\.)?+(\w+)",
    "c": _C,
    "cpp": _C,
    "swift": rf"{_WORDS}*(?:class|struct|enum|protocol|func) (?!func|var)(\w+)",
    "scala": rf"{_WORDS}*(?:case )?(?:class|trait|object|def) (\w+)\b(?<!_)",
    "dart": r"(?:abstract |final |sealed )*(?:class|enum|mixin(?! class)) (\w+)",
    "lua": r"(?:local )?function (?:\w+[.:])*(\w+) ?\(",
    "elixir": r"defmodule (?:\w+\.)*(\w+) do|defp? (?!unquote)(\w+)\(.* do$",
    "zig": r"(?:pub )?(?:inline )?fn (\w+)",
    "bash": r"(?:function )?(\w+) ?\(\)\s*\{",
}
_GOES_ON = re.compile(r"[)>\]{#*/]|where\b|rescue\b|ensure\b|else\b|\w+:|\}[):,>].*[{(,]$")
_DEAD = re.compile(r"^#\s*if 0\b.*?^#\s*e(?:ndif|lse)", re.MULTILINE | re.DOTALL)


def damage(file, spans, *, nested):
    """The first wrong definition, in words. `spans` has each name, first line and last line that Sidecar gives.

    Without `nested`, only definitions that start in the first column are looked for.
    """
    spans = list(spans)
    if file.language not in _HEADS or not any(_wrong(file, _expected(file, file.text, nested), spans)):
        return None
    return next(_wrong(file, _expected(file, _only_code(file), nested), spans), None)


def _wrong(file, expected, spans):
    by_name = {}
    for name, start, end in spans:
        by_name.setdefault(re.findall(r"\w+|$", re.split(r"[.:]", name.partition("@")[0])[-1])[0], []).append(
            (start, end)
        )
    # Overloads and redefinitions share a range, or give way to the first.
    heads = re.finditer(rf"(?m)^[ \t]*(?:{_HEADS[file.language]})", file.text)
    counts = Counter(head[head.lastindex] for head in heads)
    for name, line, last in expected:
        ends = [end for start, end in by_name.get(name, ()) if start <= line <= end]
        if name not in by_name:
            yield f"{name} on line {line} is lost"
        elif counts[name] == 1 and last and ends and last not in ends and not _may_go_on(file, name, last, ends[0]):
            yield f"{name} on line {line} ends on line {ends[0]}, not {last}"


def _may_go_on(file, name, last, end):
    """A Python block keeps the comments at its end. Any definition takes in the namesakes that follow it."""
    added = file.text.split("\n")[last:end]
    if file.language == "python":
        return added and all(line.lstrip()[:1] in ("", "#") for line in added)
    namesake = rf"\b{name}\s*[<(]" if file.language in ("c", "cpp") else rf"\b(?:const|var|namespace|type) {name}\b"
    return any(re.search(namesake, line) for line in added)


def _expected(file, text, nested):
    if file.language == "python" and (tree := _python_tree(file.text)):
        kinds = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
        return [(node.name, node.lineno, node.end_lineno) for node in tree.body if isinstance(node, kinds)]
    lines = text.split("\n")
    found = []
    row = place = 0
    for head in re.finditer(rf"(?m)^([ \t]{'*' if nested else '{0}'})(?:{_HEADS[file.language]})", text):
        row, place = row + text.count("\n", place, head.start()), head.start()
        found.append(
            (head[head.lastindex], row + 1, None if file.language == "python" else _last_line(lines, row, head[1]))
        )
    return found


def _last_line(lines, row, indent):
    if re.search(r"(?:[;}]|\bend)\s*$", lines[row]):
        return None
    for number in range(row + 1, len(lines)):
        line = lines[number].rstrip()
        if line in (f"{indent}}}", f"{indent}}};", f"{indent}end"):
            inside = "".join(lines[row : number + 1])
            return number + 1 if inside.count("{") == inside.count("}") else None
        is_deeper = line.startswith((f"{indent} ", f"{indent}\t"))
        if line and not is_deeper and (line.endswith(";") or not _GOES_ON.match(line.lstrip())):
            break
    return None


def _python_tree(text):
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except SyntaxError:
        return None


def _only_code(file):
    """Without strings and comments, as Pygments sees them. That is slow, so it is kept for files in doubt."""
    try:
        lexer = get_lexer_for_filename(re.sub(r"\.[cm]?[jt]s$", ".ts", file.path).replace(".h", ".hpp"))
    except ClassNotFound:
        return file.text
    tokens = lexer.get_tokens_unprocessed(_DEAD.sub(lambda dead: "\n" * dead[0].count("\n"), file.text))
    is_text = {True: lambda text: re.sub(r"[^\n]", " ", text), False: str}
    return "".join(
        is_text[kind in String or (kind in Comment and kind not in Comment.Preproc)](text) for _, kind, text in tokens
    )
