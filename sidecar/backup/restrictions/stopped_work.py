"""Keeps a restored state from running what was stopped since its backup: agents, approvals and tasks.

Every function works within its caller's transaction, and gives a phrase for each thing that it changed.
"""

import json
from collections.abc import Iterator

from sqlalchemy import Connection, delete, insert, select, update

from sidecar.api.task_modes import Mode
from sidecar.api.task_values import HELD_BACK, UNFINISHED, Status
from sidecar.backup.restrictions.later_states import LaterState, Row
from sidecar.claims.transaction import SIDECAR
from sidecar.store.state.tables import agents, dispatcher, task_history, tasks
from sidecar.tasks.transitions import Move

_RUNNABLE = (Status.READY, Status.CLAIMED)
_STOPPED = (Status.OPEN, Status.BLOCKED, Status.CANCELLED, Status.REJECTED)
# What an approval is of.
_APPROVED = ("title", "description", "target_ref", "type", "action_class")
_DONE = (Status.AWAITING_REVIEW, Status.COMPLETED, Status.FAILED)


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
