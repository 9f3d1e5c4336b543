"""Principals, spaces, grants, tokens and browser sessions: their values, and what an ADMIN does with them.

The handlers are in `access/administration.py`, `access/tokens.py` and `access/browser_sessions.py`.
"""

import re
from dataclasses import dataclass, field

from sidecar.api.actors import Kind, Permission, Role
from sidecar.api.operation import Operation, R
from sidecar.executors import Executor

TOKEN_PATTERN = re.compile(r"sidecar_([0-9a-f]{8})_[0-9a-f]{48}")
# The `revoked_at` of a token that a restore could not vouch for. It is dead, as it is to older releases, until revived.
SUSPENDED = 0.0
# The fields of a principal that grant something outside the spaces.
ABILITIES = ("can_use_code", "can_use_model", "can_read_source")


@dataclass(frozen=True)
class Principal:
    name: str
    role: Role
    kind: Kind
    enabled: bool
    can_use_code: bool
    can_use_model: bool
    created_at: float
    can_read_source: bool = field(default=False, kw_only=True)

    @classmethod
    def new(cls, name: str, role: Role, kind: Kind, now: float) -> "Principal":
        is_local = kind is Kind.LOCAL
        abilities = dict.fromkeys(ABILITIES, is_local)
        return cls(name, role, kind, enabled=True, created_at=now, **abilities)

    def outside_spaces(self) -> frozenset[Permission]:
        """Source text goes with the code, and even an ADMIN's token needs its grant."""
        is_admin = self.role is Role.ADMIN
        code = is_admin or self.can_use_code
        held = {
            Permission.ADMIN: is_admin,
            Permission.CODE: code,
            Permission.SOURCE: self.kind is Kind.OWNER or (code and self.can_read_source),
            Permission.MODEL: is_admin or self.can_use_model,
        }
        return frozenset(permission for permission, is_held in held.items() if is_held)


@dataclass(frozen=True)
class Space:
    key: str
    private: bool


@dataclass(frozen=True)
class Grant:
    """What a principal may do in a space. `source` is `grant`, `default` for a local agent's, or `role` for an ADMIN's.

    `beyond_role` are flags that were granted, but count only once the role is higher.
    """

    principal: str
    space: str
    permissions: list[Permission]
    beyond_role: list[Permission]
    source: str


@dataclass(frozen=True)
class Token:
    """All that is known of a token but its secret. `grace_until` is when one that was rotated stops working."""

    id: str
    principal: str
    label: str
    created_at: float
    expires_at: float | None
    revoked_at: float | None = None
    grace_until: float | None = None
    signed_in_at: float | None = None

    def state_at(self, now: float) -> str:
        if self.revoked_at is not None:
            return "suspended" if self.revoked_at == SUSPENDED else "revoked"
        ends = (self.expires_at, self.grace_until)
        return "expired" if any(end is not None and end <= now for end in ends) else "active"

    def report(self, now: float) -> "TokenReport":
        return TokenReport(**vars(self), state=self.state_at(now))


@dataclass(frozen=True, kw_only=True)
class TokenReport(Token):
    state: str


@dataclass(frozen=True, kw_only=True)
class IssuedToken(TokenReport):
    """`token` is the secret."""

    token: str


@dataclass(frozen=True)
class PrincipalReport(Principal):
    grants: list[Grant]
    tokens: list[TokenReport]


@dataclass(frozen=True)
class SpaceReport(Space):
    grants: list[Grant]


@dataclass(frozen=True)
class SignInLink:
    path: str
    seconds: int


@dataclass(frozen=True)
class SignedOut:
    sessions: int


class AccessOperation(Operation[R], permission=Permission.ADMIN, executor=Executor.ACCESS):
    pass


class AccessChange(AccessOperation[R]):
    """`seen` is the version that a form showed. If that is no longer the one, nothing is changed."""

    seen: str | None = None


class ListPrincipals(AccessOperation[list[Principal]], name="principal.list"):
    pass


class ShowPrincipal(AccessOperation[PrincipalReport], name="principal.show"):
    name: str


class AddPrincipal(AccessOperation[Principal], name="principal.add"):
    name: str
    role: Role
    local: bool = False


class ChangePrincipal(AccessChange[Principal], name="principal.change"):
    """What is None stays as it is. `flags` are the grants to set, by space. All is changed, or nothing."""

    name: str
    flags: dict[str, list[str]] | None = None
    role: Role | None = None
    enabled: bool | None = None
    can_use_code: bool | None = None
    can_use_model: bool | None = None
    can_read_source: bool | None = None


class ListSpaces(AccessOperation[list[Space]], name="space.list"):
    pass


class ShowSpace(AccessOperation[SpaceReport], name="space.show"):
    key: str


class AddSpace(AccessOperation[Space], name="space.add"):
    key: str
    private: bool = False


class ChangeSpace(AccessChange[Space], name="space.change"):
    key: str
    private: bool


class ListGrants(AccessOperation[list[Grant]], name="grant.list"):
    """What is in force, defaults included. An ADMIN's rights are listed only if it is asked for by name."""

    name: str | None = None
    space: str | None = None


class SetGrant(AccessOperation[Grant], name="grant.set"):
    """Any flag brings `read` with it. No flags shut the principal out."""

    name: str
    space: str
    flags: list[str]


class ResetGrant(AccessChange[Grant], name="grant.reset"):
    """Returns a principal to its default."""

    name: str
    space: str


class ListTokens(AccessOperation[list[TokenReport]], name="token.list"):
    """Oldest first, with those that have ended."""

    name: str | None = None


class ShowToken(AccessOperation[TokenReport], name="token.show"):
    """Here and below, a token is `named` by its id, or by its whole secret, as when one has leaked."""

    named: str


class CreateToken(AccessChange[IssuedToken], name="token.create"):
    """With a `span` it expires that many seconds from now, by the database's clock. `seen` is its principal's."""

    name: str
    label: str = ""
    expires_at: float | None = None
    span: float | None = None


class RotateToken(AccessChange[IssuedToken], name="token.rotate"):
    """Issues a token with the old one's lifetime. The old one ends at once, or after the grace."""

    named: str
    grace_seconds: float = 0


class RevokeToken(AccessChange[TokenReport], name="token.revoke"):
    named: str


class ReviveToken(AccessOperation[TokenReport], name="token.revive"):
    """Lets a token work again that a restore has suspended."""

    named: str


class NewSignInLink(AccessOperation[SignInLink], name="pages.link"):
    """A link that signs one browser in as the owner, who alone is both local and an ADMIN."""


class SignOutBrowsers(AccessOperation[SignedOut], name="pages.sign_out"):
    """Ends every session, and voids the links."""
