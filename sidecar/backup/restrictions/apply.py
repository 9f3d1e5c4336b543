"""Fits a restored state to what has happened since its backup, so that it gives back nothing that was taken away.

Where no later state knows all of that time, what could act without the owner is stopped until the owner revives it.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from sqlalchemy import Connection, delete, update

from sidecar.api.actors import OWNER
from sidecar.audit.write import Audit, Event
from sidecar.backup.restrictions import rights, stopped_work
from sidecar.backup.restrictions.later_states import LaterState, latest_known
from sidecar.backup.verify import opened
from sidecar.config.settings import LocalAgents
from sidecar.store.state.database import State
from sidecar.store.state.tables import codes, telegram_notices
from sidecar.text import counted, printable

_MOST_NAMED = 20
RIGHTS = "Rights given since are gone, and tokens made since no longer work."
_STAY_REVOKED = "Those revoked since stay revoked."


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
            if stopped_work.pause_dispatcher(connection):
                doubts.append("The dispatcher is paused; look at `sidecar tasks list`, then `sidecar agent resume`.")
            if not trusts_local_grants and (commands := list(rights.withdraw_local_grants(connection, default))):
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
    yield from rights.keep_private(connection, later_state)
    yield from rights.limit_principals(connection, later_state)
    yield from rights.limit_grants(connection, later_state, default, knows_all=knows_all)
    yield from rights.end_tokens(connection, restored, later_state, now)
    yield from rights.forget_clients(connection, later_state) if knows_all else ()
    yield from stopped_work.limit_agents(connection, later_state, knows_all=knows_all)
    yield from stopped_work.hold_tasks(connection, later_state, now)


def _end_unvouched_tokens(connection: Connection, vouched: set[str], now: float) -> Iterator[str]:
    suspended, revoked = rights.suspend_tokens(connection, vouched, now)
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
