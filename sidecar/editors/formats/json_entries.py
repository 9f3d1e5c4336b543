"""The server and the hooks, as they stand in the editors' JSON files."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from string import Template
from typing import Any

from sidecar.editors.editor import SERVER_NAME, Program
from sidecar.editors.formats import json_text
from sidecar.editors.formats.json_text import Keys, parse, put, value_at
from sidecar.editors.program import server_command
from sidecar.system.shells import for_shell
from sidecar.templates import shipped_text

# The whole command must be Sidecar's: one that also runs something else is the user's.
_OUR_HOOK = re.compile(
    r"""([^;&|\n]*|(\w:|/)?(?:'[^']*'|"[^"]*")*('[^']*|"[^"]*|[^;&|\n]*))"""
    r"""(?<![\w.-])sidecar(\.exe)?['"]? hook [^;&|\n]*""",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class JsonServer:
    """The entry under `section`. With `one_list`, `command` holds the arguments too. `strict` files take no comment."""

    section: str
    options: tuple[str, ...] = ()
    others: Mapping[str, object] = field(default_factory=dict)
    one_list: bool = False
    strict: bool = False

    def add(self, text: str, program: Program) -> str:
        keys = (self.section, SERVER_NAME)
        entry = value_at(parse(text, strict=self.strict), keys)
        words = server_command(program, self.options, None if entry is None else _words_of(entry))
        command = {"command": words} if self.one_list else {"command": words[0], "args": words[1:]}
        if entry is None:
            return put(text, keys, {**self.others, **command})
        for name, value in command.items():
            text = put(text, (*keys, name), value)
        return text

    def remove(self, text: str, original: str) -> str:
        keys = (self.section, SERVER_NAME)
        is_ours = "mcp" in _words_of(value_at(parse(text), keys))
        return _remove_with_parents(text, keys, original) if is_ours else text


@dataclass(frozen=True)
class JsonHooks:
    """The hooks of the template `hooks/<name>.json`, each after the user's own for its event."""

    name: str
    strict: bool = False

    def add(self, text: str, program: Program) -> str:
        present = parse(text, strict=self.strict)
        template = self._template(program)
        for name in template.keys() - present.keys() - {"hooks"}:
            text = put(text, (name,), template[name])
        for event, (entry,) in template["hooks"].items():
            ours = [keys for keys in _our_hooks(present) if keys[1] == event]
            for keys in ours:
                text = put(text, (*keys, "command"), entry.get("hooks", [entry])[0]["command"])
            if not ours:
                text = put(text, ("hooks", event, len(_list_at(present, ("hooks", event)))), entry)
        return text

    def remove(self, text: str, original: str) -> str:
        removed = text
        while keys := next(_our_hooks(parse(removed)), None):
            is_alone_in_group = len(_list_at(parse(removed), keys[:-1])) == 1
            removed = _remove_with_parents(removed, keys[:3] if is_alone_in_group else keys, original)
        if removed != text and not parse(removed).get("hooks"):
            for name in (self._template(()).keys() & parse(removed).keys()) - parse(original).keys():
                removed = json_text.remove(removed, (name,))
        return removed

    def _template(self, program: Program) -> dict[str, Any]:
        command = json.dumps(for_shell(program))[1:-1]
        return parse(Template(shipped_text(f"hooks/{self.name}.json")).substitute(sidecar=command))


def _words_of(entry: object) -> list[object]:
    return _list_at(entry, ("command",)) or _list_at(entry, ("args",))


def _list_at(document: object, keys: Keys) -> list[object]:
    value = value_at(document, keys)
    return value if isinstance(value, list) else []


def _our_hooks(document: Mapping[str, Any]) -> Iterator[Keys]:
    """Where Sidecar's commands stand: in an event's list itself, or in one of its groups."""
    events = document.get("hooks")
    for event in events if isinstance(events, dict) else ():
        for index, entry in enumerate(_list_at(events, (event,))):
            outer = ("hooks", event, index)
            inner = [(*outer, "hooks", number) for number in range(len(_list_at(entry, ("hooks",))))]
            for keys in (outer, *inner):
                if _OUR_HOOK.fullmatch(str(value_at(document, (*keys, "command")))):
                    yield keys


def _remove_with_parents(text: str, keys: Keys, original: str) -> str:
    """Also removes the parents that are left empty, unless the user had them before."""
    text = json_text.remove(text, keys)
    parent = keys[:-1]
    if parent and not value_at(parse(text), parent) and value_at(parse(original), parent) is None:
        return _remove_with_parents(text, parent, original)
    return text
