"""The rows of a connection: what one consent led to. Each function works within its caller's transaction.

A connection stands as long as one row in `tokens` does, whose secret nobody is given. So whatever ends a token or its
principal ends the connection too, on open streams as well.
"""

from dataclasses import asdict
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select, update

from sidecar.access.directory import Directory
from sidecar.access.names import digest_of, new_token
from sidecar.access.oauth.values import Pair, SecretPrefix
from sidecar.api.access import Token
from sidecar.api.oauth import Client
from sidecar.config.settings import OAuthSettings
from sidecar.store.state.tables import connections, pairs, tokens

# Spent refresh tokens are kept to be recognised. At one an hour, these are six weeks of them.
_KEPT_GENERATIONS = 1000


def connect(connection: Connection, directory: Directory, client: Client, code: Row[Any], now: float) -> str:
    """The id of a new connection for `code`. It needs a first pair to stand."""
    token_id, unused_secret = new_token(directory.tokens)
    token = Token(token_id, client.principal or "", f"OAuth: {client.name}", now, expires_at=now)
    connection.execute(insert(tokens), asdict(token) | {"digest": digest_of(unused_secret)})
    consent = {"scopes": code.scopes, "resource": code.resource, "approved_by": code.approved_by}
    connection.execute(insert(connections), {"token_id": token_id, "client_id": client.id, **consent})
    return token_id


def add_pair(
    connection: Connection, token_id: str, generation: int, scopes: tuple[str, ...], settings: OAuthSettings, now: float
) -> Pair:
    """Issues two tokens, lets the connection stand for longer, and clears away what has ended."""
    pair = Pair(SecretPrefix.ACCESS.new(), SecretPrefix.REFRESH.new(), settings.access_seconds, scopes)
    row = {
        "access_digest": digest_of(pair.access_token),
        "refresh_digest": digest_of(pair.refresh_token),
        "token_id": token_id,
        "generation": generation,
        "scopes": " ".join(scopes),
        "expires_at": now + pair.expires_in,
        "used": False,
    }
    connection.execute(insert(pairs), row)
    renewal = {"expires_at": now + settings.refresh_days * 86_400, "signed_in_at": now}
    connection.execute(update(tokens).where(tokens.c.id == token_id), renewal)
    is_old = pairs.c.generation <= generation - _KEPT_GENERATIONS
    connection.execute(delete(pairs).where(pairs.c.token_id == token_id, is_old))
    expired = select(tokens.c.id).where(tokens.c.expires_at <= now)
    connection.execute(delete(connections).where(connections.c.token_id.in_(expired)))
    return pair


def disconnect(connection: Connection, token_id: str, now: float) -> bool:
    """Whether it had not been revoked before."""
    standing = update(tokens).where(tokens.c.id == token_id, tokens.c.revoked_at.is_(None))
    return connection.execute(standing, {"revoked_at": now}).rowcount > 0
