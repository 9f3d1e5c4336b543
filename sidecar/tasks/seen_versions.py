"""Remembers which version of a task each connection was shown, so that a decision which names none is tied to that.

Only those who may decide are remembered. The memory outlasts the daemon, as a proxy's connection does, in a file that
gains a line with each change. Losing the file loses no task: each connection is then one that has read nothing.
"""

import json
import logging
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from sidecar.access.permissions import Access
from sidecar.api.actors import Actor, Permission
from sidecar.api.task_values import UNDECIDED, Task
from sidecar.files import replace_file
from sidecar.tasks.transitions import Move

_log = logging.getLogger(__name__)

_MOST_KEPT = 20_000
# What brings a task to its next decision, and alters nothing that was seen of it.
PROGRESS = frozenset(
    {Move.APPROVE, Move.VOUCH, Move.CLAIM, Move.RELEASE, Move.FORCE_RELEASE, Move.EXPIRE, Move.COMPLETE}
)
# What replaces texts that a listing leaves out.
_REWRITES = frozenset({Move.EDIT, Move.REWORK})

# A credential, and a task's id.
_Key = tuple[str, str]


@dataclass(frozen=True)
class Seen:
    """What one connection knows of a task: the version that it `read`, and the last that it was shown `in_full`.

    A listing is read, but is not in full. The answer to the connection's own change is in full, but is not read:
    whoever files a task may review its first result without asking for the task again.
    """

    read: int | None = None
    in_full: int | None = None

    @property
    def version(self) -> int | None:
        return self.read if self.in_full is None else self.in_full

    def holds_after(self, moves: Sequence[str]) -> bool:
        """`moves` is the task's whole history."""
        unseen = set(moves[self.in_full :] if self.in_full else ())
        if self.read is None:
            return unseen <= PROGRESS
        return self.read == len(moves) and not unseen & _REWRITES


class SeenVersions:
    """What each connection has seen. Safe in any thread; everything here blocks. With no `file`, a restart forgets."""

    def __init__(self, access: Access, file: Path | None) -> None:
        self._access = access
        self.file = file
        self._lock = threading.Lock()
        self._lines = 0

    def of(self, actor: Actor, task_id: str) -> Seen | None:
        """An HTTP session or a terminal that has seen nothing may replace one that had, so it goes on from that."""
        with self._lock:
            by_holder = self._seen.get(_key(actor, task_id), {})
            latest = next(reversed(by_holder.values()), None) if actor.via != "mcp" else None
            return by_holder.get(actor.holder, latest)

    def read(self, actor: Actor, task: Task) -> None:
        self._note(actor, [task], lambda task, _: Seen(task.version, task.version))

    def listed(self, actor: Actor, found: Iterable[Task]) -> None:
        """Only a task that waits for a decision counts as read, since a listing shows nothing else to decide on."""
        waiting = [task for task in found if task.status in UNDECIDED]
        self._note(actor, waiting, lambda task, seen: replace(seen, read=task.version))

    def answered(self, actor: Actor, task: Task) -> None:
        """The task came back in full from a change that `actor` made."""
        self._note(actor, [task], lambda task, _: Seen(in_full=task.version))

    def _note(self, actor: Actor, found: Iterable[Task], seen_now: Callable[[Task, Seen], Seen]) -> None:
        allows = partial(self._access.allows, actor)
        for task in found:
            if allows(Permission.APPROVE, task.space) or allows(Permission.REVIEW, task.space):
                seen = seen_now(task, self.of(actor, task.id) or Seen())
                with self._lock:
                    self._keep(_key(actor, task.id), actor.holder, seen)

    def _keep(self, key: _Key, holder: str, seen: Seen) -> None:
        if next(reversed(self._seen.get(key, {}).items()), None) == (holder, seen):
            return
        _put(self._seen, key, holder, seen)
        self._lines += 1
        try:
            if self._lines > 2 * _MOST_KEPT:
                self._forget_the_oldest()
            elif self.file:
                with open(self.file, "ab", opener=partial(os.open, mode=0o600)) as file:
                    file.write(_line(key, holder, seen))
        except OSError as error:
            _log.warning("Which tasks were read is known only until the next restart: %s", error)

    def _forget_the_oldest(self) -> None:
        kept = [(key, *each) for key, by_holder in self._seen.items() for each in by_holder.items()][-_MOST_KEPT:]
        self._seen.clear()
        for each in kept:
            _put(self._seen, *each)
        self._lines = len(kept)
        if self.file:
            replace_file(self.file, b"".join(_line(*each) for each in kept), mode=0o600)

    @cached_property
    def _seen(self) -> dict[_Key, dict[str, Seen]]:
        """By holder. At both levels the latest comes last."""
        found: dict[_Key, dict[str, Seen]] = {}
        with suppress(OSError):
            for line in self.file.read_bytes().splitlines() if self.file else ():
                with suppress(ValueError, TypeError):  # A full disk may have cut it short.
                    credential, task_id, holder, *versions = json.loads(line)
                    _put(found, (credential, task_id), holder, Seen(*versions))
                    self._lines += 1
        return found


def _key(actor: Actor, task_id: str) -> _Key:
    return actor.token_id or actor.name, task_id


def _put(known: dict[_Key, dict[str, Seen]], key: _Key, holder: str, seen: Seen) -> None:
    by_holder = known[key] = known.pop(key, {})
    by_holder.pop(holder, None)
    by_holder[holder] = seen


def _line(key: _Key, holder: str, seen: Seen) -> bytes:
    """It begins with the line end, so that it never runs on from one that was cut short."""
    return b"\n" + json.dumps([*key, holder, *astuple(seen)]).encode()
