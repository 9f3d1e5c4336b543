"""Writes an item as a message that fits Telegram's limit, and reads a person's press or reply. It is pure.

What others wrote stands only inside `code` and `pre`, where Telegram makes no links, mentions or commands of it, and
where it cannot pass for Sidecar's own words. Invisible characters are spelt out. A cut message says so.
"""

import html
from contextlib import suppress
from dataclasses import dataclass

import regex

from sidecar.api.inbox import DecisionOutcome, Detail, Ending, ItemKind, Verdict
from sidecar.telegram.api import Buttons, Json
from sidecar.text import plain_lines

SEND_ALL = "all"
SETUP_PREFIX = "sidecar-"
# Telegram allows 4,096 characters, which are counted here in UTF-16, as its entities are. The rest is for Sidecar's
# own words and the outcome.
_ROOM = 3100
_LONGEST_FIELD = 140
_LONGEST_REASON = 250
_UNSEEN = regex.compile(
    r"[[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]--[\n\t\u200c\u200d\ufe0e\ufe0f]]"
    r"|[\u200c\u200d\ufe0e\ufe0f]{3,}",
    regex.VERSION1,
)
_HEADINGS = {
    ItemKind.PROPOSAL: "A change to a note is proposed",
    ItemKind.REVIEW: "Finished work waits for review",
    ItemKind.APPROVAL: "A task waits for approval",
}
_ENDINGS = {
    Ending.APPROVED: "✅ <b>Approved</b> by {by}",
    Ending.REJECTED: "❌ <b>Rejected</b> by {by}",
    Ending.REWORKED: "🔁 <b>Sent back</b> by {by}",
    Ending.CHANGED: "✏️ <b>Changed</b> by {by}; a newer message takes this one's place",
    Ending.WITHDRAWN: "🚫 <b>Withdrawn</b> by {by}",
}
_NO_LONGER_HERE = "🚫 <b>This can no longer be decided here</b>, since the settings or the rights have changed."
_ONLY_PART = "⚠️ <b>This shows only part: {left_out:,} more characters are left out.</b>"


@dataclass(frozen=True)
class Press:
    """`message_id` is that of the message with the buttons. A reply has no `query_id`, and may give a `reason`."""

    action: str
    key: str
    user_id: int
    chat_id: int
    message_id: int
    query_id: str | None = None
    reason: str = ""


def button_data(action: str, key: str) -> str:
    return f"{action}:{key}"


def press_in(update: Json) -> Press | None:
    with suppress(KeyError, IndexError, TypeError, ValueError, AttributeError):
        if query := update.get("callback_query"):
            action, key = _read_data(query["data"])
            return Press(action, key, query["from"]["id"], *_place_of(query["message"]), query["id"])
        reply = update["message"]
        notice = reply["reply_to_message"]
        _, key = _read_data(notice["reply_markup"]["inline_keyboard"][0][0]["callback_data"])
        word, *rest = reply["text"].split(maxsplit=1)
        # Only a command counts, so that "approve? not yet" decides nothing.
        action = word[1:].partition("@")[0].lower() if word.startswith("/") else ""
        return Press(action, key, reply["from"]["id"], *_place_of(notice), reason="".join(rest))
    return None


def setup_code_in(update: Json) -> str | None:
    """The code of `sidecar telegram setup`, which its link makes the person send as `/start CODE`."""
    with suppress(KeyError, TypeError, ValueError, AttributeError):
        command, code = update["message"]["text"].split()
        if command.partition("@")[0] == "/start" and code.startswith(SETUP_PREFIX):
            return str(code)
    return None


def _read_data(data: str) -> tuple[str, str]:
    action, key = data.split(":")
    return action, bytes.fromhex(key).hex()


def _place_of(message: Json) -> tuple[int, int]:
    return message["chat"]["id"], message["message_id"]


