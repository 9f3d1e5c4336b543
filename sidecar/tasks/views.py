"""Tasks and claims as callers see them, over MCP and at the command line. No token or its digest is ever among it."""

from collections.abc import Sequence
from typing import Any

from sidecar.api.actors import Actor
from sidecar.api.task_values import UNDECIDED, Status, Step, Task
from sidecar.audit.write import moment
from sidecar.claims.leases import Lease
from sidecar.claims.rows import Claim
from sidecar.text import clip, one_line

Answer = dict[str, Any]

MOST_TASKS_BELOW_A_BRAIN = 10
_TITLE_BYTES = 160


def task_summary(task: Task, reader: Actor, now: float) -> Answer:
    """For listings: without the long texts, and without what is empty."""
    always = {
        "task_id": task.id,
        "space": task.space,
        "title": task.title,
        "status": task.status,
        "priority": task.priority,
        "execution_mode": task.mode,
        "created_by": task.created_by,
        "created_at": moment(task.created_at),
    }
    optional = {
        "version": task.status in UNDECIDED and task.version,
        "type": task.type,
        "dependencies": task.dependencies,
        "waiting_for": task.waiting_for,
        "target_ref": task.target_ref,
        "tags": task.tags,
        "preferred_agent": task.preferred_agent,
        "required_capabilities": task.required_capabilities,
    }
    held = holding(task.lease, reader, now) if task.lease and task.status is Status.CLAIMED else {}
    return always | {name: value for name, value in optional.items() if value} | held


def task_in_full(task: Task, reader: Actor, now: float) -> Answer:
    was_worked_on = task.lease is not None and task.lease.ended_as in ("complete", "fail")
    return task_summary(task, reader, now) | {
        "version": task.version,
        "type": task.type,
        "dependencies": task.dependencies,
        "runnable": task.is_runnable,
        "target_ref": task.target_ref,
        "tags": task.tags,
        "risk_level": task.risk_level,
        "action_class": task.action_class,
        "preferred_agent": task.preferred_agent,
        "required_capabilities": task.required_capabilities,
        "needs_review": task.needs_review,
        "approved_by": task.approved_by,
        "owner_vouched": task.owner_vouched,
        "worked_by": task.lease.holder if task.lease and was_worked_on else None,
        "updated_at": moment(task.updated_at),
        "result_refs": task.result_refs,
        "reason": task.reason,
        "feedback": task.feedback,
        "description": task.description,
        "result": task.result,
    }


def step_answer(step: Step) -> Answer:
    answer = {"at": moment(step.at), "actor": step.actor, "action": step.move, "status": step.status}
    return answer | ({"note": step.note} if step.note else {})


def term(lease: Lease, now: float) -> Answer:
    return {"lease_until": moment(lease.until(now)), "renews_itself": lease.renews_itself}


def holding(lease: Lease, reader: Actor, now: float) -> Answer:
    return {"holder": lease.shown_holder, "yours": lease.is_held_by(reader), **term(lease, now)}


def claim_answer(claim: Claim, reader: Actor, now: float) -> Answer:
    return {
        "space": claim.space,
        "resource_key": claim.key.text,
        **holding(claim.lease, reader, now),
        "claimed_at": moment(claim.lease.claimed_at),
        "note": claim.note,
        "active": claim.is_active(now),
    }


def below_a_brain(claims: Sequence[Claim], tasks: Sequence[Task], reader: Actor, now: float) -> str:
    """Markdown about one file. What people wrote stays within its line, so it cannot forge a heading."""
    task_lines = [_task_line(task) for task in tasks[:MOST_TASKS_BELOW_A_BRAIN]]
    if len(tasks) > MOST_TASKS_BELOW_A_BRAIN:
        task_lines.append("There are more; see `list_tasks`.")
    sections = {"Claims": [_claim_line(claim, reader, now) for claim in claims], "Open tasks": task_lines}
    return "\n".join(
        f"## {heading}\n\n" + "".join(f"- {one_line(line)}\n" for line in lines)
        for heading, lines in sections.items()
        if lines
    )


def _claim_line(claim: Claim, reader: Actor, now: float) -> str:
    who = claim.lease.shown_holder + (" (you)" if claim.lease.is_held_by(reader) else "")
    why = f" — {claim.note}" if claim.note else ""
    return f"{who} holds `{claim.key.text}` until {moment(claim.lease.until(now))}{why}"


def _task_line(task: Task) -> str:
    holder = f" by {task.lease.shown_holder}" if task.lease and task.status is Status.CLAIMED else ""
    return f"`{task.id}` ({task.priority}, {task.status}{holder}) — {clip(task.title, _TITLE_BYTES)}"
