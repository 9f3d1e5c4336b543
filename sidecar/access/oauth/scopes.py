"""What a client may do: its scopes, and the few choices that a person is offered for its principal's grants.

Scopes only narrow what the principal may do, and none of them reaches an ADMIN's powers.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sidecar.access.administration import Administration
from sidecar.access.directory import CEILINGS, FLAGS, Directory, Permissions
from sidecar.access.form_versions import quoted
from sidecar.api.access import ChangePrincipal
from sidecar.api.actors import Permission, Role
from sidecar.api.oauth import Level, Rights
from sidecar.api.operation import Call
from sidecar.config.settings import LocalAgents
from sidecar.errors import NotFound

_FLAGS: dict[Level, list[str]] = {
    Level.NONE: [],
    Level.READ: [Permission.READ],
    Level.WRITE: list(CEILINGS[Role.AGENT].intersection(FLAGS)),
}


@dataclass(frozen=True)
class Scope:
    meaning: str
    permissions: frozenset[Permission]
    writes: bool = False


_WORKING = {Permission.CREATE_TASKS, Permission.CLAIM_TASKS, Permission.COMPLETE_TASKS}
_DECIDING = {Permission.REVIEW, Permission.APPROVE}
# No scope names these, so their grants alone decide.
_UNSCOPED = frozenset({Permission.CODE, Permission.SOURCE, Permission.MODEL})

SCOPES: Mapping[str, Scope] = {
    "brainy:knowledge:read": Scope("Read notes", frozenset({Permission.READ})),
    "brainy:knowledge:write": Scope(
        "Propose and write notes", frozenset({Permission.READ, Permission.PROPOSE, Permission.WRITE}), writes=True
    ),
    "brainy:tasks:read": Scope("See tasks and claims", frozenset({Permission.READ_TASKS})),
    "brainy:tasks:write": Scope(
        "Create, claim and complete tasks", frozenset({Permission.READ_TASKS, *_WORKING, *_DECIDING}), writes=True
    ),
}


def known_scopes(asked: str | None) -> tuple[str, ...]:
    """Others are passed over: clients add ones such as `offline_access` or `openid` whatever the server offers."""
    words = (asked or "").split()
    return tuple(scope for scope in SCOPES if scope in words)


def permissions_of(scopes: Iterable[str]) -> frozenset[Permission]:
    return _UNSCOPED.union(*(SCOPES[scope].permissions for scope in scopes))


def rights_of(directory: Directory, name: str | None) -> Rights:
    """What is in force, whatever the principal's role has been made, with a level for every space."""
    keys, principal = sorted(directory.spaces), directory.principal(name or "")
    if principal is None:
        return Rights(dict.fromkeys(keys, Level.NONE))
    spaces = {key: _level_of(directory.in_space(principal, key, LocalAgents.READ)) for key in keys}
    beyond = principal.outside_spaces()
    return Rights(
        spaces, code=Permission.CODE in beyond, model=Permission.MODEL in beyond, source=Permission.SOURCE in beyond
    )


def check_spaces(directory: Directory, rights: Rights) -> None:
    if unknown := rights.spaces.keys() - directory.spaces.keys():
        raise NotFound(f"There is no space {quoted(min(unknown))}; load the page again.")


def give(administration: Administration, call: Call, directory: Directory, name: str, rights: Rights) -> None:
    """Blocks. A grant whose level stays the same is left alone, with any finer flags that it was given elsewhere."""
    check_spaces(directory, rights)
    held = rights_of(directory, name)
    flags = {key: _FLAGS[level] for key, level in rights.spaces.items() if level is not held.spaces[key]}
    administration.change_principal(call, ChangePrincipal(name=name, flags=flags))
    source = rights.code and rights.source
    if (rights.code, rights.model, source) != (held.code, held.model, held.source):
        change = ChangePrincipal(
            name=name, can_use_code=rights.code, can_use_model=rights.model, can_read_source=source
        )
        administration.change_principal(call, change)


def _level_of(held: Permissions) -> Level:
    if not held:
        return Level.NONE
    return Level.READ if held <= CEILINGS[Role.READER] else Level.WRITE
