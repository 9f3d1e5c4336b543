"""What may be written in a task or a claim: text of a bounded size that any database can store, and no secret."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from sidecar.api.task_values import TaskDraft
from sidecar.claims.leases import TOKEN_PREFIX
from sidecar.errors import InvalidRequest
from sidecar.secrets import refuse_secrets
from sidecar.text import one_line, plain_lines

LONGEST_TEXT = 64_000
LONGEST_NOTE = 4_000
_LONGEST_TITLE = 300
_LONGEST_WORD = 64
_MOST_WORDS = 20
_MOST_DEPENDENCIES = 200
_MOST_REFS = 50
_LONGEST_REFS_BYTES = 5_000

_CLAIM_TOKEN = re.compile(rf"{TOKEN_PREFIX}[0-9a-f]{{32}}")

D = TypeVar("D", bound=TaskDraft)


def checked_text(text: str, name: str, longest: int = LONGEST_NOTE) -> str:
    if len(text) > longest:
        raise InvalidRequest(
            f"`{name}` has {len(text):,} characters, over the limit of {longest:,}; shorten it, or point to a note."
        )
    text = plain_lines(text).replace("\0", "").encode(errors="replace").decode()
    refuse_secrets(text, f"`{name}`")
    if _CLAIM_TOKEN.search(text):
        raise InvalidRequest(f"`{name}` holds a claim token, which others could read there; leave it out.")
    return text


def checked_line(text: str, name: str, longest: int) -> str:
    return one_line(checked_text(text, name, longest))


def checked_refs(refs: Iterable[str]) -> tuple[str, ...]:
    checked = _checked_list(refs, "result_refs", _MOST_REFS, _LONGEST_REFS_BYTES)
    if len("".join(checked).encode()) > _LONGEST_REFS_BYTES:
        raise InvalidRequest(f"`result_refs` is over {_LONGEST_REFS_BYTES:,} bytes; list the rest in `result`.")
    return checked


def task_id_in(given: str) -> str:
    return one_line(given[:_LONGEST_WORD]).lower()


def checked_draft(draft: D, longest_key: int) -> D:
    title = checked_line(draft.title, "title", _LONGEST_TITLE)
    if not title:
        raise InvalidRequest("The title is empty; say in a line what is to be done.")
    if len(draft.dependencies) > _MOST_DEPENDENCIES:
        raise InvalidRequest(f"A task has at most {_MOST_DEPENDENCIES} dependencies; group them under other tasks.")
    return replace(
        draft,
        title=title,
        description=checked_text(draft.description, "description", LONGEST_TEXT),
        dependencies=tuple(sorted({task_id_in(each) for each in draft.dependencies})),
        target_ref=checked_line(draft.target_ref or "", "target_ref", longest_key) or None,
        tags=_checked_list(draft.tags, "tags"),
        preferred_agent=checked_line(draft.preferred_agent or "", "preferred_agent", _LONGEST_WORD) or None,
        required_capabilities=_checked_list(draft.required_capabilities, "required_capabilities"),
    )


def _checked_list(
    items: Iterable[str], name: str, most: int = _MOST_WORDS, longest: int = _LONGEST_WORD
) -> tuple[str, ...]:
    distinct = dict.fromkeys(items)
    if len(distinct) > most:
        raise InvalidRequest(f"`{name}` has {len(distinct):,} items, over the limit of {most}; give fewer.")
    return tuple(filter(None, (checked_line(item, name, longest) for item in distinct)))
