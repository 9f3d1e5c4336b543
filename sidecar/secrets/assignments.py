"""Finds credentials that only their name gives away, as in `password = "…"` or `<apiKey>…</apiKey>`."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property

from sidecar.secrets import values

# Fixed text is found far faster than a choice, so each name has a pattern of its own.
_NAMES = tuple(
    map(
        re.compile,
        (r"pass(?:wor[dt]|wd|phrase|(?![a-z]))", "pwd", "kennwort", "密码", "secret", "token", "key(?:_base)?"),
    )
)
_KEY_OF_A_SECRET = re.compile(r"(?:api|access|secret|private|signing|encryption|auth|master|license)[ _-]?$")
_BEFORE_PASS = re.compile(r"(?:_|db|smtp|mail|admin)$")
_NOT_A_CREDENTIAL = re.compile(r"(?:public|pub|page|next|continuation|cancellation|design|primary|cache|site)[ _-]?$")
# Any other `…_KEY` is a service's, and counts if its value was generated.
_KEY_OF_A_SERVICE = re.compile(r"[a-z0-9]_$")
_KEY_OF_DATA = re.compile(r"(?:idempotency|partition|sort|object|row|foreign|routing|publishable|gpg|host|issue)_$")
# A name such as `SHOW_PASSWORD` or `ERR_BAD_PASSWORD` is about a password, and seldom holds one.
_ABOUT_ONE = re.compile(
    r"(?<![a-z])(?:show|hide|toggle|change|reset|forgot|edit|update|require|use|ask|prompt|remember|enable|allow|has|"
    r"err|error|msg|label|bad|wrong|invalid|missing|expired|weak)[ _.-]?(?:[a-z]{1,12}[ _.-]){0,2}$"
)
_SUFFIX = re.compile(r"(?:[_-][A-Za-z0-9]{1,20}+|(?<=[a-z])[A-Z][a-z]{1,19}+|V?\d{1,4}+){0,4}+")
# After the first of these a name means what it does alone, and after the second something else.
_OF_A_DEPLOYMENT = re.compile(
    r"(?:[_-]?(?:prod(?:uction)?|prd|live|stag(?:e|ing)|stg|dev|test|qa|uat|local|old|new|backup|admin|root|v?\d++))*"
)
_OF_ANOTHER_THING = re.compile(
    r"(?:id|name|file|path|dir|ur[li]|arn|ref|hash|digest|sha\d*|fingerprint|type|field|header|prefix|regex|re|pattern|"
    r"chars|alphabet|format|version|algorithm|address|endpoint|public|pub|policy|template|label|message|text)s?$|"
    r"key|token|passw"  # These are read as names themselves.
)
_OF_A_BADGE = re.compile(r"\.(?:svg|png)\?(?:\S*&)?$|/badge\?$|[?&]style=\w+&[\w-]*$")

_STRING = (
    r"""[bruBRUL@]{0,2}(?P<quote>"{3}|'{3}|\\?["'`])"""
    r"(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\n\\])){1,4000}+)(?P=quote)"
)
_TYPE = r"(?:\[\d{0,4}\]| ?:[\w&'.|?<>\[\] ]{1,40}+| string)"
_ASSIGNED = re.compile(
    rf"""\\?["'`*\]]{{0,3}}(?P<sign>(?:{_TYPE}(?=[ \t]{{0,40}}+=[\s(]{{0,40}}+\w?["']))?[ \t]{{0,40}}+"""
    r"""(?::=|=>|=(?!=)|:(?!:)|\uff1a)\*{0,2})"""
    rf"""(?:[ \t(]{{0,40}}+(?:\n[ \t]{{0,40}}+(?=\w?["'](?!.{{0,80}}["']:)))?{_STRING}"""
    r"""|[ \t]{0,40}+(?P<bare>[^\s"'`,;&]++(?:&(?![\w-]+[=;])[^\s"'`,;&]++)*+))"""
)
# In sources: a longer name, a default, an argument, a comparison, `#define` and SQL's `PASSWORD '…'`.
_NEAR_A_STRING = re.compile(
    rf"""(?P<more>\w{{0,24}}+)["']?[\])]?{_TYPE}?[ \t]{{0,40}}+"""
    rf"""(?P<sign>,(?: ?default ?=)?|\(|\|\||\?\?|or|[=!]?==?|:=?|(?<=[ \t]))[ \t]{{0,40}}+{_STRING}"""
)
_IN_XML = re.compile(
    r""">\s{0,40}(?:<!\[CDATA\[)?(?P<text>[^\s<>]{1,200}?)(?:\]\]>)?\s{0,40}</(?P<tag>[\w:.-]{1,80})>|"""
    r"""["'] {1,20}value=["'](?P<attribute>[^\s"']{1,200})["']"""
)
_COMMENT_OR_STRING = re.compile(
    r"""("{3}|'{3}|`).*?(?:\1|\Z)|/\*.*?(?:\*/|\Z)|<!--.*?(?:-->|\Z)|(?:#|//|-- )[^\n]*|"""
    r""""(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?""",
    re.DOTALL,
)
_OF_A_COMMIT = re.compile(r"\b(?:commit(?:s|ted)?|fix(?:e[sd])?|revert(?:s|ed)?|merged?|sha)\b[^\n]*\Z")
_LINE_END = re.compile(r"[ \t]*(?:$|#)", re.MULTILINE)
_GENERATED = re.compile(r"(?=(?:\D*+\d){3})[A-Za-z0-9]{20,}")
_SHORTEST_PASSWORD = 6
_SHORTEST_WORD = 8
_LONGEST_WORD = 14
_SHORTEST_KEY = 10
_SHORTEST_UNNAMED_KEY = 20
_LONG_VALUE = 64

