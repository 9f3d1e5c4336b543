"""Keeps a restore from giving back a right, a token or work that was taken away since the backup.

Audit chains say how two states are related: by the same first record, and by one holding the other's last.

Every function works within its caller's transaction, and gives a phrase for each thing that it changed.

Every function works within its caller's transaction, and gives a phrase for each thing that it changed.

Where no later state knows all of that time, what could act without the owner is stopped until the owner revives it.
"""

import json
import shlex
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from sidecar.access.directory import FLAGS, Directory, Permissions, store_grant
from sidecar.api.access import SUSPENDED, Principal, Space
from sidecar.api.actors import OWNER, Kind, Permission, Role
from sidecar.api.task_values import HELD_BACK, UNFINISHED, Mode, Status
from sidecar.audit.write import Audit, Event
from sidecar.backup.verify import opened
from sidecar.claims.transaction import SIDECAR
from sidecar.config.settings import LocalAgents
from sidecar.store.state.database import State
from sidecar.store.state.tables import (
    agents,
    clients,
    codes,
    connections,
    dispatcher,
    grants,
    principals,
    spaces,
    task_history,
    tasks,
    telegram_notices,
    tokens,
)
from sidecar.system.sqlite_address import sqlite_address
from sidecar.tasks.transitions import Move
from sidecar.text import counted, printable

Row = dict[str, Any]
_RANKS = list(Role)
_SWITCHES = [each.name for each in principals.columns if each.name == "enabled" or each.name.startswith("can_")]
_GENERATIONS = "SELECT token_id, max(generation) AS generation FROM oauth_pairs GROUP BY token_id"
_RUNNABLE = (Status.READY, Status.CLAIMED)
_STOPPED = (Status.OPEN, Status.BLOCKED, Status.CANCELLED, Status.REJECTED)
# What an approval is of.
_APPROVED = ("title", "description", "target_ref", "type", "action_class")
_DONE = (Status.AWAITING_REVIEW, Status.COMPLETED, Status.FAILED)
_MOST_NAMED = 20
RIGHTS = "Rights given since are gone, and tokens made since no longer work."
_STAY_REVOKED = "Those revoked since stay revoked."


@dataclass(frozen=True)
class LaterState:
    """A state database, which may be missing, damaged or of an older schema. A second copy `may_lag` behind its own."""

    file: Path
    may_lag: bool = False

    def rows(self, query: str, *arguments: object) -> list[Row]:
        """As many as can be read."""
        found = []
        # Without a log beside it, a plain reader would leave one there.
        mode = "mode=ro" if Path(f"{self.file}-wal").exists() else "mode=ro&immutable=1"
        address = sqlite_address(self.file, mode)
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as database:
            database.row_factory = sqlite3.Row
            for row in database.execute(query, arguments):
                found.append(dict(row))
        return found

    def last_record(self) -> Row | None:
        return next(iter(self.rows("SELECT number, hash, at FROM audit ORDER BY number DESC LIMIT 1")), None)

    def continues(self, other: "LaterState") -> bool:
        """Whether this is `other` as it was then or later."""
        last = other.last_record()
        return last is not None and self._holds(last)

    def is_related_to(self, other: "LaterState") -> bool:
        return any(map(self._holds, other.rows("SELECT number, hash FROM audit WHERE number = 1")))

    def is_sound(self) -> bool:
        return self.rows("PRAGMA quick_check(1)") == [{"quick_check": "ok"}]

    def _holds(self, record: Row) -> bool:
        return bool(self.rows("SELECT 1 FROM audit WHERE number = ? AND hash = ?", record["number"], record["hash"]))


def latest_known(restored: LaterState, later_states: Sequence[LaterState]) -> LaterState | None:
    """The one that knows all that has happened since `restored` was taken, if any does."""
    related = [each for each in later_states if each.is_related_to(restored)]
    for candidate in related:
        if not candidate.may_lag and candidate.is_sound():
            others = (each for each in (restored, *related) if not candidate.continues(each))
            if all(_last_written(each) < _last_written(candidate) for each in others):
                return candidate
    return None


