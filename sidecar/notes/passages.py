"""Finds the passage that each citation of a note belongs to, and recognises it in another version of the note.

A passage is the sentence with the citation, and those around it in its paragraph or list item that cite nothing
themselves. A heading, or a line that ends with a colon, also has what follows it. A field of the frontmatter stands
alone. Only the words count: not their layout, the spelling of a citation, or where a link leads.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from sidecar.notes.citations import Citation, Mention, mentions_in
from sidecar.notes.links import LINK_TARGETS
from sidecar.notes.sections import split_frontmatter
from sidecar.syntax.units import digest

_LINE = re.compile(
    r"^[ \t>]*+(?P<mark>#{1,6}(?=\s)|(?:[-*+]|\d{1,9}[.)])(?=\s)(?: \[[ xX]\])?|\||\[[^\]\n]{1,200}\]:(?= ))?"
    r"(?P<rest>.*)",
    re.MULTILINE,
)
# Bullets, emphasis and the bars of a table are left out, since formatters change them.
_WORD = re.compile(r"\0+|[^\W_]+|[^\w\s*|\\]")
_SENTENCE_END = re.compile(r"""[.!?]["')*_]*(?:\s|$)|[。！？]""")  # noqa: RUF001
_EMPTY_LINES = re.compile(r"\n(?:[ \t]*+\n)++")
_RULE = re.compile(r"[-=_*:| \t]*")
_MOST_WORDS_A_SIDE = 200
_MOST_CHARACTERS_A_SIDE = 8000
_MOST_MENTIONS = 2000


class _Gap(IntEnum):
    SENTENCE = 0
    ITEM = 1
    PARAGRAPH = 2


@dataclass
class _Sentence:
    """`first` is its first word's place, and `gap` what divides it from the one before."""

    first: int
    gap: _Gap
    leads_in: bool = False
    cites: bool = False


@dataclass
class _Words:
    words: list[str] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)
    line_starts: set[int] = field(default_factory=set)
    sentences: list[_Sentence] = field(default_factory=list)

    def key(self, place: int, before: int, after: int) -> str:
        return f"{before} {after} {digest(self.words[place - before : place + after])[:16]}"


@dataclass(frozen=True)
class Passage:
    """One citation in its passage. `key` is the same wherever these words stand around a citation."""

    mention: Mention
    key: str
    _text: _Words
    _place: int
    _edges: tuple[int, int]

    @property
    def citation(self) -> Citation:
        return self.mention.citation

    def key_within(self, extent: tuple[int, int]) -> str | None:
        """The key that it had with that extent, if no more than whole lines have been added before or after it."""
        edges = (self._place - extent[0], self._place + extent[1])
        is_whole = all(edge in self._edges or edge in self._text.line_starts for edge in edges)
        return self._text.key(self._place, *extent) if is_whole else None

    def text_in(self, prose: str) -> str:
        first, end = self._edges
        last = self._text.offsets[end - 1] + len(self._text.words[end - 1])
        return prose[self._text.offsets[first] : max(last, self.mention.end)]


def extent_of(key: str) -> tuple[int, int]:
    """How many words a passage has before its citation, and from there on."""
    before, after, _ = key.split()
    return int(before), int(after)


def passages_in(prose: str, way_to_note: str) -> list[Passage]:
    mentions = mentions_in(prose, way_to_note)
    firsts = {each.citation: each for each in reversed(mentions)}
    mentions = sorted({*mentions[:_MOST_MENTIONS], *firsts.values()}, key=lambda each: each.start)
    if not mentions:
        return []
    text, masked = _Words(), _without_targets(prose, mentions)
    frontmatter, _ = split_frontmatter(prose)
    for start, end in _regions(prose, mentions):
        _add_words(text, masked, start, end, len(frontmatter) and prose.index("\n") + len(frontmatter))
    starts = [sentence.first for sentence in text.sentences]
    places = [max(bisect_right(text.offsets, each.start) - 1, 0) for each in mentions]
    numbers = [bisect_right(starts, place) - 1 for place in places]
    for number in numbers:
        text.sentences[number].cites = True
    ranges = {number: _range_of(text, number) for number in set(numbers)}
    passages = []
    for mention, place, number in zip(mentions, places, numbers, strict=True):
        first, end = ranges[number]
        before, after = min(place - first, _MOST_WORDS_A_SIDE), min(end - place, _MOST_WORDS_A_SIDE)
        passages.append(Passage(mention, text.key(place, before, after), text, place, (place - before, place + after)))
    return passages


