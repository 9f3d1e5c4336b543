"""A note's title, headings and sections, as CommonMark reads them.

A heading inside a list or a quotation begins no section, and broken frontmatter is just text.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from sidecar.errors import NotFound
from sidecar.text import clip, one_line, plain_lines

_FRONTMATTER = re.compile(r"---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_TITLE = re.compile(r"^title:[ \t]*([^\s>|].*)", re.MULTILINE | re.IGNORECASE)
_MARKED = re.compile(r"(#{1,6})[ \t](.*)")
# HTML, an underline, or a heading that is indented or has more marks. Without these and fences, the headings are just
# the marked lines, and finding them costs a tenth of parsing.
_DEPENDS_ON_CONTEXT = re.compile(r"\n(?: *+(?:<|[-=]++[ \t]*+$)| ++#|#++[^#\n]++#)", re.MULTILINE)
_INDENTED_LINK = re.compile(r"^[-*+>\d.) ]{0,12}?(?: {4}|\t)[^\n\[]*+\[", re.MULTILINE)
_LONGEST_TITLE_BYTES = 200


@dataclass(frozen=True, slots=True)
class Heading:
    level: int
    text: str
    line: int


@dataclass(frozen=True)
class Outline:
    """`prose` is the note without its fenced code, and `linking` without indented code and frontmatter either.

    Both have empty lines in the place of those.
    """

    title: str
    headings: list[Heading]
    prose: str
    linking: str


def split_frontmatter(text: str) -> tuple[str, str]:
    """The frontmatter, and the note with empty lines in its place. `text` has plain line ends."""
    found = _FRONTMATTER.match(text)
    return (found[1], "\n" * found[0].count("\n") + text[found.end() :]) if found else ("", text)


def outline_of(path: str, text: str) -> Outline:
    text = plain_lines(text)
    frontmatter, body = split_frontmatter(text)
    lines = text.split("\n")
    needs_parser = "```" in body or "~~~" in body or _DEPENDS_ON_CONTEXT.search(f"\n{body}")
    linking = body.split("\n")
    may_have_code = "[" in body and _INDENTED_LINK.search(body)
    found = _parsed(body, lines, linking) if needs_parser or may_have_code else _marked_lines(body)
    headings = [heading for heading in found if heading.text]
    named = _TITLE.search(frontmatter)
    title = named[1].strip().strip("\"'") if named else next((each.text for each in headings if each.level == 1), "")
    title = clip(one_line(title) or PurePosixPath(path).stem, _LONGEST_TITLE_BYTES)
    return Outline(title, headings, "\n".join(lines), "\n".join(linking))


def section_of(path: str, text: str, name: str) -> str:
    """A heading and all below it, up to the next heading of its rank."""
    headings = outline_of(path, text).headings
    found = next((each for each in headings if each.text.casefold() == name.strip().casefold()), None)
    found = found or next((each for each in headings if _words(each.text) == _words(name) != []), None)
    if found is None:
        known = clip(", ".join(each.text for each in headings), 1500) or "none"
        raise NotFound(f"{path} has no section `{one_line(name)}`; its headings are: {known}.")
    end = next((each.line for each in headings if each.line > found.line and each.level <= found.level), None)
    return "".join(re.split(r"(?<=\n)|(?<=\r)(?!\n)", text)[found.line : end])


def _parsed(body: str, lines: list[str], linking: list[str]) -> Iterator[Heading]:
    """It also empties those of `lines` that are fenced, and all code in `linking`."""
    from sidecar.notes.commonmark import headings_and_code  # Late: most starts index no note.

    tokens = headings_and_code(body)
    for place, token in enumerate(tokens):
        if token.map and token.type in ("fence", "code_block"):
            for emptied in (lines, linking) if token.type == "fence" else (linking,):
                emptied[slice(*token.map)] = [""] * len(range(*token.map))
        elif token.map and token.type == "heading_open":
            yield Heading(int(token.tag[1]), tokens[place + 1].content.replace("\n", " "), token.map[0])


def _marked_lines(body: str) -> Iterator[Heading]:
    for number, line in enumerate(body.split("\n")):
        if marked := _MARKED.match(line):
            yield Heading(len(marked[1]), marked[2].strip(), number)


def _words(heading: str) -> list[str]:
    return re.findall(r"\w+", heading.casefold())