@dataclass(frozen=True)
class Message:
    html: str
    kind: ItemKind
    is_partial: bool

    def buttons(self, key: str) -> Buttons:
        verdicts: dict[str, str] = {Verdict.APPROVE: "Approve, partly unseen" if self.is_partial else "Approve"}
        verdicts[Verdict.REJECT] = "Reject"
        if self.kind is ItemKind.REVIEW:
            verdicts[Verdict.REWORK] = "Send back"
        rows = [verdicts, *([{SEND_ALL: "Send it all as a file"}] if self.is_partial else [])]
        return [[(label, button_data(action, key)) for action, label in row.items()] for row in rows]


def message_for(detail: Detail, repository: str) -> Message:
    lines = [f"<b>{_HEADINGS[detail.item.kind]}</b> in {code(repository)}"]
    room, left_out = _ROOM, 0
    for label, value in _fields(detail):
        shown, cut = _excerpt(" ".join(value.split()), 3 * _LONGEST_FIELD if label == "Title" else _LONGEST_FIELD)
        lines.append(f"{label}: <code>{html.escape(shown)}</code>")
        room, left_out = room - _length(shown), left_out + cut
    texts = _texts(detail)
    blocks = {}
    # The shortest come first, so that what they leave of their share goes to the longer ones.
    for number, label in enumerate(sorted(texts, key=lambda label: len(texts[label]))):
        shown, cut = _excerpt(texts[label], room // (len(texts) - number))
        blocks[label] = f"\n<b>{label}</b>\n<pre>{html.escape(shown)}</pre>"
        room, left_out = room - _length(shown), left_out + cut
    lines += [blocks[label] for label in texts]
    lines += ["", _ONLY_PART.format(left_out=left_out)] if left_out else []
    return Message("\n".join(lines), detail.item.kind, is_partial=left_out > 0)


def closed(text: str, outcome: DecisionOutcome | None) -> str:
    """The HTML of a message whose wait is over. With no outcome, the item has merely left this person's inbox."""
    if outcome is None:
        return f"{text}\n\n{_NO_LONGER_HERE}"
    reason = f"\n{code(outcome.reason, _LONGEST_REASON)}" if outcome.reason.strip() else ""
    return f"{text}\n\n{_ENDINGS[outcome.ending].format(by=code(outcome.by))}.{reason}"


def in_full(detail: Detail) -> str:
    """All of an item, as plain text."""
    fields = [f"{label}: {' '.join(value.split())}" for label, value in _fields(detail)]
    texts = [f"\n{label}\n{'=' * len(label)}\n{text}" for label, text in _texts(detail).items()]
    return _revealed("\n".join([*fields, *texts, ""]))


def code(text: str, longest: int = 64) -> str:
    """Anyone's text as one line of HTML."""
    return f"<code>{html.escape(_excerpt(' '.join(text.split()), longest)[0])}</code>"


def _fields(detail: Detail) -> list[tuple[str, str]]:
    item = detail.item
    fields = [
        ("Title", item.title),
        ("By", item.author),
        ("About", item.target),
        ("Space", item.space),
        ("Id", item.id),
    ]
    return [(label, value) for label, value in (*fields, *detail.facts) if value.strip()]


def _texts(detail: Detail) -> dict[str, str]:
    texts = {
        "It cannot be approved as things stand": detail.obstacle or "",
        "Description": detail.description,
        "Feedback from the last review": detail.feedback,
        "Notes": "\n".join(detail.notes),
        "Result": detail.result,
        "Diff": detail.diff,
    }
    return {label: plain_lines(text).strip("\n") for label, text in texts.items() if text.strip()}


def _excerpt(text: str, room: int) -> tuple[str, int]:
    """As much of `text` as fits, and the number of its characters that do not."""
    taken = min(len(text), room)
    while taken and (length := _length(_revealed(text[:taken]))) > room:
        taken = taken * room // length
    return _revealed(text[:taken]) + ("…" if taken < len(text) else ""), len(text) - taken


def _revealed(text: str) -> str:
    return _UNSEEN.sub(lambda unseen: "".join(f"<U+{ord(each):04X}>" for each in unseen[0]), text)


def _length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
