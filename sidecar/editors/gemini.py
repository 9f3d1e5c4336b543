"""Gemini CLI."""

from contextlib import suppress
from pathlib import Path

from sidecar.client.location import Location
from sidecar.editors.editor import Editor, Place, Unusable
from sidecar.editors.formats.json_entries import JsonHooks, JsonServer
from sidecar.editors.formats.json_text import parse, value_at
from sidecar.editors.formats.text_blocks import instructions
from sidecar.editors.user_file import UserFile, read_saved

_SETTINGS = ".gemini/settings.json"
_INSTRUCTIONS = "GEMINI.md"


def _places(location: Location) -> tuple[Place, ...]:
    return (
        Place(JsonServer("mcpServers"), (_SETTINGS,)),
        Place(JsonHooks("gemini"), (_SETTINGS,)),
        instructions(*_instruction_names(location.worktree)),
    )


def _instruction_names(root: Path) -> list[str]:
    """What `context.fileName` lists, in the repository's settings or else the user's. It may name Markdown only."""
    for folder in (root, Path.home()):
        with suppress(Unusable):
            listed = value_at(parse(UserFile.of(read_saved(folder / _SETTINGS)).text), ("context", "fileName"))
            names = listed if isinstance(listed, list) else [listed]
            if usable := [
                name for name in names if isinstance(name, str) and name.isprintable() and name[-3:] == ".md"
            ]:
                return usable
    return [_INSTRUCTIONS]


GEMINI = Editor(
    "gemini",
    "Gemini CLI",
    _places,
    commands=("gemini",),
    folders=(".gemini",),
    steps=("Start `gemini` here and trust the folder; it runs neither servers nor hooks until then.",),
)
