"""`sidecar hook`: reads what an editor hands over, asks a running daemon, and answers in that editor's words.

Exit status 2 stops an edit, so only the daemon's own refusal leads to it: not wrong usage, a failure or slowness.
PowerShell turns that status into 1, so where it may be the shell the refusal is JSON. A hook that cannot check says so,
and lets the edit pass. It never starts a daemon, and never prints an `allow`, which could skip the user's own prompt.
"""

import json
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from sidecar.client.editor_identity import PASSIVE_GREETING, session_in_environment
from sidecar.client.location import Location, locate, projects_around
from sidecar.client.socket import connect, is_listening, read_endpoint, run_command
from sidecar.errors import InvalidRequest, SidecarError
from sidecar.system.byte_names import decode_name
from sidecar.system.paths import IS_WINDOWS, real_folder, real_path

# Some editors run a hook for every tool, whatever its matcher says. Names are compared without case and underscores.
_EDITING_TOOLS = re.compile(
    r"(multi|notebook)?edit(files|notebook(file)?)?|(write|create|delete)(file)?|(apply)?patch|(str)?replace"
    r"|(multi)?replacestringinfile|inserteditintofile"
)
_PATH_KEYS = ("file_path", "filePath", "notebook_path", "path", "files")
_LIST_KEYS = ("edits", "replacements")
_PATCH_KEYS = ("command", "patch", "patchText", "input")
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)
SUMMARY = "Answer an editor's or git's hook. `sidecar connect` sets that up."
SESSION_START, BEFORE_EDIT, AFTER_EDIT, PRE_COMMIT = "session-start", "before-edit", "after-edit", "pre-commit"
# These editors show their agent nothing from a hook that lets an edit pass, so it is said again after the edit.
TOLD_AFTER_THE_EDIT = ("gemini", "cursor")

_SECONDS = {SESSION_START: 5, BEFORE_EDIT: 2, AFTER_EDIT: 2, PRE_COMMIT: 2}
# A daemon that greets is alive, and may still be loading. The editors are set to wait for 10 s.
_SECONDS_ONCE_WELCOMED = {SESSION_START: 9, BEFORE_EDIT: 7, AFTER_EDIT: 7, PRE_COMMIT: 7}
# How long a session's start waits for a sign that the editor's proxy is starting the daemon.
_SECONDS_FOR_A_SIGN = 3
_JOBS = {
    SESSION_START: "give its briefing, so look at list_resource_claims before you edit",
    BEFORE_EDIT: "check this edit against others' claims, so it goes ahead unchecked",
    AFTER_EDIT: "check this edit against others' claims or the notes",
    PRE_COMMIT: "check the staged files against claims",
}
_TOO_SLOW = "The daemon did not answer in time; see `sidecar status`."
_NOT_RUNNING = "The daemon is not running; `sidecar up` starts it."
_EDITORS = ("claude-code", "codex", "gemini", "opencode", "cursor", "vscode")
_USAGE = f"usage: sidecar hook {{{','.join(_SECONDS)}}} [--editor {{{','.join(_EDITORS)}}}] [--root DIR]"
_EVENT_NAMES = {SESSION_START: "SessionStart", BEFORE_EDIT: "PreToolUse", AFTER_EDIT: "PostToolUse"}
_GEMINI_EVENT_NAMES = {**_EVENT_NAMES, BEFORE_EDIT: "BeforeTool", AFTER_EDIT: "AfterTool"}
_BLOCKED = 2


class HookInput(NamedTuple):
    """`paths` are the files that the tool edits, as it spells them, relative to `folder` or absolute."""

    session: str
    folder: str
    paths: list[str]
    from_cursor: bool