Span = tuple[int, int]


class TextKind(Enum):
    """What a text is. A wrong guess refuses a note but only masks a value in the others, so they are read more warily.

    In `CODE`, a value without quotes is an expression unless it stands in a comment or a string.
    """

    NOTE = auto()
    PLAIN = auto()
    CODE = auto()


class Assignments:
    def __init__(self, text: str, reading: TextKind) -> None:
        self._text = text
        self._lowered = text.replace("İ", "i").lower()  # The one letter that would grow, and shift the positions.
        self._reading = reading
        self._read_to = 0

    def credentials(self) -> Iterator[tuple[str, int, Span]]:
        """The kind of each, where its name is, and where its value is."""
        for pattern in _NAMES:
            self._read_to = 0
            for name in pattern.finditer(self._lowered):
                is_password = not name[0].startswith(("key", "token"))
                if name.start() >= self._read_to and (span := self._value_of(name, is_password=is_password)):
                    yield "an assigned password" if is_password else "an assigned key or token", name.start(), span

    def _value_of(self, name: re.Match[str], *, is_password: bool) -> Span | None:
        suffix = _SUFFIX.match(self._text, name.end())
        assert suffix is not None
        assigned = _ASSIGNED.match(self._text, suffix.end())
        near = None if self._reading is TextKind.NOTE else _NEAR_A_STRING.match(self._text, name.end())
        in_xml = None if assigned else _IN_XML.match(self._text, name.end())
        if not (assigned or near or in_xml):
            return None
        if assigned and len(assigned["bare"] or "") > _LONG_VALUE:
            self._read_to = assigned.end()  # Or each name within an endless word would be read to its end.

        before = self._lowered[max(0, name.start() - 40) : name.start()]
        if _NOT_A_CREDENTIAL.search(before) or _OF_A_BADGE.search(before):
            return None
        if name[0].startswith("key"):
            is_named = bool(_KEY_OF_A_SECRET.search(before))
        else:
            is_named = name[0] != "pass" or bool(_BEFORE_PASS.search(before))

        may_be_named = is_named or (name[0] == "key" and _KEY_OF_A_SERVICE.search(before))
        if assigned and may_be_named and (span := self._assigned(name, assigned, is_password=is_password)):
            value, after = self._text[slice(*span)], suffix[0].lower()
            if _fits_its_name(value, before, after, is_named=is_named, is_password=is_password):
                return span
        if is_named and in_xml:
            return self._in_xml(in_xml, name[0], is_password=is_password)
        if near and _is_credential_nearby(near, is_password=is_password and is_named):
            return near.span("quoted")
        return None

    def _assigned(self, name: re.Match[str], assigned: re.Match[str], *, is_password: bool) -> Span | None:
        group = "quoted" if assigned["quoted"] else "bare"
        value = assigned["quoted"] or assigned["bare"].rstrip(".)]}|*:?\\").partition("</")[0].partition("\\n")[0]
        if self._is_no_credential(value, is_password=is_password) or self._cites_commit(assigned, value):
            return None
        if assigned["quoted"] and (assigned["quote"] != "`" or self._reading is TextKind.CODE):
            is_found = values.is_password(value) if is_password else values.is_key(value)
        else:
            is_setting = assigned["sign"] == "=" and self._text[name.end() - 1].isupper()
            is_found = self._is_bare_credential(assigned, value, is_password=is_password, is_setting=is_setting)
        return (assigned.start(group), assigned.start(group) + len(value)) if is_found else None

    def _is_no_credential(self, value: str, *, is_password: bool) -> bool:
        if len(value) < (_SHORTEST_PASSWORD if is_password else _SHORTEST_KEY):
            return True
        return values.is_placeholder(value) or values.is_stock(value, numbered=self._reading is TextKind.NOTE)

    def _is_bare_credential(self, assigned: re.Match[str], value: str, *, is_password: bool, is_setting: bool) -> bool:
        if not value.isascii() or " " in value or values.is_expression(value):
            return False
        if values.is_placeholder(assigned["bare"] or value) or re.fullmatch(r"\*+[A-Za-z-]+", value):
            return False
        if self._reading is TextKind.CODE and not self._is_in_comment_or_string(assigned.start()):
            return _GENERATED.fullmatch(value) is not None and values.is_random(value)
        if not is_password:
            return values.is_key(value)
        if values.is_name(value):
            return is_setting and not values.is_about_credentials(value)
        if values.has_digit_or_sign(value.rstrip("!")) or values.is_random(value):
            return True
        # A plain word with more after it is prose, as in "Password: rotated monthly".
        is_last = _LINE_END.match(self._text, assigned.end()) and value == assigned["bare"]
        is_word = value.isalpha() and not values.is_descriptive(value)
        return is_word and (is_setting or bool(is_last and value.islower() and len(value) >= _SHORTEST_WORD))

    def _in_xml(self, found: re.Match[str], name: str, *, is_password: bool) -> Span | None:
        # With another closing tag, `<password>` is a placeholder.
        if found["tag"] and not found["tag"].lower().endswith(name):
            return None
        group = "text" if found["text"] else "attribute"
        is_fit = values.is_password if is_password else values.is_key
        is_found = not self._is_no_credential(found[group], is_password=is_password) and is_fit(found[group])
        return found.span(group) if is_found else None

    def _cites_commit(self, assigned: re.Match[str], value: str) -> bool:
        """Gitea's and Django's tokens are forty hexadecimal digits too, so only the sentence tells them from a hash."""
        if assigned["sign"].strip() != ":" or not re.fullmatch("[0-9a-f]{7,40}", value):
            return False
        return _OF_A_COMMIT.search(self._lowered[max(0, assigned.start() - 100) : assigned.start()]) is not None

    def _is_in_comment_or_string(self, position: int) -> bool:
        return bisect_right(self._edges, position) % 2 == 1

    @cached_property
    def _edges(self) -> list[int]:
        """Where comments and strings start and end, near enough for any language."""
        return [edge for match in _COMMENT_OR_STRING.finditer(self._text) for edge in match.span()]


