import json
import os
import socket
import subprocess
import sys
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sidecar.client.hook import Hook, Outcome, read_input, respond
from sidecar.client.socket import encode
from sidecar.search.indexer import Indexer
from sidecar.tasks.query import TaskQuery
from tests.support.mcp_client import ProxyClient
from tests.support.project import SIDECAR, wait_until

CART = "def total(items):\n    return sum(items)\n\n\ndef count(items):\n    return len(items)\n"
PATCH = "*** Begin Patch\n*** Update File: cart.py\n@@\n-a\n+b\n*** Add File: new.py\n+c\n*** End Patch"
# An editor of its own: the parent of a proxy, which runs a hook whenever a line starts with `!`.
EDITOR = """
import subprocess, sys
proxy = subprocess.Popen([*sys.argv[1:], "mcp"], stdin=subprocess.PIPE, bufsize=0)
for line in sys.stdin.buffer:
    if line.startswith(b"!"):
        done = subprocess.run([*sys.argv[1:], "hook", "before-edit"], input=line[1:], capture_output=True)
        is_stopped = b'"deny"' in done.stdout if sys.platform == "win32" else (done.returncode, done.stdout) == (2, b"")
        print("stopped" if is_stopped else f"{done.returncode} {len(done.stdout)}", flush=True)
    else:
        proxy.stdin.write(line)
"""


@pytest.fixture
def daemon(project, start):
    project.write("src/cart.py", CART)
    project.commit()
    return start()


def agent(daemon, name, where=None, **greeting):
    """A proxy of an editor whose session is named as the agent is."""
    return daemon.client(where, **{"name": name, "sessions": [name], "holder": f"proxy-of-{name}", **greeting})


def call(client, tool, **arguments):
    result = client.call(tool, **arguments)
    assert not result.failed, result.text
    return result.json


def claim(client, key="repo:src/**", space="shared", **arguments):
    return call(client, "claim_resource", space=space, resource_key=key, **arguments)


def edit_of(project, session, path="src/cart.py"):
    arguments = {"file_path": str(project.root / path)}
    return encode({"session_id": session, "cwd": str(project.root), "tool_name": "Edit", "tool_input": arguments})


def hook(project, event, session, editor="claude-code", path="src/cart.py"):
    return respond(Hook(event, editor, None), edit_of(project, session, path))


def context(outcome):
    assert (outcome.status, outcome.stderr) == (0, "")
    answer = json.loads(outcome.stdout)["hookSpecificOutput"]
    assert set(answer) == {"hookEventName", "additionalContext"}
    return answer["additionalContext"]


def run_hook(project, *arguments, data=b""):
    return subprocess.run([*SIDECAR, "hook", *arguments], input=data, cwd=project.root, capture_output=True, timeout=30)


def test_anothers_claim_stops_the_edit_and_never_its_holders(project, daemon):
    ada, _ = agent(daemon, "ada"), agent(daemon, "bob")
    granted = claim(ada, note="New rounding")
    stopped = run_hook(project, "before-edit", data=edit_of(project, "bob"))
    assert (stopped.returncode, stopped.stdout) == (2, b"")
    assert f"`src/cart.py` is claimed by ada until {granted['lease_until'][:10]}" in stopped.stderr.decode()
    assert "New rounding" in stopped.stderr.decode()
    assert json.loads(hook(project, "before-edit", "bob", "cursor").stdout)["permission"] == "deny"
    assert hook(project, "before-edit", "bob", path="src/new/folder/file.py").status == 2
    (project.root / "link").symlink_to("src")
    assert hook(project, "before-edit", "bob", path="link/cart.py").status == 2
    assert hook(project, "before-edit", "bob", path="other.py") == Outcome()
    assert hook(project, "before-edit", "ada") == Outcome()
    call(ada, "release_resource", space="shared", resource_key="repo:src/**", claim_token=granted["claim_token"])
    assert hook(project, "before-edit", "bob") == Outcome()


def test_in_doubt_it_warns_and_passes(project, daemon):
    claim(agent(daemon, "ada", pid=os.getpid()))
    agent(daemon, "bob", pid=os.getpid())
    assert "Unless that claim is your own" in context(hook(project, "before-edit", "after /clear"))
    for_cursor = hook(project, "before-edit", "after /clear", "cursor")
    assert (for_cursor.status, for_cursor.stdout) == (0, "")
    assert "Unless that claim is your own" in for_cursor.stderr


def test_a_session_resumed_in_another_editor_is_not_stopped_by_its_own_claim(project, daemon):
    agent(daemon, "ada", pid=os.getppid())
    claim(agent(daemon, "bob", pid=os.getpid()))
    assert "Unless that claim is your own" in context(hook(project, "before-edit", "ada"))


