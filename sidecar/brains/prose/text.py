"""Prose: the part of a brain that a model writes. From any origin, it is made harmless and checked against the code.

A line of prose is one line, bounded in size and with no secret, that cannot open a heading, a fence or frontmatter.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from sidecar.secrets.mask import mask, without_values
from sidecar.text import clip, one_line

_PURPOSE_BYTES = 600
_REMARK_BYTES = 280
_MOST_REMARKS = 4
_BLOCK_OPENER = re.compile(r"^(?:#+\s*|[-=_*]{3,}\s*|`{3,}\s*|~{3,}\s*|[-*+>]\s+|\d+[.)]\s+|<(?=[!?/\w]))+")
_FILLER = r"(there (is|are) )?no (\w+ ){0,3}(gotchas?|conventions?|surprises?)\b.*"
_EMPTY = re.compile(rf"[\W_]*+(none|n/?a|nothing|{_FILLER})?[\W_]*+", re.IGNORECASE)
_LINE_REFERENCE = re.compile(r" ?\((?:L|lines? )\d+(?:-L?\d+)?\)")
_WORD = re.compile(r"[^\W\d][\w$]*|\$[\w$]+", re.ASCII)
_QUOTED = re.compile(r"`([^`]+)`")
_CODE_LIKE = re.compile(r"\b(?:\w*[A-Za-z0-9]_\w+|_\w+|\w*[a-z][A-Z]\w+|[A-Za-z]\w*(?=\(\)))", re.ASCII)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z`])")
# Spelt like identifiers, but words of the trade.
_PROPER_NOUN = re.compile(
    r"(java|type|ecma)script|(common|node)js|postg(resql|is)|(my|no)sql|(maria|mongo)db|graphql|git(hub|lab)|oauth"
    r"|open(api|ssl)|web(sockets?|assembly)|macos|ipv[46]|grpc|numpy|pytorch|tensorflow|fastapi|jquery|geojson"
    r"|powershell|(camel|pascal|snake_)case",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Prose:
    """`fingerprint` names the content that it was written for, and `prompts` the wording that asked for it.

    Prose read back from a brain file has no known `prompts`. `foreign` prose came from another tool or a person.
    """

    purpose: str
    gotchas: tuple[str, ...] = ()
    conventions: tuple[str, ...] = ()
    model: str = ""
    prompts: str = ""
    fingerprint: str = ""
    foreign: bool = False


def plain_line(text: str) -> str:
    return _BLOCK_OPENER.sub("", one_line(text))


def says_nothing(line: str) -> bool:
    return _EMPTY.fullmatch(line) is not None


def tidy_prose(purpose: str, gotchas: Iterable[str], conventions: Iterable[str]) -> Prose:
    purpose = clip(_tidy_line(purpose), _PURPOSE_BYTES)
    said = {purpose.lower()}
    return Prose(purpose, _tidy_remarks(gotchas, said), _tidy_remarks(conventions, said))


def without_secrets(prose: Prose, values: Sequence[str]) -> Prose:
    """For prose that was written from the unmasked source, which holds these `values`."""

    def masked(line: str) -> str:
        return mask(without_values(line, values)).text

    gotchas, conventions = (tuple(map(masked, lines)) for lines in (prose.gotchas, prose.conventions))
    return replace(prose, purpose=masked(prose.purpose), gotchas=gotchas, conventions=conventions)


def _tidy_line(text: str) -> str:
    # Line numbers are facts: the renderer adds the current ones.
    line = plain_line(_LINE_REFERENCE.sub("", one_line(mask(text).text)))
    return "" if says_nothing(line) else line


def _tidy_remarks(remarks: Iterable[str], said: set[str]) -> tuple[str, ...]:
    kept = []
    for remark in remarks:
        line = clip(_tidy_line(remark), _REMARK_BYTES)
        if line and line.lower() not in said:
            said.add(line.lower())
            kept.append(line)
    return tuple(kept[:_MOST_REMARKS])


class Vocabulary:
    """The identifiers of one file."""

    def __init__(self, path: str, text: str) -> None:
        self._words = frozenset(_WORD.findall(f"{path}\n{text}"))

    def strangers(self, line: str) -> list[str]:
        """The identifiers that `line` names and the file does not."""
        quoted = [word for span in _QUOTED.findall(line) for word in _WORD.findall(span)]
        bare = [
            word
            for word in _CODE_LIKE.findall(_QUOTED.sub(" ", line))
            if not (_PROPER_NOUN.fullmatch(word) or word.removesuffix("s") in self._words or word[0].isdigit())
        ]
        return [word for word in (*quoted, *bare) if word not in self._words]

    def ground(self, prose: Prose) -> Prose:
        """`prose` without the remarks, and the sentences of its purpose, that name an absent identifier."""
        return replace(
            prose,
            purpose=" ".join(self._grounded(_SENTENCE_END.split(prose.purpose))),
            gotchas=self._grounded(prose.gotchas),
            conventions=self._grounded(prose.conventions),
        )

    def _grounded(self, lines: Iterable[str]) -> tuple[str, ...]:
        return tuple(line for line in lines if not self.strangers(line))
