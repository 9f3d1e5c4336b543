"""Zed. It has no hooks."""

from sidecar.editors.editor import Editor, Place
from sidecar.editors.formats.json_entries import JsonServer
from sidecar.editors.formats.text_blocks import instructions

_RULES = (
    ".rules",
    ".cursorrules",
    ".windsurfrules",
    ".clinerules",
    ".github/copilot-instructions.md",
    "AGENT.md",
    "AGENTS.md",
    "CLAUDE.md",
    "GEMINI.md",
)

ZED = Editor(
    "zed",
    "Zed",
    lambda _: (
        Place(JsonServer("context_servers"), (".zed/settings.json",)),
        instructions(*_RULES, default="AGENTS.md"),
    ),
    commands=("zed", "zeditor"),
    folders=(".zed", ".config/zed"),
    steps=("Open this folder in Zed and trust it. Zed has no hooks, so claims do not stop its edits.",),
)