def test_a_restarted_proxy_is_not_stopped_by_its_earlier_claim(project, daemon):
    first = agent(daemon, "ada")
    claim(first, lease_seconds=600)
    first.close()
    wait_until(lambda: daemon.status()["editors"] == 0)
    agent(daemon, "ada", holder="second")
    agent(daemon, "bob")
    assert "claimed by ada" in context(hook(project, "before-edit", "ada"))
    assert hook(project, "before-edit", "bob").status == 2


def test_a_claim_from_another_worktree_only_warns(project, daemon):
    claim(agent(daemon, "ada", project.add_worktree("../other")))
    agent(daemon, "bob")
    assert "by ada in another worktree" in context(hook(project, "before-edit", "bob"))


def test_a_claim_in_a_private_space_stops_the_edit_without_naming_anyone(project, daemon, cli):
    cli("space", "add", "secret", "--private")
    cli("claims", "take", "repo:src/cart.py", "--space", "secret", "--note", "Layoffs")
    agent(daemon, "bob")
    stopped = hook(project, "before-edit", "bob")
    assert stopped.status == 2
    assert "claimed by someone else." in stopped.stderr
    assert "Layoffs" not in context(hook(project, "session-start", "bob"))


def test_without_session_ids_the_nearest_shared_ancestor_tells_editors_apart(project, daemon):
    editors = [ProxyClient([sys.executable, "-c", EDITOR, *SIDECAR], cwd=project.root) for _ in range(2)]
    try:
        for editor in editors:
            editor.initialize("same-name")
        claim(editors[0])
        for editor in editors:
            editor.send_line(b"!" + edit_of(project, "unknown"))
        assert [editor.process.stdout.readline().strip() for editor in editors] == [b"0 0", b"stopped"]
    finally:
        for editor in editors:
            editor.close()


def test_a_proxy_passes_on_its_editors_name_and_session_even_to_a_new_daemon(project, daemon):
    claude = project.proxy(env={**os.environ, "CLAUDE_CODE_SESSION_ID": "claude"})
    codex = project.proxy()
    arguments = {"space": "shared", "resource_key": "repo:src/"}
    codex.request("tools/call", {"name": "claim_resource", "arguments": arguments, "_meta": {"sessionId": "codex"}})
    call(claude, "create_task", space="shared", title="Mine", preferred_agent="test-client")
    for restarts in (False, True):
        if restarts:
            project.location.stopped_marker.touch()
            daemon.restart()
            for proxy in (claude, codex):
                proxy.request("tools/list")
        assert hook(project, "before-edit", "claude").status == 2
        assert hook(project, "before-edit", "codex") == Outcome()
        assert "ready for you) Mine" in context(hook(project, "session-start", "claude"))


def test_after_an_edit_it_names_just_the_notes_that_this_edit_outdated(project, daemon):
    ada = agent(daemon, "ada")
    for name in ("total", "count"):
        call(ada, "write_document", path=f"shared/{name}.md", content=f"`src/cart.py::{name}`", commit_message="Add")
    project.write("src/cart.py", CART.replace("len", "bool"))
    assert "shared/total.md" in context(hook(project, "before-edit", "ada"))
    project.write("src/cart.py", CART.replace("len", "bool").replace("sum", "max"))
    told = context(hook(project, "after-edit", "ada", "gemini"))
    assert "`shared/total.md` cites `src/cart.py::total`" in told
    assert "count" not in told
    hook(project, "before-edit", "ada")
    assert hook(project, "after-edit", "ada") == Outcome()


def test_the_briefing_has_every_section_and_stays_short_however_much_there_is(project, daemon):
    project.write(".brain/context.md", "# Shop\n\n## Overview\n\nSells tea. " + "Much more. " * 500)
    ada, bob = agent(daemon, "ada"), agent(daemon, "bob")
    claim(bob, "repo:mine.py")
    long = "long " * 40
    for number in range(6):
        task = call(ada, "create_task", space="shared", title=f"Task {number} {long}")
        call(bob, "claim_task", task_id=task["task_id"])
        claim(ada, f"repo:lib/{number}.py", note=long)
        path = f"shared/{number}-{'x' * 100}.md"
        call(ada, "write_document", path=path, content="`src/cart.py::total`", commit_message="Add")
    project.write("src/cart.py", CART.replace("sum", "max"))
    briefing = context(hook(project, "session-start", "bob"))
    assert len(briefing) < 2000
    for expected in ("Sells tea.", "claimed by you) Task 0", "`repo:lib/5.py` by ada", "`shared/0-x", "- and 4 more"):
        assert expected in briefing
    assert "mine.py" not in briefing
    assert "Another agent is connected" in briefing
    assert "Task 0" not in context(hook(project, "session-start", "ada"))


