"""Keeps credentials out of text that is about to be shared. It names the kind and the line, and never the value.

In a note, the owner passes a line by putting `PASS_MARK` on it. The mark is part of the text, so it goes wherever the
note does. It is a net for mistakes, not for someone hiding a value.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from sidecar.errors import InvalidRequest
from sidecar.secrets.finder import findings_in
from sidecar.text import plain_lines

PASS_MARK = "sidecar:allow"
HOW_TO_PASS = f"the owner can pass that line by ending it with <!-- {PASS_MARK} -->"

_MARK = re.compile(rf"(?:<!-- ?|# ?|// ?)?{PASS_MARK}(?: ?-->)?")
_ADVICE = "replace the value with a placeholder such as <secret> and say where it is kept."


@dataclass(frozen=True)
class Secret:
    kind: str
    line: int
    is_marked: bool
    value: str = field(repr=False)

    def __str__(self) -> str:
        return f"{self.kind} on line {self.line}"


def find_secret(text: str) -> Secret | None:
    """The first credential in a stored text that the owner has not passed."""
    return next((secret for secret in _secrets_in(text) if not secret.is_marked), None)


def refuse_secrets(text: str, what: str) -> None:
    """For text in which no line can be passed. `what` names it for its writer, as in "The commit message"."""
    if secret := next(_secrets_in(text), None):
        raise InvalidRequest(f"{what} holds {secret}; {_ADVICE}")


def refuse_secrets_in_note(text: str, what: str, *, earlier: str, is_owner: bool) -> None:
    """Anyone may keep a value that was passed in the `earlier` text, and only the owner may pass another."""
    found = list(_secrets_in(text))
    passed = {secret.value for secret in _secrets_in(earlier) if secret.is_marked} if found else set()
    for secret in found:
        if secret.is_marked and (is_owner or secret.value in passed):
            continue
        if secret.value in passed:
            raise InvalidRequest(f"{what} holds {secret}, which the owner has passed; keep `{PASS_MARK}` on its line.")
        raise InvalidRequest(
            f"{what} holds {secret}; {_ADVICE} If it is no secret, {HOW_TO_PASS} "
            "in the command line, the pages or an editor."
        )


def _secrets_in(text: str) -> Iterator[Secret]:
    text = plain_lines(text)
    marked: set[int] = set()
    if PASS_MARK in text:
        marked = {number for number, line in enumerate(text.split("\n"), 1) if PASS_MARK in line}
        text = _MARK.sub("", text)  # Or the mark would make a line read as prose, whoever wrote it.
    line, counted_to = 1, 0
    for finding in findings_in(text):
        line += text.count("\n", counted_to, finding.start)
        counted_to = finding.start
        yield Secret(finding.kind, line, line in marked, "".join(text[start:end] for start, end in finding.spans))
