"""Moves a checkout's state into a team's database, and back. The daemon must be stopped, and nothing is deleted."""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from sidecar.client.location import Location
from sidecar.config.settings import StateSettings
from sidecar.errors import InvalidRequest, NotFound
from sidecar.store.state.database import State, StateUnavailable
from sidecar.store.state.header import superseded_marker
from sidecar.system.in_use import move
from sidecar.team.membership import state_for
from sidecar.team.postgres import SharedState


@dataclass(frozen=True)
class Moved:
    """`rows` counts what was copied, by table. `kept` is the `state.db` from before, if there was one."""

    server: str
    project: str
    rows: dict[str, int]
    kept: Path | None
    warnings: tuple[str, ...] = ()


def try_the_server(location: Location, settings: StateSettings) -> None:
    """Finds a wrong URL, password or certificate while the daemon may still run."""
    with closing(_shared(location, settings)) as team:
        team.try_the_server()


def move_to_the_team(location: Location, settings: StateSettings) -> Moved:
    with closing(_shared(location, settings)) as team, closing(State(team.path)) as own:
        if not own.path.exists():
            raise NotFound("This checkout has no state to move; set `state.url` and run `sidecar up`.")
        own.open()
        return _moved(team, team.fill_from(own), own.path)


def move_back(location: Location, settings: StateSettings, carry_over: Callable[[Path, Path], list[str]]) -> Moved:
    """The team's database stays as it is. `carry_over` fits the copy to the file it replaces, and gives warnings."""
    with closing(_shared(location, settings)) as team:
        team.open(may_create=False)
        copy = team.path.with_name("state.db.arriving")
        rows = team.copy_rows_to(copy)
        warnings = carry_over(copy, team.path)
        kept = _put_aside(team.path)
        move(copy, team.path)
    superseded_marker(team.path).unlink(missing_ok=True)
    return replace(_moved(team, rows, kept), warnings=tuple(warnings))


def _shared(location: Location, settings: StateSettings) -> SharedState:
    if settings.url is None:
        raise InvalidRequest("No database is named; give --url, or set `state.url` in your own settings.")
    state = state_for(location, settings)
    if not isinstance(state, SharedState):
        raise StateUnavailable(state.problem or "")
    return state


def _moved(team: SharedState, rows: dict[str, int], kept: Path | None) -> Moved:
    return Moved(str(team.server), str(team.project), rows, kept)


def _put_aside(path: Path) -> Path | None:
    """With its log, which may hold its latest writes and must not meet another database."""
    names = (path.with_name(f"{path.name}.before-{number}") for number in count(1))
    aside = next(name for name in names if not name.exists())
    for ending in ("", "-wal", "-shm"):
        with suppress(FileNotFoundError):
            move(f"{path}{ending}", f"{aside}{ending}")
    return aside if aside.exists() else None
