"""The structure of a note's Markdown: its title, headings and sections. Broken frontmatter is just text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from sidecar.errors import NotFound
from sidecar.text import clip, one_line, plain_lines

_FRONTMATTER = re.compile(r"---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_TITLE = re.compile(r"^title:[ \t]*([^\s>|].*)", re.MULTILINE | re.IGNORECASE)
_FENCE = re.compile(r"[ \t]*(`{3,}+(?!.*`)|~{3,})")
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(.*)")
_UNDERLINE = re.compile(r"(?:={2,}|-{2,})[ \t]*")
_LONGEST_TITLE_BYTES = 200


@dataclass(frozen=True, slots=True)
class Heading:
    level: int
    text: str
    line: int


@dataclass(frozen=True)
class Outline:
    """`prose` is the note without its fenced code."""

    title: str
    headings: tuple[Heading, ...]
    prose: str


def outline_of(path: str, text: str) -> Outline:
    text = plain_lines(text)
    frontmatter = _FRONTMATTER.match(text)
    body_start = frontmatter[0].count("\n") + 1 if frontmatter else 0
    lines = text.split("\n")
    lines = list(_unfenced(lines)) if "```" in text or "~~~" in text else lines
    headings = tuple(_headings(lines, body_start))
    named = _TITLE.search(frontmatter[1]) if frontmatter else None
    title = named[1].strip().strip("\"'") if named else next((each.text for each in headings if each.level == 1), "")
    return Outline(clip(one_line(title) or PurePosixPath(path).stem, _LONGEST_TITLE_BYTES), headings, "\n".join(lines))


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


def _words(heading: str) -> list[str]:
    return re.findall(r"\w+", heading.casefold())


def _unfenced(lines: list[str]) -> Iterator[str]:
    fence = ""
    for line in lines:
        mark = _FENCE.match(line)
        yield "" if fence or mark else line
        if mark and not fence:
            fence = mark[1]
        elif mark and mark[1].startswith(fence) and line.strip() == mark[1]:
            fence = ""


def _headings(lines: list[str], start: int) -> Iterator[Heading]:
    above = ""
    for number in range(start, len(lines)):
        line = lines[number]
        if "#" in line[:4] and (marked := _HEADING.match(line)):
            text = marked[2].strip()
            closed = text.rstrip("#")
            yield Heading(len(marked[1]), closed.rstrip() if closed.endswith(" ") else text, number)
        elif above[:1].isalnum() and _UNDERLINE.fullmatch(line):
            yield Heading(1 if line[0] == "=" else 2, above.strip(), number - 1)
        above = line
