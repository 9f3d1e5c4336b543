"""Turns doc comments into one short sentence. Licence headers, shebangs and directives to tools are never a doc."""

import re
from collections.abc import Iterable, Iterator, Sequence

from tree_sitter import Node

from sidecar.syntax.facts import Symbol
from sidecar.syntax.parser import Source, first_line, is_comment, last_line

SYMBOL_LIMIT = 100
FILE_LIMIT = 240

_LINE_MARK = re.compile(r"^\s*(?://+!?|#+:?|--+(?:\[=*\[)?)")
_BLOCK_ENDS = re.compile(r"\A/\*+!?|\*+/\s*\Z")
_BLOCK_MARGIN = re.compile(r"^[ \t]*\*+(?=\s|$)", re.MULTILINE)
_LEGAL_WORD = re.compile(r"copyright|\(c\)|©|spdx-|licen[sc]e|rights reserved|free software|hereby granted")
_LICENCE = re.compile(
    r"^\W*copyright\b|copyright (?:\(c\)|©|\d{4})|(?:\(c\)|©) ?\d{4}|spdx-|@license|@copyright|all rights reserved"
    r"|licen[sc]ed (?:under|to)|\b(?:mit|bsd|apache|gpl|isc|public)[\w -]{0,12} licen[sc]e|is free software"
    r"|permission is hereby granted|licen[sc]e file|^\W*licen[sc]e:|full copyright and licen[sc]e",
    re.MULTILINE,
)
_DIRECTIVE = re.compile(
    r"-\*-|(?:en)?coding[:=]|vim?:|(?:type|pylint|flake8|ruff|mypy|pyright|isort|fmt|pragma|tslint|lint|yapf): ?\S"
    r"|noqa\b|nolint\b|eslint\b|[jt]s[hl]int\b|globals? [\w$]+(?:[,:]|$)|(?:prettier|biome|deno-lint|oxlint)-"
    r"|(?:istanbul|c8|v8) ignore|go:\w|\+build\b|<reference\b|<amd-|#?(?:end)?region\b|# ?source\w*URL|CHECKSTYLE"
    r"|(?:ignore(?:_for_file)?|coverage|swiftlint|swiftformat|swift-tools-version|MARK|scalafmt|scalastyle):"
    r"|(?:TODO|FIXME|XXX)\b|noinspection\b|\$Id\b|\.\. |\[?!\["
    r"|(?:frozen_string_literal|typed|rubocop|phpcs|NOLINT\w*):|:(?:no|stop|start)doc:|clang-format o|IWYU |ReSharper "
)
_OVERVIEW_TAG = re.compile(
    r"^[@\\](?:file(?:\s+\S+\.\w+$|overview)?|overview|desc(?:ription)?|summary|brief|classdesc)\b\s*"
)
_TAG = re.compile(
    r"@\w|:\w[^:]*:(?:\s|$)|>>>|```|(?:Args|Arguments|Parameters|Returns|Raises|Yields):$"
    r"|\\(?:t?param|returns?)\b|<(?:inheritdoc|param|returns|remarks)\b"
)
_XML_SUMMARY = re.compile(r"<summary>(.*?)</summary>", re.DOTALL)
_XML_REFERENCE = re.compile(r'<(?:see|paramref|typeparamref) \w+="(?:\w:)?([^"]*)" ?/>')
_INLINE_TAG = re.compile(r"\{@(\w+)\s*([^{}]*)\}")
_HTML = re.compile(r"</?(?:p|b|i|em|strong|code|tt|a|br|cite|span|c|para|see|h\d)(?:\s[^<>]*)?/?>")
_LINK = re.compile(r"\[([^\[\]]+)\]\([^()]*\)|\[(`[^\[\]]+`)\](?:\[[^\[\]]*\])?")
_SENTENCE_END = re.compile(r"[.!?](?<!\be\.g.)(?<!\bi\.e.)(?<!\bvs.)(?<!\bcf.)(?<!\.\..)(?= [^a-z]|$)|。")


