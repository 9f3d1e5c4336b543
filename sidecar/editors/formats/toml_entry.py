"""The server, as it stands in a TOML file. An edit counts only if the parsed file differs by just that entry."""

import re
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from sidecar.editors.editor import SERVER_NAME, Program, Unusable
from sidecar.editors.program import server_command


@dataclass(frozen=True)
class TomlServer:
    section: str
    others: Mapping[str, object]

    def add(self, text: str, program: Program) -> str:
        present = self._split(text)[0]
        words = server_command(program, (), None if present is None else _arguments_of(present))
        command = {"command": words[0], "args": words[1:]}
        entry = {**command, **self.others} if present is None else {**present, **command}
        if entry == present:
            return text

        def by_text() -> str:
            table = tomlkit.dumps({self.section: {SERVER_NAME: entry}})
            return f"{text}\n{table}" if text else table

        def by_tree() -> str:
            document: Any = tomlkit.parse(text)
            if present is None:
                document[self.section][SERVER_NAME] = entry
            else:
                document[self.section][SERVER_NAME].update(command)
            return tomlkit.dumps(document)

        return self._first_right(text, entry, by_text, by_tree)

    def remove(self, text: str, original: str) -> str:
        if "mcp" not in _arguments_of(self._split(text)[0]):
            return text

        # tomlkit would take along the comments that open the next table, so the lines are cut out where possible.
        def by_text() -> str:
            header = rf"^\[{self.section}\.{SERVER_NAME}(\.[\w-]+)*\].*\n?"
            return re.sub(rf"(\r?\n(?=\[))?{header}([^\[#\r\n].*\n?)*", "", text, flags=re.MULTILINE)

        def by_tree() -> str:
            document: Any = tomlkit.parse(text)
            del document[self.section][SERVER_NAME]
            return tomlkit.dumps(document)

        return self._first_right(text, None, by_text, by_tree)

    def _first_right(self, text: str, entry: object, *edits: Callable[[], str]) -> str:
        for edit in edits:
            with suppress(Unusable, TOMLKitError, KeyError, ValueError):
                edited = edit()
                if self._split(edited) == (entry, self._split(text)[1]):
                    return edited
        raise Unusable(f"lays `{self.section}` out in a way that cannot be edited safely; give each server a table")

    def _split(self, text: str) -> tuple[Any, dict[str, Any]]:
        """Sidecar's entry, and all else."""
        try:
            document = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise Unusable(f"is not valid TOML ({error}); mend it") from None
        servers = document.setdefault(self.section, {})
        if not isinstance(servers, dict):
            raise Unusable(f"has `{self.section}`, which is not a table; mend it")
        return servers.pop(SERVER_NAME, None), document


def _arguments_of(entry: object) -> list[object]:
    arguments = entry.get("args") if isinstance(entry, dict) else None
    return arguments if isinstance(arguments, list) else []
