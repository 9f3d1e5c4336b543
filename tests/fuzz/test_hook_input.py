"""What an editor hands to a hook. The command hides any failure, so these call what lies beneath."""

import json
import os

from hypothesis import strategies as st

from sidecar.client.hook import AFTER_EDIT, BEFORE_EDIT, SESSION_START, Hook, read_input, respond
from tests.fuzz.inputs import (
    HALF_AN_EMOJI,
    altered,
    as_line,
    assert_keeps_pace,
    damaged,
    fuzz,
    json_values,
    pumps,
    soup,
)

WORDS = ["Edit", "apply_patch", "file_path", "edits", "command", "*** Update File: ", "free.py", "\n", "x" * 300]
VALUES = json_values(*WORDS)
EDIT = {"session_id": "one", "cwd": ".", "tool_name": "Edit", "tool_input": {"file_path": "free.py"}}
INPUTS = altered(EDIT, VALUES).map(as_line)


@fuzz(INPUTS | damaged(INPUTS), examples=48, known=[(b"[" * 100_000,), (b"9" * 5000,)])
def test_any_input_gives_plain_fields(data):
    given = read_input(data)
    assert all(isinstance(text, str) for text in (given.session, given.folder, *given.paths))
    assert given.folder and all(path and "\0" not in path for path in given.paths)


@fuzz(pumps(*WORDS), examples=3)
def test_no_patch_gets_the_hook_stuck(pump):
    assert_keeps_pace(lambda text: read_input(as_line({"tool_name": "patch", "tool_input": {"patch": text}})), pump)


def test_a_claimed_file_is_guarded_and_no_other_whatever_else_the_input_holds(project, start):
    project.write("held.py", "def held():\n    pass\n")
    daemon = start()
    daemon.client(name="holder").call("claim_resource", space="shared", resource_key="repo:held.py")
    daemon.client(name="editor", pid=os.getpid())
    strays = st.lists(soup(*WORDS, "/", "*", "./", HALF_AN_EMOJI, most=4).map("free{}".format), max_size=2)

    @fuzz(st.sampled_from([SESSION_START, BEFORE_EDIT, AFTER_EDIT]), VALUES, strays, st.booleans(), examples=24)
    def check(event, session, paths, touches_held):
        edits = [{"file_path": path} for path in paths + ["held.py"] * touches_held]
        data = as_line(EDIT | {"session_id": session, "tool_input": {"edits": edits}})
        outcome = respond(Hook(event, "claude-code", str(project.root)), data)
        if not any("*" in path for path in paths):
            assert (outcome.status == 2) == (touches_held and event == BEFORE_EDIT)
        assert not outcome.stdout or json.loads(outcome.stdout)

    check()
