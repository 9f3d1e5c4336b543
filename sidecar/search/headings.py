"""The sections of a Markdown or reST file. It goes by lines, since a full parse of each hit would cost too much."""

import re
from collections.abc import Iterator, Sequence

from sidecar.syntax.facts import Symbol
from sidecar.text import clip, one_line

_HEADING_BYTES = 80
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_HASHES = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_UNDERLINE = re.compile(r"(=+|-+)\s*")
_ADORNMENT = re.compile(r"""([=\-~^"'`#*+_:.])\1{2,}\s*""")

# Its line, its depth and its text.
Heading = tuple[int, int, str]


def sections_in(path: str, lines: Sequence[str]) -> tuple[Symbol, ...]:
    """Each is named by its heading, and ends before the next one that is not below it. They are in order."""
    headings = list(_in_rest(lines) if path.lower().endswith((".rst", ".txt")) else _in_markdown(lines))
    sections = []
    # For each depth, where the next heading of that depth stands.
    following = {0: len(lines) + 1}
    for line, depth, text in reversed(headings):
        end = min(start for other, start in following.items() if other <= depth) - 1
        while end > line and (not lines[end - 1].strip() or _ADORNMENT.fullmatch(lines[end - 1])):
            if lines[end - 1].startswith("```"):
                break
            end -= 1
        following[depth] = line
        sections.append(Symbol(clip(one_line(text), _HEADING_BYTES), "section", line, end))
    return tuple(reversed(sections))


def _in_markdown(lines: Sequence[str]) -> Iterator[Heading]:
    fence = ""
    front_matter = lines.index("---", 1) + 1 if lines[0] == "---" and "---" in lines[1:] else 0
    previous = ""
    for number, line in enumerate(lines[front_matter:], front_matter + 1):
        text, previous = previous, ""
        if mark := _FENCE.match(line):
            is_closing = line.strip() == mark[1] and mark[1].startswith(fence)
            fence = mark[1] if not fence else "" if is_closing else fence
        elif fence:
            continue
        elif hashes := _HASHES.match(line):
            words = hashes[2].split()
            yield number, len(hashes[1]), " ".join(words if words[-1].strip("#") else words[:-1])
        elif text and _UNDERLINE.fullmatch(line):
            yield number - 1, 1 if line[0] == "=" else 2, text
        elif not line.startswith((" ", "\t", "- ", "* ", ">", "|", "<")):
            previous = line


def _in_rest(lines: Sequence[str]) -> Iterator[Heading]:
    """A style of underline has the depth at which the file first uses it."""
    depths: dict[tuple[str, bool], int] = {}
    for number, line in enumerate(lines[1:], 1):
        if not _ADORNMENT.fullmatch(line):
            continue
        text, above = lines[number - 1], lines[number - 2] if number > 1 else ""
        has_overline = above == line
        stands_apart = has_overline or not (text[:1].isspace() or (above.strip() and not _ADORNMENT.fullmatch(above)))
        if text.strip() and stands_apart and not _ADORNMENT.fullmatch(text):
            yield number, depths.setdefault((line[0], has_overline), len(depths) + 1), text
