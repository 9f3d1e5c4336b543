"""The second copies in the user's data folder: where they lie, whose each is, and whether its checkout is still there.

A checkout has a random id in its state folder, and a copy's record names that id and that folder. So a path alone
never makes a copy someone's. It imports nothing heavy, since `up` and each daemon's start read it.
"""

import json
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path

from sidecar.api.backup import Piece
from sidecar.client.location import Location, data_folder, locate
from sidecar.errors import Conflict, InvalidRequest
from sidecar.files import replace_file
from sidecar.git.identity import Identity
from sidecar.system.private_folders import make_private_folder

# In a copy's folder.
RECORD = "project.json"
STATE = "state.db"
HISTORY = "knowledge.git"
FILES = "files"
SETTINGS = "config.toml"
LOCK = "lock"

# In the state folder. The second stands from a copy made at a clean stop until the state is next opened.
CHECKOUT_ID = "copy-id"
FINAL_MARK = "copy-is-final"
_NOTICE = "recovered.txt"

_WAIT_SECONDS = 30


@dataclass(frozen=True)
class CopyRecord:
    """`repository` is git's folder, or the project's outside git. `history` is the notes' git folder.

    `is_final` is set if the daemon stopped cleanly.
    A copy `is_superseded` once its checkout has a state or notes that do not follow from it. It is never written again.
    """

    checkout: str
    path: str
    repository: str
    state: str
    history: str | None = None
    origin: str | None = None
    first_commits: tuple[str, ...] = ()
    is_final: bool = False
    is_superseded: bool = False

    @property
    def identity(self) -> Identity:
        return Identity(self.origin, tuple(self.first_commits))

    def has_checkout(self) -> bool:
        """One that cannot be looked at may well be there."""
        try:
            os.stat(self.repository)
            is_marked = Path(self.state, CHECKOUT_ID).read_bytes() == self.checkout.encode()
            # A state folder in the data folder outlives its project.
            return is_marked and (self.state.startswith(self.repository) or str(locate(self.path).state) == self.state)
        except InvalidRequest:
            return False
        except OSError as error:
            return not isinstance(error, FileNotFoundError | NotADirectoryError)


@dataclass(frozen=True)
class Copy:
    folder: Path
    record: CopyRecord

    def with_record(self, record: CopyRecord) -> "Copy":
        if record != self.record:
            _write(self.folder, record)
        return Copy(self.folder, record)

    def is_held(self) -> bool:
        """Whether a daemon is keeping it."""
        from filelock import FileLock, Timeout

        try:
            with FileLock(self.folder / LOCK, mode=0o600).acquire(timeout=0):
                return False
        except OSError as error:
            return isinstance(error, Timeout)

    def pieces(self) -> frozenset[Piece]:
        files = {Piece.STATE: [STATE], Piece.NOTES: [HISTORY, FILES]}
        return frozenset(piece for piece in files if any((self.folder / name).exists() for name in files[piece]))

    def copied_at(self) -> float:
        files = (self.folder / name for name in (STATE, f"{HISTORY}/FETCH_HEAD"))
        return max((file.stat().st_mtime for file in files if file.exists()), default=0)


def copies_folder() -> Path:
    return data_folder() / "copies"


def read_copy(folder: Path) -> Copy | None:
    with suppress(OSError, ValueError, TypeError, AttributeError):
        stored = json.loads((folder / RECORD).read_bytes())
        record = CopyRecord(**{each.name: stored[each.name] for each in fields(CopyRecord) if each.name in stored})
        return Copy(folder, replace(record, first_commits=tuple(record.first_commits)))
    return None


def all_copies() -> list[Copy]:
    return list(filter(None, map(read_copy, sorted(copies_folder().glob("*")))))


def copies_of(location: Location) -> list[Copy]:
    """This checkout's, superseded ones included. A checkout that was copied from one that is still there has none."""
    checkout = None
    with suppress(OSError):
        checkout = (location.state / CHECKOUT_ID).read_text("ascii", "replace")
    marked = (copy for copy in all_copies() if copy.record.checkout == checkout)
    return [copy for copy in marked if copy.record.state == str(location.state) or not copy.record.has_checkout()]


def current_copy(location: Location) -> Copy | None:
    return next((copy for copy in copies_of(location) if not copy.record.is_superseded), None)


def new_checkout_id(location: Location) -> str:
    checkout = secrets.token_hex(16)
    replace_file(location.state / CHECKOUT_ID, checkout.encode(), mode=0o600)
    return checkout


def placed(record: CopyRecord, location: Location) -> CopyRecord:
    repository = location.common_dir or location.main
    return replace(record, path=str(location.main), repository=str(repository), state=str(location.state))


def file_name_for(location: Location) -> str:
    return re.sub(r"[^\w-]+", "-", location.main.name, flags=re.ASCII).strip("-")[:40]


def new_copy(location: Location, record: CopyRecord) -> Copy:
    folder = copies_folder() / f"{file_name_for(location) or 'project'}-{secrets.token_hex(4)}"
    make_private_folder(folder)
    _write(folder, record)
    return Copy(folder, record)


@contextmanager
def assigning() -> Iterator[None]:
    """Held while a copy gets or changes its checkout, so that two never take one."""
    from filelock import FileLock, Timeout

    copies_folder().parent.mkdir(parents=True, exist_ok=True)
    make_private_folder(copies_folder(), exist_ok=True)
    lock = FileLock(copies_folder() / LOCK, mode=0o600)
    try:
        held = lock.acquire(timeout=_WAIT_SECONDS)
    except Timeout:
        raise Conflict(f"Another process holds {lock.lock_file}; try again when it has finished.") from None
    with held:
        yield


def leave_notice(location: Location, lines: list[str]) -> None:
    replace_file(location.state / _NOTICE, "\n".join(lines).encode(errors="backslashreplace"), mode=0o600)


def read_notice(location: Location) -> list[str]:
    """What the daemon has brought back from a copy, until `up` has said it."""
    with suppress(OSError):
        return (location.state / _NOTICE).read_text("utf-8").splitlines()
    return []


def take_notice(location: Location) -> list[str]:
    notice = read_notice(location)
    (location.state / _NOTICE).unlink(missing_ok=True)
    return notice


def _write(folder: Path, record: CopyRecord) -> None:
    replace_file(folder / RECORD, json.dumps(asdict(record), indent=1).encode(), mode=0o600)
    with (folder / RECORD).open("r+b") as file:
        os.fsync(file.fileno())
