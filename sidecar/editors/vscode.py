"""Visual Studio Code. It runs Claude Code's hooks, so a second set would answer everything twice."""

from sidecar.editors.claude_code import HOOKS
from sidecar.editors.editor import Editor, Place
from sidecar.editors.formats.json_entries import JsonServer
from sidecar.editors.formats.text_blocks import instructions

VSCODE = Editor(
    "vscode",
    "VS Code",
    lambda _: (
        Place(JsonServer("servers", ("--root", "${workspaceFolder}"), {"type": "stdio"}), (".vscode/mcp.json",)),
        HOOKS,
        instructions(".github/copilot-instructions.md", "AGENTS.md", default="AGENTS.md"),
    ),
    commands=("code", "code-insiders"),
    folders=(".vscode",),
    steps=(
        "Open this folder in VS Code, run `MCP: List Servers`, then start and trust `sidecar`.",
        "For the hooks, turn on the setting `chat.useClaudeHooks` if your version has it.",
    ),
)
