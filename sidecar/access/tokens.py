"""Issues, rotates and revokes tokens. A secret is given out once; only its hash is kept, and it is never logged."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, insert, select, update

from sidecar.access.administration import principal_in, tokens_in
from sidecar.access.directory import Directory
from sidecar.access.form_versions import quoted, refuse_if_changed, token_version
from sidecar.access.names import digest_of, id_in, new_token
from sidecar.access.permissions import Access
from sidecar.api import access as api
from sidecar.api.access import SUSPENDED, IssuedToken, Token, TokenReport
from sidecar.api.actors import Actor, Kind
from sidecar.api.operation import Call, handler
from sidecar.audit.write import Audit, Event, moment
from sidecar.errors import InvalidRequest, NotFound
from sidecar.secrets import refuse_secrets
from sidecar.store.state.database import State
from sidecar.store.state.tables import connections, tokens
from sidecar.text import clip, one_line

_LONGEST_LABEL = 200


class Tokens:
    def __init__(self, state: State, audit: Audit, access: Access) -> None:
        self._state = state
        self._audit = audit
        self._access = access

    @handler
    def listed(self, call: Call, asked: api.ListTokens) -> list[TokenReport]:
        directory = self._access.current_directory()
        return tokens_in(directory, principal_in(directory, asked.name).name if asked.name else None, self._state.now())

    @handler
    def show(self, call: Call, asked: api.ShowToken) -> TokenReport:
        return _token_in(self._access.current_directory(), asked.named).report(self._state.now())

    @handler
    def create(self, call: Call, asked: api.CreateToken) -> IssuedToken:
        expires_at = asked.expires_at if asked.span is None else self._state.now() + asked.span
        if expires_at is not None and expires_at <= self._state.now():
            raise InvalidRequest("That expiry is in the past; give a later one, or `never`.")
        refuse_secrets(asked.label, "The label")
        with self._access.changing_principal(asked.name, asked.seen) as (connection, directory):
            principal = principal_in(directory, asked.name)
            if principal.kind is Kind.LOCAL:
                raise InvalidRequest(
                    f"`{principal.name}` is a local agent, which needs no token and whose grants are not meant for "
                    "one; make a principal for the token with `sidecar principal add NAME`."
                )
            issued = self._issue(connection, principal.name, clip(one_line(asked.label), _LONGEST_LABEL), expires_at)
            self._audit.record(connection, _event(call.actor, "token.create", issued))
        return issued

    @handler
    def rotate(self, call: Call, asked: api.RotateToken) -> IssuedToken:
        with self._changing(asked.named, asked.seen) as (connection, old):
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
            end = {"grace_until": now + asked.grace_seconds} if asked.grace_seconds else {"revoked_at": now}
            connection.execute(update(tokens).filter_by(id=old.id), end)
            self._audit.record(connection, _event(call.actor, "token.rotate", issued, replaces=old.id))
        return issued

    @handler
    def revoke(self, call: Call, asked: api.RevokeToken) -> TokenReport:
        with self._changing(asked.named, asked.seen) as (connection, token):
            if token.revoked_at in (None, SUSPENDED):
                connection.execute(update(tokens).filter_by(id=token.id), {"revoked_at": self._state.now()})
                self._audit.record(connection, _event(call.actor, "token.revoke", token))
        return self._access.registry.current.tokens[token.id].report(self._state.now())

    @handler
    def revive(self, call: Call, asked: api.ReviveToken) -> TokenReport:
        with self._changing(asked.named, None) as (connection, token):
            if token.revoked_at == SUSPENDED:
                connection.execute(update(tokens).filter_by(id=token.id), {"revoked_at": None})
                self._audit.record(connection, _event(call.actor, "token.revive", token))
            elif token.revoked_at is not None:
                raise InvalidRequest(f"The token {token.id} was revoked, which is final; use `sidecar token create`.")
        return self._access.registry.current.tokens[token.id].report(self._state.now())

    @contextmanager
    def _changing(self, named: str, seen: str | None) -> Iterator[tuple[Connection, Token]]:
        with self._access.registry.changing() as (connection, directory):
            token = _token_in(directory, named)
            refuse_if_changed(quoted(token.id), seen, token_version(token))
            yield connection, token

    def _issue(self, connection: Connection, name: str, label: str, expires_at: float | None) -> IssuedToken:
        token_id, secret = new_token(self._access.registry.current.tokens)
        token = Token(token_id, name, label, self._state.now(), expires_at)
        connection.execute(insert(tokens), vars(token) | {"digest": digest_of(secret)})
        return IssuedToken(**vars(token.report(self._state.now())), token=secret)


def _token_in(directory: Directory, named: str) -> Token:
    token = directory.tokens.get(id_in(named))
    if token is None:
        raise NotFound("There is no token with that id; `sidecar token list` shows the ids.")
    return token


def _event(actor: Actor, action: str, token: Token, **details: str) -> Event:
    expires = None if token.expires_at is None else moment(token.expires_at)
    return Event(actor, action, token.id, details={"principal": token.principal, "expires": expires, **details})
