"""Issues, rotates and revokes tokens. A secret is given out once; only its hash is kept, and it is never logged."""

from dataclasses import asdict, dataclass

from sqlalchemy import Connection, insert, select, update

from sidecar.access.administration import principal_in
from sidecar.access.directory import SUSPENDED, Directory, Token
from sidecar.access.names import digest_of, id_in, new_token
from sidecar.access.permissions import Access
from sidecar.api.actors import Actor, Kind, Permission
from sidecar.audit.write import Audit, Event, moment
from sidecar.errors import InvalidRequest, NotFound
from sidecar.secrets import refuse_secrets
from sidecar.store.state.database import State
from sidecar.store.state.tables import connections, tokens
from sidecar.text import clip, one_line

_LONGEST_LABEL = 200


@dataclass(frozen=True)
class Issued:
    token: Token
    secret: str


class Tokens:
    """For ADMINs. Changes block. A token is named by its id, or by its whole secret, as when one has leaked."""

    def __init__(self, state: State, audit: Audit, access: Access) -> None:
        self._state = state
        self._audit = audit
        self._access = access

    def listed(self, actor: Actor, name: str | None = None) -> list[Token]:
        """Oldest first, with those that have ended."""
        directory = self._access.directory(actor, "token.list")
        holder = principal_in(directory, name).name if name else None
        found = (token for token in directory.tokens.values() if holder in (None, token.principal))
        return sorted(found, key=lambda token: token.created_at)

    def token(self, actor: Actor, named: str) -> Token:
        return _token_in(self._access.directory(actor, "token.show"), named)

    def create(
        self, actor: Actor, name: str, *, label: str = "", expires_at: float | None = None, span: float | None = None
    ) -> Issued:
        """With a `span` it expires that many seconds from now, by the database's clock."""
        self._access.require(actor, Permission.ADMIN, action="token.create", target=name)
        expires_at = expires_at if span is None else self._state.now() + span
        if expires_at is not None and expires_at <= self._state.now():
            raise InvalidRequest("That expiry is in the past; give a later one, or `never`.")
        refuse_secrets(label, "The label")
        with self._access.registry.changing() as (connection, directory):
            principal = principal_in(directory, name)
            if principal.kind is Kind.LOCAL:
                raise InvalidRequest(
                    f"`{principal.name}` is a local agent, which needs no token and whose grants are not meant for "
                    "one; make a principal for the token with `sidecar principal add NAME`."
                )
            issued = self._issue(connection, principal.name, clip(one_line(label), _LONGEST_LABEL), expires_at)
            self._audit.record(connection, _event(actor, "token.create", issued.token))
        return issued

    def rotate(self, actor: Actor, named: str, *, grace_seconds: float = 0) -> Issued:
        """A new token with the old one's lifetime. The old one ends at once, or after the grace."""
        self._access.require(actor, Permission.ADMIN, action="token.rotate", target=id_in(named))
        with self._access.registry.changing() as (connection, directory):
            old = _token_in(directory, named)
            if old.revoked_at == SUSPENDED:
                raise InvalidRequest(f"The token {old.id} is suspended; run `sidecar token revive {old.id}` first.")
            if old.revoked_at is not None or old.grace_until is not None:
                raise InvalidRequest(f"The token {old.id} was revoked or rotated; use `sidecar token create`.")
            if connection.scalar(select(connections.c.token_id).where(connections.c.token_id == old.id)):
                raise InvalidRequest(
                    f"{old.id} is an OAuth connection, whose client renews its own tokens; "
                    f"end it with `sidecar token revoke {old.id}`."
                )
            now = self._state.now()
            expires_at = None if old.expires_at is None else now + old.expires_at - old.created_at
            issued = self._issue(connection, old.principal, old.label, expires_at)
            _change(connection, old, {"grace_until": now + grace_seconds} if grace_seconds else {"revoked_at": now})
            self._audit.record(connection, _event(actor, "token.rotate", issued.token, replaces=old.id))
        return issued

    def revoke(self, actor: Actor, named: str) -> Token:
        self._access.require(actor, Permission.ADMIN, action="token.revoke", target=id_in(named))
        with self._access.registry.changing() as (connection, directory):
            token = _token_in(directory, named)
            if token.revoked_at in (None, SUSPENDED):
                _change(connection, token, {"revoked_at": self._state.now()})
                self._audit.record(connection, _event(actor, "token.revoke", token))
        return self._access.registry.current.tokens[token.id]

    def revive(self, actor: Actor, named: str) -> Token:
        """Lets a token work again that a restore has suspended."""
        self._access.require(actor, Permission.ADMIN, action="token.revive", target=id_in(named))
        with self._access.registry.changing() as (connection, directory):
            token = _token_in(directory, named)
            if token.revoked_at == SUSPENDED:
                _change(connection, token, {"revoked_at": None})
                self._audit.record(connection, _event(actor, "token.revive", token))
            elif token.revoked_at is not None:
                raise InvalidRequest(f"The token {token.id} was revoked, which is final; use `sidecar token create`.")
        return self._access.registry.current.tokens[token.id]

    def _issue(self, connection: Connection, name: str, label: str, expires_at: float | None) -> Issued:
        token_id, secret = new_token(self._access.registry.current.tokens)
        token = Token(token_id, name, label, self._state.now(), expires_at)
        connection.execute(insert(tokens), asdict(token) | {"digest": digest_of(secret)})
        return Issued(token, secret)


def _token_in(directory: Directory, named: str) -> Token:
    token = directory.tokens.get(id_in(named))
    if token is None:
        raise NotFound("There is no token with that id; `sidecar token list` shows the ids.")
    return token


def _change(connection: Connection, token: Token, values: dict[str, float | None]) -> None:
    connection.execute(update(tokens).where(tokens.c.id == token.id), values)


def _event(actor: Actor, action: str, token: Token, **details: str) -> Event:
    expires = None if token.expires_at is None else moment(token.expires_at)
    return Event(actor, action, token.id, details={"principal": token.principal, "expires": expires, **details})