def _last_written(later_state: LaterState) -> str:
    return str((later_state.last_record() or {}).get("at", ""))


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
                row = {"can_read_source": True} | later  # As a state from before that grant would be migrated.
                connection.execute(insert(principals), {key: row[key] for key in row if key in principals.c})
            continue
        is_admin = later["role"] == Role.ADMIN
        # An ADMIN has every `can_use_` by its role, whatever the columns say.
        lost = (key for key in _SWITCHES if earlier[key] and not later.get(key, True))
        changes: Row = {key: False for key in lost if not (is_admin and key.startswith("can_use_"))}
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
    phrases = {"enabled": "is disabled", "can_read_source": "may not read source text"}
    return phrases.get(column, f"may not use the {column.removeprefix('can_use_')}")


def _flags(row: Row) -> frozenset[Permission]:
    return frozenset(flag for flag in FLAGS if row[f"can_{flag}"])


def _spaces(connection: Connection) -> dict[str, Space]:
    return {row.key: Space(row.key, row.private) for row in connection.execute(select(spaces))}


def _grants(connection: Connection) -> dict[tuple[str, str], Permissions]:
    return {(row.principal, row.space): _flags(row._asdict()) for row in connection.execute(select(grants))}


def pause_dispatcher(connection: Connection) -> bool:
    """Whether it was running."""
    return connection.execute(update(dispatcher).where(~dispatcher.c.paused), {"paused": True}).rowcount > 0


def limit_agents(connection: Connection, later_state: LaterState, *, knows_all: bool) -> Iterator[str]:
    if later_state.rows("SELECT 1 FROM dispatcher WHERE paused AND site = ''") and pause_dispatcher(connection):
        yield "the dispatcher is paused"
    found = {row["name"]: row for row in later_state.rows("SELECT * FROM agents")}
    for agent in connection.execute(select(agents)).all():
        later, is_this = found.get(agent.name), agents.c.name == agent.name
        if later is None:
            if knows_all:
                connection.execute(delete(agents).where(is_this))
                yield f"the agent `{agent.name}` is removed"
            continue
        lost = set(json.loads(agent.capabilities)).difference(json.loads(later["capabilities"]))
        if agent.enabled and (lost or later["worker"] != agent.worker or not later["enabled"]):
            connection.execute(update(agents).where(is_this), {"enabled": False})
            yield f"the agent `{agent.name}` is disabled"


def hold_tasks(connection: Connection, later_state: LaterState, now: float) -> Iterator[str]:
    """A task that was stopped is BLOCKED, not ended, so that a restore can still undo a cancellation by mistake."""
    columns = ", ".join(("id, status, mode, needs_review, approved_by, owner_vouched, decision", *_APPROVED))
    found = {row["id"]: row for row in later_state.rows(f"SELECT {columns} FROM tasks")}
    for task in connection.execute(select(tasks).where(tasks.c.status.in_(UNFINISHED))).mappings().all():
        changes = _held(dict(task), found[task["id"]], now) if task["id"] in found else {}
        if changes:
            status = changes.get("status", task["status"])
            connection.execute(update(tasks).where(tasks.c.id == task["id"]), changes | {"updated_at": now})
            move = Move.BLOCK if changes.get("status") is Status.BLOCKED else Move.TIGHTEN
            note = f"Restored from a backup, after which it was {found[task['id']]['status']}."
            step = {"task": task["id"], "at": now, "actor": SIDECAR.name, "move": move, "status": status, "note": note}
            connection.execute(insert(task_history), step)
            yield f"{task['id']} is {status}" if "status" in changes else f"{task['id']} needs a new decision"


def _held(task: Row, later: Row, now: float) -> Row:
    """The columns that change. An approval is spent on work that was done, and on a text that was changed."""
    is_spent = later["status"] in _DONE and task["status"] not in _DONE
    is_spent = is_spent or any(task[name] != later[name] for name in _APPROVED)
    held = task | {
        "mode": max(task["mode"], later["mode"], key=list(Mode).index),
        "needs_review": bool(task["needs_review"] or later["needs_review"]),
        "owner_vouched": bool(task["owner_vouched"] and later["owner_vouched"] and not is_spent),
        "approved_by": task["approved_by"] if later["approved_by"] and not is_spent else None,
    }
    if task["status"] in _RUNNABLE:
        if later["status"] in _STOPPED:
            held |= {"status": Status.BLOCKED, "reason": f"It was {later['status']} after the backup was made."}
        elif held["mode"] == Mode.APPROVAL and held["approved_by"] is None and held != task:
            held["status"] = Status.AWAITING_APPROVAL
    elif task["status"] in HELD_BACK and later["status"] in HELD_BACK:
        held["decision"] = task["decision"] or later["decision"]  # It marks a reviewer's stop.
    if task["status"] == Status.CLAIMED != held["status"]:
        held |= {"ended_as": Move.BLOCK, "lease_until": now}
    return {name: value for name, value in held.items() if value != task[name]}