def _fits_its_name(value: str, before: str, suffix: str, *, is_named: bool, is_password: bool) -> bool:
    """The less surely the words around `password` or `key` name a credential, the more the value must look like one."""
    if _OF_ANOTHER_THING.search(suffix):
        return False
    if not is_named:
        return len(value) >= _SHORTEST_UNNAMED_KEY and values.is_random(value) and not _KEY_OF_DATA.search(before)
    if _OF_A_DEPLOYMENT.fullmatch(suffix) and not _ABOUT_ONE.search(before):
        return True
    if not is_password:
        return values.is_random(value)
    return values.looks_like_a_password(value) or (value.isalpha() and value.islower() and len(value) > _LONGEST_WORD)


def _is_credential_nearby(near: re.Match[str], *, is_password: bool) -> bool:
    """Where the name alone says little, the value must look the part."""
    value = near["quoted"]
    if len(value) < _SHORTEST_WORD or " " in value or not value.isascii() or values.is_placeholder(value):
        return False
    if is_password and not near["more"]:
        is_a_field = value.islower() and values.is_about_credentials(value)
        looks_the_part = values.is_random(value) or (re.search(r"[A-Za-z].*[\d!@#$%^]|\d[A-Za-z]", value[:80]))
        return bool(looks_the_part) and not (is_a_field or values.is_name(value) or values.is_expression(value))
    is_token = len(value) >= _SHORTEST_UNNAMED_KEY and re.fullmatch(r"[\w+/=.~-]+", value)
    return bool(is_token) and values.is_random(value)
