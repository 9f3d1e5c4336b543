import asyncio
import json
import sqlite3

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError
from sqlalchemy import Engine
from sqlalchemy.exc import OperationalError

from sidecar.web import mcp as mcp_sessions
from tests.support.project import wait_until
from tests.support.web import HttpMcpClient, new_token, rpc
from tests.web.crowd import Crowd

NOTE = {"path": "shared/plan.md", "content": "# Plan\n", "commit_message": "Plan"}


def with_official_client(served, use, **options):
    async def run():
        async with (
            httpx2.AsyncClient(
                headers={"Authorization": f"Bearer {served.token}"}, trust_env=False, timeout=60
            ) as http,
            Client(streamable_http_client(f"{served.url}/mcp", http_client=http), **options) as client,
        ):
            return await use(client)

    return asyncio.run(run())


def names(client):
    return [tool["name"] for tool in client.request("tools/list")["tools"]]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_official_client_writes_a_note_and_reads_why_it_must_slow_down(served, mode):
    async def use(client):
        written = await client.call_tool("write_document", NOTE)
        served.daemon.configure("[limits]\nhttp_calls_a_minute = 1\n")
        with pytest.raises(MCPError, match="http_calls_a_minute"):
            await client.call_tool("list_spaces", {})
        served.daemon.configure("")
        return written

    assert "commit" in json.loads(with_official_client(served, use, mode=mode).content[0].text)
    (record,) = served.daemon.command("audit.list", wanted={"action": "note.write"}, limit=10)
    assert (record["actor"], record["via"]) == ("bot", "http")
    assert served.daemon.command("token.list", name="bot")[0]["signed_in_at"]


def test_a_token_gets_the_tools_and_refusals_that_it_gets_through_the_socket(served):
    remote, local = HttpMcpClient(served.http(served.token)), served.daemon.client(token=served.token)
    remote.initialize()
    assert names(remote) == names(local)
    for tool, arguments in [("get_brain", {"paths": ["cart.py"]}), ("write_document", NOTE | {"path": "team/a.md"})]:
        assert remote.call(tool, **arguments) == local.call(tool, **arguments)
        assert remote.call(tool, **arguments).json["error"] == "forbidden"

    served.daemon.command("principal.change", name="bot", can_use_code=True)
    assert "class Cart" in remote.get_brain("cart.py")
    root = str(served.daemon.project.root)
    for paths in (["../a.py"], ["cart.py", "nothing.py"]):
        here, there = (each.call("get_brain", paths=paths).text.replace("\\\\", "\\") for each in (local, remote))
        assert root in here
        assert root not in there


def test_toolsets_are_chosen_in_the_address(served):
    http = served.http(new_token(served.daemon, "chief", "ADMIN", spaces=()))
    assert "list_agents" not in names(HttpMcpClient(http))
    assert "/mcp?toolsets=" in HttpMcpClient(http).call("list_agents").text
    assert {"list_agents", "get_brain"} < set(names(HttpMcpClient(http, "/mcp?toolsets=admin,code")))
    assert "no toolset `cod`" in http.post("/mcp?toolsets=cod", json=rpc()).json()["error"]["message"]


def test_a_missing_wrong_or_revoked_token_is_sent_to_sign_in(served):
    client = HttpMcpClient(http := served.http(served.token))
    client.initialize()
    served.daemon.command("token.revoke", named=served.token)
    answers = [
        served.http().post("/mcp", json=rpc()),
        served.http().post(f"/mcp?access_token={new_token(served.daemon, 'other')}", json=rpc()),
        served.http("nonsense").post("/mcp", json=rpc()),
        http.post("/mcp", json=rpc(), headers=client.session),
    ]
    assert [answer.status_code for answer in answers] == [401] * 4
    metadata = f'resource_metadata="{served.url}/.well-known/oauth-protected-resource/mcp"'
    assert all(answer.headers["www-authenticate"].endswith(metadata) for answer in answers)
    assert "is revoked" in answers[-1].text


