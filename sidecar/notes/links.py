"""Finds a note's links, tells which note each leads to, and spells them anew after a move.

A link leads only to a note that the caller may read. One to any other is dead, just as if there were no such note.
"""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from urllib.parse import quote, unquote

from sidecar.notes.paths import space_of
from sidecar.system.paths import composed, folded

WIKI_LINK = re.compile(r"\[\[([^\[\]|#\n]{1,300}?)(?:#([^\[\]|\n]{0,200}?))?(?:\\?\|([^\[\]\n]{1,200}))?\]\]")
_TARGETS = (
    r"\[\[(?P<wiki>[^\[\]|#\n]{1,300}?)(?=(?:#[^\[\]|\n]{0,200}?)?(?:\\?\|[^\[\]\n]{1,200})?\]\])"
    r"|(?:\]\([ \t]{0,9}|^[ >]{0,9}\[(?!\^)[^\]\n]{1,200}\]:[ \t]{1,9})"
    r"(?:<(?P<angled>[^>\n]{1,600})>|(?P<plain>(?:[^\s()]|\([^\s()]{0,80}\)){1,600}))"
)
LINK_TARGETS = re.compile(_TARGETS, re.MULTILINE)
# An escape, a comment and a code span come first, so that what they hold is passed over.
_LINK = re.compile(
    r"\\[\[\]`\\]|<!--(?s:.*?)(?:-->|\Z)|(?P<ticks>`++)(?:(?:[^\n]|\n(?![ \t]*\n)){1,2000}?(?<!`)(?P=ticks)(?!`))?"
    rf"|{_TARGETS}",
    re.MULTILINE,
)
_MARK = re.compile(r"[\\<`\[\]]")
_OUTSIDE = re.compile(r"[A-Za-z][\w+.-]*:|//")
_ATTACHMENT = re.compile(r"\.(?:png|jpe?g|gif|svg|webp|avif|bmp|pdf|mp[34]|mov|webm|wav|canvas|base)$", re.IGNORECASE)
_UNSAFE = re.compile(r"[\s()<>%#:]")
# Folders above the notes' own, for links that lead out of it.
_ABOVE = "/" + "\1/" * 200


@dataclass(frozen=True, slots=True)
class Link:
    """`target` is a wiki link's name, or the path of another link, without the section."""

    target: str
    is_wiki: bool

    @property
    def key(self) -> str:
        return name_key(self.target)

    @property
    def is_to_note(self) -> bool:
        return not _ATTACHMENT.search(self.target) if self.is_wiki else self.target.lower().endswith(".md")

    def leaves_notes(self, note: str) -> bool:
        return not self.is_wiki and posixpath.normpath(posixpath.join(note, "..", self.target)).startswith("../")

    def __str__(self) -> str:
        return f"[[{self.target}]]" if self.is_wiki else self.target


@dataclass(frozen=True, slots=True)
class PlacedLink:
    """`start` and `end` are those of the target in the text."""

    link: Link
    start: int
    end: int
    is_angled: bool = False

    def spelt(self, target: str) -> str:
        if self.link.is_wiki:
            return target
        return _UNSAFE.sub(lambda each: each[0] if self.is_angled and each[0] in " ()" else quote(each[0]), target)


def links_in(text: str) -> Iterator[PlacedLink]:
    """`text` is an outline's `linking`."""
    if "[[" not in text and "](" not in text and "]:" not in text:
        return
    for match in _matches(text):
        if match.lastgroup == "wiki" and (name := match["wiki"].strip()):
            start = match.start("wiki") + match["wiki"].index(name)
            yield PlacedLink(Link(name, is_wiki=True), start, start + len(name))
        elif match.lastgroup in ("angled", "plain"):
            path, start = match[match.lastgroup].partition("#")[0], match.start(match.lastgroup)
            if path and not _OUTSIDE.match(path):
                link = Link(unquote(path), is_wiki=False)
                yield PlacedLink(link, start, start + len(path), match.lastgroup == "angled")


