"""An editor's hooks, from the start of the process to its exit, with claims and notes in place.

31 runs of each hook, from the start of the process to its exit, with 50 claims and some notes in place.
"""

import json
import subprocess

from bench.figures import Figure, median_within, require, spread
from bench.repository import timed

RUNS = 31
CLAIMS = 50
TARGET_SECONDS = 0.08


def run(lab):
    repository = lab.repository(lab.django(), lab.no_model())
    repository.sidecar("up")
    edited, *claimed = [path for path in repository.summarised() if path.endswith(".py")][: CLAIMS + 1]
    editor = repository.proxy()
    note = {"path": "shared/note.md", "content": f"See `{edited}`.", "commit_message": "Add a note"}
    require(not editor.call("write_document", **note).failed, "The note could not be written.")
    for path in claimed[1:]:
        require(not editor.call("claim_resource", space="shared", resource_key=f"repo:{path}").failed, "No claim.")
    editor.call("create_task", title="Begin")
    taken = editor.call("claim_task").json
    given_back = editor.call("release_task", task_id=taken["task_id"], claim_token=taken["claim_token"], note="Begun.")
    require(not given_back.failed, "The task could not be released.")
    repository.sidecar("claims", "take", f"repo:{claimed[0]}")
    repository.write(edited, repository.read(edited) + "\nEDITED = True\n")

    def timings(event, path, status, expected, is_first=False):
        given = {"cwd": str(repository.root), "tool_name": "Edit", "tool_input": {"file_path": path}}
        command = [lab.options.sidecar, "hook", event]
        sessions = [{"session_id": f"session {number}"} if is_first else {} for number in range(RUNS)]
        runs = [timed(_run, command, json.dumps(given | session)) for session in sessions]
        for _, done in runs:
            require(done.returncode == status and expected in done.stdout + done.stderr, f"A wrong answer: {done}")
        return [seconds for seconds, _ in runs]

    cases = (
        ("at session start", "session-start", edited, 0, "shared/note.md"),
        ("after an edit that outdated a note", "after-edit", edited, 0, "shared/note.md"),
        ("before a session's first edit", "before-edit", edited, 0, "shared/note.md", True),
        ("before an edit that passes", "before-edit", edited, 0, ""),
        ("before an edit that it stops", "before-edit", claimed[0], 2, "claimed by owner"),
    )
    for name, *case in cases:
        yield median_within(f"hook {name}", timings(*case), TARGET_SECONDS)
    yield from _after_real_edits(lab, repository)
    repository.sidecar("down")
    yield median_within("hook with the daemon down", timings("before-edit", claimed[0], 0, ""), TARGET_SECONDS)


def _after_real_edits(lab, repository):
    """In a file of about 500 lines. The last row has another worktree, with changes of its own to that file."""
    path = "django/utils/text.py"
    text = lab.downloads.wheel_files("django", "5.2")[path].decode()
    # `--folder` may have left out the file, or its users.
    repository.write(path, text)
    repository.write("slugs.py", "from django.utils.text import slugify\n\nslugify('a')\n")
    repository.commit()
    given = json.dumps({"cwd": str(repository.root), "tool_name": "Edit", "tool_input": {"file_path": path}})
    repository.finish_symbols()

    def timings(old, new, expected):
        for number in range(RUNS):
            repository.write(path, text)
            _run([lab.options.sidecar, "hook", "before-edit"], given)
            repository.write(path, text.replace(old, new.format(number)))
            seconds, done = timed(_run, [lab.options.sidecar, "hook", "after-edit"], given)
            require(expected in done.stdout and bool(expected) == bool(done.stdout), f"A wrong answer: {done}")
            yield seconds

    head = "def slugify(value, allow_unicode=False):"
    body, signature = head + "\n    assert value != {}", "def slugify(value, more_{}):"
    yield median_within("hook after an edit to a function's body", list(timings(head, body, "")), TARGET_SECONDS)
    yield Figure("hook after an edit that leaves uses behind", spread(list(timings(head, signature, "behind"))))
    other = repository.add_worktree(lab.folder / "other-worktree")
    other.write(path, text.replace("def capfirst(x):", "def capfirst(x, /):"))
    yield Figure("hook after an edit to a body, with another worktree", spread(list(timings(head, body, ""))))


def _run(command, given):
    return subprocess.run(command, input=given, capture_output=True, text=True)
