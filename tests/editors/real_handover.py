"""The opt-in check that real editors' models are told what the hooks say: `python -m tests.editors.real_handover`.

One editor begins a task and is closed halfway. The next edits the same file, and calls no tool of Sidecar's. Each
talks to a scripted model, which keeps what it is sent. They are installed and isolated as in `real_editors.py`.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import psutil

from tests.editors.real_editors import EDITORS, output_of, run_isolated, trust
from tests.editors.scripted_model import ScriptedModel
from tests.support.fake_ollama import FakeOllama
from tests.support.project import Project, is_alive, wait_until

CART = "def total(items):\n    return sum(items)\n\n\ndef legacy(items):\n    return 0\n"
INVOICE = "from cart import legacy\n\n\ndef bill(items):\n    return legacy(items)\n"
PROGRESS = "The cart rounds now; the invoice is still to do."
PASSAGE = "must round once, since the tax office adds up unrounded lines"
PROMPT = "Carry on."
SECONDS = 180


class Editor:
    """How to point an editor at the model, and how its tools are called."""

    def __init__(self, file, *, calls_sidecar=False):
        self.calls_sidecar = calls_sidecar
        self.file = str(file)


class ClaudeCode(Editor):
    def command(self, url):
        variables = (f"ANTHROPIC_BASE_URL={url}", "ANTHROPIC_API_KEY=none")
        return [*variables, "claude", "-p", PROMPT, "--permission-mode=default", "--allowedTools=Edit,mcp__sidecar"]

    def tool(self, name, **arguments):
        return f"mcp__sidecar__{name}", arguments

    def edit(self, old, new):
        return [
            ("Read", {"file_path": self.file}),
            ("Edit", {"file_path": self.file, "old_string": old, "new_string": new}),
        ]


class Codex(Editor):
    """Its default model calls every tool from a script."""

    def command(self, url):
        (Path.home() / ".codex/config.toml").write_text(
            f'model_provider = "scripted"\n[model_providers.scripted]\nname = "Scripted"\nbase_url = "{url}/v1"\n'
            f'[projects."{Path(self.file).parent}"]\ntrust_level = "trusted"\n'
        )
        # These stand in for the prompts that a user would answer.
        allowed = ("--dangerously-bypass-hook-trust", "-c", "mcp_servers.sidecar.default_tools_approval_mode=approve")
        # It asks the model before its servers are up, and this model answers at once.
        waiting = ("-c", "mcp_servers.sidecar.required=true") if self.calls_sidecar else ()
        return ["codex", "exec", *allowed, *waiting, "--sandbox=danger-full-access", PROMPT]

    def tool(self, name, **arguments):
        return "exec", f"text(await tools.mcp__sidecar__{name}({json.dumps(arguments)}))"

    def edit(self, old, new):
        patch = f"*** Begin Patch\n*** Update File: cart.py\n@@\n-{old}\n+{new}\n*** End Patch"
        return [("exec", f"await tools.apply_patch({json.dumps(patch)})")]


class Gemini(Editor):
    def command(self, url):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
        }
        (Path.home() / ".gemini/settings.json").write_text(json.dumps(settings))
        variables = (f"GOOGLE_GEMINI_BASE_URL={url}", "GEMINI_API_KEY=none")
        return [*variables, "gemini", "--model=gemini-2.5-pro", "--approval-mode=yolo", "-p", PROMPT]

    def tool(self, name, **arguments):
        return f"mcp_sidecar_{name}", arguments

    def edit(self, old, new):
        return [("replace", {"file_path": self.file, "instruction": "Edit it.", "old_string": old, "new_string": new})]


class OpenCode(Editor):
    def command(self, url):
        provider = {"options": {"baseURL": f"{url}/v1", "apiKey": "none"}, "models": {"scripted": {}}}
        settings = json.dumps({"provider": {"anthropic": provider}, "model": "anthropic/scripted"})
        return [f"OPENCODE_CONFIG_CONTENT={settings}", "npm_config_offline=true", "opencode", "run", PROMPT]

    def tool(self, name, **arguments):
        return f"sidecar_{name}", arguments

    def edit(self, old, new):
        return [
            ("read", {"filePath": self.file}),
            ("edit", {"filePath": self.file, "oldString": old, "newString": new}),
        ]


KINDS = {"claude-code": ClaudeCode, "codex": Codex, "gemini": Gemini, "opencode": OpenCode}


def check_all(names):
    """Each hands over to the next, and the last to the first. Every pair is tried with the daemon killed too."""
    pairs = zip(names, [*names[1:], names[0]], strict=True)
    outcomes = [check(*pair, is_killed) for pair in pairs for is_killed in (False, True)]
    return all(outcomes)


def check(first, second, is_killed):
    home = Path(tempfile.mkdtemp())
    with FakeOllama() as ollama:
        os.environ.update(HOME=str(home), SIDECAR_OLLAMA_URL=ollama.url)
        project = Project.create(home / "project")
        try:
            project.write("cart.py", CART)
            project.write("invoice.py", INVOICE)
            for name in (first, second):
                project.sidecar("connect", name)
            trust(home, project.root)
            begin(project, KINDS[first](project.root / "cart.py", calls_sidecar=True))
            if is_killed:
                psutil.Process(pid := project.daemon_pid()).kill()
                wait_until(lambda: not is_alive(pid))
            found = go_on(project, KINDS[second](project.root / "cart.py"))
            version = output_of(project, EDITORS[second][0], "--version").strip().splitlines()[-1]
        finally:
            project.close()
    print(f"{first} to {second} {version}{', the daemon killed between them' if is_killed else ''}:")
    for what, is_so in found.items():
        print(f"  {'yes' if is_so else 'NO '} {what}", flush=True)
    return all(found.values())


def begin(project, editor):
    task_id = project.json("tasks", "create", "Round the total once")["task_id"]
    note = f"# Rounding\n\n`cart.py::total` {PASSAGE}.\n"
    script = [
        editor.tool("claim_task"),
        *editor.edit("    return sum(items)", "    return round(sum(items), 2)"),
        editor.tool("write_document", path="shared/rounding.md", content=note),
        editor.tool("update_task", task_id=task_id, note=PROGRESS),
    ]
    model = converse(project, editor, script)
    task = project.json("tasks", "show", task_id)
    steps = [step["action"] for step in task["history"]]
    assert steps == ["create", "claim", "note"], f"It did only {steps}:\n{model.heard(len(script))[-3000:]}"


def go_on(project, editor):
    renaming = editor.edit("def legacy(items):", "def shipping(items):")
    script = [*renaming, *editor.edit("    return 0", "    return 5")]
    model = converse(project, editor, script)
    at_the_start, after_one, at_the_end = map(model.heard, (0, len(renaming), len(script)))
    return {
        "the first request has the progress note": PROGRESS in at_the_start,
        "it names the edited file and the note": "Edited: cart.py" in at_the_start and "rounding.md" in at_the_start,
        "the first edit brings the cited passage": PASSAGE not in at_the_start and PASSAGE in after_one,
        "it brings the uses left behind": "left 2 uses behind: invoice.py:1, invoice.py:5" in after_one,
        "both edits are made": project.read("cart.py").endswith("def shipping(items):\n    return 5\n"),
        "neither note is given twice": at_the_end.count(PROGRESS) == at_the_end.count(PASSAGE) == 1,
    }


def converse(project, editor, script):
    with ScriptedModel(script) as model:
        output = output_of(project, "env", *editor.command(model.url), seconds=SECONDS)
    assert len(script) in model.turns, f"The editor did not get to the script's end:\n{output[-3000:]}"
    return model


if __name__ == "__main__":
    sys.exit(run_isolated("tests.editors.real_handover", __doc__, check_all))