def _matches(text: str) -> Iterator[re.Match[str]]:
    """As `finditer`, but several times as fast, since it leaps over the text in which nothing can begin."""
    place = 0
    while mark := _MARK.search(text, place):
        line = text.rfind("\n", max(mark.start() - 10, place), mark.start()) + 1
        match = _LINK.match(text, line or place) or _LINK.match(text, mark.start())
        place = match.end() if match else mark.end()
        if match:
            yield match


def name_key(name: str) -> str:
    """What a link has in common with the path or the title of each note that it may lead to."""
    return _plain_name(name).rpartition("/")[2].strip()


def _plain_name(name: str) -> str:
    return " ".join(folded(name).replace("`", "").replace("\u2019", "'").split()).removesuffix(".md")


class _Namesakes:
    def __init__(self, notes: Iterable[tuple[str, str]]) -> None:
        self.by_spelling: dict[str, list[str]] = {}
        self.by_path: dict[str, list[str]] = {}
        self.by_ending: dict[str, list[str]] = {}
        self.by_title: dict[str, list[str]] = {}
        for path, title in notes:
            names = _plain_name(path).split("/")
            self.by_spelling.setdefault(composed(path), []).append(path)
            self.by_path.setdefault("/".join(names), []).append(path)
            self.by_title.setdefault(_plain_name(title), []).append(path)
            for depth in range(len(names)):
                self.by_ending.setdefault("/".join(names[depth:]), []).append(path)


class LinkTargets:
    """`named` gives the path and the title of each note that the caller may read, and that has this `name_key`."""

    def __init__(self, named: Callable[[str], Iterable[tuple[str, str]]]) -> None:
        self._namesakes = cache(lambda key: _Namesakes(named(key)))

    def of(self, note: str, link: Link) -> str | None:
        """A path counts from the note's folder, then from the top. A wiki link may also be a path's end or a title."""
        namesakes, folder = self._namesakes(link.key), posixpath.dirname(note)
        paths = [posixpath.normpath(posixpath.join(base, link.target)).lstrip("/") for base in (folder, "")]
        if link.is_wiki:
            name = _plain_name(link.target)
            choices = [namesakes.by_path.get(_plain_name(path)) for path in paths]
            choices += [namesakes.by_ending.get(name), namesakes.by_title.get(name)]
        else:
            choices = [namesakes.by_spelling.get(composed(path)) for path in paths]
        found = next(filter(None, choices), [])
        return min(
            found, key=lambda path: (path not in paths, space_of(path) != space_of(note), len(path), path), default=None
        )

    def spelling(self, note: str, link: Link, wanted: str) -> str | None:
        """A target that leads from `note` to `wanted`, in the manner of `link`. None if a wiki link cannot name it."""
        if not link.is_wiki:
            return f"/{wanted}" if link.target.startswith("/") else _relative(wanted, note, like=link.target)
        path = wanted if link.target.lower().endswith(".md") else wanted[:-3]
        names = [path, f"/{path}"] if "/" in link.target else [posixpath.basename(path), path, f"/{path}"]
        usable = (name for name in names if WIKI_LINK.fullmatch(f"[[{name}]]") and not {"#", "|"} & set(name))
        return next((name for name in usable if self.of(note, Link(name, is_wiki=True)) == wanted), None)


def from_new_place(target: str, old_note: str, new_note: str) -> str:
    """The relative `target`, as it must be spelt after its note has moved."""
    ending = "/" if target.endswith("/") else ""
    return _relative(posixpath.join(posixpath.dirname(old_note), target), new_note, like=target) + ending


def _relative(path: str, note: str, *, like: str) -> str:
    way = posixpath.relpath(_ABOVE + path, _ABOVE + posixpath.dirname(note))
    return f"./{way}" if like.startswith("./") and not way.startswith("../") else way
