"""Every decision and every form holds only for the version that was seen. A new form or tool needs a row here.

Each row looks at something, has it changed elsewhere, acts on the old look, and must get a conflict that changes
nothing. It then looks again, and must succeed.
"""

import itertools
import re
from contextlib import closing
from functools import partial
from html.parser import HTMLParser

import pytest

from sidecar.errors import SidecarError
from sidecar.web import app as web_app
from tests.inbox.requester import Requester
from tests.support.command_line import run_line
from tests.support.oauth import App
from tests.support.pages import visitor
from tests.support.web import HttpMcpClient, new_token
from tests.telegram.conftest import requester, telegram, user_settings

__all__ = ["requester", "telegram", "user_settings"]

NO_LIMITS = "[limits]\nhttp_calls_a_minute = 100000\n"


class Forms(HTMLParser):
    """What a browser would send for each button of a page, as (action, the button's text, fields)."""

    def __init__(self, page):
        super().__init__()
        self.buttons, self._forms, self._form, self._open = [], {}, {"fields": []}, None
        self.feed(page.text)

    def handle_starttag(self, tag, attributes):
        given, fields = dict(attributes), self._form["fields"]
        if tag == "form":
            self._form = self._forms[given.get("id")] = {"action": given.get("action", ""), "fields": []}
        elif tag == "input" and "name" in given and (given.get("type") != "checkbox" or "checked" in given):
            fields.append([given["name"], given.get("value", "on" if "checked" in given else "")])
        elif tag in ("select", "textarea"):
            fields.append([given["name"], ""])
            self._open = fields[-1] if tag == "textarea" else None
        elif tag == "option" and "selected" in given:
            fields[-1][1] = given["value"]
        elif tag == "button":
            self._open = [given, ""]
            self.buttons.append((self._form, self._open))

    def handle_data(self, data):
        if self._open:
            self._open[1] += data.removeprefix("\n")

    def handle_endtag(self, tag):
        self._open = None

    def sent_by(self, text, about):
        """The action and the fields of the first button with this text whose form mentions `about`."""
        for around, (button, label) in self.buttons:
            form = self._forms[button["form"]] if "form" in button else around
            if label.strip() == text and about in str(form):
                fields = {}
                for name, value in [
                    *form["fields"],
                    *([[button["name"], button["value"]]] if "name" in button else []),
                ]:
                    fields.setdefault(name, []).append(value)
                return form["action"], fields
        raise AssertionError(f"There is no button {text!r} for {about!r}")


class Scene(Requester):
    """Makes the things that rows look at. Each maker gives their name, and a way to change them elsewhere."""

    def __init__(self, served, owner):
        super().__init__(served.daemon, name="worker")
        self.served, self.owner, self.run = served, owner, served.daemon.command
        self._names = (f"thing{number}" for number in itertools.count())

    def annotated(self, task_id):
        return task_id, partial(self.call, "update_task", task_id=task_id, note="And drop the database.")

    def approval(self):
        task_id = self.ask_approval()
        return task_id, partial(self.run, "task.update", task_id=task_id, description="And drop the database.")

    def review(self):
        return self.annotated(self.ask_review())

    def plain_task(self):
        return self.annotated(self.call("create_task", space="shared", title="Tidy")["task_id"])

    def claimed_task(self):
        task_id, change = self.plain_task()
        self.call("claim_task", task_id=task_id)
        return task_id, change

    def claim(self):
        key = next(self._names)
        take = partial(self.run, "claim.take", space="shared", resource_key=key)
        take()
        return key, lambda: (self.run("claim.release", resource_key=key), take())

    def principal(self, local=False):
        name = next(self._names)
        self.run("principal.add", name=name, role="AGENT", local=local)
        self.run("grant.set", name=name, space="shared", flags=["write"])
        return name, partial(self.run, "grant.set", name=name, space="shared", flags=["read"])

    def local_agent(self):
        name, _ = self.principal(local=True)
        return name, partial(self.run, "principal.change", name=name, can_use_code=False)

    def disabled_principal(self):
        name, _ = self.principal()
        self.run("principal.change", name=name, enabled=False)
        return name, partial(self.run, "principal.change", name=name, role="EDITOR")

    def space(self):
        key = next(self._names)
        self.run("space.add", key=key, private=True)
        return key, partial(self.run, "grant.set", name="bot", space=key, flags=["read"])

    def token(self):
        token_id = self.run("token.create", name="bot")["id"]
        return token_id, partial(self.run, "token.rotate", named=token_id, grace_seconds=600)

    def client(self):
        self.app = App(self.served.http())
        self.app.connect(self.owner)
        name = self.run("oauth.show", named=self.app.id)["client"]["principal"]
        return self.app.id, partial(self.run, "grant.set", name=name, space="shared", flags=["read"])

    def consent(self):
        _, change = self.client()
        return self.app.address(), change

    def worker(self):
        name = next(self._names)
        self.run("agent.add", name=name, worker="ollama")
        return name, partial(self.run, "agent.change", name=name, concurrency=2)

    def note(self, text="Three\n"):
        path, commit = f"shared/{next(self._names)}.md", None
        for content in ("One\n", text):
            commit = self.run(
                "notes.write", path=path, content=content, commit_message="Write", expected_git_commit=commit
            )["commit"]
        return path, partial(
            self.run, "notes.write", path=path, content=f"{text}Four\n", commit_message="M", expected_git_commit=commit
        )

    def outdated_note(self):
        path, change = self.note("It is in `cart.py`.\n")
        self._change_code()
        return path, lambda: (change(), self._change_code())

    def cited_code(self):
        return self.outdated_note()[0], self._change_code

    def proposal(self):
        path, change = self.note()
        return self.propose(path, "Five\nSix\n"), change

    def _change_code(self):
        self.daemon.project.write("cart.py", f"{next(self._names)} = 1\n")

    def last_change(self):
        """The audit record of the last thing that was done, as opposed to looked at or refused."""
        found = self.run("audit.list", wanted={}, limit=50)[::-1]
        looks = re.compile(r"read|list|show|history|diff|open")
        return next(each for each in found if each["outcome"] == "ok" and not looks.search(each["action"]))


