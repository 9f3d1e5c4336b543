"""Chooses the state database from the settings, and works out who and which project this checkout is in a team.

What is worked out once is kept in `seat.json`, since host names change with the network and histories get rewritten.
"""

import getpass
import json
import re
import secrets
import socket
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Row, Select, select

from sidecar.access.directory import Directory
from sidecar.api.actors import Kind
from sidecar.client.location import Location, short_hash
from sidecar.config.settings import StateSettings
from sidecar.files import replace_file
from sidecar.git.checkout import run_git
from sidecar.store.state.database import State, StateUnavailable
from sidecar.store.state.member import Member
from sidecar.store.state.tables import metadata, principals, spaces

_LONGEST_WORD = 32
# The branch that is checked out may be an orphan, such as gh-pages.
_TRUNKS = ("refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master", "HEAD")
_WORTH_MOVING = ("tasks", "proposals", "grants", "tokens", "agents")
_PRIVATE = select(spaces).where(spaces.c.private)


def state_for(location: Location, settings: StateSettings) -> State:
    """It is not open yet."""
    path = location.state / "state.db"
    if settings.url is None:
        return State(path)
    from sidecar.team.postgres import SharedState, Team

    try:
        kept = saved_membership(location)
    except OSError as error:
        unusable = State(path)
        unusable.refuse(f"{_file(location)} cannot be kept ({error.strerror}); mend that, then restart the daemon.")
        return unusable
    member = Member(settings.member or kept["member"], kept["key"])
    team = Team(
        settings.url, member, lambda: settings.project or _project(location), lambda: _refuse_if_worth_moving(path)
    )
    return SharedState(path, team)


def private_before_joining(path: Path) -> list[str]:
    """Blocks. The spaces that are private in the `state.db` that a team's state has replaced."""
    return [row.key for row in _left_behind(path, [_PRIVATE])]


def exposures(were_private: Iterable[str], directory: Directory) -> list[str]:
    """A warning for each of these spaces that the team has open."""
    return [
        f"The space `{key}` is private in your earlier state.db, but open in the team's state; "
        f"run `sidecar space set {key} --private`, or move that file away and restart the daemon."
        for key in were_private
        if key in directory.spaces and not directory.spaces[key].private
    ]


def _file(location: Location) -> Path:
    return location.state / "seat.json"


def saved_membership(location: Location) -> dict[str, str]:
    """A copy of the checkout, elsewhere or another user's, gets a member of its own."""
    place = short_hash(location.state / _user())
    with suppress(FileNotFoundError, ValueError, TypeError, KeyError):
        kept: dict[str, str] = json.loads(_file(location).read_bytes())
        if kept["place"] == place and kept["key"] and "member" in kept:
            return kept
    member = f"{_word(_user())}@{_word(socket.gethostname().partition('.')[0])}"
    return _save(location, {"place": place, "member": member, "key": secrets.token_hex(32)})


def _save(location: Location, values: dict[str, str]) -> dict[str, str]:
    replace_file(_file(location), json.dumps(values).encode(), mode=0o600)
    return values


def _user() -> str:
    with suppress(KeyError, OSError):  # A container's user may have no name.
        return getpass.getuser()
    return ""


def _word(text: str) -> str:
    return re.sub(r"[^\w.-]+", "-", text)[:_LONGEST_WORD].strip(".-") or "unknown"


def _project(location: Location) -> str:
    kept = saved_membership(location)
    if "project" not in kept:
        kept["project"] = _first_commit(location)[:16]
        with suppress(OSError):
            _save(location, kept)
    return kept["project"]


def _first_commit(location: Location) -> str:
    if location.common_dir is None:
        lack = "This folder is not in git"
    elif (location.common_dir / "shallow").exists():
        lack = "This clone is shallow"
    else:
        for trunk in _TRUNKS:
            asked = ("rev-list", "--first-parent", "--max-parents=0", trunk, "--")
            if first := run_git(location.main, "--no-replace-objects", *asked, succeeds=(0, 128)).strip():
                return first.decode()
        lack = "This repository has no commit yet"
    raise StateUnavailable(
        f"{lack}, so no first commit names the project; set `state.project` to the name that the team uses "
        "(`sidecar state show` gives it), then run `sidecar down` and `sidecar up`."
    )


def _refuse_if_worth_moving(path: Path) -> None:
    """A project that has been used can no longer be moved into, so it is not begun while there is state to move."""
    worth_moving = [
        *(select(metadata.tables[name]) for name in _WORTH_MOVING),
        _PRIVATE,
        select(principals).where((principals.c.kind == Kind.TOKEN) | ~principals.c.enabled),
    ]
    if _left_behind(path, [query.limit(1) for query in worth_moving]):
        raise StateUnavailable(
            f"The project is not in PostgreSQL yet, and {path} holds tasks or rights; run `sidecar state move`, "
            "or move that file away to start afresh."
        )


def _left_behind(path: Path, queries: Iterable[Select[Any]]) -> list[Row[Any]]:
    """What these find in a `state.db` that is not in use; nothing if it is missing or cannot be read."""
    if path.exists():
        with closing(State(path)) as state, suppress(StateUnavailable):
            state.open()
            with state.reading() as connection:
                return [row for query in queries for row in connection.execute(query)]
    return []