def test_a_session_is_a_holder_of_its_own_and_answers_only_to_its_token(served):
    http = served.http(served.token)
    first, second = HttpMcpClient(http), HttpMcpClient(http)
    first.initialize()
    second.initialize()
    assert not first.call("claim_resource", space="shared", resource_key="repo:src/**").failed
    assert "another connection of bot" in second.call("claim_resource", space="shared", resource_key="repo:src/a").text

    other = served.http(new_token(served.daemon, "other"))
    assert other.post("/mcp", json=rpc(), headers=first.session).status_code == 404
    assert http.delete("/mcp", headers=first.session).status_code == 200
    assert http.post("/mcp", json=rpc(), headers=first.session).status_code == 404
    wait_until(lambda: served.daemon.status()["http"]["sessions"] == 1)


def test_sessions_that_nobody_closed_make_room_for_new_ones(served, monkeypatch):
    monkeypatch.setattr(mcp_sessions, "MOST_FOR_A_PRINCIPAL", 2)
    http = served.http(served.token)
    used, forgotten, new = (HttpMcpClient(http) for _ in range(3))
    used.initialize()
    forgotten.initialize()
    used.request("ping")
    new.initialize()
    codes = [http.post("/mcp", json=rpc(), headers=each.session).status_code for each in (used, forgotten, new)]
    assert codes == [200, 404, 200]


def test_clients_of_both_eras_hear_of_a_changed_note(served):
    uri = "note:///shared/plan.md"
    client = HttpMcpClient(http := served.http(served.token))
    client.initialize()
    client.request("resources/subscribe", {"uri": uri})

    async def listen(modern):
        async with modern.listen(resource_subscriptions=[uri]) as events:
            await modern.call_tool("write_document", NOTE)
            return await anext(aiter(events))

    with http.stream("GET", "/mcp", headers=client.session) as stream:
        assert with_official_client(served, listen).uri == uri
        assert any(uri in line for line in stream.iter_lines())


def test_open_streams_of_both_eras_end_with_their_token(served):
    client = HttpMcpClient(http := served.http(served.token))
    client.initialize()

    async def listen(modern):
        async with modern.listen(resource_subscriptions=["note:///shared/plan.md"]) as events, asyncio.timeout(50):
            served.daemon.command("token.revoke", named=served.token)
            return [event async for event in events]

    with http.stream("GET", "/mcp", headers=client.session) as stream:
        assert with_official_client(served, listen) == []
        wait_until(lambda: served.daemon.status()["http"]["sessions"] == 0)
        assert b"data:" not in stream.read()


def test_what_is_no_message_is_refused_and_harms_nothing(served):
    http = served.http(served.token)
    for body in (b"", b"initialize", b'["initialize"]', b"\xff\xfe", b"[" * 100_000 + b"initialize"):
        assert http.post("/mcp", content=body, headers={"Content-Type": "application/json"}).status_code == 400
    assert "error" in http.post("/mcp", json=rpc("initialize")).text
    assert http.post("/mcp", json=rpc("initialize"), headers={"Accept": "text/html"}).status_code == 406
    wait_until(lambda: served.daemon.status()["http"]["sessions"] == 0)
    assert "too many subscriptions" in http.post("/mcp", json=rpc("resources/subscribe", {"uri": "a" * 1_000_001})).text
    assert HttpMcpClient(http).request("ping") == {}


def test_a_failing_database_is_not_named_and_health_returns_without_waiting_for_a_write(served, monkeypatch):
    def refused(*_, **__):
        raise OperationalError("", None, sqlite3.OperationalError("disk I/O error"))

    http, client = served.http(), HttpMcpClient(served.http(served.token))
    local = served.daemon.client()
    assert not local.call("list_tasks").failed
    with monkeypatch.context() as outage:
        outage.setattr(Engine, "connect", refused)
        answers = [client.call("list_tasks").text, http.get("/authorize?client_id=a").json()["message"]]
        assert all("cannot be used now" in answer and "state.db" not in answer for answer in answers)
        wait_until(lambda: "state.db" in local.call("list_tasks").text and http.get("/health").status_code == 503)
    assert http.get("/health").status_code == 200


@pytest.mark.slow
def test_a_crowd_of_clients_meets_no_error_and_loses_no_write(served, project):
    tokens = [new_token(served.daemon, f"member{number}", code=True) for number in range(6)]
    crowd = Crowd(served.daemon.client(), served.url, tokens)
    crowd.work(lambda steps: steps < 6)
    assert (crowd.faults(project.location.notes_folder), crowd.writes) == ([], 30)
