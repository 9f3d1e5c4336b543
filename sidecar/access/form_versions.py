"""Ties a form to what it showed. A version is a digest of that, so nothing is stored for it.

A page takes the version before it reads what it shows, and the handler compares it in the transaction of the change.
"""

import json

from sidecar.access.directory import Directory
from sidecar.access.names import digest_of
from sidecar.api.access import Token
from sidecar.config.settings import LocalAgents
from sidecar.errors import Conflict
from sidecar.text import clip, printable


def version_of(*shown: object) -> str:
    """`shown` are JSON's values, in an order that does not vary."""
    return digest_of(json.dumps(shown))[:16]


def principal_version(directory: Directory, name: str | None, local_agents: LocalAgents) -> str:
    """It covers what decides the principal's rights, and which spaces are private. Empty if there is none."""
    principal = name and (directory.principal(name) or directory.principal(directory.member.own_name(name)))
    if not principal:
        return ""
    grants = sorted((key, sorted(flags)) for (who, key), flags in directory.grants.items() if who == principal.name)
    ticks = (principal.enabled, principal.can_use_code, principal.can_use_model, principal.can_read_source)
    return version_of(principal.role, ticks, grants, sorted(directory.private_spaces()), local_agents)


def space_version(directory: Directory, key: str) -> str:
    space = directory.spaces.get(key)
    grants = sorted((who, sorted(flags)) for (who, where), flags in directory.grants.items() if where == key)
    return version_of(space and space.private, grants)


def token_version(token: Token) -> str:
    return version_of(token.expires_at, token.revoked_at, token.grace_until)


def refuse_if_changed(what: str, seen: str | None, now: str) -> None:
    """None is for a caller that was shown nothing, as at the command line. A form always gives a text."""
    if seen not in (None, now):
        raise Conflict(f"{what} has changed since this page showed it, so nothing was done; load the page again.")


def quoted(name: str) -> str:
    return f"`{clip(printable(name), 100)}`"
