"""Finds credentials that only their place gives away: `curl -u admin:…`, `--password …`, `auth=("ann", "…")`."""

import re
from collections.abc import Iterator
from functools import cache

from sidecar.secrets import values

_QUOTED = r"""(?P<quote>["'])(?:{user})(?P<quoted>(?:(?!(?P=quote))\S){{1,200}}+)(?P=quote)"""
_BARE = r"""(?:{user})(?P<bare>[^\s"'`\\]{{1,200}}+)"""
_VALUE = f"(?:{_QUOTED}|{_BARE})".format(user="")
_USER_AND_VALUE = f"(?:{_QUOTED}|{_BARE})".format(user=r"""[^\s:"']{0,80}+:""")
_OTHER_OPTIONS = r"(?:[ \t]++(?:\\\r?\n|[^\s|;]{1,200}+)){0,20}?[ \t]++"

# Each starts with fixed text, which is found fastest. In these places even a plain word is a password.
_IN_COMMANDS = (
    rf"curl\b{_OTHER_OPTIONS}(?:-[a-zA-Z]{{0,4}}[uU] {{0,4}}|--(?:proxy-)?user[ =]){_USER_AND_VALUE}",
    *(rf"{program}\w{{0,8}}+\b{_OTHER_OPTIONS}-p{_VALUE}" for program in ("mysql", "mariadb")),
    rf"sshpass -p ?{_VALUE}",
    rf"redis-cli{_OTHER_OPTIONS}-a {_VALUE}",
    rf"sqlcmd{_OTHER_OPTIONS}-P ?{_VALUE}",
    rf"""uth(?<=[aA]uth)["']? ?[=:]? ?[(\[]\s{{0,40}}+["'][^\s"']{{0,80}}+["'],\s{{0,40}}+(?=["']){_VALUE}""",
)
# Here a word is as likely to be prose, as in "the --password option".
_AFTER_FLAGS = (
    rf"""--(?:[a-z]{{1,20}}+-){{0,3}}(?:pass(?:word|wd|phrase)?|secret|(?P<key>token|api-?key|(?:access|secret)-key))"""
    rf"""(?: {{1,4}}|["'], ?(?=["']))(?!-){_VALUE}""",
    *(rf"{program}{_OTHER_OPTIONS}-p {_VALUE}" for program in (" login", r"mongo(?:sh|dump|restore)?\b")),
)
_PLACES = [(re.compile(pattern), pattern in _IN_COMMANDS) for pattern in (*_IN_COMMANDS, *_AFTER_FLAGS)]
_ENDS_AN_OPTION = re.compile(r"[ \t]*(?:\r?$|\\|--?[a-zA-Z])", re.MULTILINE)
_SHORTEST_PASSWORD = 6


def credentials_in_arguments(text: str, *, is_note: bool) -> Iterator[tuple[str, int, tuple[int, int]]]:
    """The kind of each, where it is said to be, and where its value is."""
    for pattern, is_certain in _PLACES:
        for found in matches_of(pattern, text):
            value = found["quoted"] or found["bare"].rstrip(".,;:)")
            start = found.start("quoted" if found["quoted"] else "bare")
            if len(value) < _SHORTEST_PASSWORD or values.is_placeholder(found["quoted"] or found["bare"]):
                continue
            if values.is_placeholder(value) or values.is_stock(value, numbered=is_note):
                continue
            if found.groupdict().get("key"):
                if values.is_key(value):
                    yield "a key or token in an argument", start, (start, start + len(value))
            elif _is_password(value, is_certain or bool(found["quoted"] or _ENDS_AN_OPTION.match(text, found.end()))):
                yield "a password in an argument", start, (start, start + len(value))


def matches_of(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """`str.find` is several times as fast as a pattern at finding the fixed text that it starts with."""
    first = text.find(_fixed_start(pattern.pattern))
    return pattern.finditer(text, first) if first >= 0 else iter(())


@cache
def _fixed_start(pattern: str) -> str:
    return re.split(r"[^\w :/=-]|.[?*{]", pattern, maxsplit=1)[0]


def _is_password(value: str, may_be_a_word: bool) -> bool:
    """A word in capitals stands for the value in a usage line."""
    is_a_word = may_be_a_word and not value.isupper() and values.is_password(value)
    return is_a_word or values.looks_like_a_password(value)
