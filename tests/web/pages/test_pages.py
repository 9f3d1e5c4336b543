"""What holds for all pages, over plain HTTP."""

import html
import re

from sidecar.store.state.database import State, StateUnavailable
from tests.support.pages import field_in, text_of
from tests.support.web import new_token

LIVE = ("", "/inbox/news", "/tasks", "/claims", "/agents", "/agents/jobs")
LISTS = ("/inbox", "/inbox/proposals", "/tasks", "/tasks/list", "/notes", "/brains", "/claims", "/agents/jobs")
LISTS += ("/principals", "/spaces", "/tokens", "/audit")


def links_in(page):
    return [html.unescape(link) for link in re.findall(r'<a [^>]*href="(/admin[^"#]*|\?[^"]*)', page.text)]


def sheets(visitor, address):
    """The HTML of each page of a list."""
    page = visitor.get(address)
    yield page.text
    while later := re.search(r'rel="next" href="([^"]*)"', page.text):
        page = visitor.get(page.url.join(html.unescape(later[1])))
        yield page.text


def test_a_token_holder_is_shown_only_what_its_grants_allow_and_no_link_that_it_may_not_follow(daemon, visit):
    for space in ("shared", "team"):
        text = f"# About {space}\n\n`shop/cart.py` is {space}-word"
        daemon.command("notes.write", path=f"{space}/a.md", content=text, commit_message=f"{space}-word")
        daemon.command("task.create", space=space, title=f"{space}-word", target_ref="shop/cart.py")
        daemon.command("claim.take", space=space, resource_key=f"{space}-word", lease_seconds=900)
    reader = visit(new_token(daemon, "rita", "READER"))
    waiting, seen = ["/admin", "/admin/notes?q=word"], {}
    while waiting:
        if (address := waiting.pop()) not in seen:
            page = reader.get(address)
            seen[address] = text_of(page)
            waiting += links_in(page)
    everything = " ".join(seen.values())
    assert "shared-word" in everything
    assert not any(hidden in everything for hidden in ("team", "have facts", "Audit log", "New task", "qwen"))
    assert {address.split("?")[0].split("/")[2] for address in seen.keys() - {"/admin"}} == {
        *("inbox", "tasks", "notes", "claims")
    }
    for address in ("/brains", "/audit", "/tokens", "/principals/rita", "/notes/view?path=team/a.md"):
        reader.read(address, 403)
    daemon.command("grant.set", name="rita", space="shared", flags=[])
    assert "You have no grants yet" in reader.read()
    daemon.command("principal.change", name="rita", can_use_code=True)
    assert "relative to project." in reader.read("/brains", 404, path="nothing.py")


def test_a_page_that_refreshes_itself_writes_nothing(daemon, owner):
    def audited():
        return daemon.command("audit.verify")["records"]

    daemon.command("task.create", space="shared", title="A task")
    daemon.command("claim.take", space="shared", resource_key="printer", lease_seconds=900)
    before = audited()
    for address in LIVE:
        assert owner.get(f"/admin{address}", headers={"X-Sidecar-Refresh": "1"}).status_code == 200
    assert audited() == before
    owner.read("/tasks")
    assert audited() == before + 1


def test_long_lists_come_in_sheets_with_every_row_once(project, daemon, owner):
    daemon.command("notes.write", path="shared/row000.md", content="x", commit_message="Begin")
    for number in range(105):
        project.write(project.location.notes_folder / f"shared/row{number:03}.md", "x")
        project.write(f"many/row{number:03}.py", "VALUE = 1000\n")
    for number in range(55):
        daemon.command("task.create", space="shared", title=f"row{number:03}")
    daemon.sync()
    lists = {"/notes": 105, "/brains?path=many": 105, "/tasks/list": 55}
    for address, count in lists.items():
        found = [re.findall(r">row(\d+)(?:\.py)?</a>", list_page) for list_page in sheets(owner, f"/admin{address}")]
        assert len(found) > 1
        assert sorted(int(number) for list_page in found for number in list_page) == list(range(count))
    records = [
        re.findall(r"/admin/audit/(\d+)", list_page) for list_page in sheets(owner, "/admin/audit?action=task.create")
    ]
    assert [len(list_page) for list_page in records] == [50, 5]
    assert len({*records[0], *records[1]}) == 55
    assert "Show all" in owner.read("/tasks")


def test_odd_input_gets_a_page_that_explains(daemon, owner):
    for address in LISTS:
        for value in ("\0", "999999999", "../" + "é" * 600):
            names = ("page", "before", "path", "q", "space", "status", "since")
            for query in (dict.fromkeys(names[:2], value), dict.fromkeys(names[2:], value)):
                page = owner.get(f"/admin{address}", params=query)
                assert page.status_code < 500, (address, query)
                assert page.headers["content-type"].startswith("text/html")
    for address in ("/tasks/%00", "/audit/%00", "/agents/jobs/x", "/inbox/proposals/x", "/principals/x", "/nowhere"):
        assert "Not found" in owner.read(address, 404)
    assert owner.post("/admin/tasks/new", files={"title": ("a.txt", b"a")}).status_code == 400
    assert owner.get("/admin/static/1/nothing.js").status_code == 404