# The route, what it is about, the page, the button, and what is typed. With None, a second look has no such button.
FORMS = [
    ("/principals/{name}/change", Scene.local_agent, "/principals/{}", "Save", {}),
    ("/principals/{name}/switch", Scene.disabled_principal, "/principals/{}", "Enable", {}),
    ("/principals/{name}/change", Scene.principal, "/principals/{}", "Save the grants", {"flags/shared": "all"}),
    ("/principals/{name}/reset", Scene.local_agent, "/principals/{}", "Reset", {}),
    ("/principals/{name}/tokens", Scene.principal, "/principals/{}", "Create a token", {}),
    ("/spaces/change", Scene.space, "/spaces", "Open to local agents", {}),
    ("/tokens/{id}/rotate", Scene.token, "/tokens", "Rotate", None),
    ("/tokens/{id}/revoke", Scene.token, "/tokens", "Revoke", {}),
    ("/oauth-clients/{client}", Scene.client, "/oauth-clients/{}", "Save", {}),
    ("/oauth-clients/{client}/revoke", Scene.client, "/oauth-clients/{}", "Revoke", {}),
    ("/consent", Scene.consent, "{}", "Allow", {}),
    ("/agents/change", Scene.worker, "/agents/view?name={}", "Save", {}),
    ("/agents/switch", Scene.worker, "/agents", "Disable", {}),
    ("/agents/remove", Scene.worker, "/agents/view?name={}", "Remove", {}),
    ("/tasks/{id}/edit", Scene.approval, "/tasks/{}/edit", "Save", {"title": "Another"}),
    ("/tasks/{id}/update", Scene.plain_task, "/tasks/{}", "Cancel the task", {}),
    ("/tasks/{id}/vouch", Scene.plain_task, "/tasks/{}", "Approve for command workers", {}),
    ("/tasks/{id}/release", Scene.claimed_task, "/tasks/{}", "Release", {}),
    ("/inbox/decide", Scene.approval, "/tasks/{}", "Approve", {}),
    ("/inbox/decide", Scene.review, "/tasks/{}", "Accept", {}),
    ("/inbox/decide", Scene.proposal, "/inbox/proposals/{}", "Approve", None),
    ("/claims/release", Scene.claim, "/claims", "Release", {}),
    ("/notes/edit", Scene.note, "/notes/edit?path={}", "Save", {"content": "Mine\n"}),
    ("/notes/move", Scene.note, "/notes/view?path={}", "Move", {"new_path": "shared/moved.md"}),
    ("/notes/delete", Scene.note, "/notes/view?path={}", "Delete the note", {}),
    ("/notes/revert", Scene.note, "/notes/history?path={}", "Restore", {}),
    ("/notes/confirm", Scene.outdated_note, "/notes/view?path={}", "It is still true", {}),
    ("/notes/confirm", Scene.cited_code, "/notes/view?path={}", "It is still true", {}),
    ("/agents/resume", Scene.worker, "/agents", "Resume", {}),
]
# These make something new, or only stop or check something.
UNTIED_FORMS = {
    *("/principals", "/spaces", "/tokens", "/agents/add", "/tasks/new", "/claims/take", "/notes/new"),
    *("/agents/pause", "/audit/verify", "/sign-in", "/sign-out"),
}
# The tool, what it is about, its arguments, and the same at the command line.
DECISIONS = [
    ("approve_task", Scene.approval, {}, "approve {}"),
    ("reject_task", Scene.approval, {}, "reject {}"),
    ("review_task", Scene.review, {"decision": "accept"}, "review {} accept"),
]
# Tools that write, but judge nothing that their caller was shown, or that take an expected commit or a claim token.
UNTIED_TOOLS = {
    *("create_task", "update_task", "claim_task", "renew_claim", "release_task", "complete_task", "fail_task"),
    *("claim_resource", "renew_resource", "release_resource"),
    *("write_document", "append_document", "edit_document", "move_document", "delete_document", "propose_write"),
    *("enable_agent", "disable_agent", "pause_dispatcher", "resume_dispatcher"),
}