def test_the_briefing_asks_an_agent_that_is_alone_for_no_claim(project, daemon):
    agent(daemon, "ada")
    assert "claim" not in context(hook(project, "session-start", "ada"))


def test_a_commit_of_claimed_files_is_warned_and_goes_ahead(project, daemon, cli):
    cli("connect", "git")
    claim(agent(daemon, "ada"))
    for number, session in enumerate(("a person", "ada")):
        project.write("src/cart.py", f"{CART}# {number}\n")
        variables = {**os.environ, "CLAUDE_CODE_SESSION_ID": session}
        done = subprocess.run(["git", "commit", "-qam", "x"], cwd=project.root, env=variables, capture_output=True)
        assert done.returncode == 0
        assert (b"`src/cart.py` is claimed by ada" in done.stderr) == (session != "ada")


def test_opencodes_plugin_stops_an_edit_and_adds_the_briefing(project, daemon, cli, node):
    cli("connect", "opencode")
    cli("claims", "take", "repo:src/cart.py")
    project.write("plugin.mjs", project.read(".opencode/plugins/sidecar.js"))
    script = """
        const hooks = await (await import("./plugin.mjs")).Sidecar({ directory: process.cwd() })
        const edit = (filePath) => hooks["tool.execute.before"]({ tool: "edit", callID: "1" }, { args: { filePath } })
        const system = []
        await hooks["experimental.chat.system.transform"]({ sessionID: "s" }, { system })
        await edit("free.py")
        console.log(JSON.stringify([system[0], await edit("src/cart.py").catch((error) => error.message)]))
    """
    printed = subprocess.check_output([node, "--input-type=module", "-e", script], cwd=project.root)
    briefing, refusal = json.loads(printed)
    assert "`repo:src/cart.py` by owner" in briefing
    assert "The edit was stopped" in refusal


def test_with_no_daemon_the_edit_passes_none_starts_and_only_the_standard_library_loads(project):
    command = [SIDECAR[0], "-X", "importtime", *SIDECAR[1:], "hook", "before-edit"]
    done = subprocess.run(command, input=edit_of(project, "s"), capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")
    assert not project.location.state.exists()
    after_site = done.stderr.decode().partition("| site\n")[2]
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in after_site.splitlines()}
    assert loaded - sys.stdlib_module_names == {"sidecar"}


def test_a_daemon_that_does_not_answer_lets_the_edit_pass_and_the_hook_says_so(project):
    project.location.make_state_folder()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        endpoint = {"port": silent.getsockname()[1], "state": str(project.location.state)}
        project.location.endpoint_file.write_text(json.dumps(endpoint))
        done = run_hook(project, "before-edit", data=edit_of(project, "s"))
        silent.settimeout(0)
        silent.accept()[0].close()
    assert (done.returncode, done.stderr) == (0, b"")
    assert "unchecked. The daemon did not answer in time" in json.loads(done.stdout)["systemMessage"]


def test_a_hook_that_cannot_check_says_so_in_each_editors_way(project, daemon):
    daemon.stop()
    assert "unchecked. The daemon is not running" in context(hook(project, "before-edit", "s"))
    assert "not running" in context(hook(project, "before-edit", "s", "codex"))
    assert "not running" in hook(project, "before-edit", "s", "opencode").stdout
    assert "not running" in context(hook(project, "after-edit", "s", "gemini"))
    assert "not running" in json.loads(hook(project, "after-edit", "s", "cursor").stdout)["additional_context"]
    assert hook(project, "pre-commit", "s") == Outcome()
    assert hook(project, "after-edit", "s") == hook(project, "session-start", "s") == Outcome()
    (project.location.state / "state.db").write_text("no database" * 100)
    daemon.start()
    assert "state.db is damaged" in context(hook(project, "before-edit", "s"))
    client = daemon.client()
    assert "## Claims\n\n_Not known" in client.get_brain("src/cart.py")
    assert "could not check `save_to`" in client.call("codebrain_generate", prompt="Greet.", save_to="a.txt").text


def test_after_a_deliberate_stop_a_hook_speaks_only_while_files_are_claimed(project, daemon, cli):
    project.location.stopped_marker.touch()
    cli("claims", "take", "src/cart.py", "db")
    daemon.stop()
    assert "not running" in context(hook(project, "before-edit", "s"))
    assert "not running" in hook(project, "pre-commit", "s").stderr
    daemon.start()
    cli("claims", "release", "src/cart.py")
    daemon.stop()
    project.location.stopped_marker.touch()
    assert hook(project, "before-edit", "s") == Outcome()


