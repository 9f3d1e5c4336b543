"""OAuth's refusals, and what its secrets look like."""

import secrets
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
class Pair:
    access_token: str = field(repr=False)
    refresh_token: str = field(repr=False)
    expires_in: int
    scopes: tuple[str, ...]
