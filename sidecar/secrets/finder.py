"""Finds where the credentials in a text are: providers' tokens, private keys, and passwords by their name or place.

Its cost is linear in the text, whatever the text is.
"""

import base64
import re
from bisect import bisect
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote

from sidecar.secrets.arguments import credentials_in_arguments, matches_of
from sidecar.secrets.assignments import Assignments, Span, TextKind
from sidecar.secrets.values import is_name, is_placeholder, is_random, is_stock, is_toy

__all__ = ["Finding", "TextKind", "findings_in"]

# Each starts with fixed text, which the regex engine finds far faster than a choice between many.
# A group, where there is one, is the part to hide.
_TOKENS = tuple(
    (kind, re.compile(pattern, re.ASCII))
    for kind, pattern in (
        ("a Sidecar token", r"sidecar_[0-9a-f]{8}_[0-9a-f]{48}"),
        ("a Sidecar OAuth secret", r"sidecar_(?:at|rt|ac|cs)_[0-9a-f]{48}"),
        ("an AWS access key", r"A[KS]IA[A-Z0-9]{16}\b"),
        ("a GitHub token", r"gh[pousr]_[A-Za-z0-9]{30,}"),
        ("a GitHub token", r"github_pat_\w{40,}"),
        ("a GitLab token", r"glpat-[\w-]{20,}"),
        ("a Slack token", r"xox[abeprs]-\d[A-Za-z0-9-]{15,}"),
        ("a Slack webhook", r"hooks\.slack\.com/services/(T\w{6,}/B\w{6,}/\w{20,})"),
        ("a Discord webhook", r"discord(?:app)?\.com/api/(?:v\d+/)?webhooks/\d{15,}/([\w-]{40,})"),
        ("a Teams webhook", r"webhook\.office\.com/webhookb2/[\w@-]{1,80}/IncomingWebhook/([\w/-]{32,})"),
        ("a Groq key", r"gsk_[A-Za-z0-9]{40,}"),
        ("an Anthropic key", r"sk-ant-[\w-]{24,}"),
        ("an OpenAI key", r"sk-(?:(?:proj|svcacct|admin|or)-[\w-]{24,}|[A-Za-z0-9]{32,})"),
        ("a Stripe key", r"sk_(?:live|test)_[A-Za-z0-9]{16,}"),
        ("a Stripe webhook secret", r"whsec_[A-Za-z0-9+/]{24,}"),
        ("a Stripe key", r"rk_live_[A-Za-z0-9]{20,}"),
        ("a Google API key", r"AIza[\w-]{35,}"),
        ("a Google OAuth secret", r"GOCSPX-[\w-]{24,}"),
        ("a Hugging Face token", r"hf_[A-Za-z0-9]{32,}"),
        ("an npm token", r"npm_[A-Za-z0-9]{36,}"),
        ("a PyPI token", r"pypi-Ag[\w-]{40,}"),
        ("a SendGrid key", r"SG\.[\w-]{20,}\.[\w-]{30,}"),
        ("a Telegram bot token", r":AA(?<=\d{8}:AA)([\w-]{32,})"),
        ("an Azure storage key", r"AccountKey=([A-Za-z0-9+/]{60,}=*)"),
        ("a JSON web token", r"eyJ(?<![\w-]eyJ)[\w-]{10,2000}\.eyJ[\w-]{10,}\.[\w-]{16,}"),
        ("a bearer token", r"Bearer (?=[\w.+/=-]{0,80}\d)([\w.+/=-]{24,})"),
        ("a basic authorization", r"uthorization[\"'\]]{0,2} ?[:=,] ?[\"']?Basic ([A-Za-z0-9+/]{16,}=*)"),
    )
)
# These count only with a value that was generated. Sentry's addresses hold a key that is public.
_AFTER_THE_HEADER = r"""["'\]]{0,2} ?[:=,] ?["'`]?(?!Bearer |Basic )(?:[A-Za-z-]{2,12} )?([\w.+/=:-]{20,})"""
_GENERATED_TOKENS = (
    ("an authorization header", re.compile(f"uthorization{_AFTER_THE_HEADER}", re.ASCII)),
    ("an authorization header", re.compile(f"UTHORIZATION{_AFTER_THE_HEADER}", re.ASCII)),
    ("a token in a URL", re.compile(r"://([\w-]{20,200}+)(?::(?:x-oauth-basic|x)?)?@(?![\w.-]{0,60}sentry)", re.ASCII)),
)
_FILLER = re.compile(r"example|your[_-]|x{8}|0{8}", re.IGNORECASE)
_ENDS_A_WORD = re.compile(r"(?<!\\)[^\W_](?<!%[0-9A-F]{2})\Z")

_KEY_START = re.compile(r"---[- ]BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?[- ]----?")
# Between two lines of a key stand its headers, or the quotes and signs that join strings in code.
_KEY_LINE = re.compile(r"(?:(?!----|\.\.\.|…).){0,200}?(?<!\\)((?:[A-Za-z0-9+/]|\\/){32,}+=*+)(?!\.\.\.|…)", re.DOTALL)
_KEY_END = re.compile(r"(.{0,200}?)---[- ]END ", re.DOTALL)
_LAST_KEY_LINE = re.compile(r"""(?<!\\)[A-Za-z0-9+/]{2,}+=*+(?=\\[rn]|["'`]|[ \t]*$)""", re.MULTILINE)

