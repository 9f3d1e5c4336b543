"""Cursor."""

from sidecar.editors.editor import Editor, Place
from sidecar.editors.formats.json_entries import JsonHooks, JsonServer
from sidecar.editors.formats.text_blocks import instructions

CURSOR = Editor(
    "cursor",
    "Cursor",
    lambda _: (
        Place(JsonServer("mcpServers", ("--root", "${workspaceFolder}"), {"type": "stdio"}), (".cursor/mcp.json",)),
        Place(JsonHooks("cursor"), (".cursor/hooks.json",)),
        instructions("AGENTS.md"),
    ),
    commands=("cursor", "cursor-agent"),
    folders=(".cursor",),
    steps=("Open this folder in Cursor, trust it, and switch `sidecar` on among the MCP servers in its settings.",),
)
