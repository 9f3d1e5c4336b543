"""`sidecar state`: where tasks, claims, rights and the audit log are kept, and the move to a team's database."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from sidecar.api.daemon import Reload
from sidecar.api.state import ShowState, StateReport
from sidecar.cli.lifecycle import stopped
from sidecar.cli.options import AsJson, Root, ask, report
from sidecar.cli.output import print_fields, print_json, say, warn
from sidecar.cli.settings_file import save_settings
from sidecar.client.location import Location, locate
from sidecar.errors import InvalidRequest, SidecarError
from sidecar.text import counted

if TYPE_CHECKING:
    from sidecar.config.settings import StateSettings
    from sidecar.team.move_state import Moved

app = typer.Typer(help="Where tasks, claims, rights and the audit log are kept.", no_args_is_help=True)

_NOUNS = {"tasks": "task", "claims": "claim", "proposals": "proposal", "principals": "principal"}


@app.command()
def show(root: Root = None, as_json: AsJson = False) -> None:
    """Show which database is in use, and whether it can be reached."""
    state = report(root, as_json, ShowState(), _print_state)
    if not state.usable:
        raise SidecarError(" ".join(state.problems or ()))


@app.command()
def move(
    url: Annotated[
        str | None,
        typer.Option("--url", metavar="URL", help="The database, which is saved as state.url. Default: that setting."),
    ] = None,
    back: Annotated[bool, typer.Option("--back", help="Copy the team's state into state.db, and use that.")] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Move this checkout's state into PostgreSQL, for a team to share. state.db is kept."""
    from sidecar.team.move_state import move_to_the_team, try_the_server

    location = locate(root)
    settings = _settings(location, url)
    location.make_state_folder()
    try_the_server(location, settings)
    with _stopped_for_a_while(location):
        moved = (_move_back if back else move_to_the_team)(location, settings)
        if back or url:
            save_settings(location.state / "config.toml", "state", {"url": None if back else settings.url})
        still_set = _origin_of_url(location) if back else None
    if as_json:
        print_json(moved)
    elif back:
        _say_moved_back(moved, still_set)
    else:
        _say_moved(moved)


def _print_state(state: StateReport) -> None:
    print_fields({name: value for name, value in vars(state).items() if value and name not in ("usable", "problems")})
    if state.usable:
        for problem in state.problems or ():
            warn(problem)


def _move_back(location: Location, settings: "StateSettings") -> "Moved":
    from sidecar.backup.restrictions import carry_into_team_copy
    from sidecar.config.load import load_settings
    from sidecar.team.move_state import move_back

    default = load_settings(location, os.environ).settings.access.local_agents
    return move_back(location, settings, lambda copy, replaced: carry_into_team_copy(copy, replaced, default))


def _settings(location: Location, url: str | None) -> "StateSettings":
    from sidecar.config.load import load_settings
    from sidecar.config.settings import checked_url

    settings = load_settings(location, os.environ, remember=location.state.is_dir()).settings.state
    try:
        return settings.model_copy(update={"url": checked_url(url)}) if url else settings
    except ValueError as error:
        raise InvalidRequest(f"--url is wrong: {error}.") from None


def _origin_of_url(location: Location) -> str | None:
    from sidecar.config.load import load_settings

    loaded = load_settings(location, os.environ, remember=True)
    return loaded.origins["state.url"] if loaded.settings.state.url else None


@contextmanager
def _stopped_for_a_while(location: Location) -> Iterator[None]:
    was_down = location.stopped_marker.exists()
    pid = None
    try:
        with stopped(location) as pid:
            yield
    finally:
        if not was_down:
            location.stopped_marker.unlink(missing_ok=True)
        if pid is not None:
            ask(location, Reload())


def _counts(moved: "Moved") -> str:
    counts = [counted(moved.rows[table], noun) for table, noun in _NOUNS.items()]
    return f"{', '.join(counts)} and {counted(moved.rows['audit'], 'audit record')}"


def _say_moved(moved: "Moved") -> None:
    say(f"Moved {_counts(moved)} to {moved.server}, as the project {moved.project}, and checked the copy.", "green")
    say(f"{moved.kept} is kept, but no longer used.")
    say("Teammates move nothing: each sets `state.url`, then runs `sidecar down` and `sidecar up`.")


def _say_moved_back(moved: "Moved", still_set: str | None) -> None:
    say(f"Copied {_counts(moved)} from {moved.server} into state.db. The team's state is unchanged.", "green")
    if moved.kept:
        say(f"The earlier state.db is now {moved.kept}.")
    for warning in moved.warnings:
        warn(warning)
    if still_set:
        variable = "set SIDECAR_STATE_URL to nothing"
        advice = variable if still_set.startswith("SIDECAR_") else "remove it there"
        warn(f"`state.url` is still set, by {still_set}; {advice}, then run `sidecar down` and `sidecar up`.")
