"""Changes one value in JSON text, leaving every other character, comments and trailing commas too, where it stands.

The standard parser finds the positions, in a copy of the text where spaces stand for what it would refuse.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from sidecar.editors.editor import Unusable

Keys = Sequence[str | int]

# A string or a comment that never ends is passed over whole, or each opening mark in it would start a new search.
_STRING = r'"(?:[^"\\]|\\.)*+"?'
_COMMENTS = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)|/\*.*", re.DOTALL)
_TRAILING_COMMAS = re.compile(rf"{_STRING}|[\[{{,]\s*,|(,)(?=\s*[}}\]])", re.DOTALL)
_BETWEEN = re.compile(r"[\s,:]*")
_COMMA = re.compile(r"\s*,")
_FIRST_INDENT = re.compile(r'^([ \t]+)"', re.MULTILINE)
_REST_OF_LINE = re.compile(r"[ \t]*(\r?\n|\Z)")


class _Item(NamedTuple):
    """A member or an element. A member starts at its key."""

    key: str | int
    start: int
    value: int
    end: int


class _Container(NamedTuple):
    opening: int
    closing: int
    items: list[_Item]

    def item(self, key: str | int) -> _Item:
        """The last of that key, which is the one that a parser keeps."""
        return next(item for item in reversed(self.items) if item.key == key)


def parse(text: str, *, strict: bool = False) -> dict[str, Any]:
    """The object in `text`, or an empty one if there is nothing but comments."""
    plain = _plain(text)
    try:
        document = json.loads(plain) if plain.strip() else {}
    except json.JSONDecodeError as error:
        raise Unusable(f"is not valid JSON ({error.msg}, line {error.lineno}); mend it") from None
    except (RecursionError, ValueError):
        raise Unusable("holds a value too deep or too long to read; mend it") from None
    if strict and plain != text:
        raise Unusable("has a comment or a trailing comma, which its editor refuses; remove that")
    if not isinstance(document, dict):
        raise Unusable("does not hold a JSON object; mend it")
    return document


def value_at(document: Any, keys: Keys) -> Any:
    """The value under `keys`, or None."""
    for key in keys:
        if isinstance(key, str):
            document = document.get(key) if isinstance(document, dict) else None
        else:
            document = document[key] if isinstance(document, list) and key < len(document) else None
    return document


def put(text: str, keys: Keys, value: object) -> str:
    """`text` with `value` under `keys`. Missing parents are made, and an index past a list's end appends to it."""
    if value_at(parse(text), keys) == value:
        return text
    if not _plain(text).strip():
        text = (f"{text.rstrip()}\n" if text.strip() else "") + "{}\n"
    plain = _plain(text)
    *parents, last = keys
    parent = value_at(parse(text), parents)
    if parent is None:
        return put(text, parents, {last: value} if isinstance(last, str) else [value])
    if not isinstance(parent, dict if isinstance(last, str) else list):
        kind = "an object" if isinstance(last, str) else "a list"
        raise Unusable(f"has `{'.'.join(map(str, parents))}`, which is not {kind}; mend it")
    container = _container_at(plain, parents)
    if last not in (item.key for item in container.items):
        return _append(text, container, last, value)
    item = container.item(last)
    return text[: item.value] + _written(text, value, _indent_at(text, item.start)) + text[item.end :]


def remove(text: str, keys: Keys) -> str:
    """`text` without the value under `keys`, which must exist."""
    container = _container_at(_plain(text), keys[:-1])
    item = container.item(keys[-1])
    bare = _blanked(_COMMENTS, text)
    comma = _COMMA.match(bare, item.end)
    earlier = [other for other in container.items if other.end <= item.start]
    before, after = text[: item.start], text[item.end :]
    if comma:
        after = text[item.end : comma.end() - 1] + text[comma.end() :]
    elif earlier:
        position = bare.index(",", earlier[-1].end)
        before = before[:position] + before[position + 1 :]
    if len(container.items) == 1 and before.rstrip() == text[: container.opening + 1] and after.lstrip()[0] in "]}":
        return before.rstrip() + after.lstrip()
    # The line break before the item may end a comment, so it goes only when another follows.
    return (before.rstrip() if _REST_OF_LINE.match(after) else before.rstrip(" \t")) + after


def _append(text: str, container: _Container, key: str | int, value: object) -> str:
    label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
    last = container.items[-1] if container.items else None
    has_comma = last is not None and _COMMA.match(_blanked(_COMMENTS, text), last.end) is not None
    head = text[: container.closing].rstrip()
    tail = text[len(head) :]
    if last is not None and not has_comma:
        head = f"{head[: last.end]},{head[last.end :]}"
    comma = "," if has_comma else ""
    if last is not None and "\n" not in text[container.opening : container.closing]:
        return f"{head} {label}{json.dumps(value)}{comma}{tail}"
    outer = _indent_at(text, container.opening)
    on_own_line = last is not None and "\n" in text[container.opening : last.start]
    indent = _indent_at(text, last.start) if last and on_own_line else outer + _indent_step(text)
    if last is None and "\n" not in text[len(head) : container.closing]:
        tail = f"\n{outer}{tail.lstrip()}"
    return f"{head}\n{indent}{label}{_written(text, value, indent)}{comma}{tail}"


def _written(text: str, value: object, indent: str) -> str:
    spread = json.dumps(value, indent=_indent_step(text))
    # A list of words, such as a command's arguments, reads best on one line.
    words = re.compile(rf"\[\n(?:\s*{_STRING},?\n)+\s*\]")
    return words.sub(lambda found: json.dumps(json.loads(found[0])), spread).replace("\n", f"\n{indent}")


def _indent_step(text: str) -> str:
    found = _FIRST_INDENT.search(text)
    return found[1] if found else "  "


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip())]


def _container_at(plain: str, keys: Keys) -> _Container:
    container = _container(plain, plain.index("{"))
    for key in keys:
        container = _container(plain, container.item(key).value)
    return container


def _container(plain: str, opening: int) -> _Container:
    read = json.JSONDecoder().raw_decode
    items: list[_Item] = []
    start = _next_token(plain, opening + 1)
    while plain[start] not in "]}":
        key, key_end = read(plain, start) if plain[opening] == "{" else (len(items), start)
        value = _next_token(plain, key_end)
        items.append(_Item(key, start, value, read(plain, value)[1]))
        start = _next_token(plain, items[-1].end)
    return _Container(opening, start, items)


def _next_token(plain: str, position: int) -> int:
    between = _BETWEEN.match(plain, position)
    return between.end() if between else position


def _plain(text: str) -> str:
    return _blanked(_TRAILING_COMMAS, _blanked(_COMMENTS, text))


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: re.sub(r"[^\n]", " ", found[0]) if found[1] else found[0], text)
