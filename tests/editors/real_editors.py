"""The opt-in check that real editors accept what `sidecar connect` wrote: `python -m tests.editors.real_editors`.

It installs their command-line clients from npm into a temporary folder. Each then runs with no account, an empty
environment, a throw-away home and a network of loopback alone, which needs Linux's `unshare`.
"""

import argparse
import fcntl
import json
import os
import re
import shlex
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.fake_ollama import FakeOllama
from tests.support.project import Project

PACKAGES = ("@anthropic-ai/claude-code", "@google/gemini-cli", "opencode-ai", "@openai/codex")
# Each editor's command, and what `mcp list` prints of a server that it accepts. All may exit with 0 on a failure.
EDITORS = {
    "claude-code": ("claude", r"sidecar: .* Connected"),
    "gemini": ("gemini", r"sidecar: .* Connected"),
    "opencode": ("opencode", r"sidecar.* connected"),
    "codex": ("codex", r"sidecar +\S+sidecar +mcp .* enabled"),
}
# What shows, without a model, that an editor has taken the hooks too: a shell command, and what it prints.
CODEX_REQUESTS = (
    '{"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "check", "version": "1"}}}',
    '{"method": "initialized"}',
    '{"id": 2, "method": "hooks/list", "params": {}}',
)
HOOKS = {
    "claude-code": ("claude -p hello --output-format stream-json --verbose", "Sidecar serves this repository"),
    "opencode": ("opencode debug config", "plugins/sidecar.js"),
    "codex": (f"(printf '%s\\n' {shlex.join(CODEX_REQUESTS)}; sleep 5) | codex app-server", "sidecar hook before-edit"),
}
SECONDS = 45
SET_INTERFACE_FLAGS, UP = 0x8914, 1


def run_isolated(module, description, check_all):
    """Runs `module` again with the editors in reach and no network, where `check_all` gets their names."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("editors", nargs="*", metavar="EDITOR", default=list(EDITORS))
    parser.add_argument("--installed", metavar="DIR", help="a folder that this check's packages were installed into")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.isolated:
        raise_loopback()
        return not check_all(options.editors)
    with tempfile.TemporaryDirectory(prefix="sidecar-editors-") as folder:
        installed = Path(options.installed or folder).resolve()
        if not options.installed:
            subprocess.run(["npm", "install", "--prefix", folder, "--no-audit", "--no-fund", *PACKAGES], check=True)
        # Of the machine's own programs only Node.js and the system's are in reach.
        Path(folder, "bin").mkdir()
        Path(folder, "bin", "node").symlink_to(shutil.which("node"))
        variables = {"PATH": f"{installed}/node_modules/.bin:{folder}/bin:/usr/bin:/bin", "TMPDIR": folder}
        command = [sys.executable, "-m", module, "--isolated", *options.editors]
        return subprocess.run(
            [shutil.which("unshare"), "--map-current-user", "--keep-caps", "--net", *command], env=variables
        ).returncode


def raise_loopback():
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))


def check(name):
    command, accepted = EDITORS[name]
    home = Path(tempfile.mkdtemp())
    with FakeOllama() as ollama:
        os.environ.update(HOME=str(home), SIDECAR_OLLAMA_URL=ollama.url)
        # Otherwise OpenCode spends a minute trying to fetch its plugin library.
        os.environ.update(npm_config_offline="true")
        project = Project.create(home / "project")
        try:
            project.write("cart.py", "class Cart:\n    pass\n")
            project.sidecar("connect", name)
            trust(home, project.root)
            version = output_of(project, command, "--version").strip().splitlines()[-1]
            listed = output_of(project, command, "mcp", "list")
            probe, proof = HOOKS.get(name, (None, None))
            probed = probe and output_of(project, "sh", "-c", probe)
        finally:
            project.close()
    has_server = re.search(accepted, listed) is not None
    has_hooks = probe is None or proof in probed
    hooks = "not checked" if probe is None else "accepted" if has_hooks else f"NOT ACCEPTED\n{probed[-1500:]}"
    print(f"{name} {version}: server {'accepted' if has_server else 'NOT ACCEPTED'}, hooks {hooks}")
    print(f"{listed.strip()}\n", flush=True)
    return has_server and has_hooks


def trust(home, root):
    """What each editor records in its throw-away home when a user takes the step that `connect` names."""
    claude = {"hasTrustDialogAccepted": True, "enabledMcpjsonServers": ["sidecar"]}
    files = {
        ".claude.json": json.dumps({"projects": {str(root): claude}}),
        ".gemini/trustedFolders.json": json.dumps({str(root): "TRUST_FOLDER"}),
        ".codex/config.toml": f'[projects."{root}"]\ntrust_level = "trusted"\n',
    }
    for name, text in files.items():
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text(text)


def output_of(project, *command, seconds=SECONDS):
    with tempfile.TemporaryFile() as output:
        limited = ["timeout", "--kill-after=5", str(seconds), *command]
        subprocess.run(limited, cwd=project.root, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        output.seek(0)
        return re.sub(r"\x1b\[[\d;?]*\w", "", output.read().decode(errors="replace"))


if __name__ == "__main__":
    sys.exit(run_isolated("tests.editors.real_editors", __doc__, lambda names: all([*map(check, names)])))