def carry_over(
    file: Path, later_states: Sequence[LaterState], default: LocalAgents, *, trusts_local_grants: bool = False
) -> list[str]:
    """Changes the state in `file`, and gives what the person must know. No database here is in use."""
    restored = LaterState(file)
    latest = latest_known(restored, later_states)
    heard = [latest] if latest else [each for each in later_states if not restored.continues(each)]
    with opened(State(file)) as state, state.writing() as connection:
        now = state.now()
        kept = [
            phrase
            for later_state in heard
            for phrase in _limit(connection, restored, later_state, default, now, knows_all=latest is not None)
        ]
        vouched = {row["id"] for row in latest.rows("SELECT id FROM tokens")} if latest else set()
        doubts = list(_end_unvouched_tokens(connection, vouched, now))
        if latest is None:
            if pause_dispatcher(connection):
                doubts.append("The dispatcher is paused; look at `sidecar tasks list`, then `sidecar agent resume`.")
            if not trusts_local_grants and (commands := list(withdraw_local_grants(connection, default))):
                undo = ", ".join(f"`{command}`" for command in commands)
                doubts.append(f"Local agents have no more than their default rights; to grant the rest again: {undo}.")
        _forget_passing_things(connection)
        _record(state, connection, kept + doubts)
    said = [f"{RIGHTS} {_STAY_REVOKED}" if latest else RIGHTS]
    said += ["Sidecar cannot tell which rights were taken away after this state was saved."] if doubts else []
    return [printable(line) for line in (*said, *doubts, *_summed_up(kept))]


def carry_into_team_copy(file: Path, replaced: Path, default: LocalAgents) -> list[str]:
    """`file` is the team's state as it is now, so only what this checkout took away by itself is carried over."""
    arriving, later_state = LaterState(file), LaterState(replaced)
    if arriving.continues(later_state):
        return []
    knows_all = later_state.is_related_to(arriving) and later_state.is_sound()
    with opened(State(file)) as state, state.writing() as connection:
        kept = list(_limit(connection, arriving, later_state, default, state.now(), knows_all=knows_all))
        _record(state, connection, kept)
    return [printable(line) for line in _summed_up(kept)]


def _limit(
    connection: Connection,
    restored: LaterState,
    later_state: LaterState,
    default: LocalAgents,
    now: float,
    *,
    knows_all: bool,
) -> Iterator[str]:
    yield from keep_private(connection, later_state)
    yield from limit_principals(connection, later_state)
    yield from limit_grants(connection, later_state, default, knows_all=knows_all)
    yield from end_tokens(connection, restored, later_state, now)
    yield from forget_clients(connection, later_state) if knows_all else ()
    yield from limit_agents(connection, later_state, knows_all=knows_all)
    yield from hold_tasks(connection, later_state, now)


def _end_unvouched_tokens(connection: Connection, vouched: set[str], now: float) -> Iterator[str]:
    suspended, revoked = suspend_tokens(connection, vouched, now)
    if suspended:
        yield (
            f"Suspended {counted(len(suspended), 'token')} ({_some(suspended, ', ')}); check its holder's rights with "
            "`sidecar principal show NAME`, then run `sidecar token revive ID` for each that should work."
        )
    if revoked:
        yield f"Ended {counted(len(revoked), 'OAuth connection')}; each client must connect again."


def _forget_passing_things(connection: Connection) -> None:
    """An OAuth code may have been used since. So may the buttons of a message whose item now waits again."""
    still_open = update(telegram_notices).where(telegram_notices.c.closed_at.is_(None))
    connection.execute(delete(codes))
    connection.execute(still_open.values(message_id=None, sending_until=0))


def _record(state: State, connection: Connection, changes: list[str]) -> None:
    Audit(state).record(connection, *(Event(OWNER, "backup.withhold", details={"change": each}) for each in changes))


def _summed_up(kept: list[str]) -> list[str]:
    return [f"What was taken away since stays so: {_some(kept, '; ')}."] if kept else []


def _some(names: list[str], joint: str) -> str:
    rest = len(names) - _MOST_NAMED
    return joint.join([*names[:_MOST_NAMED], *([f"{rest:,} more, in the audit log"] if rest > 0 else [])])
