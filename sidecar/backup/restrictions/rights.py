"""Takes from a restored state each right that a later state lacks. It never adds one.

Every function works within its caller's transaction, and gives a phrase for each thing that it changed.
"""

import shlex
from collections.abc import Collection, Iterator

from sqlalchemy import Connection, delete, insert, select, update

from sidecar.access.directory import FLAGS, Directory, Permissions, store_grant
from sidecar.api.access import SUSPENDED, Principal, Space
from sidecar.api.actors import Kind, Permission, Role
from sidecar.backup.restrictions.later_states import LaterState, Row
from sidecar.config.settings import LocalAgents
from sidecar.store.state.tables import clients, connections, grants, principals, spaces, tokens

_RANKS = list(Role)
_SWITCHES = [each.name for each in principals.columns if each.name == "enabled" or each.name.startswith("can_")]
_GENERATIONS = "SELECT token_id, max(generation) AS generation FROM oauth_pairs GROUP BY token_id"


def keep_private(connection: Connection, later_state: LaterState) -> Iterator[str]:
    known = _spaces(connection)
    for key in (row["key"] for row in later_state.rows("SELECT key FROM spaces WHERE private")):
        if key not in known:
            connection.execute(insert(spaces), {"key": key, "private": True})
        elif not known[key].private:
            connection.execute(update(spaces).where(spaces.c.key == key), {"private": True})
            yield f"the space `{key}` is private"


def limit_principals(connection: Connection, later_state: LaterState) -> Iterator[str]:
    """A local agent that came since is added, or its next call would make it anew with the default rights."""
    known = {row["folded_name"]: row for row in connection.execute(select(principals)).mappings()}
    for later in later_state.rows("SELECT * FROM principals"):
        earlier = known.get(later["folded_name"])
        if earlier is None:
            if later["kind"] == Kind.LOCAL:
                row = dict.fromkeys(_SWITCHES, False) | later
                connection.execute(insert(principals), {key: row[key] for key in row if key in principals.c})
            continue
        is_admin = later["role"] == Role.ADMIN
        # An ADMIN has every `can_` by its role, whatever the columns say.
        lost = (key for key in _SWITCHES if earlier[key] and not later.get(key, True))
        changes: Row = {key: False for key in lost if key == "enabled" or not is_admin}
        if _RANKS.index(later["role"]) < _RANKS.index(earlier["role"]):
            changes["role"] = later["role"]
        if changes:
            connection.execute(update(principals).where(principals.c.name == earlier["name"]), changes)
            yield from (f"`{earlier['name']}` {_phrase(key, value)}" for key, value in changes.items())


def limit_grants(
    connection: Connection, later_state: LaterState, default: LocalAgents, *, knows_all: bool
) -> Iterator[str]:
    """Only a later state that `knows_all` shows by a missing grant that it was taken away."""
    later = {(row["principal"], row["space"]): _flags(row) for row in later_state.rows("SELECT * FROM grants")}
    admins = {row["name"] for row in later_state.rows("SELECT name FROM principals WHERE role = 'ADMIN'")}
    earlier, known = _grants(connection), _spaces(connection)
    kinds = {row.name: row.kind for row in connection.execute(select(principals))}
    for name, key in sorted({*later, *(earlier if knows_all else ())}):
        if name in admins or name not in kinds:
            continue
        if key not in known:
            # Its folder may still be there, and would become a space that lacks this limit.
            connection.execute(insert(spaces), {"key": key, "private": False})
            known[key] = Space(key, False)
        without = _by_default(known[key], default) if kinds[name] == Kind.LOCAL else frozenset()
        before = earlier.get((name, key))
        after = _narrower(before, later.get((name, key)), without)
        if after != before and (after or kinds[name] == Kind.LOCAL or before is not None):
            store_grant(connection, name, key, after if after or kinds[name] == Kind.LOCAL else None)
            yield f"the grant of `{name}` in `{key}` is narrower"