def summary(text: str, limit: int = SYMBOL_LIMIT) -> str:
    """The first sentence of the text's first paragraph, on one line and at most `limit` characters long."""
    text = text[:4000]
    if element := _XML_SUMMARY.search(text):
        text = _XML_REFERENCE.sub(r"\1", element[1])
    words = " ".join(_first_paragraph(text))
    words = _INLINE_TAG.sub(lambda tag: f"Returns {tag[2]}." if tag[1] == "return" else tag[2].lstrip("#"), words)
    words = _LINK.sub(lambda link: link[1] or link[2], _HTML.sub("", words))
    words = " ".join(words.split())
    if _is_licence(words[:limit]):
        return ""

    if end := _SENTENCE_END.search(words):
        words = words[: end.end()]
    if len(words) <= limit:
        return words
    return words[: limit - 1].rsplit(" ", 1)[0].rstrip(",;:") + "…"


def _is_licence(text: str) -> bool:
    """Nearly every doc lacks a legal word, and that is far quicker to tell."""
    text = text.lower()
    return bool(_LEGAL_WORD.search(text) and _LICENCE.search(text))


def _first_paragraph(text: str) -> Iterator[str]:
    started = False
    for raw in text.split("\n"):
        line = _OVERVIEW_TAG.sub("", raw.strip())
        if _TAG.match(line):
            if started or not line.startswith(("@module", "@packageDocumentation")):
                return
        elif any(map(str.isalnum, line)) and not _DIRECTIVE.match(line) and not (started and line.startswith("<p>")):
            yield line if started else line.lstrip("#=-* ").rstrip("#=-* ")
            started = True
        elif started:
            return


def strip_marks(comment: str) -> str:
    """A comment's words and line ends, without the marks that make it a comment."""
    if comment.startswith("/*"):
        return _BLOCK_MARGIN.sub("", _BLOCK_ENDS.sub("", comment))
    return _LINE_MARK.sub("", comment).rstrip("\n")


def comment_summary(source: Source, comments: Iterable[Node], limit: int = SYMBOL_LIMIT) -> str:
    texts = (source.text(comment) for comment in comments)
    text = "\n".join(strip_marks(text) for text in texts if not text.startswith(("#!", "# ///")))
    return "" if _is_licence(text[:400]) else summary(text, limit)


def doc_above(source: Source, siblings: Sequence[Node], index: int, limit: int = SYMBOL_LIMIT) -> str:
    """The summary of the comment that stands directly above `siblings[index]`."""
    run: list[Node] = []
    line = first_line(siblings[index])
    while index > 0 and is_comment(siblings[index - 1]):
        index -= 1
        comment = siblings[index]
        # A doc comment may keep a blank line below it, unless it is the file's own.
        reach = 2 if index > 0 and not run and source.data.startswith(b"/**", comment.start_byte) else 1
        if last_line(comment) < line - reach or not _starts_its_line(source, comment):
            break
        if source.data.startswith(b"/*", comment.start_byte):
            return comment_summary(source, [comment], limit) or comment_summary(source, reversed(run), limit)
        run.append(comment)
        line = first_line(comment)
    return comment_summary(source, reversed(run), limit) if run else ""


def header_runs(source: Source) -> list[list[Node]]:
    """The comments before the file's first code. A blank line or a block comment starts a new run."""
    runs: list[list[Node]] = []
    joins_at = 0
    for node in source.root.children:
        if node.type in ("hash_bang_line", "shebang", "php_tag"):
            continue
        if not is_comment(node):
            break
        is_block = source.data.startswith(b"/*", node.start_byte)
        if is_block or first_line(node) != joins_at:
            runs.append([])
        runs[-1].append(node)
        joins_at = 0 if is_block else last_line(node) + 1
    return runs


def file_doc(source: Source, first_definition: int = 0) -> str:
    """The first header comment that says something, unless it belongs to the definition on the line given."""
    for run in header_runs(source):
        is_attached = last_line(run[-1]) + 1 == first_definition and b"@file" not in source.data[: run[-1].end_byte]
        if not is_attached and (doc := comment_summary(source, run, FILE_LIMIT)):
            return doc
    return ""


def main_doc(source: Source, symbols: Sequence[Symbol], file_name: str) -> str:
    """The doc of the class that the file is named after, or else the file's header comment."""
    stem = file_name.partition(".")[0].replace("_", "").lower()
    named = (symbol.doc for symbol in symbols if symbol.name.lower() == stem and symbol.name[:1].isupper())
    return next(named, "") or file_doc(source, symbols[0].start if symbols else 0)


def _starts_its_line(source: Source, node: Node) -> bool:
    return not source.data[node.start_byte - node.start_point[1] : node.start_byte].strip()