def read_input(data: bytes) -> HookInput:
    given = _object(data.decode(errors="replace").lstrip("\ufeff"))
    tool = _first_text(given, "tool_name").lower().replace("_", "")
    paths = _paths_in(_object(given.get("tool_input"))) if _EDITING_TOOLS.fullmatch(tool) else ()
    repaired = _as_utf8 if IS_WINDOWS and "cursor_version" in given else str
    return HookInput(
        _first_text(given, "session_id", "sessionId", "conversation_id"),
        repaired(_first_text(given, "cwd", "workspace_roots")) or ".",
        list(dict.fromkeys(repaired(path) for path in paths if path and "\0" not in path)),
        "cursor_version" in given,
    )


def _as_utf8(text: str) -> str:
    """Cursor passes its input through a file, which Windows PowerShell reads in the system's code page."""
    with suppress(UnicodeError):
        return text.encode("mbcs").decode()
    return text


def _paths_in(arguments: dict[str, Any]) -> Iterator[str]:
    edits = [edit for key in _LIST_KEYS if isinstance(arguments.get(key), list) for edit in arguments[key]]
    for each in (arguments, *edits):
        yield from _texts(_object(each), *_PATH_KEYS)
    for patch in _texts(arguments, *_PATCH_KEYS):
        yield from map(str.strip, _PATCHED_FILE.findall(patch))


def _object(value: object) -> dict[str, Any]:
    try:
        value = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _texts(given: dict[str, Any], *keys: str) -> list[str]:
    lists = (value if isinstance(value, list) else [value] for value in map(given.get, keys))
    return [text for values in lists for text in values if isinstance(text, str)]


def _first_text(given: dict[str, Any], *keys: str) -> str:
    return next(filter(None, _texts(given, *keys)), "")


class Hook(NamedTuple):
    event: str
    editor: str
    root: str | None
    may_lose_status: bool = False


class Outcome(NamedTuple):
    status: int = 0
    stdout: str = ""
    stderr: str = ""


class _Answer(NamedTuple):
    text: str = ""
    blocks: bool = False
    context: str = ""


def run_hook(arguments: list[str]) -> int:
    if {"-h", "--help"} & set(arguments):
        print(f"{_USAGE}\n\n{SUMMARY} The editor's JSON comes on standard input.")
        return 0
    hook = _parse(arguments)
    if hook is None:
        print(_USAGE, file=sys.stderr)
        return 1
    outcomes = [_outcome(hook, _unchecked(hook, _TOO_SLOW), blocks=False)]
    welcomed = threading.Event()

    def work() -> None:
        try:
            data = b"" if hook.event == PRE_COMMIT else _standard_input()
            if hook.event == SESSION_START:
                _wait_for_daemon(hook, read_input(data), welcomed.set)
            outcomes.append(respond(hook, data, welcomed.set))
        except Exception as error:
            outcomes.append(_outcome(hook, _unchecked(hook, f"The hook failed ({error!r})."), blocks=False))

    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    worker.join(_SECONDS[hook.event])
    if welcomed.is_set():
        worker.join(_SECONDS_ONCE_WELCOMED[hook.event] - _SECONDS[hook.event])
    outcome = outcomes[-1]
    for number, text in ((1, outcome.stdout), (2, outcome.stderr)):
        with suppress(OSError), open(number, "wb", closefd=False) as stream:
            stream.write(f"{text}\n".encode(errors="replace") if text else b"")
    # The worker may still be waiting, and shutting the interpreter down only costs time.
    os._exit(outcome.status)


def respond(hook: Hook, data: bytes, on_welcome: Callable[[], object] = lambda: None) -> Outcome:
    given = read_input(data)
    answers = [_ask(hook, given, location, paths, on_welcome) for location, paths in _subjects(hook, given).items()]
    text = "\n".join(dict.fromkeys(each.text for each in answers if each.text))
    context = "\n".join(each.context for each in answers if each.context)
    blocks = any(each.blocks for each in answers)
    # Cursor runs Claude Code's hooks too, and is told of a refusal in its own words.
    hook = hook._replace(editor="cursor") if blocks and given.from_cursor else hook
    return _outcome(hook, text, blocks=blocks, context=context)