_URL_PASSWORD = re.compile(r"""://([^\s/:@"'`]{0,200}):([^\s@"`]{1,200}(?:@[^\s@/"'`,]{1,40}(?=@))?)@(?=[\w\[${])""")
# What follows a colon in `http://host:8080/@me`, `file://C:/a@b` or `http://[::1]/a@b`.
_PORT_AND_PATH = re.compile(r"(?:\d*|port|[\da-f:]*\](?::\d+)?)/", re.IGNORECASE)
_THIS_MACHINE = re.compile(r"(?:localhost|127\.0\.0\.1|\[::1\])(?![\w-]|\.\w)")
_SHORTEST_IN_A_URL = 5

_FENCE = re.compile(r"^[ \t>]*+(?:`{3,}+|~{3,}+) ?(\w*)", re.MULTILINE)
_LANGUAGE_LABELS = (
    "js javascript jsx mjs cjs node ts typescript tsx coffee py python pycon python3 rb ruby go rust java"
)
_PROGRAMMING_LANGUAGES = frozenset([*_LANGUAGE_LABELS.split(), "kotlin", "php", "c", "cpp", "cs", "csharp", "swift"])


@dataclass(frozen=True, slots=True)
class Finding:
    """`start` is where its name or first line is. `spans` cover the value, and never a line's end."""

    kind: str
    start: int
    spans: tuple[Span, ...]


def findings_in(text: str, reading: TextKind = TextKind.NOTE) -> list[Finding]:
    """In the order of the text. They may overlap."""
    placed = (
        *Assignments(text, reading).credentials(),
        *credentials_in_arguments(text, is_note=reading is TextKind.NOTE),
    )
    guessed = [*_urls(text, reading), *(Finding(kind, start, (span,)) for kind, start, span in placed)]
    if guessed and reading is TextKind.NOTE:
        edges = _edges_of_examples(text)
        guessed = [
            each for each in guessed if not (bisect(edges, each.start) % 2 and is_toy(text[slice(*each.spans[0])]))
        ]
    return sorted([*_tokens(text), *_private_keys(text), *guessed], key=lambda finding: finding.start)


def _edges_of_examples(text: str) -> list[int]:
    """Where fenced program code starts and ends. A real password comes as a setting or a command."""
    edges: list[int] = []
    for fence in _FENCE.finditer(text):
        if len(edges) % 2 or fence[1].lower() in _PROGRAMMING_LANGUAGES:
            edges.append(fence.start())
    return edges


def _tokens(text: str) -> Iterator[Finding]:
    for kind, pattern in _TOKENS:
        for match in matches_of(pattern, text):
            start = match.start()
            is_inside_a_word = not pattern.groups and _ENDS_A_WORD.search(text, max(0, start - 1), start)
            if not (is_inside_a_word or _FILLER.search(match[0]) or (pattern.groups and _is_example(match[1]))):
                yield Finding(kind, start, (match.span(pattern.groups),))
    for kind, pattern in _GENERATED_TOKENS:
        for match in matches_of(pattern, text):
            if is_random(match[1]) and not is_placeholder(match[1]):
                yield Finding(kind, match.start(1), (match.span(1),))


def _is_example(value: str) -> bool:
    """Whether what follows `Bearer` or `Basic` is words, plain or in Base64."""
    with suppress(ValueError):
        user, _, password = base64.b64decode(value, validate=True).decode("ascii").partition(":")
        if password in (user, "open sesame", "opensesame") or (password and is_stock(password, numbered=True)):
            return True
    return is_name(value) or is_stock(value, numbered=True)


def _private_keys(text: str) -> Iterator[Finding]:
    for opening in _KEY_START.finditer(text):
        spans: list[Span] = []
        at = opening.end()
        while (line := _KEY_LINE.match(text, at)) and (spans or _is_key_material(line[1])):
            spans.append(line.span(1))
            at = line.end()
        if spans:
            if end := _KEY_END.match(text, at):
                spans += [rest.span() for rest in _LAST_KEY_LINE.finditer(text, at, end.end(1))]
            yield Finding("a private key", opening.start(), tuple(spans))


def _is_key_material(line: str) -> bool:
    return not (is_name(line) or _FILLER.search(line) or line.islower() or line.isupper())


def _urls(text: str, reading: TextKind) -> Iterator[Finding]:
    for match in _URL_PASSWORD.finditer(text):
        user, password = map(unquote, match.groups())
        is_stand_in = is_placeholder(match[2]) or is_stock(password, numbered=reading is TextKind.NOTE)
        if reading is TextKind.NOTE and _THIS_MACHINE.match(text, match.end()):
            is_stand_in = is_stand_in or re.fullmatch("[a-z_-]{1,12}", password) is not None
        if not (is_stand_in or password == user or len(password) < _SHORTEST_IN_A_URL or _is_path(user, password)):
            yield Finding("a password in a URL", match.start(), (match.span(2),))


def _is_path(before_colon: str, after_colon: str) -> bool:
    """A password may hold a slash, and so does `ssh://example.com:shop/cart@v1`."""
    return bool(_PORT_AND_PATH.match(after_colon) or ("." in before_colon and "/" in after_colon))
