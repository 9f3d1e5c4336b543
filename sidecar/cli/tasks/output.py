"""Tasks for people: a list, one in detail, the board and the tree of dependencies."""

import re
from collections.abc import Iterator, Mapping, Sequence

from sidecar.api.task_values import Mode, Status
from sidecar.api.tasks import AttemptView, Handover, TaskBoard, TaskDetail, TaskList, TaskSummary
from sidecar.cli.output import local_time, print_fields, print_table, say

_NO_TASKS = "No tasks; `sidecar tasks create TITLE` files one."
_DEEPEST_INDENT = 20
# A terminal shows nothing for these, but a model reads them. Lone joiners and selectors belong to emoji and scripts.
_INVISIBLE = re.compile(r"[\u200b\u2060-\u2064\ufeff\U000e0000-\U000e0fff]|[\u200c-\u200f\ufe00-\ufe0f]{3,}")
# In the order of the board: first what waits for a person.
_STYLES = {
    Status.AWAITING_APPROVAL: "bold yellow",
    Status.AWAITING_REVIEW: "bold yellow",
    Status.FAILED: "bold red",
    Status.CLAIMED: "bold cyan",
    Status.READY: "bold green",
    Status.BLOCKED: "bold magenta",
    Status.OPEN: "bold",
    Status.REJECTED: "bright_black",
    Status.CANCELLED: "bright_black",
    Status.COMPLETED: "bright_black",
}
_NEXT_COMMANDS = {
    Status.AWAITING_APPROVAL: "`sidecar tasks approve {}` lets it begin; `reject` refuses it.",
    Status.AWAITING_REVIEW: "`sidecar tasks review {} accept` completes it; `reject --rework` returns it.",
    Status.OPEN: "`sidecar tasks edit {} --status READY` offers it to agents.",
}


def print_tasks(answer: TaskList) -> None:
    rows = [(task.task_id, task.priority, task.status, task.space, _remark(task), task.title) for task in answer.tasks]
    print_table(("id", "pri", "status", "space", "now", "title"), rows, empty=_NO_TASKS)
    say_if_cut(answer.more)


def print_change(task: TaskSummary) -> None:
    say(f"{task.task_id} is {_state(task)}: {task.title}")
    _say_next(task.status, task.task_id)


def print_task(task: TaskDetail) -> None:
    """This is what the owner approves, so it shows all that a worker would read."""
    also_reviewed = " and REVIEW" if task.needs_review and task.execution_mode is not Mode.REVIEW else ""
    fields = {
        "id": task.task_id,
        "title": task.title,
        "status": _state(task),
        "mode": task.execution_mode + also_reviewed,
        "created": f"{local_time(task.created_at)} by {task.created_by}",
        "version": task.version,
        "space": task.space,
        "priority": task.priority,
        "type": task.type,
        "risk level": task.risk_level,
        "action class": task.action_class,
        "target ref": task.target_ref,
        "dependencies": ", ".join(task.dependencies),
        "tags": ", ".join(task.tags),
        "preferred agent": task.preferred_agent,
        "required capabilities": ", ".join(task.required_capabilities),
        "approved by": task.approved_by,
        "worked by": task.worked_by,
        "result refs": ", ".join(task.result_refs),
    }
    print_fields({name: _revealed(str(value)) for name, value in fields.items() if value})
    texts = {"Description": task.description, "Feedback": task.feedback, "Reason": task.reason, "Result": task.result}
    for heading, text in texts.items():
        if text:
            _print_heading(heading)
            _print_text(text)
    if task.handover:
        _print_handover(task.handover)
    completed = [each for each in task.attempts if each.ended == "completed"]
    for attempt in completed:
        _print_attempt(attempt, is_latest=attempt is completed[-1])
    _print_heading("History")
    steps = [
        (local_time(step.at), step.actor, step.action, step.status, " ".join(step.note.split()))
        for step in task.history
    ]
    print_table(("when", "who", "did", "status", "note"), steps, empty="None.")
    _say_next(task.status, task.task_id)


