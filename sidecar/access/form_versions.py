"""Ties a form to what it showed. A version is a digest of that, so nothing is stored for it.

A page takes the version before it reads what it shows, and the change is made within `if_unchanged`.
"""

import json
from collections.abc import Callable
from typing import TypeVar

from sidecar.access.directory import Directory, Token
from sidecar.access.names import digest_of
from sidecar.access.permissions import Access
from sidecar.errors import Conflict
from sidecar.executors import Executor
from sidecar.text import clip, printable

R = TypeVar("R")


def version_of(*shown: object) -> str:
    """`shown` are JSON's values, in an order that does not vary."""
    return digest_of(json.dumps(shown))[:16]


def private_spaces(directory: Directory) -> list[str]:
    return sorted(key for key, space in directory.spaces.items() if space.private)


def token_version(token: Token) -> str:
    return version_of(token.expires_at, token.revoked_at, token.grace_until)


def refuse_if_changed(what: str, seen: str | None, now: str) -> None:
    """None is for a caller that was shown nothing, as at the command line. A form always gives a text."""
    if seen not in (None, now):
        raise Conflict(f"{what} has changed since this page showed it, so nothing was done; load the page again.")


class FormVersions:
    """Those of principals, spaces and tokens, as the directory has them now or at the start of a change."""

    def __init__(self, access: Access) -> None:
        self._access = access

    def of_principal(self, name: str | None, directory: Directory | None = None) -> str:
        """It covers what decides the principal's rights, and which spaces are private. Empty if there is none."""
        directory = directory or self._access.registry.current
        principal = name and (directory.principal(name) or directory.principal(directory.member.own_name(name)))
        if not principal:
            return ""
        grants = sorted((key, sorted(flags)) for (who, key), flags in directory.grants.items() if who == principal.name)
        ticks = (principal.enabled, principal.can_use_code, principal.can_use_model)
        return version_of(principal.role, ticks, grants, private_spaces(directory), self._access.local_agents)

    def of_space(self, key: str, directory: Directory) -> str:
        space = directory.spaces.get(key)
        grants = sorted((who, sorted(flags)) for (who, where), flags in directory.grants.items() if where == key)
        return version_of(space and space.private, grants)

    def of_token(self, token_id: str, directory: Directory) -> str:
        return token_version(directory.tokens[token_id]) if token_id in directory.tokens else ""

    async def if_unchanged(
        self, version: Callable[[str, Directory], str], name: str, seen: str, change: Callable[[], R]
    ) -> R:
        """Runs `change` on a thread, in one transaction with the check, however much of the directory it changes."""

        def checked() -> R:
            with self._access.registry.changing() as (_, directory):
                refuse_if_changed(f"`{clip(printable(name), 100)}`", seen, version(name, directory))
                return change()

        return await Executor.ACCESS.run(checked)
