"""Markup goes into every field that a user, an agent, a model or a repository controls, and Chromium reads each page.

The CSP is switched off, so that escaping alone has to hold. Pages whose scripts handle such text are also opened.
"""

import json
import sys
from urllib.parse import parse_qs, urlencode, urlsplit

from playwright.sync_api import expect

from tests.support.project import wait_until
from tests.support.web import http_client, new_token

# At the page of that address, or else at the open one.
LOOK = """async (address) => {
  const response = address && await fetch(address);
  const page = response ? new DOMParser().parseFromString(await response.text(), 'text/html') : document;
  const all = (selector) => [...page.querySelectorAll(selector)];
  return {
    status: response?.status,
    foreign: all('body script, :is(script, img):not([src^="/admin/~"][src*="/static/"]), [onerror]')
      .map((each) => each.outerHTML),
    text: [page.body.textContent, ...all('input').map((input) => input.value)].join(' '),
    links: all('a[href]').map((link) => new URL(link.getAttribute('href'), response?.url ?? location).href),
  };
}"""


class Markup:
    """Makes a different piece for each field, and remembers them."""

    def __init__(self):
        self.pieces = set()

    def __call__(self, field):
        self.pieces.add(f"<script>alert({field})</script>")
        return f"'\"></textarea></title><script>alert({field})</script>"

    def name(self, field):
        """For a file or a folder, which cannot hold a slash."""
        self.pieces.add(f"<script><img src={field} onerror=alert()>")
        return f"'\"><script><img src={field} onerror=alert()>"


def fill_the_code(project, ollama, markup):
    file = f"{markup.name('folder')}/{markup.name('file')}.py"
    project.write(file, f"import cart\n\ndef total():\n    '''Sums {markup('doc')}'''\n")
    project.write("cart.py", "def price():\n    return 1000\n")
    project.write(f"{markup.name('skipped')}.py", b"\0\1" * 50)
    prose = {name: f"It has {markup(name)} in it." for name in ("purpose", "gotchas", "conventions")}
    answer = prose | {"gotchas": [prose["gotchas"]], "conventions": [prose["conventions"]]}
    ollama.answer = lambda _: json.dumps(answer)
    ollama.models = [f"qwen2.5-coder:14b{markup.name('model')}"]


def fill_the_notes(daemon, agent, space, markup, commit):
    path = f"{space}/{markup.name('note')}.md"
    links = "[a](javascript:alert()) <javascript:alert()> ![b](http://example.invalid/b.png)"
    text = f"---\nkey: {markup('front')}\n---\n# {markup('title')}\n## {markup('head')}\n## Needle {markup('hit')}\n"
    text += f"{links} `cart.py` [{markup('link')}](#a) ![{markup('alt')}](b.png)\n```{markup.name('fence')}\n```\n"
    markup.pieces.remove("<script><img src=fence onerror=alert()>")  # A fence's language is not shown.
    agent("write_document", path=path, content=text, expected_git_commit=commit, commit_message=markup("message"))
    agent("append_document", path=path, text=markup("append"), commit_message="Append")
    agent("propose_write", path=path, content=markup("proposed"), commit_message=markup("proposal"))
    refused = agent("propose_write", path=path, content="x", commit_message="Refused")["proposal_id"]
    daemon.command("proposals.reject", key=refused, reason=markup("refusal"))


