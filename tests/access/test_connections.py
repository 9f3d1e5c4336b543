"""Who a connection is, and what a change of its rights does to it while it is open."""

import pytest

from sidecar.client.socket import connect
from sidecar.errors import SidecarError
from tests.support.mcp_client import McpClient
from tests.support.postgres import sqlite_only
from tests.support.project import wait_until

SOURCE = "def total():\n    return 1\n"
STATELESS = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
    "io.modelcontextprotocol/clientInfo": {"name": "new/era", "version": "1"},
}


@pytest.fixture
def daemon(project, start):
    project.write("cart.py", SOURCE)
    return start()


def token_for(daemon, name="bot"):
    daemon.command("principal.add", name=name, role="AGENT")
    daemon.command("principal.change", name=name, can_use_code=True)
    return daemon.command("token.create", name=name)


def records(daemon, **wanted):
    return daemon.command("audit.list", wanted=wanted, limit=100)


def error_of(client):
    result = client.call("get_brain", paths=["cart.py"])
    return result.json["error"] if result.failed else None


def test_a_proxy_is_its_token_else_its_as_name_else_its_client(daemon, project):
    daemon.client(client_name="Visual Studio Code").get_brain("cart.py")
    daemon.client(client_name="ignored", name="reviewer").get_brain("cart.py")
    daemon.client(name="ignored", token=token_for(daemon)["token"]).get_brain("cart.py")
    link = connect(project.location, {"mode": "mcp"})
    McpClient(link.send, link.receive).request("tools/list", {"_meta": STATELESS})
    link.close()
    signed_in = {each["actor"] for each in records(daemon, action="sign_in")}
    assert signed_in == {"Visual Studio Code", "reviewer", "bot", "new-era"}

    for greeting in ({"name": "owner"}, {"name": "bot"}, {"token": "wrong"}):
        with pytest.raises(SidecarError) as refused:
            daemon.client(**greeting)
        assert refused.value.code == "unauthorized"
    assert error_of(daemon.client(client_name="owner")) == "unauthorized"


def test_a_change_of_rights_bites_at_the_next_call(daemon):
    token = token_for(daemon)
    client = daemon.client(token=token["token"])
    steps = [
        ("principal.change", {"name": "bot", "can_use_code": False}, "forbidden"),
        ("principal.change", {"name": "bot", "can_use_code": True}, None),
        ("principal.change", {"name": "bot", "enabled": False}, "unauthorized"),
        ("principal.change", {"name": "bot", "enabled": True}, None),
        ("token.revoke", {"named": token["id"]}, "unauthorized"),
    ]
    client.request("tools/list")
    for command, arguments, error in steps:
        daemon.command(command, **arguments)
        assert error_of(client) == error
        assert client.next_notification()["method"] == "notifications/tools/list_changed"
        assert bool(client.request("tools/list")["tools"]) == (error is None)
        assert bool(client.request("resources/list")["resources"]) == (error is None)
        read = client.answer_to(client.send("resources/read", {"uri": "brain:///cart.py"}))
        assert ("result" in read) == (error is None)
    assert [each["target"] for each in records(daemon, outcome="denied")] == ["get_brain", "brain:///cart.py"] * 3


def test_a_subscription_falls_silent_with_its_token(daemon, project):
    token = token_for(daemon)
    revoked, witness = daemon.client(token=token["token"]), daemon.client()
    for client in (revoked, witness):
        client.request("resources/subscribe", {"uri": "brain:///cart.py"})
    daemon.command("token.revoke", named=token["id"])
    project.write("cart.py", SOURCE + "\ndef more():\n    return 2\n")
    assert witness.next_notification()["params"]["uri"] == "brain:///cart.py"
    revoked.request("ping")
    assert revoked.notifications == []


@sqlite_only
def test_two_proxies_are_two_holders_and_a_restart_writes_nothing(daemon, project, monkeypatch):
    monkeypatch.setenv("BRAINY_TOKEN", token_for(daemon)["token"])
    proxies = [project.proxy(), project.proxy()]
    assert len({each["holder"] for each in records(daemon, action="sign_in", actor="bot")}) == 2
    database = project.location.state / "state.db"
    # As after `sidecar down`, so that the proxies wait for this daemon instead of starting their own.
    project.location.stopped_marker.touch()
    daemon.stop()
    before = (database.read_bytes(), database.stat().st_mtime_ns)
    daemon.start()
    for proxy in proxies:
        proxy.get_brain("cart.py")
    daemon.stop()
    assert (database.read_bytes(), database.stat().st_mtime_ns) == before


@sqlite_only
def test_a_database_that_could_not_be_opened_at_the_start_is_opened_later(project, start, monkeypatch):
    monkeypatch.setattr("sidecar.daemon.database.REOPEN_SECONDS", 0.05)
    project.location.make_state_folder()
    in_the_way = project.location.state / "state.db"
    in_the_way.mkdir()
    daemon = start()
    client = daemon.client()
    assert "cannot be used" in client.call("list_tasks").json["message"]
    in_the_way.rmdir()
    wait_until(lambda: daemon.command("state.show")["usable"])
    assert client.call("create_task", space="shared", title="Go on").json["status"] == "READY"
    assert daemon.command("state.show")["problems"] == []


@sqlite_only
def test_brains_outlive_a_damaged_database_which_is_kept_and_reported(project, start):
    project.write("cart.py", SOURCE)
    project.location.make_state_folder()
    database = project.location.state / "state.db"
    database.write_bytes(b"not a database" * 500)
    daemon = start()
    client = daemon.client()
    assert "def total(" in client.get_brain("cart.py")
    assert "is damaged" in client.call("list_spaces").json["message"]
    assert any("state.db is damaged" in problem for problem in daemon.status()["problems"])
    for refused in (lambda: daemon.client(token="any"), lambda: daemon.command("principal.list")):
        with pytest.raises(SidecarError, match="is damaged"):
            refused()
    daemon.stop()
    assert database.read_bytes() == b"not a database" * 500


@sqlite_only
def test_a_damaged_database_gives_no_local_agent_back_what_was_taken(project, start):
    project.write("cart.py", SOURCE)
    daemon = start()
    changes = {"off": {"enabled": False}, "blind": {"can_use_code": False}, "back": {"enabled": False}}
    for name, change in changes.items():
        daemon.client(name=name).call("list_spaces")
        daemon.command("principal.change", name=name, **change)
    daemon.command("principal.change", name="back", enabled=True)
    daemon.stop()
    (project.location.state / "state.db").write_bytes(b"not a database" * 500)
    daemon.start()
    assert "is damaged" in daemon.client().call("list_spaces").json["message"]
    with pytest.raises(SidecarError, match="is disabled"):
        daemon.client(name="OFF")
    assert daemon.client(name="blind").call("get_brain", paths=["cart.py"]).failed
    assert "def total(" in daemon.client(name="back").get_brain("cart.py")
