"""OAuth's clients and their rights, and what an ADMIN does with them.

The handlers are in `access/oauth/clients.py` and `access/oauth/consent.py`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from hashlib import sha256
from typing import Literal

from sidecar.api.access import AccessChange, AccessOperation

ClientState = Literal["connected", "disconnected", "disabled", "waiting"]


@dataclass(frozen=True)
class Client:
    """`name` is the client's own word. `scopes` are what it gets if it asks for none.

    `id` is what registration gave, or the address of the client's metadata document.
    """

    id: str
    name: str
    redirect_uris: tuple[str, ...]
    scopes: tuple[str, ...]
    has_secret: bool
    principal: str | None
    created_at: float

    @property
    def document_host(self) -> str | None:
        return self.id.split("/")[2].lower() if self.id.startswith("https://") else None

    @property
    def key(self) -> str:
        """A short name for it that fits into a path."""
        return sha256(self.id.encode()).hexdigest()[:16] if self.document_host else self.id


@dataclass(frozen=True)
class AuthorizationRequest:
    """What a client asks for, unchecked, under the names of OAuth's parameters."""

    client_id: str
    code_challenge: str
    redirect_uri: str | None = None
    scope: str | None = None
    resource: str | None = None
    state: str | None = None


class Level(StrEnum):
    NONE = "none"
    READ = "read"
    WRITE = "write"


@dataclass(frozen=True)
class Rights:
    """What a person gives a client. A space that `spaces` leaves out stays as it is."""

    spaces: Mapping[str, Level] = field(default_factory=dict)
    code: bool = False
    model: bool = False
    source: bool = False


@dataclass(frozen=True)
class ClientConnection:
    """A connection that stands. `token_id` names its row among the tokens."""

    token_id: str
    scopes: tuple[str, ...]
    resource: str
    approved_by: str
    created_at: float
    refreshed_at: float | None
    expires_at: float | None


@dataclass(frozen=True)
class ClientReport:
    client: Client
    state: ClientState
    rights: Rights
    private_spaces: frozenset[str]
    connections: tuple[ClientConnection, ...]
    version: str


@dataclass(frozen=True)
class Decision:
    """Where to send the browser, with the `code` if the client was allowed."""

    client: Client
    redirect_uri: str
    code: str | None = None


class ListClients(AccessOperation[list[ClientReport]], name="oauth.list"):
    """Those with a consent first, and newest first."""


class ShowClient(AccessOperation[ClientReport], name="oauth.show"):
    """Here and below, a client is `named` by its id, its principal, or its own name if no other has it."""

    named: str


class ChangeClient(AccessChange[ClientReport], name="oauth.change"):
    named: str
    rights: Rights


class RevokeClient(AccessChange[ClientReport], name="oauth.revoke"):
    """Ends every connection and takes every grant; the answer is what it had. A new consent can let it in again.

    A client that is forgotten, as one that had no consent always is, must register anew.
    """

    named: str
    forget: bool = False


class DecideConsent(AccessChange[Decision], name="oauth.consent"):
    """Allows a client with `rights`, or with None denies it. `resource` is the MCP server's address."""

    request: AuthorizationRequest
    resource: str
    rights: Rights | None = None