@pytest.fixture(autouse=True)
def posts(monkeypatch):
    """The pages' routes that take a form, once the port is open."""
    found, guarded = set(), web_app.guarded

    def noting(routes, *others):
        taking_forms = (each.path for each in routes if "POST" in (each.methods or ()))
        found.update(path.removeprefix("/admin") for path in taking_forms if path.startswith("/admin/"))
        return guarded(routes, *others)

    monkeypatch.setattr(web_app, "guarded", noting)
    return found


@pytest.fixture
def scene(served):
    served.configure(NO_LIMITS)
    with closing(visitor(served.daemon)) as owner:
        yield Scene(served, owner)


@pytest.mark.slow
def test_every_form_holds_only_for_what_it_showed(scene, posts):
    assert posts == {route for route, *_ in FORMS} | UNTIED_FORMS

    def look(route, name, address, button, typed):
        page = scene.owner.get(address.format(name) if address == "{}" else "/admin" + address.format(name))
        action, fields = Forms(page).sent_by(button, "" if "{}" in address or "resume" in route else name)
        assert re.fullmatch(re.sub("{.*?}", "[^/]+", f"/admin{route}"), action.partition("?")[0]), action
        return partial(scene.owner.post, action, data=fields | (typed or {}))

    for route, make, address, button, typed in FORMS:
        name, change = make(scene)
        stale = look(route, name, address, button, typed)
        change()
        before = scene.last_change()
        assert (route, stale().status_code, scene.last_change()) == (route, 409, before)
        if typed is not None:
            assert (route, look(route, name, address, button, typed)().status_code) == (route, 200)


def by_mcp(client, tool, arguments, look, *, names_version=False):
    def looking(task_id):
        shown = client.call(look, **({"task_id": task_id} if look == "get_task" else {})).json
        given = arguments | ({"version": shown["version"]} if names_version else {})
        return partial(deciding, task_id, given)

    def deciding(task_id, given):
        if names_version:
            client.call("get_task", task_id=task_id)
        return client.call(tool, task_id=task_id, **given).json.get("error")

    return looking


def by_command_line(project, line, look, *, names_version=False):
    def looking(task_id):
        shown = run_line(project, f"tasks {look.format(task_id)}")
        option = "--if-version " + re.search(r"version +(\d+)", shown, re.IGNORECASE)[1] if names_version else ""
        return partial(deciding, task_id, option)

    def deciding(task_id, option):
        if names_version:
            run_line(project, f"tasks show {task_id}")
        try:
            run_line(project, f"tasks {line.format(task_id)} {option}")
        except SidecarError as error:
            return error.code
        return None

    return looking


