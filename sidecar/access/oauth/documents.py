"""Client ID metadata documents: a client's id is an HTTPS address, at which it describes itself.

A sound document is stored as that client's registration, under the same limits. It is read again only for a new
consent, so a connection that stands never depends on the client's host.
"""

import re
import time
from codecs import BOM_UTF8
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress

from pydantic import BaseModel, Field, ValidationError

from sidecar.access.oauth.fetch import NotFetched, PublicFetcher
from sidecar.access.oauth.registration import is_document_url, is_redirect_uri
from sidecar.access.oauth.service import OAuth
from sidecar.access.oauth.values import Refused
from sidecar.access.rate_limit import Rate
from sidecar.api.oauth import Client
from sidecar.executors import Executor

_SHORTEST_SECONDS = 60
_LONGEST_SECONDS = 86_400
_MOST_REMEMBERED = 1000
_MAX_AGE = re.compile(r"(?:^|,)\s*max-age=\"?(\d{1,12})", re.IGNORECASE | re.ASCII)
_NO_CACHING = re.compile(r"no-store|no-cache", re.IGNORECASE)
_ADVICE = "tell the client's maker"


class Document(BaseModel, strict=True, extra="allow"):
    client_id: str
    client_name: str = Field(min_length=1)
    redirect_uris: list[str]
    scope: str | None = None
    grant_types: list[str] = ["authorization_code"]
    response_types: list[str] = ["code"]
    token_endpoint_auth_method: str = "none"
    token_endpoint_auth_methods_supported: list[str] | None = None


def document_in(body: bytes, url: str) -> Document:
    """With only those of its redirect addresses that Sidecar sends codes to."""
    try:
        document = Document.model_validate_json(body.removeprefix(BOM_UTF8))
    except ValidationError as error:
        place = error.errors()[0]["loc"]
        raise _unusable(url, f"its {place[0]} is missing or wrong" if place else "it is not a JSON object") from None
    document.redirect_uris = list(filter(is_redirect_uri, document.redirect_uris))
    if fault := _fault_in(document, url):
        raise _unusable(url, fault)
    return document


def _fault_in(document: Document, url: str) -> str | None:
    methods = document.token_endpoint_auth_methods_supported or [document.token_endpoint_auth_method]
    names = [*methods, document.token_endpoint_auth_method, *(document.model_extra or ())]
    if document.client_id != url:
        return "its client_id is not that very address"
    if any(name.startswith("client_secret") for name in names):
        return "it names a client secret, which a public document cannot keep"
    if "none" not in methods:
        return "it does not allow the authentication method `none`, the only one for such a client here"
    if "authorization_code" not in document.grant_types or "code" not in document.response_types:
        return "it does not allow the authorization code flow"
    if not document.redirect_uris:
        return "none of its redirect_uris is on https, on the loopback, or in a scheme of an app's own"
    return None


def _unusable(url: str, why: str, advice: str = _ADVICE) -> Refused:
    return Refused("invalid_client", f"The client's metadata document {url} cannot be used: {why}; {advice}.")


def lifetime_of(cache_control: str) -> int:
    """At least a minute, whatever the host says, since that bounds how often it can be made to answer."""
    stated = None if _NO_CACHING.search(cache_control) else _MAX_AGE.search(cache_control)
    return min(max(int(stated[1]) if stated else 0, _SHORTEST_SECONDS), _LONGEST_SECONDS)


class ClientDocuments:
    """For use on the event loop."""

    def __init__(self, oauth: OAuth, fetcher: PublicFetcher, clock: Callable[[], float] = time.monotonic) -> None:
        self._oauth = oauth
        self._fetcher = fetcher
        self._clock = clock
        self._fresh_until: OrderedDict[str, float] = OrderedDict()
        self._fetches = Rate(lambda: oauth.settings().fetches_a_minute, "fetches", "oauth.fetches_a_minute", clock)

    async def bring_up_to_date(self, client_id: str) -> None:
        """Does nothing for an id that registration gave. A failure is not remembered."""
        if "://" not in client_id:
            return
        if not self._oauth.settings().metadata_documents:
            raise Refused("invalid_client", "Metadata documents are switched off here; have the client register.")
        if not is_document_url(client_id):
            raise Refused(
                "invalid_client",
                "That client_id is no address of a metadata document; give https, a domain name and a path, with no "
                "credentials, fragment or dot segments.",
            )
        known: Client | None = None
        with suppress(Refused):
            known = await Executor.ACCESS.run(self._oauth.registrations.client, client_id)
        if known and self._clock() < self._fresh_until.get(client_id, 0):
            return
        # Strangers share one allowance, so that they cannot use up that of a client which has a consent.
        self._fetches.spend(client_id if known and known.principal else "new clients")
        await self._read(client_id)

    async def _read(self, url: str) -> None:
        try:
            fetched = await self._fetcher.fetch(url)
        except NotFetched as failure:
            advice = "try again, or set `oauth.metadata_documents = false` so that clients register instead"
            raise _unusable(url, str(failure), advice) from None
        document = document_in(fetched.body, url)
        store = self._oauth.registrations.store_document
        await Executor.ACCESS.run(store, url, document.client_name, document.redirect_uris, document.scope)
        self._fresh_until[url] = self._clock() + lifetime_of(fetched.cache_control)
        self._fresh_until.move_to_end(url)
        if len(self._fresh_until) > _MOST_REMEMBERED:
            self._fresh_until.popitem(last=False)
