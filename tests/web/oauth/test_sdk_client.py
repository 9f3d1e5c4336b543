"""The SDK's own OAuth client is given nothing but the address of `/mcp`."""

import asyncio
import json
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.oauth import AuthorizationFailedError, BrowserAuth
from mcp.client.streamable_http import streamable_http_client

from tests.support.oauth import decide
from tests.support.web import rpc


def new_http(**options):
    return httpx2.AsyncClient(trust_env=False, verify=False, timeout=60, **options)


def browser_auth(owner, decision, consents, **options):
    def answer(address):
        consents.append(address)
        owner.get(decide(owner, address, decision, shared="write", team="read"))

    async def open_url(address):
        await asyncio.to_thread(answer, address)

    return BrowserAuth("SDK client", open_url=open_url, http_client_factory=new_http, **options)


@asynccontextmanager
async def connected(url, auth):
    async with new_http(auth=auth) as http, Client(streamable_http_client(url, http_client=http)) as client:
        yield client


@pytest.mark.slow
@pytest.mark.parametrize("method", ["none", "client_secret_basic", "client_secret_post"])
def test_it_discovers_registers_gets_consent_works_refreshes_and_revokes(served, owner, method):
    consents, url = [], f"{served.url}/mcp"
    auth = browser_auth(owner, "allow", consents, registration_params={"token_endpoint_auth_method": method})

    async def call(client, tool, **arguments):
        return json.loads((await client.call_tool(tool, arguments)).content[0].text)

    async def flow():
        async with connected(url, auth) as client:
            assert await call(client, "list_spaces") == {"spaces": ["shared", "team"]}
            first = await auth.for_server(url).get_tokens()
            second = await auth.for_server(url).refresh()
            assert first.refresh_token != second.refresh_token
            note = {"content": "# Plan\n", "commit_message": "Plan"}
            assert "commit" in await call(client, "write_document", path="shared/plan.md", **note)
            assert (await call(client, "write_document", path="team/plan.md", **note))["error"] == "forbidden"
        await auth.for_server(url).delete_tokens(revoke=True)
        return second.access_token

    handed_back = asyncio.run(flow())
    assert len(consents) == 1
    assert served.http(handed_back).post("/mcp", json=rpc()).status_code == 401
    (report,) = served.daemon.command("oauth.list")
    assert (report["state"], report["client"]["has_secret"]) == ("disconnected", method != "none")
    records = served.daemon.command("audit.list", wanted={"actor": report["client"]["principal"]}, limit=50)
    done = [each["action"] for each in records if each["outcome"] == "ok"]
    assert done == ["oauth.connect", "oauth.refresh", "note.write", "oauth.disconnect"]


def test_it_learns_of_a_denial_and_gets_no_principal(served, owner):
    auth = browser_auth(owner, "deny", [])
    with pytest.raises(AuthorizationFailedError, match="access_denied"):
        asyncio.run(auth.for_server(f"{served.url}/mcp").authorize())
    assert [each["client"]["principal"] for each in served.daemon.command("oauth.list")] == [None]
