"""Whose rights apply when a person decides through a channel that the settings tie to a principal, such as Telegram."""

from sidecar.access.directory import Directory
from sidecar.api.actors import Actor, Kind


def deputy_of(name: str, via: str, directory: Directory, now: float) -> Actor | None:
    """None while that principal cannot act.

    One that signs in by token acts on the strength of one, so revoking them all closes the channel too.
    """
    principal = directory.principal(name)
    if principal is None or not principal.enabled:
        return None
    if principal.kind is not Kind.TOKEN:
        return Actor(principal.name, principal.kind, via)
    own = (each for each in directory.tokens.values() if each.principal == principal.name)
    token = next((each for each in own if each.state(now) == "active"), None)
    return Actor(principal.name, principal.kind, via, token_id=token.id) if token else None
