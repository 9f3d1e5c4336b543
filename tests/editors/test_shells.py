"""The hooks that `connect` writes, run through real shells from a path that needs quotes."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from sidecar.client.hook import read_input
from sidecar.editors.formats.json_entries import JsonHooks
from sidecar.system.shells import for_shell
from tests.editors.test_hooks import CART, agent, claim, edit_of

EDITORS = ("claude-code", "codex", "gemini", "cursor")
FOLDER = "Ada O'Brien & Co $HOME (x86) é$"


def before_edit_command(editor, program):
    hooks = json.loads(JsonHooks(editor).add("", program))["hooks"]
    (entry,) = (entries[0] for entries in hooks.values() if "before-edit" in str(entries))
    return entry.get("hooks", [entry])[0]["command"]


def program_in(folder):
    folder.mkdir(parents=True)
    if os.name == "nt":
        installed = shutil.which("sidecar", path=sysconfig.get_path("scripts")) or pytest.skip("Install Sidecar first.")
        return Path(shutil.copy(installed, folder)).as_posix()
    (folder / "sidecar").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m sidecar "$@"\n')
    (folder / "sidecar").chmod(0o755)
    return str(folder / "sidecar")


def refusal(editor, done):
    """The reason for which that editor would stop the edit, by its documentation."""
    if done.returncode == 2:
        return done.stderr.decode()
    assert done.returncode == 0, done.stderr
    answer = json.loads(done.stdout)
    verdict, reason = {"gemini": ("decision", "reason"), "cursor": ("permission", "agent_message")}.get(
        editor, ("permissionDecision", "permissionDecisionReason")
    )
    if verdict == "permissionDecision":
        answer = answer["hookSpecificOutput"]
        assert answer["hookEventName"] == "PreToolUse"
    assert answer[verdict] == "deny"
    return answer[reason]


def test_a_hook_is_known_again_in_each_form_and_only_windows_has_its_own():
    assert for_shell(["/my tools/sidecar"], on_windows=False) == "'/my tools/sidecar'"
    assert for_shell(["sidecar"], on_windows=True) == "sidecar"
    assert for_shell(["Q:/bin/python.exe", "-m", "sidecar"], on_windows=True) == "Q:/bin/python.exe -m sidecar"
    for program in ([f"Q:/{FOLDER}/sidecar.EXE"], [f"Q:/{FOLDER}/python.exe", "-m", "sidecar"], ["Q:/a$$`b/sidecar"]):
        command = for_shell(program, on_windows=True)
        assert shlex.split(command) == program
        text = json.dumps({"hooks": {"preToolUse": [{"command": f"{command} hook before-edit"}]}})
        assert "before-edit" not in JsonHooks("cursor").remove(text, "")


@pytest.mark.skipif(os.name != "nt", reason="Only Windows has a code page.")
def test_a_path_that_windows_powershell_has_misread_for_cursor_is_read_as_meant():
    edit = {"cursor_version": "3", "tool_name": "Write", "tool_input": {"file_path": "/c:/José/a.py"}}
    data = json.dumps(edit, ensure_ascii=False).encode()

    assert read_input(data.decode("mbcs").encode("utf-8-sig")).paths == read_input(data).paths == ["/c:/José/a.py"]


@pytest.mark.slow
@pytest.mark.skipif(os.name != "nt", reason="Only Windows has cmd.")
@pytest.mark.parametrize("has_short_names", [True, False])
def test_under_cmd_a_claim_stops_the_edit_in_each_editor(project, claimed, tmp_path, monkeypatch, has_short_names):
    if not has_short_names:
        monkeypatch.setattr("ctypes.windll.kernel32.GetShortPathNameW", lambda *_: 0)
    program = program_in(tmp_path / FOLDER)
    for editor in EDITORS:
        command = before_edit_command(editor, [program])
        done = subprocess.run(command, shell=True, input=claimed, capture_output=True, timeout=60)
        assert "claimed by ada" in refusal(editor, done), command


@pytest.mark.slow
@pytest.mark.parametrize("shell", ["bash", "pwsh"])
def test_under_bash_and_powershell_a_claim_stops_the_edit_in_each_editor(project, claimed, tmp_path, missing, shell):
    found = shutil.which(shell) or (pytest.skip if os.name == "nt" else missing)(f"{shell} is not on PATH.")
    folder = tmp_path / ("Q:" if (os.name, shell) == ("posix", "bash") else "drive") / FOLDER
    program = program_in(folder)
    # Windows' form everywhere: to bash this drive is a folder, and PowerShell can have one on any system.
    start = for_shell([program if os.name == "nt" else f"Q:/{FOLDER}/sidecar"], on_windows=True)
    drive = "" if os.name == "nt" else f"$null = New-PSDrive Q FileSystem '{folder.parent}'; "
    (tmp_path / "input.json").write_bytes(claimed)
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}

    for editor in EDITORS:
        command = before_edit_command(editor, ["sidecar"]).replace("sidecar", start, 1)
        script = f"Get-Content input.json -Raw | & {{ $input | {command} }}" if editor == "cursor" else command
        words = [found, "-NoProfile", "-Command", drive + script] if shell == "pwsh" else [found, "-c", command]
        done = subprocess.run(
            words, input=claimed, capture_output=True, cwd=tmp_path, env=os.environ | quiet, timeout=60
        )
        assert "claimed by ada" in refusal(editor, done), command


@pytest.fixture
def claimed(project, start):
    """What an editor hands over before bob edits a file that ada has claimed."""
    project.write("src/cart.py", CART)
    daemon = start()
    claim(agent(daemon, "ada"))
    agent(daemon, "bob")
    return edit_of(project, "bob")
