"""Lets any client register the addresses that its codes may go to, and later prove that it is the one that did.

Registering gives no right and needs no credential, so it is bounded, and it stays out of the audit log, which is never
trimmed. A client that nobody consents to is forgotten after a week, or sooner if many newer ones are waiting.
"""

import hmac
import re
import secrets
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import urlsplit

from sqlalchemy import Connection, Row, delete, insert, select, update

from sidecar.access.names import digest_of
from sidecar.access.oauth.scopes import SCOPES, known_scopes
from sidecar.access.oauth.values import Refused, SecretPrefix
from sidecar.api.oauth import Client
from sidecar.config.settings import OAuthSettings, is_loopback, origin_of
from sidecar.store.state.database import State
from sidecar.store.state.tables import clients
from sidecar.text import clip, one_line

_LONGEST = 1000
# Only what every browser reads as `urlsplit` does: no backslash, space, quote or letter beyond ASCII. And no fragment.
_PLAIN = re.compile(r"[a-z][a-z0-9+.-]*:/[\w.~:/?\[\]@!$&()*+,;=%-]*", re.ASCII)
_NOT_AN_APP = {
    "about",
    "blob",
    "data",
    "file",
    "filesystem",
    "ftp",
    "javascript",
    "vbscript",
    "view-source",
    "ws",
    "wss",
}
_WAITING_SECONDS = 7 * 86_400
_LONGEST_NAME = 80
_MOST_REDIRECTS = 10
_ID = re.compile(r"[0-9a-f]{16}")
_LONGEST_DOCUMENT_URL = 500
# A domain name in ASCII, so that the host which a person is shown is the host that was asked.
_DOCUMENT_URL = re.compile(r"https://(?:[\w-]+\.)+[A-Za-z][\w-]*(?::[1-9]\d{0,4})?/[^?].*", re.ASCII)
_DOT_SEGMENT = re.compile(r"/(?:\.|%2e){1,2}(?:[/?]|$)", re.IGNORECASE)
_IS_WAITING = clients.c.principal.is_(None)


def is_redirect_uri(uri: str) -> bool:
    """Whether it is HTTPS, HTTP on the loopback, or the scheme of an app, such as `cursor://`."""
    if len(uri) > _LONGEST or not _PLAIN.fullmatch(uri):
        return False
    try:
        parts = urlsplit(uri)
        if "@" in parts.netloc or parts.port == 0:
            return False
    except ValueError:
        return False
    if parts.scheme == "https":
        return bool(parts.hostname)
    return is_local(uri) if parts.scheme == "http" else parts.scheme not in _NOT_AN_APP


def is_document_url(client_id: str) -> bool:
    is_shaped = len(client_id) <= _LONGEST_DOCUMENT_URL and _DOCUMENT_URL.fullmatch(client_id)
    return bool(is_shaped and is_redirect_uri(client_id) and not _DOT_SEGMENT.search(client_id))


def is_local(uri: str) -> bool:
    parts = urlsplit(uri)
    return parts.scheme == "http" and is_loopback(parts.hostname or "")


def destination_of(uri: str) -> str:
    """Who gets what is sent to `uri`, in the words that a person should judge a client by."""
    parts = urlsplit(uri)
    if is_local(uri):
        return "a program on the browser's computer"
    return parts.netloc if parts.scheme == "https" else f"the app that opens {parts.scheme}: links"


def redirect_for(client: Client, asked: str | None) -> str:
    """A registered address, exactly. On the loopback any port will do, since an app takes whichever is free.

    A client with a document must name it, since the document can change between the question and the answer.
    """
    if asked is None and len(client.redirect_uris) == 1 and not client.document_host:
        return client.redirect_uris[0]
    if asked and is_redirect_uri(asked) and _portless(asked) in map(_portless, client.redirect_uris):
        return asked
    raise Refused(
        "invalid_redirect_uri",
        "The redirect_uri is missing or is not one that this client registered; remove the server from the client, "
        "and add it again.",
    )


def check_issuer(url: str) -> None:
    if not (url.startswith("https:") or is_local(url)):
        raise Refused("invalid_request", "OAuth needs HTTPS; make `http.public_url` an https address, or use a token.")


def check_resource(asked: str | None, resource: str) -> None:
    """A client may name `resource`, its origin, or nothing. Its tokens are for `resource` in any case."""
    if asked and not _names(asked, resource):
        raise Refused("invalid_target", f"Tokens are issued here only for {resource}; give the client that address.")


