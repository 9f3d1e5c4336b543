"""Markdown from anyone as harmless HTML. Raw HTML stays text, no image is fetched, and a link leads to the web, to a
note or to a brain, or nowhere."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup

from sidecar.notes.citations import BARE_SYMBOL
from sidecar.notes.commonmark import new_parser
from sidecar.notes.links import WIKI_LINK, Link
from sidecar.notes.review import Leads
from sidecar.notes.sections import split_frontmatter
from sidecar.text import plain_lines
from sidecar.web.pages.urls import url

# Past this the parser would hold a thread for seconds.
_LONGEST_RENDERED = 200_000
_OUTSIDE = re.compile(r"https?://|mailto:", re.IGNORECASE)
_BARE_ADDRESS = re.compile(r"(https?://[^\s<>]*[^\s<>.,;:!?)'\"\]])")
_NO_NOTE = "There is no such note"
_NO_CODE = "There is no such code"
_BOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}


@dataclass(frozen=True)
class Heading:
    level: int
    text: str
    anchor: str


@dataclass(frozen=True)
class Rendered:
    html: Markup
    headings: Sequence[Heading] = ()
    frontmatter: str = ""


def rendered(
    text: str,
    note: str = "",
    title: str = "",
    has_brain: Callable[[str], bool] | None = None,
    leads: Leads | None = None,
) -> Rendered:
    """Links are relative to `note`. A first heading that is the `title` is left out, since the page shows that."""
    text = plain_lines(text)
    if len(text) > _LONGEST_RENDERED:
        return Rendered(Markup('<pre class="plain">{}</pre>').format(text))
    frontmatter, body = split_frontmatter(text) if note else ("", text)
    parser = _parser()
    tokens = parser.parse(body)
    if tokens and tokens[0].tag == "h1" and tokens[1].content == title:
        del tokens[:3]
    links = _Links(note, has_brain or (lambda _: False), leads)
    for place, token in enumerate(tokens):
        if alignment := token.attrs.pop("style", None):  # The CSP allows no styles in attributes.
            token.attrSet("class", str(alignment).removeprefix("text-align:"))
        if token.children:
            _tick_box(token.children[0], tokens[max(place - 2, 0)])
            token.children = list(links.made_safe(token.children))
    headings = list(_anchored(tokens)) if note else []
    html = Markup(parser.renderer.render(tokens, parser.options, {}))
    return Rendered(html, headings, frontmatter)


def anchor_of(heading: str) -> str:
    """The prefix keeps a heading from taking the id of something on the page."""
    return "h-" + re.sub(r"[^\w-]", "", heading.strip().lower().replace(" ", "-"))


class _Links:
    def __init__(self, note: str, has_brain: Callable[[str], bool], leads: Leads | None) -> None:
        self._leads = leads
        self._dead = leads.dead if leads else ()
        self._folder = posixpath.dirname(note)
        self._has_brain = has_brain

    def made_safe(self, tokens: Sequence[Token]) -> Iterator[Token]:
        is_in_a_link = False
        for token in tokens:
            if token.type == "link_open":
                is_in_a_link = True
                yield self._wiki_opening(*token.meta["wiki"]) if token.meta else self._opening(str(token.attrs["href"]))
            elif token.type == "image":
                source = str(token.attrs["src"])
                address = source if _OUTSIDE.match(source) and not is_in_a_link else None
                yield from _linked(_text(f"[Image: {token.content or 'no description'}]"), address)
            elif is_in_a_link:
                is_in_a_link = token.type != "link_close"
                yield token
            else:
                yield from self._with_links(token)

    def _with_links(self, token: Token) -> Iterator[Token]:
        if token.type == "code_inline" and token.content.strip().partition("#")[0] in self._dead:
            yield from (_dead_opening(_NO_CODE), token, Token("link_close", "a", -1))
        elif token.type == "code_inline":
            yield from _linked(token, self._brain(token.content.partition(":")[0]))
        elif token.type == "text":
            for place, piece in enumerate(_BARE_ADDRESS.split(token.content)):
                yield from _linked(_text(piece), piece) if place % 2 else self._with_dead_symbols(piece)
        else:
            yield token

    def _with_dead_symbols(self, text: str) -> Iterator[Token]:
        for piece in re.split(f"({BARE_SYMBOL.pattern})", text) if self._dead and "::" in text else [text]:
            is_dead = "::" in piece and piece in self._dead
            yield from (
                (_dead_opening(_NO_CODE), _text(piece), Token("link_close", "a", -1)) if is_dead else [_text(piece)]
            )

    def _wiki_opening(self, name: str, section: str | None) -> Token:
        if self._leads and (note := self._leads.notes.get(Link(name, is_wiki=True))):
            return _opening(url("notes/view", path=note) + (f"#{anchor_of(section)}" if section else ""))
        return (
            _dead_opening(_NO_NOTE) if name in self._dead else _opening(url("notes/named", name=name, section=section))
        )

    def _opening(self, given: str) -> Token:
        target = unquote(given.partition("#")[0])
        if target in self._dead:
            return _dead_opening(_NO_NOTE if target.lower().endswith(".md") else _NO_CODE)
        return _opening(self._address(given))

    def _address(self, given: str) -> str | None:
        if _OUTSIDE.match(given):
            return given
        path, _, section = (unquote(part) for part in given.partition("#"))
        fragment = f"#{anchor_of(section)}" if section else ""
        if not path:
            return fragment or None
        note = posixpath.normpath(posixpath.join(self._folder, path)).lstrip("/")
        if self._leads is not None:
            note = self._leads.notes.get(Link(path, is_wiki=False), "")
        if note.lower().endswith(".md") and not note.startswith(".") and ":" not in path:
            return url("notes/view", path=note) + fragment
        return self._brain(re.sub(r"^(?:\.{0,2}/)+", "", path))

    def _brain(self, path: str) -> str | None:
        return url("brains", path=path) if self._has_brain(path) else None


def _parser() -> MarkdownIt:
    parser = new_parser(html=False).enable(["table", "strikethrough"])
    parser.inline.ruler.before("link", "wiki_link", _wiki_link)
    return parser


def _wiki_link(state: StateInline, silent: bool) -> bool:
    match = WIKI_LINK.match(state.src, state.pos, state.posMax)
    if match is None:
        return False
    if not silent:
        name, section, text = match.groups()
        state.push("link_open", "a", 1).meta["wiki"] = (name.strip(), section)
        state.push("text", "", 0).content = text or name
        state.push("link_close", "a", -1)
    state.pos = match.end()
    return True


def _opening(address: str | None) -> Token:
    token = Token("link_open", "a", 1, attrs={"href": address} if address else {})
    if address and _OUTSIDE.match(address):
        token.attrSet("rel", "noopener noreferrer nofollow")
    return token


def _dead_opening(why: str) -> Token:
    return Token("link_open", "a", 1, attrs={"class": "dead", "title": why})


def _linked(token: Token, address: str | None) -> list[Token]:
    return [_opening(address), token, Token("link_close", "a", -1)] if address else [token]


def _text(content: str) -> Token:
    return Token("text", "", 0, content=content)


def _tick_box(first: Token, holder: Token) -> None:
    if holder.type == "list_item_open" and first.type == "text" and first.content[:4] in _BOXES:
        first.content = _BOXES[first.content[:4]] + first.content[4:]
        holder.attrSet("class", "ticked")


def _anchored(tokens: Sequence[Token]) -> Iterator[Heading]:
    seen: Counter[str] = Counter()
    for place, token in enumerate(tokens):
        if token.type == "heading_open":
            text = "".join(child.content for child in tokens[place + 1].children or ())
            plain = anchor_of(text)
            anchor = f"{plain}-{seen[plain]}" if seen[plain] else plain
            seen[plain] += 1
            token.attrSet("id", anchor)
            yield Heading(int(token.tag[1]), text, anchor)