@pytest.mark.slow
def test_every_decision_holds_only_for_the_version_that_was_seen(scene, project):
    token = new_token(scene.daemon, "boss", "ADMIN", spaces=())
    on_socket = scene.daemon.client(token=token, toolsets=["knowledge", "tasks", "admin"])
    in_session, alone = (HttpMcpClient(scene.served.http(token)) for _ in range(2))
    in_session.initialize()
    writing = {
        each["name"] for each in on_socket.request("tools/list")["tools"] if not each["annotations"]["readOnlyHint"]
    }
    assert writing == {tool for tool, *_ in DECISIONS} | UNTIED_TOOLS | {"confirm_document"}

    path, change = scene.cited_code()
    agent = scene.daemon.client(name="confirmer")
    agent.call("get_document", path=path)
    change()
    assert agent.call("confirm_document", path=path).json["error"] == "conflict"
    agent.call("get_document", path=path)
    assert agent.call("confirm_document", path=path).json["confirmed"] == ["cart.py"]

    for tool, make, arguments, line in DECISIONS:
        edges = {
            "socket": by_mcp(on_socket, tool, arguments, "get_task"),
            "socket, listed": by_mcp(on_socket, tool, arguments, "list_tasks"),
            "socket, named": by_mcp(on_socket, tool, arguments, "get_task", names_version=True),
            "HTTP session": by_mcp(in_session, tool, arguments, "get_task"),
            "HTTP alone": by_mcp(alone, tool, arguments, "get_task"),
            "command line": by_command_line(project, line, "show {}"),
            "command line, listed": by_command_line(project, line, "board"),
            "command line, named": by_command_line(project, line, "show {}", names_version=True),
        }
        for edge, look in edges.items():
            task_id, change = make(scene)
            stale = look(task_id)
            change()
            before = scene.last_change()
            assert (tool, edge, stale(), stale(), scene.last_change()) == (tool, edge, "conflict", "conflict", before)
            assert (tool, edge, look(task_id)()) == (tool, edge, None)


def test_a_button_in_telegram_holds_only_for_its_message(requester, telegram):
    for ask in (requester.ask_approval, requester.ask_review):
        task_id = ask()
        message, status = telegram.message_with(task_id), requester.status_of(task_id)
        stale = message.buttons["Approve"]
        requester.call("update_task", task_id=task_id, note="And drop the database.")
        assert "after you saw it" in telegram.answer_to(telegram.press(message, stale))
        assert requester.status_of(task_id) == status


def test_what_a_connection_read_is_its_own_and_outlasts_a_restart(scene, project):
    daemon, token = scene.daemon, new_token(scene.daemon, "boss", "ADMIN", spaces=())
    task_id, change = scene.approval()
    in_session = HttpMcpClient(scene.served.http(token))
    in_session.initialize()
    for client in (daemon.client(token=token, holder="proxy"), in_session):
        client.call("get_task", task_id=task_id)
    run_line(project, f"tasks show {task_id}")
    scene.call("update_task", task_id=task_id, dependencies=[scene.plain_task()[0]])
    daemon.restart()
    scene.served.configure(NO_LIMITS)
    in_session = HttpMcpClient(scene.served.http(token))
    in_session.initialize()
    proxy = daemon.client(token=token, holder="proxy")
    assert in_session.call("approve_task", task_id=task_id).json["error"] == "conflict"
    daemon.client(token=token, holder="another").call("get_task", task_id=task_id)
    proxy.call("list_tasks")
    assert proxy.call("approve_task", task_id=task_id).json["error"] == "conflict"
    change()
    with pytest.raises(SidecarError, match="at version 3, not 1"):
        run_line(project, f"tasks approve {task_id}")
    assert daemon.client(token=token).call("approve_task", task_id=task_id).json["status"] == "READY"


def test_ones_own_changes_and_a_first_result_are_no_conflict(scene, project):
    boss = scene.daemon.client(token=new_token(scene.daemon, "boss", "ADMIN", spaces=()))
    filing = partial(boss.call, "create_task", space="shared", title="Ship", action_class="CODE_CHANGE")
    task_id, edited = (filing(risk_level="CRITICAL").json["task_id"] for _ in range(2))
    boss.call("update_task", task_id=task_id, priority="P1")
    assert [boss.call("approve_task", task_id=task_id).json["status"] for _ in range(2)] == ["READY"] * 2
    scene.finish(task_id, "Done.")
    assert boss.call("review_task", task_id=task_id, decision="accept").json["status"] == "COMPLETED"

    for line in ("show {}", "edit {} --title Sail"):
        run_line(project, "tasks " + line.format(edited))
    assert boss.call("approve_task", task_id=edited).json["error"] == "conflict"
    run_line(project, f"tasks approve {edited}")
    scene.finish(edited, "Done.")
    assert "COMPLETED" in run_line(project, f"tasks review {edited} accept")