@pytest.mark.parametrize(
    ("tool", "arguments", "stuck"),
    [("search_code", {"query": "total"}, (Indexer, "review")), ("list_tasks", {}, (TaskQuery, "listed"))],
)
def test_no_number_of_waiting_calls_holds_up_a_hook_or_a_brain(project, daemon, monkeypatch, tool, arguments, stuck):
    ada, bob = agent(daemon, "ada"), agent(daemon, "bob")
    claim(ada)
    call(ada, "write_document", path="shared/total.md", content="`src/cart.py::total`", commit_message="Add")
    bob.get_brain("src/cart.py")
    original, entered, may_go_on, gave_up = getattr(*stuck), threading.Event(), threading.Event(), []

    def waiting(*given):
        entered.set()
        if not may_go_on.wait(20):
            gave_up.append(may_go_on.set())
        return original(*given)

    monkeypatch.setattr(*stuck, waiting)
    for number in range(60):
        request = {"id": f"w{number}", "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
        bob.send_line(encode({"jsonrpc": "2.0", **request}))
    assert entered.wait(20)
    bob.request("ping")
    brain = bob.get_brain("src/cart.py")
    status = hook(project, "before-edit", "bob").status
    may_go_on.set()
    assert (status, gave_up) == (2, [])
    assert "ada holds" in brain and "shared/total.md" in brain


def test_a_released_claim_is_told_to_its_holder_once_at_the_next_call_or_edit(project, daemon, cli):
    def release():
        claim(ada, ["src/cart.py"])
        cli("claims", "release", "src/cart.py")

    told = "your claim on `repo:src/cart.py` was released by owner"
    ada, bob = agent(daemon, "ada"), agent(daemon, "bob")
    release()
    assert hook(project, "before-edit", "bob") == Outcome() and "notice" not in call(bob, "list_tasks")
    assert told in context(hook(project, "before-edit", "ada"))
    assert hook(project, "before-edit", "ada") == Outcome() and "notice" not in call(ada, "list_tasks")
    release()
    assert told in ada.get_brain("src/cart.py")
    release()
    assert told in json.loads(hook(project, "before-edit", "ada", "gemini").stdout)["systemMessage"]
    assert told in context(hook(project, "after-edit", "ada", "gemini"))
    release()
    daemon.restart()
    ada = agent(daemon, "ada", pid=os.getpid())
    agent(daemon, "bob", pid=os.getpid())
    assert "ada's claim on" in context(hook(project, "before-edit", "either"))
    assert hook(project, "before-edit", "either") == Outcome()
    assert call(ada, "list_tasks")["notice"].count(told) == 1
    assert "notice" not in call(ada, "list_tasks")


@pytest.mark.parametrize("arguments", [[], ["before-edit", "--editor"], ["before-edit", "--new", "flag"]])
def test_wrong_usage_does_not_stop_an_edit(project, arguments):
    done = run_hook(project, *arguments)
    assert (done.returncode, done.stderr[:6]) == (1, b"usage:")


@pytest.mark.parametrize(
    ("tool", "arguments", "paths"),
    [
        ("NotebookEdit", {"notebook_path": "a.ipynb"}, ["a.ipynb"]),
        ("apply_patch", {"command": PATCH}, ["cart.py", "new.py"]),
        ("apply_patch", {"command": ["apply_patch", PATCH.replace("\n", "\r\n")]}, ["cart.py", "new.py"]),
        ("replace", {"file_path": "a.py"}, ["a.py"]),
        ("multi_replace_string_in_file", {"replacements": [{"filePath": "a"}, {"filePath": "b"}]}, ["a", "b"]),
        ("editFiles", {"files": ["a.py"]}, ["a.py"]),
        ("Write", '{"path": "a.py"}', ["a.py"]),
        ("read_file", {"filePath": "a.py"}, []),
        ("mcp__sidecar__write_document", {"path": "a.md"}, []),
    ],
)
def test_each_editors_tools_give_the_files_that_they_edit(tool, arguments, paths):
    assert read_input(b"\xef\xbb\xbf" + encode({"tool_name": tool, "tool_input": arguments})).paths == paths


@pytest.mark.slow
def test_no_input_makes_a_hook_fail_or_stop_an_unclaimed_edit(project, daemon):
    odd = st.sampled_from(
        ["", ".", "..", "/", "src", "src/cart.py/x", "a\0b", "\udcff", "\ud800", "*", "x" * 5000, PATCH]
    )
    values = st.recursive(odd | st.none() | st.integers() | st.text(max_size=5), st.lists, max_leaves=3)
    arguments = st.dictionaries(st.sampled_from(["file_path", "files", "command", "edits"]), values, min_size=1)
    inputs = st.fixed_dictionaries({"tool_name": st.just("Edit"), "session_id": values, "tool_input": arguments})

    @settings(max_examples=40)
    @given(st.sampled_from(["before-edit", "after-edit"]), inputs.map(encode) | st.binary())
    def check(event, data):
        assert respond(Hook(event, "codex", str(project.root)), data) == Outcome()

    check()
