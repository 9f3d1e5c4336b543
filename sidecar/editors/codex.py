"""Codex."""

from sidecar.editors.editor import Editor, Place
from sidecar.editors.formats.json_entries import JsonHooks
from sidecar.editors.formats.text_blocks import instructions
from sidecar.editors.formats.toml_entry import TomlServer

CODEX = Editor(
    "codex",
    "Codex",
    lambda _: (
        Place(TomlServer("mcp_servers", {"startup_timeout_sec": 45}), (".codex/config.toml",)),
        Place(JsonHooks("codex", strict=True), (".codex/hooks.json",)),
        instructions("AGENTS.override.md", "AGENTS.md", default="AGENTS.md"),
    ),
    commands=("codex",),
    folders=(".codex",),
    steps=(
        "Start `codex` here and trust the folder; it ignores .codex/ until then.",
        "Type /hooks and trust Sidecar's three hooks; it skips them until then.",
    ),
)