def claimed_until_file(location: Location) -> Path:
    """Where a daemon that stops leaves the moment at which the last claim on files ends."""
    return location.state / "claimed-until"


def _outcome(hook: Hook, text: str, *, blocks: bool, context: str = "") -> Outcome:
    if blocks:
        # OpenCode's plugin runs the hook without a shell.
        if hook.may_lose_status and hook.editor != "opencode":
            return Outcome(stdout=_as_denial(hook, text))
        return Outcome(_BLOCKED, _as_denial(hook, text) if hook.editor == "cursor" else "", text)
    # Cursor stops an edit whose hook prints JSON without a `permission`, and an `allow` is not ours to give.
    if hook.event == PRE_COMMIT or (hook.event, hook.editor) == (BEFORE_EDIT, "cursor"):
        return Outcome(stderr=text)
    return Outcome(stdout=_as_context(hook, text, context) if text or context else "")


def _parse(arguments: list[str]) -> Hook | None:
    """argparse would exit with 2 on a mistake, and take a tenth of the time allowed."""
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    event, *rest = words or [""]
    options = dict(zip(rest[::2], rest[1::2], strict=False))
    # PowerShell sets this variable on every system.
    may_lose_status = IS_WINDOWS or "PSModulePath" in os.environ
    hook = Hook(event, options.pop("--editor", _EDITORS[0]), options.pop("--root", None), may_lose_status)
    return hook if event in _SECONDS and hook.editor in _EDITORS and not options and len(rest) % 2 == 0 else None


def _wait_for_daemon(hook: Hook, given: HookInput, on_start: Callable[[], object]) -> None:
    """Editors start their servers and this hook together, so the first session would get no briefing otherwise."""
    began = time.time()
    for location in _subjects(hook, given):
        while location.set_up_marker.exists() and not is_listening(location):
            if _locked_at(location) > began - _SECONDS_ONCE_WELCOMED[SESSION_START]:
                on_start()
            elif time.time() > began + _SECONDS_FOR_A_SIGN:
                return
            time.sleep(0.05)


def _locked_at(location: Location) -> float:
    """When a daemon last took the lock, which is the first thing that it does."""
    with suppress(OSError):
        return location.lock_file.stat().st_mtime
    return 0


def _standard_input() -> bytes:
    return b"" if sys.stdin.isatty() else sys.stdin.buffer.read()


def _subjects(hook: Hook, given: HookInput) -> dict[Location, list[str]]:
    """The worktrees to ask about, each with its files. An edited file need not lie where the editor was started."""
    if hook.event in (SESSION_START, PRE_COMMIT):
        try:
            location = locate(hook.root or given.folder)
        except InvalidRequest:  # No project is there.
            return {}
        if hook.event == SESSION_START:
            return {location: []}
        staged = [location.worktree / path for path in _staged(location)]
        return {each: [_within(each, path) for path in staged] for each in _serving(hook, location, given)}
    subjects: dict[Location, list[str]] = {}
    for spelt in given.paths:
        with suppress(SidecarError, OSError, ValueError, RuntimeError, StopIteration):
            path = real_path(real_folder(hook.root or given.folder), spelt)
            location = locate(next(filter(os.path.isdir, path.parents)))
            for each in _serving(hook, location, given):
                subjects.setdefault(each, []).append(_within(each, path))
    return subjects


def _serving(hook: Hook, location: Location, given: HookInput) -> list[Location]:
    """A repository may be served by its own daemon, by that of a tree around it, or by both.

    A claim in any of them counts. What an edit did is told once, by the one in which the editor works.
    """
    around = [each for each in projects_around(location.worktree.parent) if each.state != location.state]
    if not around:
        return [location]
    running = [each for each in (location, *around) if read_endpoint(each)]
    if hook.event == AFTER_EDIT:
        folder = real_folder(hook.root or given.folder)
        running = sorted(running, key=lambda each: not folder.is_relative_to(each.worktree))[:1]
    return running or [next((each for each in (location, *around) if _is_missed(hook, each)), location)]