def withdraw_local_grants(connection: Connection, default: LocalAgents) -> Iterator[str]:
    """A local agent has no token to suspend, so it loses what goes beyond the default. Gives commands to undo it."""
    known = _spaces(connection)
    local = set(connection.scalars(select(principals.c.name).where(principals.c.kind == Kind.LOCAL)))
    for (name, key), before in _grants(connection).items():
        if name in local and not before <= (without := _by_default(known[key], default)):
            store_grant(connection, name, key, _narrower(before, None, without))
            yield shlex.join(["sidecar", "grant", "set", name, key, *(flag for flag in FLAGS if flag in before)])


def end_tokens(connection: Connection, restored: LaterState, later_state: LaterState, now: float) -> Iterator[str]:
    """Those revoked or rotated since, and the OAuth connections that would take a spent refresh token again."""
    then = {row["token_id"]: row["generation"] for row in restored.rows(_GENERATIONS)}
    spent = {
        row["token_id"] for row in later_state.rows(_GENERATIONS) if row["generation"] > then.get(row["token_id"], 0)
    }
    standing = {row.id: row for row in connection.execute(select(tokens)) if row.revoked_at in (None, SUSPENDED)}
    for later in later_state.rows("SELECT id, revoked_at, grace_until FROM tokens"):
        if (earlier := standing.get(later["id"])) is None:
            continue
        is_rotated = later["grace_until"] is not None and earlier.grace_until is None
        end = now if is_rotated or earlier.id in spent else later["revoked_at"]
        if end not in (None, earlier.revoked_at):
            connection.execute(update(tokens).where(tokens.c.id == earlier.id), {"revoked_at": end})
            yield f"the token {earlier.id} is {'suspended' if end == SUSPENDED else 'revoked'}"


def suspend_tokens(connection: Connection, vouched: Collection[str], now: float) -> tuple[list[str], list[str]]:
    """Gives the tokens that are suspended, and the OAuth connections, which are revoked: any pair may be spent."""
    of_oauth = set(connection.scalars(select(connections.c.token_id)))
    suspended: list[str] = []
    revoked: list[str] = []
    for token_id in connection.scalars(select(tokens.c.id).where(tokens.c.revoked_at.is_(None))).all():
        if token_id not in vouched:
            end, ended = (now, revoked) if token_id in of_oauth else (SUSPENDED, suspended)
            connection.execute(update(tokens).where(tokens.c.id == token_id), {"revoked_at": end})
            ended.append(token_id)
    return suspended, revoked


def forget_clients(connection: Connection, later_state: LaterState) -> Iterator[str]:
    """`later_state` knows all."""
    later = {row["id"] for row in later_state.rows("SELECT id FROM oauth_clients")}
    for client_id in sorted(set(connection.scalars(select(clients.c.id))) - later):
        connection.execute(delete(clients).where(clients.c.id == client_id))
        yield f"the OAuth client {client_id} is forgotten"


def _narrower(one: Permissions | None, other: Permissions | None, default: Permissions) -> Permissions | None:
    """None is no grant, which gives `default`."""
    if one is not None and other is not None:
        return one & other
    granted = other if one is None else one
    return None if granted is None or granted > default else granted & default


def _by_default(space: Space, default: LocalAgents) -> Permissions:
    agent = Principal.new("", Role.AGENT, Kind.LOCAL, 0)
    return Directory(spaces={space.key: space}).in_space(agent, space.key, default).intersection(FLAGS)


def _phrase(column: str, value: object) -> str:
    if column == "role":
        return f"is {value}"
    return "is disabled" if column == "enabled" else f"may not use the {column.removeprefix('can_use_')}"


def _flags(row: Row) -> frozenset[Permission]:
    return frozenset(flag for flag in FLAGS if row[f"can_{flag}"])


def _spaces(connection: Connection) -> dict[str, Space]:
    return {row.key: Space(row.key, row.private) for row in connection.execute(select(spaces))}


def _grants(connection: Connection) -> dict[tuple[str, str], Permissions]:
    return {(row.principal, row.space): _flags(row._asdict()) for row in connection.execute(select(grants))}
