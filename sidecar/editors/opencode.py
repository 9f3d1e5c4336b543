"""OpenCode. It has no hooks of its own, so a small plugin calls Sidecar's."""

from sidecar.editors.editor import Editor, Place
from sidecar.editors.formats.json_entries import JsonServer
from sidecar.editors.formats.text_blocks import WholeFile, instructions

# Its default of five seconds is too short for a first start of the daemon.
_SERVER = JsonServer("mcp", others={"type": "local", "timeout": 60_000}, one_list=True)

OPENCODE = Editor(
    "opencode",
    "OpenCode",
    lambda _: (
        Place(_SERVER, ("opencode.jsonc", "opencode.json"), default="opencode.json"),
        Place(WholeFile("opencode.js"), (".opencode/plugins/sidecar.js",)),
        instructions("AGENTS.md", "CLAUDE.md"),
    ),
    commands=("opencode",),
    folders=(".opencode", ".config/opencode"),
    steps=("Start `opencode` here once while online: it fetches its plugin library, and offline waits a minute.",),
)