def fill_the_work(daemon, agent, space, markup):
    def task(title, **fields):
        return agent("create_task", space=space, title=title, **fields)["task_id"]

    def claimed(task_id):
        return {"task_id": task_id, "claim_token": agent("claim_task", task_id=task_id)["claim_token"]}

    lists = {"tags": [markup("tag")], "required_capabilities": [markup("needs")], "preferred_agent": markup("agent")}
    reviewed = task(markup("task"), description=markup("text"), target_ref=markup("ref"), risk_level="HIGH", **lists)
    agent("complete_task", **claimed(reviewed), result="First")
    daemon.command("task.review", task_id=reviewed, decision="reject", rework=True, note=markup("feedback"))
    agent("complete_task", **claimed(reviewed), result=markup("result"), result_refs=[markup("refs")])
    agent("update_task", task_id=reviewed, note=markup("step"))
    task(markup("approval"), action_class="DEPLOY", dependencies=[reviewed])
    agent("fail_task", **claimed(task("Fails", description=markup("markdown"))), reason=markup("reason"))
    claimed(task(markup("held"), target_ref="cart.py"))
    agent("claim_resource", space=space, resource_key=markup("key"), note=markup("why"))
    agent("claim_resource", space=space, resource_key="repo:cart.py", note=markup("on_file"))

    command = [sys.executable, "-S", "-c", f"raise SystemExit({markup('output')!r})"]
    daemon.configure(f"[dispatcher]\nattempts = 1\ncommands = {{runner = {json.dumps(command)}}}\n")
    daemon.command("agent.add", name="runner", capabilities=[markup("can")])
    daemon.command("task.create", space="shared", title="Runs", preferred_agent="runner")
    daemon.command("agent.resume")
    wait_until(lambda: daemon.command("agent.jobs", limit=1, status="failed"), 120)


def kind_of(address):
    """Lists differ only in their filters, and audit records are many, so one of each kind will do."""
    parts = urlsplit(address)
    if "/audit/" in parts.path:
        return "record"
    return parts.path, *(parse_qs(parts.query).get(name, [""])[0] for name in ("path", "q", "commit"))


def test_script_tags_in_every_field_stay_text(make_project, start, ollama, open_window):
    markup = Markup()
    project = make_project(markup.name("repository"))
    fill_the_code(project, ollama, markup)
    project.commit()
    daemon = start(project)
    daemon.settle()
    client, space = daemon.client(name="agent"), markup.name("space")

    def agent(tool, **arguments):
        result = client.call(tool, **arguments)
        assert not result.failed, result.text
        return result.json

    # Only by hand can a space or a note get such a name.
    project.write(project.location.notes_folder / space / f"{markup.name('note')}.md", "By hand\n")
    by_hand = agent("get_document", path=f"{space}/{markup.name('note')}.md")
    new_token(daemon, spaces=[space])
    daemon.command("token.create", name="bot", label=markup("label"))
    fill_the_notes(daemon, agent, space, markup, by_hand["git_commit"])
    fill_the_work(daemon, agent, space, markup)
    window = open_window(bypass_csp=True).sign_in(daemon)
    window.go("/spaces")
    with http_client(window.url) as http:
        registration = {"client_name": markup("client"), "redirect_uris": ["http://127.0.0.1/back"]}
        assert http.post("/register", json=registration).is_success

    reflected = [f"/{page}?{urlencode({'q': markup('query')})}" for page in ("notes", "tasks", "principals", "audit")]
    reflected += [f"/notes/view?{urlencode({'path': markup('error')})}", "/notes?q=needle", "/brains?q=sums"]
    waiting = [window.home + address for address in (*reflected, "")]
    seen = {}
    while waiting:
        address = waiting.pop().partition("#")[0]
        assert address.startswith((window.home, "http://example.invalid/")), address
        if address.startswith(window.url) and kind_of(address) not in seen:
            look = window.page.evaluate(LOOK, address)
            assert look["status"] < 500, address
            assert look["foreign"] == [], address
            seen[kind_of(address)] = look["text"]
            waiting += look["links"]
    assert [piece for piece in markup.pieces if not any(piece in text for text in seen.values())] == []

    editor = "/notes/edit?" + urlencode({"path": f"{space}/{markup.name('note')}.md"})
    for address in ("", "/inbox", "/tasks", editor, "/claims"):
        assert window.go(address).ok
        assert window.page.evaluate(LOOK)["foreign"] == [], address
    agent("claim_resource", space=space, resource_key=markup("live"))
    window.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(window.page.locator("#claims")).to_contain_text(markup("live"))
    assert window.page.evaluate(LOOK)["foreign"] == []
