"""Claude Code."""

from sidecar.editors.editor import Editor, Place
from sidecar.editors.formats.json_entries import JsonHooks, JsonServer
from sidecar.editors.formats.text_blocks import instructions

# Hooks in the shared settings.json do not fire when the session starts in a subfolder.
HOOKS = Place(JsonHooks("claude-code", strict=True), (".claude/settings.local.json",))

CLAUDE_CODE = Editor(
    "claude-code",
    "Claude Code",
    lambda _: (
        Place(JsonServer("mcpServers", others={"type": "stdio"}, strict=True), (".mcp.json",)),
        HOOKS,
        # A new CLAUDE.md would hide an AGENTS.md from Claude Code.
        instructions("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"),
    ),
    commands=("claude",),
    folders=(".claude",),
    steps=("Start `claude` here, trust the folder, and approve the server `sidecar` when it asks.",),
)
