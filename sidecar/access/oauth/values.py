"""What the OAuth services take and give, and what their secrets look like."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from sidecar.errors import InvalidRequest

VIA = "oauth"

Reason = Literal[
    "invalid_request",
    "invalid_client",
    "invalid_grant",
    "invalid_scope",
    "invalid_target",
    "invalid_redirect_uri",
]


class Refused(InvalidRequest):
    """`reason` is OAuth's name for it."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class NothingChosen(InvalidRequest):
    """A consent would give the client no right at all."""


class SecretPrefix(StrEnum):
    """How each kind of secret begins, so that one that leaks can be recognised."""

    ACCESS = "sidecar_at_"
    REFRESH = "sidecar_rt_"
    CODE = "sidecar_ac_"
    CLIENT = "sidecar_cs_"

    def new(self) -> str:
        return self + secrets.token_hex(24)


@dataclass(frozen=True)
class Client:
    """`name` is the client's own word. `scopes` are what it gets if it asks for none."""

    id: str
    name: str
    redirect_uris: tuple[str, ...]
    scopes: tuple[str, ...]
    has_secret: bool
    principal: str | None
    created_at: float


@dataclass(frozen=True)
class Wish:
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


@dataclass(frozen=True)
class Pair:
    access_token: str = field(repr=False)
    refresh_token: str = field(repr=False)
    expires_in: int
    scopes: tuple[str, ...]