def _names(asked: str, resource: str) -> bool:
    try:
        parts = urlsplit(asked)
        origin = origin_of(f"{parts.scheme}://{parts.netloc}")
    except ValueError:
        return False
    ours = urlsplit(resource)
    is_here = origin == origin_of(f"{ours.scheme}://{ours.netloc}")
    return is_here and parts.path.rstrip("/") in ("", ours.path) and not parts.fragment


def _portless(uri: str) -> tuple[str | None, ...]:
    parts = urlsplit(uri)
    return parts.scheme, parts.hostname if is_local(uri) else parts.netloc, parts.path or "/", parts.query


class Registrations:
    def __init__(self, state: State, settings: Callable[[], OAuthSettings]) -> None:
        self._state = state
        self._settings = settings

    def register(
        self, name: str | None, redirect_uris: Sequence[str], scope: str | None, *, with_secret: bool
    ) -> tuple[Client, str | None]:
        """The client, and its secret, which is given out only now."""
        if not 0 < len(redirect_uris) <= _MOST_REDIRECTS or not all(map(is_redirect_uri, redirect_uris)):
            raise Refused(
                "invalid_redirect_uri",
                f"A redirect address is not allowed; give up to {_MOST_REDIRECTS}, with no fragment, each on https, "
                "on the loopback, or in a scheme of the app's own.",
            )
        secret = SecretPrefix.CLIENT.new() if with_secret else None
        row: dict[str, Any] = {
            "id": secrets.token_hex(8),
            **_description(name, redirect_uris, scope),
            "secret_digest": secret and digest_of(secret),
            "created_at": self._state.now(),
        }
        with self._state.writing() as connection:
            self._make_room(connection)
            return client_from(connection.execute(insert(clients).returning(clients), row).one()), secret

    def store_document(self, url: str, name: str, redirect_uris: Sequence[str], scope: str | None) -> None:
        described = _description(name, redirect_uris, scope)
        with self._state.writing() as connection:
            if not connection.execute(update(clients).where(clients.c.id == url), described).rowcount:
                self._make_room(connection)
                connection.execute(insert(clients), {"id": url, "created_at": self._state.now(), **described})

    def client(self, client_id: str) -> Client:
        return client_from(self._row(client_id))

    def authenticate(self, client_id: str, secret: str | None) -> Client:
        row = self._row(client_id)
        if row.secret_digest and not hmac.compare_digest(row.secret_digest, digest_of(secret or "")):
            raise Refused("invalid_client", "The client secret is missing or wrong; register again.")
        client = client_from(row)
        if secret and client.document_host:
            raise Refused("invalid_client", "A client with a metadata document has no secret; send none.")
        return client

    def _row(self, client_id: str) -> Row[Any]:
        with self._state.reading() as connection:
            return client_row(connection, client_id)

    def _make_room(self, connection: Connection) -> None:
        newest = select(clients.c.id).where(_IS_WAITING).order_by(clients.c.created_at.desc())
        is_surplus = clients.c.id.not_in(newest.limit(self._settings().waiting_clients - 1))
        is_old = clients.c.created_at < self._state.now() - _WAITING_SECONDS
        connection.execute(delete(clients).where(_IS_WAITING, is_old | is_surplus))


def _description(name: str | None, redirect_uris: Sequence[str], scope: str | None) -> dict[str, str]:
    return {
        "name": clip(one_line(name or ""), _LONGEST_NAME) or "Unnamed client",
        "redirect_uris": " ".join(redirect_uris),
        "scopes": " ".join(known_scopes(scope) or SCOPES),
    }


def client_row(connection: Connection, client_id: str) -> Row[Any]:
    found = select(clients).where(clients.c.id == client_id)
    row = connection.execute(found).first() if _ID.fullmatch(client_id) or is_document_url(client_id) else None
    if row is None:
        raise Refused(
            "invalid_client", "That client is not registered here; remove the server from the client, and add it again."
        )
    return row


def client_from(row: Row[Any]) -> Client:
    redirect_uris, scopes = tuple(row.redirect_uris.split()), tuple(row.scopes.split())
    return Client(row.id, row.name, redirect_uris, scopes, row.secret_digest is not None, row.principal, row.created_at)