def _without_targets(prose: str, mentions: Sequence[Mention]) -> str:
    """Each becomes a run of NULs, which no note holds, so that all else keeps its place."""
    spans = [(each.start, each.end) for each in mentions]
    spans += [match.span(match.lastindex or 0) for match in LINK_TARGETS.finditer(prose)]
    pieces, taken = [], 0
    for start, end in sorted(spans):
        if end > taken:
            pieces += [prose[taken:start], "\0" * (end - max(start, taken))]
            taken = end
    return "".join([*pieces, prose[taken:]])


def _regions(prose: str, mentions: Sequence[Mention]) -> list[tuple[int, int]]:
    """The paragraphs with citations and those beside them, so that the rest of a long note costs next to nothing."""
    edges = [0, *(gap.end() for gap in _EMPTY_LINES.finditer(prose)), len(prose)]
    regions: list[tuple[int, int]] = []
    for mention in mentions:
        after = bisect_right(edges, mention.start)
        near = prose.rfind("\n", 0, max(mention.start - _MOST_CHARACTERS_A_SIDE, 0)) + 1
        start = max(edges[max(after - 2, 0)], near)
        end = min(edges[min(after + 1, len(edges) - 1)], mention.end + _MOST_CHARACTERS_A_SIDE)
        regions.append((regions.pop()[0] if regions and start <= regions[-1][1] else start, end))
    return regions


def _add_words(text: _Words, prose: str, first: int, last: int, frontmatter_end: int) -> None:
    gap: _Gap | None = _Gap.PARAGRAPH
    for line in _LINE.finditer(prose, first, last):
        is_heading = (line["mark"] or "").startswith("#")
        is_field = line.start() < frontmatter_end and line[0][:1].isalnum()
        if is_heading or is_field or _RULE.fullmatch(line["rest"]):
            gap = _Gap.PARAGRAPH
        elif line["mark"]:
            gap = gap or _Gap.ITEM
        text.line_starts.add(len(text.words))
        for start, end, ends_sentence in _pieces(prose, *line.span("rest")):
            words = list(_WORD.finditer(prose, start, end))
            if words and gap is not None:
                text.sentences.append(_Sentence(len(text.words), gap))
                gap = None
            if words:
                text.words += ["\0" if word[0][0] == "\0" else word[0] for word in words]
                text.offsets += [word.start() for word in words]
                text.sentences[-1].leads_in = is_heading or words[-1][0] == ":"
            if ends_sentence and gap is None:
                gap = _Gap.SENTENCE
        if is_heading:
            gap = _Gap.PARAGRAPH
    text.line_starts.add(len(text.words))


def _pieces(prose: str, start: int, end: int) -> Iterator[tuple[int, int, bool]]:
    if _RULE.fullmatch(prose, start, end):
        return
    for stop in _SENTENCE_END.finditer(prose, start, end):
        yield start, stop.end(), True
        start = stop.end()
    yield start, end, False


def _range_of(text: _Words, number: int) -> tuple[int, int]:
    """The places of the passage's first word, and of the one after its last."""
    sentences = text.sentences
    first = number
    while sentences[first].gap is _Gap.SENTENCE and not sentences[first - 1].cites:
        first -= 1
    if sentences[first].gap is _Gap.SENTENCE:  # Those belong to the citation before them.
        first = number
    end, widest = number + 1, _Gap.SENTENCE
    while end < len(sentences) and not sentences[end].cites:
        if end == number + 1 and sentences[number].leads_in:
            widest = _Gap.ITEM
        elif sentences[end].gap > widest:
            break
        end += 1
    return sentences[first].first, sentences[end].first if end < len(sentences) else len(text.words)
