"""Client ID metadata documents. Nothing here connects anywhere but to the stand-in on the loopback."""

import asyncio
import gzip
import json
import socket
import ssl

import pytest

from sidecar.access.oauth.documents import ClientDocuments, document_in, lifetime_of
from sidecar.access.oauth.fetch import MOST_BYTES, NotFetched, is_public
from sidecar.access.oauth.registration import is_document_url
from sidecar.access.oauth.values import Refused
from sidecar.api.actors import OWNER
from sidecar.api.oauth import AuthorizationRequest, Level, Rights
from sidecar.config.settings import OAuthSettings
from sidecar.errors import RateLimited
from tests.support.client_site import HOST, client_site
from tests.support.oauth import CALLBACK, CHALLENGE

URL = "https://app.example/client.json"
SOUND = {"client_id": URL, "client_name": "App", "redirect_uris": [CALLBACK]}


@pytest.fixture
def site(tmp_path):
    with client_site(tmp_path) as started:
        yield started


@pytest.fixture
def anyio_backend():
    return "asyncio"


def test_only_public_addresses_pass_the_rule():
    private = """0.0.0.0 10.1.2.3 100.100.100.200 127.0.0.1 168.63.129.16 169.254.169.254 172.16.0.1 192.0.0.192
        192.0.2.1 192.88.99.1 192.168.1.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1
        ::ffff:127.0.0.1 ::ffff:8.8.8.8 64:ff9b::a00:1 2001::1 2001:db8::1 2002:a00:1:: 3fff::1 fd00:ec2::254
        fe80::1%eth0 fec0::1 ff0e::1"""
    assert list(filter(is_public, private.split())) == []
    assert all(map(is_public, ["8.8.8.8", "172.32.0.1", "2606:4700::1111"]))


def test_an_id_is_a_plain_https_address_with_a_domain_and_a_path():
    wrong = """http://a.example/c https://a.example https://a.example/ https://a.example/?c https://u@a.example/c
        https://a.example/c#d https://a.example/./c https://a.example/b/.. https://a.example/%2E%2e/c https://intranet/c
        https://127.0.0.1/c https://0x7f.1/c https://[::1]/c https://a.example:0/c https://a.example:99999/c
        https://bücher.example/c https://a.example\\@b.example/c HTTPS://a.example/c"""
    assert list(filter(is_document_url, [*wrong.split(), URL + "\n", URL + "x" * 500])) == []
    assert all(map(is_document_url, [URL, "https://xn--bcher-kva.example:8443/.well-known/c?v=2"]))


def test_a_document_is_refused_with_its_fault():
    for change, said in [
        ({"client_id": URL.replace(".example", ".example:443")}, "not that very address"),
        ({"client_name": None}, "client_name is missing or wrong"),
        ({"redirect_uris": CALLBACK}, "redirect_uris is missing or wrong"),
        ({"redirect_uris": ["http://app.example/", "javascript:/alert(1)"]}, "none of its redirect_uris"),
        ({"client_secret": "s"}, "client secret"),
        ({"token_endpoint_auth_methods_supported": ["none", "client_secret_post"]}, "client secret"),
        ({"token_endpoint_auth_method": "private_key_jwt"}, "method `none`"),
        ({"grant_types": ["client_credentials"]}, "code flow"),
    ]:
        with pytest.raises(Refused, match=said):
            document_in(json.dumps(SOUND | change).encode(), URL)
    for body in (b"", b"[]", b"<html>", b"\xff", b"[" * 5000):
        with pytest.raises(Refused, match="not a JSON object"):
            document_in(body, URL)

    either = {"token_endpoint_auth_methods_supported": ["none", "private_key_jwt"], "logo_uri": "https://a.example/l"}
    either |= {"token_endpoint_auth_method": "private_key_jwt", "redirect_uris": ["http://lan/", CALLBACK]}
    assert document_in(json.dumps(SOUND | either, indent=1).encode("utf-8-sig"), URL).redirect_uris == [CALLBACK]


def test_a_document_is_kept_from_a_minute_to_a_day():
    headers = ["", "public, max-age=300", "max-age=1", "max-age=31536000", "max-age=300, no-store", "s-max-age=900"]
    assert list(map(lifetime_of, headers)) == [60, 300, 60, 86_400, 60, 60]


@pytest.mark.anyio
async def test_it_connects_to_the_address_that_it_checked_and_holds_the_answer_to_limits(site, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as closed:
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
    for name in ("HTTPS_PROXY", "https_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, proxy)
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    assert json.loads((await site.fetcher().fetch(site.url)).body)["client_id"] == site.url
    assert (site.lookups, site.requests[0]["Host"]) == ([HOST], site.origin.removeprefix("https://"))

    async def refusal(url=site.url, **options):
        with pytest.raises(NotFetched) as failure:
            await site.fetcher(**options).fetch(url)
        return str(failure.value)

    def unknown(host):
        raise socket.gaierror

    assert await refusal(is_allowed=is_public) == await refusal(resolve=unknown) == "its host has no public address"
    assert "valid certificate" in await refusal(site.url.replace(HOST, "other.example"))
    assert "valid certificate" in await refusal(trust=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    assert len(site.requests) == 1

    site.body, site.headers = gzip.compress(b" " * 1_000_000), {"Content-Encoding": "gzip"}
    assert (await site.fetcher().fetch(site.url)).body == site.body
    site.body = b" " * (MOST_BYTES + 1)
    assert "larger than" in await refusal()
    site.status, site.headers = 302, {"Location": f"{site.origin}/elsewhere"}
    assert "redirects are not followed" in await refusal()
    assert len(site.requests) == 4
    site.is_answering.clear()
    assert await refusal(seconds=0.1) in (
        "it did not answer within 0.1 s",
        "no HTTPS connection with a valid certificate could be made",
    )


@pytest.mark.anyio
async def test_documents_are_cached_and_strangers_cannot_have_them_fetched_without_limit(site, oauth):
    now = [1000]
    oauth.current = OAuthSettings(fetches_a_minute=3, waiting_clients=2)
    documents = ClientDocuments(oauth, site.fetcher(), lambda: now[0])
    site.status = 500
    with pytest.raises(Refused, match="status 500"):
        await documents.bring_up_to_date(site.url)
    site.status, site.headers = 200, {"Cache-Control": "max-age=300"}
    for now[0] in (1000, 1299):
        await documents.bring_up_to_date(site.url)
    assert len(site.requests) == 2
    with pytest.raises(Refused, match="redirect_uri is missing"):
        oauth.consent.check(AuthorizationRequest(site.url, CHALLENGE), oauth.resource)
    authorization = AuthorizationRequest(site.url, CHALLENGE, CALLBACK)
    await asyncio.to_thread(oauth.decide, OWNER, authorization, oauth.resource, Rights({"shared": Level.READ}))

    now[0] = 1300
    for number in range(3):
        await documents.bring_up_to_date(f"{site.origin}/{number}")
    with pytest.raises(RateLimited):
        await documents.bring_up_to_date(f"{site.origin}/more")
    assert (len(site.requests), len(await asyncio.to_thread(oauth.clients.listed, OWNER))) == (5, 3)

    site.changes = {"redirect_uris": ["https://app.example/new"]}
    await documents.bring_up_to_date(site.url)
    assert oauth.registrations.client(site.url).principal.startswith("oauth-app-example-")
    with pytest.raises(Refused, match="not one that this client registered"):
        oauth.consent.check(authorization, oauth.resource)