def _within(location: Location, path: Path) -> str:
    return path.relative_to(location.worktree).as_posix()


def _staged(location: Location) -> list[str]:
    import subprocess  # Only a commit pays for this import.

    # It inherits git's variables, which name the very index that is being committed.
    command = ["git", "--no-optional-locks", "diff", "--cached", "--name-only", "--no-renames", "-z"]
    listed = subprocess.run(command, cwd=location.worktree, capture_output=True, check=True).stdout
    return [decode_name(name) for name in listed.split(b"\0") if name]


def _ask(
    hook: Hook, given: HookInput, location: Location, paths: list[str], on_welcome: Callable[[], object]
) -> _Answer:
    if given.from_cursor and hook.editor != "cursor" and _cursor_has_own_hooks(location):
        return _Answer()
    session = session_in_environment() if hook.event == PRE_COMMIT else given.session
    question = {"event": hook.event, "editor": hook.editor, "session": session, "pid": os.getpid()}
    try:
        if link := connect(location, PASSIVE_GREETING):
            on_welcome()
            answer = run_command(link, "hook", {**question, "paths": paths})
            return _Answer(answer["text"], answer["blocks"], answer.get("context", ""))
    except (SidecarError, OSError) as error:
        return _Answer(_unchecked(hook, str(error)))
    # At a session's start the editor's proxy is about to start the daemon.
    is_said_elsewhere = hook.event == SESSION_START or (
        hook.event == AFTER_EDIT and hook.editor not in TOLD_AFTER_THE_EDIT
    )
    return _Answer(_unchecked(hook, _NOT_RUNNING) if not is_said_elsewhere and _is_missed(hook, location) else "")


def _is_missed(hook: Hook, location: Location) -> bool:
    """Whether the daemon that is not running should be, or files are still claimed. Elsewhere a hook has no job."""
    was_killed = read_endpoint(location) is not None
    # An editor would have started it. A person may well commit with no editor open.
    is_wanted = hook.event != PRE_COMMIT and location.set_up_marker.exists() and not location.stopped_marker.exists()
    if was_killed or is_wanted:
        return True
    with suppress(OSError, ValueError):
        return float(claimed_until_file(location).read_bytes()) > time.time()
    return False


def _unchecked(hook: Hook, reason: str) -> str:
    return f"Sidecar could not {_JOBS[hook.event]}. {reason}"


def _cursor_has_own_hooks(location: Location) -> bool:
    """Cursor runs Claude Code's hooks as well, and one answer is enough."""
    with suppress(OSError):
        return b"--editor cursor" in (location.worktree / ".cursor" / "hooks.json").read_bytes()
    return False


def _as_denial(hook: Hook, reason: str) -> str:
    """It is ASCII, so no shell's code page can spoil it."""
    if hook.editor == "cursor":
        return json.dumps({"permission": "deny", "user_message": reason, "agent_message": reason})
    if hook.editor == "gemini":
        return json.dumps({"decision": "deny", "reason": reason})
    verdict = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    return json.dumps({"hookSpecificOutput": {"hookEventName": _EVENT_NAMES[BEFORE_EDIT], **verdict}})


def _as_context(hook: Hook, warning: str, context: str) -> str:
    text = "\n".join(filter(None, [warning, context]))
    if hook.editor == "opencode":
        return text
    if hook.editor == "cursor":
        return json.dumps({"additional_context": text})
    names = _GEMINI_EVENT_NAMES if hook.editor == "gemini" else _EVENT_NAMES
    for_user = {"systemMessage": warning} if warning and hook.event == BEFORE_EDIT else {}
    return json.dumps(
        {**for_user, "hookSpecificOutput": {"hookEventName": names[hook.event], "additionalContext": text}}
    )