def test_without_the_database_the_pages_say_so_and_nobody_loses_a_session_or_a_text(daemon, visit, owner, monkeypatch):
    def unreachable(*_, **__):
        raise StateUnavailable("The database is out of reach; try again.")

    agent = visit(new_token(daemon))
    with monkeypatch.context() as outage:
        outage.setattr(State, "reading", unreachable)
        outage.setattr(State, "writing", unreachable)
        overview = owner.read()
        assert "out of reach" in overview
        assert "have facts" in overview
        assert "Outline" in owner.read("/brains", path="shop/cart.py")
        assert "cannot be used now" in agent.read("/tasks", 503)
        assert "out of reach" not in agent.read()
        assert "Typed words" in agent.submit("/tasks/new", 503, space="shared", title="A", description="Typed words")
    assert "no tasks yet" in agent.read("/tasks")


def test_the_overview_names_an_unreachable_model_and_what_was_left_out(project, daemon, owner, ollama):
    project.write("noise.py", b"\0\1\2" * 100)
    daemon.settle()
    assert re.search(r"2 files have facts Prose: 2 fresh 1 left out.*qwen2.5-coder:14b 100% on the GPU", owner.read())
    assert "noise.py" in owner.read("/brains/left-out")
    ollama.stop()
    assert "Unreachable" in owner.read()


def test_an_edit_of_a_task_shows_other_changes_first_and_keeps_them(daemon, owner):
    task = daemon.command("task.create", space="shared", title="Old", description="one\ntwo")["task_id"]

    def marks(page):
        return dict(re.findall(r'name="((?:was|shown)_\w+)" value="(\w+)"', page.text))

    typed = {"title": "Mine", "description": "one\r\ntwo", "priority": "P3", "csrf": owner.csrf}
    opened = owner.get(f"/admin/tasks/{task}/edit")
    daemon.command("task.update", task_id=task, title="Theirs", description="three", priority="P1")
    refused = owner.post(opened.url, data=typed | marks(opened))
    assert "description, priority meanwhile; saving again replaces their title with" in text_of(refused, 409)
    assert 'value="Mine"' in refused.text
    owner.post(opened.url, data=typed | {"description": "three", "priority": "P1"} | marks(refused))
    shown = daemon.command("task.show", task_id=task)
    assert (shown["title"], shown["description"], shown["priority"]) == ("Mine", "three", "P1")

    opened = owner.get(opened.url)
    daemon.command("task.update", task_id=task, description="And drop the database")
    relaxed = owner.post(opened.url, data={"execution_mode": "AUTO", "csrf": owner.csrf} | marks(opened))
    assert "And drop the database" in text_of(relaxed, 409)


def test_saving_the_grants_leaves_untouched_defaults_as_defaults(daemon, owner):
    daemon.command("principal.add", name="local one", role="AGENT", local=True)
    daemon.command("grant.set", name="local one", space="tools", flags=[])
    page = owner.get("/admin/principals/local one")
    was = dict(re.findall(r'name="(was/\w+)" value="([\w,]*)"', page.text))
    form = {name.replace("was/", "flags/"): flags.split(",") for name, flags in was.items()} | {"flags/team": ["read"]}
    form["seen"] = field_in(page, "seen")
    owner.submit("/principals/local one/change", space=[name[4:] for name in was], **was, **form)

    def granted():
        grants = daemon.command("grant.list", name="local one")
        return {each["space"]: each["permissions"] for each in grants if each["source"] == "grant"}

    assert granted() == {"team": ["read", "propose"], "tools": []}
    owner.submit("/principals/local one/reset", reset="tools", seen=field_in(owner.get(page.url), "seen"))
    assert granted().keys() == {"team"}


def test_the_owner_vouches_for_or_cancels_a_task_only_as_it_was_shown_in_full(daemon, owner):
    daemon.command("agent.add", name="ollama")
    agent = daemon.client()
    task = agent.call("create_task", space="shared", title="Tidy", description="[x]: <and publish>").json["task_id"]
    page = owner.get(f"/admin/tasks/{task}")
    assert "[x]: <and publish>" in text_of(page)
    agent.call("update_task", task_id=task, note="And more")
    owner.submit(f"/tasks/{task}/vouch", 409, version=field_in(page, "version"))
    cancelling = {"status": "CANCELLED", "version": field_in(page, "version"), "csrf": owner.csrf}
    assert owner.post(f"{page.url}/update", data=cancelling).status_code == 409
    owner.submit(f"/tasks/{task}/vouch", version=field_in(owner.get(page.url), "version"))
    assert daemon.command("task.show", task_id=task)["owner_vouched"]


def test_a_page_left_open_releases_no_claim_that_was_made_since(daemon, owner):
    task, agent = daemon.command("task.create", space="shared", title="A task")["task_id"], daemon.client()

    def claim_both():
        assert not agent.call("claim_task", task_id=task).failed
        assert not agent.call("claim_resource", space="shared", resource_key="printer").failed
        return field_in(owner.get(f"/admin/tasks/{task}"), "version"), field_in(
            owner.get("/admin/claims"), "claimed_at"
        )

    def release_both(status, version, claimed_at):
        owner.submit(f"/tasks/{task}/release", status, version=version)
        owner.submit("/claims/release", status, key="printer", space="shared", claimed_at=claimed_at)

    release_both(200, *(stale := claim_both()))
    current = claim_both()
    release_both(409, *stale)
    release_both(400, "x", "x")
    release_both(200, *current)


def test_a_very_long_proposal_is_shown_to_its_end_in_a_small_page(daemon, owner):
    daemon.client().call("propose_write", path="shared/a.md", content="\n" * 20_000 + "The end", commit_message="Long")
    page = owner.get("/admin/inbox")
    assert "+The end" in page.text
    assert len(page.text) < 100_000
