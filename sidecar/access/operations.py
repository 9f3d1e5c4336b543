"""The commands behind `sidecar principal`, `space`, `grant`, `token` and `audit`. Each runs on a thread."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

from sidecar.access.administration import Administration, flags_named
from sidecar.access.browser_sessions import LINK_SECONDS, BrowserSessions
from sidecar.access.directory import Token
from sidecar.access.tokens import Issued, Tokens
from sidecar.api.actors import Actor, Role
from sidecar.audit.query import AuditFilter, AuditQuery
from sidecar.executors import Executor
from sidecar.mcp.legacy import Command, Order


class AccessOperations:
    """A command's arguments are the keyword arguments of its function."""

    def __init__(
        self,
        administration: Administration,
        tokens: Tokens,
        audit_query: AuditQuery,
        sessions: BrowserSessions,
        now: Callable[[], float],
    ) -> None:
        self._administration = administration
        self._tokens = tokens
        self._audit_query = audit_query
        self._now = now
        self._sessions = sessions

    def commands(self) -> dict[str, Command]:
        admin, tokens, audit_query = self._administration, self._tokens, self._audit_query
        functions: dict[str, Callable[..., object]] = {
            "principal.list": admin.principals,
            "principal.show": self._show_principal,
            "principal.add": lambda actor, role, **rest: admin.add_principal(actor, role=Role(role), **rest),
            "principal.change": self._change_principal,
            "space.list": admin.spaces,
            "space.show": self._show_space,
            "space.add": admin.add_space,
            "space.change": admin.change_space,
            "grant.list": admin.grants,
            "grant.set": lambda actor, flags, **rest: admin.set_grant(actor, flags=flags_named(flags), **rest),
            "grant.reset": lambda actor, **given: admin.set_grant(actor, flags=None, **given),
            "token.list": self._list_tokens,
            "token.show": lambda actor, named: self._token(tokens.token(actor, named)),
            "token.create": lambda actor, **given: self._issued(tokens.create(actor, **given)),
            "token.rotate": lambda actor, **given: self._issued(tokens.rotate(actor, **given)),
            "token.revoke": lambda actor, named: self._token(tokens.revoke(actor, named)),
            "token.revive": lambda actor, named: self._token(tokens.revive(actor, named)),
            "audit.list": lambda actor, wanted, limit: audit_query.latest(actor, self._filter(**wanted), limit),
            "audit.page": lambda actor, wanted, **rest: audit_query.following(actor, self._filter(**wanted), **rest),
            "pages.link": lambda actor: {
                "path": f"/admin/sign-in?code={self._sessions.new_link(actor)}",
                "seconds": LINK_SECONDS,
            },
            "pages.sign_out": lambda actor: {"sessions": self._sessions.end_all(actor)},
            "audit.show": audit_query.record,
            "audit.verify": audit_query.verify,
        }
        return {name: _on_a_thread(function) for name, function in functions.items()}

    def _filter(self, ago: Mapping[str, float] | None = None, **wanted: Any) -> AuditFilter:
        """`ago` gives `since` or `until` as a span, which counts back on the clock that the log goes by."""
        wanted |= {name: max(0.0, self._now() - span) for name, span in (ago or {}).items()}
        return AuditFilter(**wanted)

    def _show_principal(self, actor: Actor, name: str) -> object:
        principal = self._administration.principal(actor, name)
        grants = self._administration.grants(actor, name)
        return asdict(principal) | {"grants": grants, "tokens": self._list_tokens(actor, name)}

    def _change_principal(self, actor: Actor, name: str, role: str | None = None, **changes: bool | None) -> object:
        return self._administration.change_principal(actor, name, role=Role(role) if role else None, **changes)

    def _show_space(self, actor: Actor, key: str) -> object:
        space = self._administration.space(actor, key)
        return asdict(space) | {"grants": self._administration.grants(actor, space=key)}

    def _list_tokens(self, actor: Actor, name: str | None = None) -> object:
        return [self._token(token) for token in self._tokens.listed(actor, name)]

    def _token(self, token: Token) -> dict[str, Any]:
        return asdict(token) | {"state": token.state(self._now())}

    def _issued(self, issued: Issued) -> object:
        return self._token(issued.token) | {"token": issued.secret}


def _on_a_thread(function: Callable[..., object]) -> Command:
    async def command(order: Order) -> object:
        return await Executor.ACCESS.run(function, order.actor, **order.arguments)

    return command
