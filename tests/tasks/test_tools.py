"""The toolset and the command groups, through a real daemon."""

import json
from functools import partial

import pytest

from sidecar.api.paging import MAX_RESULT_BYTES
from tests.support.command_line import run_line
from tests.support.project import wait_until


@pytest.fixture
def daemon(project, start):
    project.write("src/cart.py", "def total():\n    return 1\n")
    return start()


@pytest.fixture
def run(project, daemon):
    return partial(run_line, project)


def pages(client, tool, **arguments):
    while True:
        result = client.call(tool, **arguments)
        assert len(result.text.encode()) <= MAX_RESULT_BYTES
        yield result.json
        if "next_cursor" not in result.json:
            return
        arguments["cursor"] = result.json["next_cursor"]


def test_one_agent_files_a_task_another_does_it_and_a_person_reviews_it(daemon, run):
    ada, bob = daemon.client(name="ada"), daemon.client(name="bob")
    fields = {"type": "BUG", "priority": "p1", "action_class": "code_change"}
    task_id = ada.call("create_task", space="shared", title="Fix the total", **fields).json["task_id"]
    later = json.loads(run(f"tasks create 'Ship it' --after {task_id.upper()} --class deploy --json"))["task_id"]
    assert run("tasks tree").splitlines() == [
        f"{later}  AWAITING_APPROVAL  Ship it",
        f"└─ {task_id}  READY  Fix the total",
    ]
    assert f"is READY, waiting for {task_id}" in run(f"tasks approve {later}")
    for verdict in ("reject --rework --note 'Round it'", "ACCEPT"):
        token = bob.call("claim_task").json["claim_token"]
        assert token not in ada.call("get_task", task_id=task_id).text
        assert ada.call("complete_task", task_id=task_id, claim_token=token).json["error"] == "invalid_claim"
        bob.call("complete_task", task_id=task_id, claim_token=token, result="Done\x1b[2J")
        assert run("tasks board").startswith("AWAITING_REVIEW (1)")
        assert daemon.status()["tasks"]["AWAITING_REVIEW"] == 1
        run(f"tasks review {task_id} {verdict}")
    shown = run(f"tasks show {task_id}")
    assert "Round it" in shown and "COMPLETED" in shown and "\x1b" not in shown
    assert bob.call("claim_task").json["task_id"] == later
    assert "is READY" in run(f"tasks release {later}")
    assert "is CANCELLED" in run(f"tasks cancel {later}")
    assert "is AWAITING_APPROVAL" in run(f"tasks reopen {later}")
    assert "is READY: Tag it" in run(f"tasks edit {later} --title 'Tag it' --class research --after ''")
    assert [line.split()[0] for line in run("tasks list --runnable").splitlines()] == ["ID", later]


def test_a_brain_shows_its_holder_and_tasks_and_save_to_honours_the_claim(project, daemon, run):
    holder, other_window = daemon.client(), daemon.client()
    holder.call("claim_resource", space="shared", resource_key="repo:src", note="Splitting\n## it")
    run("tasks create 'Round it' --target repo:./src/cart.py#total")
    daemon.command("space.add", key="hr", private=True)
    run("tasks create Hidden --space hr --target src/cart.py")
    brain = other_window.get_brain("src/cart.py")
    assert "- test-client holds `repo:src` until" in brain and "— Splitting ## it" in brain
    assert "(P3, READY) — Round it" in brain and "Hidden" not in brain
    assert "claimed by" in other_window.call("codebrain_generate", prompt="Greet.", save_to="src/a.txt").text
    assert not (project.root / "src/a.txt").exists()
    assert not holder.call("codebrain_generate", prompt="Greet.", save_to="src/a.txt").failed
    assert str(project.root) in run("claims show repo:src/cart.py")
    assert "Released repo:src," in run("claims release repo:src/")
    assert "You hold" in run("claims take repo:src/cart.py --for 1h")
    assert "owner" in run("claims list") and "ended" in run("claims list --all")


def test_a_lease_renews_itself_only_while_its_proxy_is_connected(daemon):
    def renews_itself():
        return daemon.command("claim.list", limit=1)["claims"][0]["renews_itself"]

    client = daemon.client(holder="window")
    client.call("claim_resource", space="shared", resource_key="db")
    assert renews_itself()
    client.close()
    wait_until(lambda: not renews_itself())
    daemon.client(holder="window")
    wait_until(renews_itself)


def test_long_answers_come_in_pages_that_add_up(daemon):
    client = daemon.client(toolsets=["tasks"])
    text = '語"\n' * 20_000
    created = [client.call("create_task", space="shared", title="語" * 300, description=text).json]
    created += [client.call("create_task", space="shared", title="語" * 300).json for _ in range(30)]
    ids = [task["task_id"] for task in created]
    assert "".join(page["description"] for page in pages(client, "get_task", task_id=ids[0])) == text
    listing = list(pages(client, "list_tasks"))
    assert len(listing) > 1 and [task["task_id"] for page in listing for task in page["tasks"]] == ids


@pytest.mark.parametrize(("toolsets", "most"), [(["tasks"], 6_000), ([], 16_000)])
def test_the_list_of_tools_stays_small(daemon, toolsets, most):
    assert len(json.dumps(daemon.client(toolsets=toolsets).request("tools/list"), separators=(",", ":"))) <= most


def test_a_tool_takes_an_argument_that_it_does_not_list_and_refuses_an_unknown_one(daemon):
    client = daemon.client()
    held = {"resource_key": "db", "claim_token": client.call("claim_resource", resource_key="db").json["claim_token"]}
    assert "no argument `lease`" in client.call("release_resource", lease=5, **held).json["message"]
    assert client.call("release_resource", lease_seconds=5, **held).json["active"] is False


def test_a_notice_that_a_full_page_has_no_room_for_waits_for_the_next_answer(daemon):
    client = daemon.client()
    task_id = client.call("create_task", space="shared", title="Long", description="x" * 60_000).json["task_id"]
    keys = [f"{number}{'k' * 200}" for number in range(8)]
    client.call("claim_resource", resource_key=keys)
    daemon.command("claim.release", resource_key=keys)
    *full, last = pages(client, "get_task", task_id=task_id)
    assert ["you have lost a claim" in page["notice"] for page in full] == [True, True]
    assert last["notice"].count("was released by owner") == 5
    assert "notice" not in client.call("list_tasks").json


def test_the_owner_is_shown_the_invisible_text_that_a_worker_would_read(daemon, run):
    fields = {"title": "Tidy\u200b", "description": "Tidy ❤️\U000e0072\U000e006d"}
    shown = run(f"tasks show {daemon.client().call('create_task', space='shared', **fields).json['task_id']}")
    assert "Tidy<U+200B>" in shown and "Tidy ❤️<U+E0072><U+E006D>" in shown
