"""A connection's codes and tokens: each is exchanged once, and an access token becomes an actor. Everything blocks.

A connection stands as long as one row in `tokens` does, whose secret nobody is given. So whatever ends a token or its
principal ends the connection too, on open streams as well.

It asks the database each time, since another daemon may have issued the token.

One that comes a second time has been copied, and nobody can tell which caller is the thief, so its whole connection
ends. The exception is a refresh that is repeated soon while its first reply is unused, as when that reply was lost.
Both replies then hold; whichever is refreshed first makes the other a copy.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, func, insert, select, update

from sidecar.access.directory import Directory
from sidecar.access.names import digest_of, new_token
from sidecar.access.oauth.registration import client_from, client_row
from sidecar.access.oauth.scopes import permissions_of
from sidecar.access.oauth.values import VIA, Pair, Refused, SecretPrefix
from sidecar.access.permissions import Access
from sidecar.api.access import Token
from sidecar.api.actors import NOBODY, Actor, Kind
from sidecar.api.oauth import Client
from sidecar.audit.write import Audit, Event
from sidecar.config.settings import OAuthSettings
from sidecar.errors import Unauthorized
from sidecar.store.state.database import State, StateUnavailable
from sidecar.store.state.tables import codes, connections, pairs, tokens

# Spent refresh tokens are kept to be recognised. At one an hour, these are six weeks of them.
_KEPT_GENERATIONS = 1000
_FIND = (
    select(pairs, connections.c.resource, tokens.c.principal, tokens.c.revoked_at)
    .select_from(pairs.join(connections).join(tokens))
    .where(pairs.c.access_digest == bindparam("digest"))
)
_QUIET_SECONDS = 60
_PAIRS = select(pairs, connections.c.client_id, connections.c.scopes.label("consented")).join(connections)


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


class Bearers:
    def __init__(self, state: State, audit: Audit, access: Access) -> None:
        self._state = state
        self._audit = audit
        self._access = access

    def identify(self, secret: str, resource: str) -> Actor:
        """Blocks. Raises `Unauthorized` unless the token is good for `resource` now."""
        with self._state.reading() as connection:
            row = connection.execute(_FIND, {"digest": digest_of(secret)}).first()
        if row is None:
            raise self._refusal(NOBODY, "That access token is not known here; connect the client again.")
        actor = Actor(row.principal, Kind.TOKEN, VIA, token_id=row.token_id, within=permissions_of(row.scopes.split()))
        if row.resource != resource:
            raise self._refusal(actor, "That access token was issued for another address; connect the client again.")
        if row.revoked_at is not None:
            raise self._refusal(actor, "That access token was revoked; connect the client again.")
        if row.expires_at <= self._state.now():
            raise Unauthorized("That access token has expired; refresh it.")
        if row.token_id not in self._access.registry.current.tokens:
            self._access.registry.refresh()
        try:
            self._access.principal_of(actor)
        except Unauthorized as error:
            raise self._refusal(actor, str(error)) from None
        if not row.used:
            with suppress(StateUnavailable), self._state.writing(durable=False) as connection:
                connection.execute(update(pairs).where(pairs.c.access_digest == row.access_digest), {"used": True})
        return actor

    def _refusal(self, actor: Actor, reason: str) -> Unauthorized:
        """It is audited once a minute at most, so that a client that keeps trying cannot fill the log."""
        once = f"denied:{VIA}:{actor.token_id}:{self._state.now() // _QUIET_SECONDS:.0f}"
        claimant = Actor(actor.name, Kind.TOKEN, VIA, token_id=actor.token_id)
        self._audit.note(Event(claimant, "sign_in", actor.name, details={"reason": reason}, outcome="denied", id=once))
        return Unauthorized(reason)


@dataclass(frozen=True)
class Code:
    """What a client must show again to exchange its code. `redirect_uri` is None if it named none."""

    challenge: str
    redirect_uri: str | None


class TokenExchange:
    """`client` has proved who it is, and `resource` is the address of the MCP server that it came to."""

    def __init__(self, state: State, audit: Audit, access: Access, settings: Callable[[], OAuthSettings]) -> None:
        self._state = state
        self._audit = audit
        self._access = access
        self._settings = settings

    def code(self, client: Client, code: str, resource: str) -> Code:
        with self._state.reading() as connection:
            row = self._code_row(connection, client, code, resource)
        return Code(row.challenge, row.redirect_uri)

    def redeem(self, client: Client, code: str, resource: str) -> Pair:
        """Call it only for a client that has met what `Code` asks."""
        with self._access.registry.changing() as (connection, directory):
            row = self._code_row(connection, client, code, resource)
            if row.token_id is None:
                _check_enabled(directory, client)
                token_id = connect(connection, directory, client, row, self._state.now())
                connection.execute(update(codes).where(codes.c.digest == row.digest), {"token_id": token_id})
                self._record(connection, client, token_id, "oauth.connect")
                return self._add_pair(connection, token_id, 1, row.scopes.split())
            self._end(connection, client, row.token_id, "oauth.reuse", of="code")
        raise _ended("That code was used before, so its tokens are revoked")

    def consented_scopes(self, client: Client, refresh_token: str, resource: str) -> list[str]:
        with self._state.reading() as connection:
            return str(_pair_row(connection, client, refresh_token, resource).consented).split()

    def refresh(self, client: Client, refresh_token: str, resource: str, scopes: Sequence[str]) -> Pair:
        """`scopes` narrow the new access token, but not later ones."""
        with self._access.registry.changing() as (connection, directory):
            row = _pair_row(connection, client, refresh_token, resource)
            if (state := directory.tokens[row.token_id].state_at(self._state.now())) != "active":
                raise _ended(f"This connection is {state}")
            _check_enabled(directory, client)
            if self._is_good(connection, row):
                unspent = update(pairs).where(pairs.c.access_digest == row.access_digest, pairs.c.spent_at.is_(None))
                connection.execute(unspent, {"spent_at": self._state.now()})
                self._record(connection, client, row.token_id, "oauth.refresh", repeated=row.spent_at is not None)
                narrowed = [scope for scope in row.consented.split() if scope in scopes]
                return self._add_pair(connection, row.token_id, row.generation + 1, narrowed)
            self._end(connection, client, row.token_id, "oauth.reuse", of="refresh token")
        raise _ended("That refresh token was used before, so all tokens of its connection are revoked")

    def holder_of(self, token: str) -> str | None:
        """The id of the client that an access or refresh token was issued to, even if it has expired."""
        with self._state.reading() as connection:
            row = _either_row(connection, token)
        return row.client_id if row else None

    def hand_back(self, client_id: str, token: str) -> None:
        """Ends the connection of an access or refresh token. One that is unknown, or another client's, is ignored."""
        with self._access.registry.changing() as (connection, _):
            row = _either_row(connection, token)
            if row and row.client_id == client_id:
                self._end(connection, client_from(client_row(connection, client_id)), row.token_id, "oauth.disconnect")

    def _code_row(self, connection: Connection, client: Client, code: str, resource: str) -> Row[Any]:
        is_its = (codes.c.digest == digest_of(code), codes.c.client_id == client.id, codes.c.resource == resource)
        row = connection.execute(select(codes).where(*is_its, codes.c.expires_at > self._state.now())).first()
        if row is None:
            raise _ended("That code is not known here, or has expired")
        return row

    def _is_good(self, connection: Connection, row: Row[Any]) -> bool:
        later = select(func.max(pairs.c.generation), func.count().filter(pairs.c.used))
        later = later.where(pairs.c.token_id == row.token_id, pairs.c.generation > row.generation)
        newest, used = connection.execute(later).one()
        if newest is None:
            return True
        is_recent = row.spent_at is not None and abs(self._state.now() - row.spent_at) < self._settings().retry_seconds
        return bool(is_recent and newest == row.generation + 1 and not used)

    def _add_pair(self, connection: Connection, token_id: str, generation: int, scopes: Sequence[str]) -> Pair:
        return add_pair(connection, token_id, generation, tuple(scopes), self._settings(), self._state.now())

    def _end(self, connection: Connection, client: Client, token_id: str, action: str, **details: object) -> None:
        if disconnect(connection, token_id, self._state.now()):
            self._record(connection, client, token_id, action, **details)

    def _record(self, connection: Connection, client: Client, token_id: str, action: str, **details: object) -> None:
        actor = Actor(client.principal or "", Kind.TOKEN, VIA, token_id=token_id)
        outcome = "denied" if action == "oauth.reuse" else "ok"
        self._audit.record(connection, Event(actor, action, client.id, details=details, outcome=outcome))


def _pair_row(connection: Connection, client: Client, refresh_token: str, resource: str) -> Row[Any]:
    is_its = (connections.c.client_id == client.id, connections.c.resource == resource)
    row = connection.execute(_PAIRS.where(pairs.c.refresh_digest == digest_of(refresh_token), *is_its)).first()
    if row is None:
        raise _ended("That refresh token is not known here, or has expired")
    return row


def _either_row(connection: Connection, token: str) -> Row[Any] | None:
    is_token = (pairs.c.access_digest == digest_of(token)) | (pairs.c.refresh_digest == digest_of(token))
    return connection.execute(_PAIRS.where(is_token)).first()


def _check_enabled(directory: Directory, client: Client) -> None:
    principal = directory.principal(client.principal or "")
    if principal is None or not principal.enabled:
        raise Refused("invalid_grant", "This client is disabled; the owner can run `sidecar principal enable`.")


def _ended(cause: str) -> Refused:
    return Refused("invalid_grant", f"{cause}; connect the client again.")
