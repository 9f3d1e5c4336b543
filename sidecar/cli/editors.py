"""`connect`, `disconnect`, and the entries of `mcp` and `hook`. The editors load only when a command needs them."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from sidecar.api.daemon import Reload
from sidecar.cli.options import AsJson, Root, ask_running
from sidecar.cli.output import print_json, say, warn
from sidecar.client import hook, mcp_command
from sidecar.client.location import Location, locate
from sidecar.errors import InvalidRequest, SidecarError
from sidecar.text import counted

if TYPE_CHECKING:
    from sidecar.editors.editor import Editor
    from sidecar.editors.plan import Plan, Planner
    from sidecar.editors.registry import ByHand
    from sidecar.editors.user_file import FileChange

_NAMES = "claude-code, codex, gemini, opencode, cursor, vscode, zed, git, claude-desktop or windsurf."
_INTENTIONS = {"created": "Would create", "changed": "Would change", "removed": "Would remove"}

DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the changes without making them.")]
# These two commands parse their own arguments, since editors reach them without Typer.
_UNPARSED: dict[str, Any] = {
    "rich_help_panel": "Editors",
    "add_help_option": False,
    "context_settings": {"allow_extra_args": True, "ignore_unknown_options": True},
}

app = typer.Typer()


@app.command("mcp", help=mcp_command.SUMMARY, **_UNPARSED)
def run_mcp(context: typer.Context) -> None:
    raise typer.Exit(mcp_command.run_proxy(context.args))


@app.command("hook", help=hook.SUMMARY, **_UNPARSED)
def run_hook(context: typer.Context) -> None:
    raise typer.Exit(hook.run_hook(context.args))


@app.command("connect", rich_help_panel="Setting up")
def connect(
    name: Annotated[str | None, typer.Argument(metavar="[EDITOR]", help=_NAMES, show_default=False)] = None,
    dry_run: DryRun = False,
    portable: Annotated[
        bool, typer.Option("--portable", help="Write `sidecar` without its path, for files that you commit.")
    ] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Add Sidecar's server, hooks and instructions to an editor. With no name, list the editors."""
    from sidecar.editors.plan import Planner
    from sidecar.editors.program import PORTABLE, installed_program
    from sidecar.editors.registry import ByHand

    editor = None if name is None else _editor(name)
    location = locate(root)
    planner = Planner(location)
    program = PORTABLE if portable else installed_program()
    if editor is None:
        _list_editors(planner, location, as_json)
        return
    if isinstance(editor, ByHand):
        set_up = () if dry_run else _set_up(location)
        _show_snippet(editor, editor.snippet(program, location.worktree), set_up, as_json)
        return
    plan = planner.connect(editor, program)
    set_up = () if dry_run else _set_up(location)
    _carry_out(planner, editor, plan, dry_run, as_json, set_up, editor.steps)
    if not as_json and not dry_run:
        is_new = any(change.action != "unchanged" for change in plan.changes)
        say(f"{editor.title} is {'' if is_new else 'already '}connected.", "green")
        for step in editor.steps:
            say(f"Next: {step}")


@app.command("disconnect", rich_help_panel="Setting up")
def disconnect(
    name: Annotated[str, typer.Argument(metavar="EDITOR", help=_NAMES, show_default=False)],
    dry_run: DryRun = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Take out of an editor's files what `connect` put in."""
    from sidecar.editors.plan import Planner
    from sidecar.editors.registry import ByHand

    editor = _editor(name)
    if isinstance(editor, ByHand):
        raise InvalidRequest(f"Sidecar never edits {editor.title}'s settings; remove it from {editor.settings}.")
    planner = Planner(locate(root))
    plan = planner.disconnect(editor)
    _carry_out(planner, editor, plan, dry_run, as_json)
    if not as_json and not dry_run:
        was_connected = any(change.action != "unchanged" for change in plan.changes)
        say(f"{editor.title} {'is disconnected' if was_connected else 'was not connected'}.", "green")


def _editor(name: str) -> "Editor | ByHand":
    from sidecar.editors.registry import editor_named

    try:
        return editor_named(name)
    except InvalidRequest as error:
        say(f"sidecar: {error}", "red", stderr=True)
        raise typer.Exit(2) from None


def _set_up(location: Location) -> tuple[str, ...]:
    from sidecar.daemon.set_up import prepare

    made = prepare(location)
    ask_running(location, Reload())
    return made.created


def _carry_out(
    planner: "Planner",
    editor: "Editor",
    plan: "Plan",
    dry_run: bool,
    as_json: bool,
    set_up: tuple[str, ...] = (),
    steps: tuple[str, ...] = (),
) -> None:
    """Makes and shows the changes, then fails if a file had to be left alone."""
    changes = [change for change in plan.changes if change.action != "unchanged"]
    # Nothing is printed until all is done, since a closed pipe ends the command.
    if not dry_run:
        planner.apply(plan)
    if as_json:
        files = [{"path": planner.name_of(each.path), "action": each.action, "diff": each.diff()} for each in changes]
        outcome = {"files": files, "left_alone": plan.refusals, "notes": plan.notes, "steps": steps}
        print_json({"editor": editor.name, "dry_run": dry_run, "set_up": set_up, **outcome})
    else:
        _say_set_up(set_up)
        for change in changes:
            _show_change(planner.name_of(change.path), change, dry_run)
        for message in (*plan.notes, *plan.refusals):
            warn(message)
        if dry_run:
            say("This was a dry run: nothing was written." if changes else "There is nothing to change.")
    if plan.refusals:
        raise SidecarError(f"{counted(len(plan.refusals), 'file')} had to be left alone. {plan.refusals[0]}")


def _show_change(name: str, change: "FileChange", dry_run: bool) -> None:
    verb = _INTENTIONS[change.action] if dry_run else change.action.capitalize()
    if change.aside is None:
        say(f"{verb} {name}", "bold")
    else:
        move = "in favour of the earlier hook," if change.after is None else "with the earlier hook kept as"
        say(f"{verb} {name}, {move} {change.aside.name}", "bold")
    for line in change.diff() if change.after is not None else ():
        say(f"  {line.expandtabs(4)}", "green" if line.startswith("+") else "red")


def _say_set_up(created: tuple[str, ...]) -> None:
    if created:
        say(f"Set the repository up: created {' and '.join(created)}.")


def _show_snippet(editor: "ByHand", snippet: str, set_up: tuple[str, ...], as_json: bool) -> None:
    if not as_json:
        _say_set_up(set_up)
        say(f"Add this to {editor.settings}, then restart {editor.title}:")
    print(snippet)


def _list_editors(planner: "Planner", location: Location, as_json: bool) -> None:
    from sidecar.editors.registry import BY_HAND, EDITORS

    connected = {editor.name for editor in EDITORS if planner.is_connected(editor)}
    editors: list[Editor | ByHand] = [*EDITORS, *BY_HAND]
    found = {editor.name for editor in editors if editor.is_found(location.worktree)}
    if as_json:
        rows = [{"name": e.name, "found": e.name in found, "connected": e.name in connected} for e in editors]
        print_json({"editors": rows})
        return
    for editor in editors:
        state = "connected" if editor.name in connected else "found" if editor.name in found else "not found"
        say(f"{editor.name:<16}{editor.title:<24}{state}", {"connected": "green", "found": ""}.get(state, "dim"))
    say("Run `sidecar connect NAME`; add --dry-run to see the changes first.")
