"""A client whose id is the address of its metadata document, which a stand-in on the loopback serves."""

import asyncio

from tests.support.oauth import CALLBACK, App
from tests.web.oauth.test_sdk_client import browser_auth, connected

LOOPBACK = "http://127.0.0.1/cimd/callback"


def test_the_sdk_prefers_it_and_no_fault_is_sent_back_to_the_client(described, served, owner):
    site = described
    site.changes = {"redirect_uris": [LOOPBACK, CALLBACK]}
    auth = browser_auth(owner, "allow", [], client_metadata_url=site.url)
    url = f"{served.url}/mcp"

    async def flow():
        async with connected(url, auth) as client:
            assert "team" in (await client.call_tool("list_spaces", {})).content[0].text
            await auth.for_server(url).refresh()

    asyncio.run(flow())
    assert [each["client"]["id"] for each in served.daemon.command("oauth.list")] == [site.url]
    app = App(served.http())
    app.id = site.url
    tokens = app.connect(owner)
    assert len(site.requests) == 1
    for credential in ({"client_secret": "s"}, {"client_assertion": "a"}):
        assert app.refresh(tokens, **credential).json()["error"] == "invalid_client"

    site.changes = {"client_id": site.url}
    for changes, said in [
        ({"redirect_uri": "https://evil.example/"}, "redirect_uri"),
        ({"client_id": f"{site.origin}/other"}, "not that very address"),
        ({"client_id": site.url.replace("https", "http")}, "no address of a metadata document"),
    ]:
        answer = app.http.get(app.address(**changes))
        assert (answer.status_code, said in answer.text) == (400, True), answer.text

    served.configure("[oauth]\nmetadata_documents = false\n")
    metadata = app.http.get("/.well-known/oauth-authorization-server").json()
    assert metadata["client_id_metadata_document_supported"] is False
    assert "switched off" in app.http.get(app.address()).text
    assert app.refresh(tokens).status_code == 200
    assert len(site.requests) == 2
    served.daemon.command("oauth.revoke", named=site.url, forget=True)
    assert app.refresh(tokens).json()["error"] == "invalid_client"