def _print_handover(handover: Handover) -> None:
    _print_heading(f"Hand-over from {handover.by} ({handover.how}, {local_time(handover.at)})")
    lines = {
        f"note by {handover.progress_by or handover.by}": handover.progress,
        f"remark by {handover.remark_by}": handover.remark,
        f"edited in {handover.worktree}" if handover.worktree else "edited": ", ".join(handover.edited),
        "held": ", ".join(handover.held),
        "notes written": ", ".join(handover.notes),
    }
    _print_text("\n".join(f"{name}: {text}" for name, text in lines.items() if text) or "It left no note.")


def _print_attempt(attempt: AttemptView, *, is_latest: bool) -> None:
    """The latest result is the task's own, and stands above."""
    review = f", {attempt.review} by {attempt.reviewed_by}" if attempt.review else ""
    _print_heading(f"Attempt {attempt.number} by {attempt.by}, {local_time(attempt.ended_at)}{review}")
    result = "The result above." if is_latest else "\n".join([attempt.result, *attempt.result_refs]).strip()
    _print_text(result or "No result is on record.")
    if attempt.review_note:
        _print_text(f"Review: {attempt.review_note}")


def _print_text(text: str) -> None:
    for line in _revealed(text).expandtabs(4).rstrip().split("\n"):
        say(f"  {line}")


def print_board(answer: TaskBoard) -> None:
    counts = {status: answer.counts[status] for status in _STYLES if answer.counts[status]}
    if not counts:
        say(_NO_TASKS)
    for status, count in counts.items():
        say(f"{status} ({count:,})", _STYLES[status])
        shown = [task for task in answer.tasks if task.status == status]
        for task in shown:
            say(f"  {task.task_id}  {task.priority}  {_titled(task)}")
        if 0 < len(shown) < count:
            say(f"  and {count - len(shown):,} more", "bright_black")
        _say_next(status, "ID", indent="  ")


def print_tree(answer: TaskList) -> None:
    """Below each task stand those that it depends on. One that is needed twice is unfolded once."""
    tasks = {task.task_id: task for task in answer.tasks}
    if not tasks:
        say("No task is unfinished.")
    for line in _tree_lines(tasks):
        say(line)
    say_if_cut(answer.more)


def _revealed(text: str) -> str:
    return _INVISIBLE.sub(lambda hidden: "".join(f"<U+{ord(each):04X}>" for each in hidden[0]), text)


def _tree_lines(tasks: Mapping[str, TaskSummary]) -> Iterator[str]:
    needed = {each for task in tasks.values() for each in task.dependencies}
    pending: list[tuple[str, Sequence[bool]]] = [(each, ()) for each in reversed(list(tasks)) if each not in needed]
    unfolded = set()
    while pending:
        task_id, lasts = pending.pop()
        task = tasks[task_id]
        needs = [each for each in task.dependencies if each in tasks]
        again = " (see above)" if needs and task_id in unfolded else ""
        holder = f" by {task.holder}" if task.holder else ""
        yield f"{_branch(lasts)}{task_id}  {task.status}{holder}  {task.title}{again}"
        if not again:
            pending += [(each, (*lasts[-_DEEPEST_INDENT:], each == needs[-1])) for each in reversed(needs)]
        unfolded.add(task_id)


def _branch(lasts: Sequence[bool]) -> str:
    """`lasts` says, for each level, whether the line stands under the last of its siblings."""
    trunk = "".join("   " if is_last else "│  " for is_last in lasts[:-1])
    return trunk + ("└─ " if lasts[-1] else "├─ ") if lasts else ""


def _state(task: TaskSummary) -> str:
    return ", ".join(filter(None, [task.status, _remark(task)]))


def _remark(task: TaskSummary) -> str:
    if task.holder:
        return f"held by {task.holder} until {local_time(task.lease_until)}"
    waiting = task.waiting_for
    more = f" and {len(waiting) - 2} more" if len(waiting) > 2 else ""
    return f"waiting for {', '.join(waiting[:2])}{more}" if waiting else ""


def _titled(task: TaskSummary) -> str:
    return f"{task.title} ({_remark(task)})" if _remark(task) else task.title


def _print_heading(heading: str) -> None:
    say("")
    say(heading, "bold")


def _say_next(status: Status, task_id: str, indent: str = "") -> None:
    if status in _NEXT_COMMANDS:
        say(indent + _NEXT_COMMANDS[status].format(task_id), "dim")


def say_if_cut(more: bool) -> None:
    if more:
        say("There are more; raise --limit.", stderr=True)
