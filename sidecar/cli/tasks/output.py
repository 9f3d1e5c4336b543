"""Tasks and claims for people: a list, one in detail, the board and the tree of dependencies."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sidecar.cli.options import Row
from sidecar.cli.output import local_time, print_fields, print_table, say

_NO_TASKS = "No tasks; `sidecar tasks create TITLE` files one."
_MORE = "There are more; raise --limit."
_CLAIM_HEADINGS = ("key", "holder", "space", "until", "state", "note")
_DEEPEST_INDENT = 20
# A terminal shows nothing for these, but a model reads them. Lone joiners and selectors belong to emoji and scripts.
_INVISIBLE = re.compile(r"[\u200b\u2060-\u2064\ufeff\U000e0000-\U000e0fff]|[\u200c-\u200f\ufe00-\ufe0f]{3,}")
# In the order of the board: first what waits for a person.
_STYLES = {
    "AWAITING_APPROVAL": "bold yellow",
    "AWAITING_REVIEW": "bold yellow",
    "FAILED": "bold red",
    "CLAIMED": "bold cyan",
    "READY": "bold green",
    "BLOCKED": "bold magenta",
    "OPEN": "bold",
    "REJECTED": "bright_black",
    "CANCELLED": "bright_black",
    "COMPLETED": "bright_black",
}
_NEXT_COMMANDS = {
    "AWAITING_APPROVAL": "`sidecar tasks approve {}` lets it begin; `reject` refuses it.",
    "AWAITING_REVIEW": "`sidecar tasks review {} accept` completes it; `reject --rework` returns it.",
    "OPEN": "`sidecar tasks edit {} --status READY` offers it to agents.",
}


def print_tasks(answer: Row) -> None:
    rows = [
        (task["task_id"], task["priority"], task["status"], task["space"], _remark(task), task["title"])
        for task in answer["tasks"]
    ]
    print_table(("id", "pri", "status", "space", "now", "title"), rows, empty=_NO_TASKS)
    _say_if_cut(answer)


def print_change(task: Row) -> None:
    state = ", ".join(filter(None, [task["status"], _remark(task)]))
    say(f"{task['task_id']} is {state}: {task['title']}")
    _say_next(task["status"], task["task_id"])


def print_task(task: Row) -> None:
    """This is what the owner approves, so it shows all that a worker would read."""
    task = {name: _revealed(value) if isinstance(value, str) else value for name, value in task.items()}
    also_reviewed = " and REVIEW" if task["needs_review"] and task["execution_mode"] != "REVIEW" else ""
    fields = {
        "id": task["task_id"],
        "title": task["title"],
        "status": ", ".join(filter(None, [task["status"], _remark(task)])),
        "mode": task["execution_mode"] + also_reviewed,
        "created": f"{local_time(task['created_at'])} by {task['created_by']}",
        "version": task["version"],
    }
    others = (
        "space priority type risk_level action_class target_ref dependencies tags preferred_agent "
        "required_capabilities approved_by worked_by result_refs"
    )
    print_fields(fields | {name.replace("_", " "): task[name] for name in others.split() if task[name]})
    for name in ("description", "feedback", "reason", "result"):
        if task[name]:
            _print_heading(name.capitalize())
            for line in task[name].expandtabs(4).rstrip().split("\n"):
                say(f"  {line}")
    _print_heading("History")
    steps = [
        (local_time(step["at"]), step["actor"], step["action"], step["status"], " ".join(step.get("note", "").split()))
        for step in task["history"]
    ]
    print_table(("when", "who", "did", "status", "note"), steps, empty="None.")
    _say_next(task["status"], task["task_id"])


def print_board(answer: Row) -> None:
    counts = {status: answer["counts"][status] for status in _STYLES if answer["counts"][status]}
    if not counts:
        say(_NO_TASKS)
    for status, count in counts.items():
        say(f"{status} ({count:,})", _STYLES[status])
        shown = [task for task in answer["tasks"] if task["status"] == status]
        for task in shown:
            say(f"  {task['task_id']}  {task['priority']}  {_titled(task)}")
        if 0 < len(shown) < count:
            say(f"  and {count - len(shown):,} more", "bright_black")
        _say_next(status, "ID", indent="  ")


def print_tree(answer: Row) -> None:
    """Below each task stand those that it depends on. One that is needed twice is unfolded once."""
    tasks = {task["task_id"]: task for task in answer["tasks"]}
    if not tasks:
        say("No task is unfinished.")
    for line in _tree_lines(tasks):
        say(line)
    _say_if_cut(answer)


def print_claims(answer: Row) -> None:
    print_table(_CLAIM_HEADINGS, map(_claim_cells, answer["claims"]), empty="Nothing is claimed.")
    _say_if_cut(answer)


def print_claims_in_detail(answer: Row) -> None:
    if not answer["claims"]:
        say("Nobody has claimed that.")
    for number, claim in enumerate(answer["claims"]):
        if number:
            say("")
        fields = dict(zip(_CLAIM_HEADINGS, _claim_cells(claim), strict=True))
        print_fields(fields | {"since": local_time(claim["claimed_at"]), "worktree": claim["worktree"]})


def _revealed(text: str) -> str:
    return _INVISIBLE.sub(lambda hidden: "".join(f"<U+{ord(each):04X}>" for each in hidden[0]), text)


def _tree_lines(tasks: Mapping[str, Row]) -> Iterator[str]:
    needed = {each for task in tasks.values() for each in task.get("dependencies", ())}
    pending: list[tuple[str, Sequence[bool]]] = [(each, ()) for each in reversed(list(tasks)) if each not in needed]
    unfolded = set()
    while pending:
        task_id, lasts = pending.pop()
        task = tasks[task_id]
        needs = [each for each in task.get("dependencies", ()) if each in tasks]
        again = " (see above)" if needs and task_id in unfolded else ""
        holder = f" by {task['holder']}" if "holder" in task else ""
        yield f"{_branch(lasts)}{task_id}  {task['status']}{holder}  {task['title']}{again}"
        if not again:
            pending += [(each, (*lasts[-_DEEPEST_INDENT:], each == needs[-1])) for each in reversed(needs)]
        unfolded.add(task_id)


def _branch(lasts: Sequence[bool]) -> str:
    """`lasts` says, for each level, whether the line stands under the last of its siblings."""
    trunk = "".join("   " if is_last else "│  " for is_last in lasts[:-1])
    return trunk + ("└─ " if lasts[-1] else "├─ ") if lasts else ""


def _claim_cells(claim: Row) -> tuple[Any, ...]:
    state = "ended" if not claim["active"] else "renews itself" if claim["renews_itself"] else "active"
    return (
        claim["resource_key"],
        claim["holder"],
        claim["space"],
        local_time(claim["lease_until"]),
        state,
        claim["note"],
    )


def _remark(task: Row) -> str:
    if "holder" in task:
        return f"held by {task['holder']} until {local_time(task['lease_until'])}"
    waiting = task.get("waiting_for", ())
    more = f" and {len(waiting) - 2} more" if len(waiting) > 2 else ""
    return f"waiting for {', '.join(waiting[:2])}{more}" if waiting else ""


def _titled(task: Row) -> str:
    return f"{task['title']} ({_remark(task)})" if _remark(task) else str(task["title"])


def _print_heading(heading: str) -> None:
    say("")
    say(heading, "bold")


def _say_next(status: str, task_id: str, indent: str = "") -> None:
    if status in _NEXT_COMMANDS:
        say(indent + _NEXT_COMMANDS[status].format(task_id), "dim")


def _say_if_cut(answer: Row) -> None:
    if answer.get("more"):
        say(_MORE, stderr=True)
