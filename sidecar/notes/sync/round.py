"""A round of fetching, merging and pushing with one remote, and how things stand after it.

Only local work runs on the notes' thread, so a slow remote delays no write. A round with nothing to do writes nothing.
"""

import json
import os
import threading
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path

from sidecar.api.notes import SyncNotes
from sidecar.client.location import Location, short_hash
from sidecar.config.settings import KnowledgeSettings
from sidecar.errors import BadSetting
from sidecar.executors import Executor
from sidecar.files import replace_file
from sidecar.git.notes.log import commits_between
from sidecar.git.notes.remote import Branches, Overtaken, Remote, shown_url
from sidecar.git.notes.repository import BranchMoved
from sidecar.notes.repository import OpenNotes
from sidecar.notes.sync import safety_checks
from sidecar.notes.sync.apply import Received, take_in_remote
from sidecar.notes.sync.outgoing import commit_to_push, note_as_sent
from sidecar.notes.worker import NotesWorker

_USUAL_BRANCHES = ("main", "master")


@dataclass(frozen=True)
class _Agreement:
    """The last commit that both sides had, and the local branch that had it."""

    commit: str | None = None
    branch: str | None = None


class RemoteSync:
    """The sync with one remote. Use it on the event loop, a round at a time. `received` and `sent` add up."""

    def __init__(self, location: Location, worker: NotesWorker, settings: KnowledgeSettings, git_dir: Path) -> None:
        self._location = location
        self._worker = worker
        self._settings = settings
        self.git_dir = git_dir
        self._url = _resolved(settings.remote or "", location)
        self._first_commits: list[str] | None = None
        self._leak: safety_checks.Leak | None = None
        self._distance: tuple[object, tuple[int, int]] = (None, (0, 0))
        self._fetched: str | None = None
        self._outgoing: tuple[object, str | None] = (None, None)
        # The branch as it was when the remote last had all of it that may be pushed.
        self._settled: str | None = None
        self.branch = settings.branch
        self.tip: str | None = None
        self.received = Received()
        self.sent = 0

    async def exchange(self, stop: threading.Event, asked: SyncNotes) -> None:
        """Raises `Overtaken` if someone else has pushed meanwhile."""
        remote = Remote(self.git_dir, self._url, self._settings.remote_timeout, stop)
        branches = await Executor.SYNC.run(remote.branches)
        branch = self.branch = self._settings.branch or _chosen(branches)
        tip = branches.tips.get(branch)
        agreed = await Executor.SYNC.run(self._agreement)
        if agreed.commit is None and self._first_commits is None:
            await Executor.SYNC.run(self._meet, branches)
        if tip and tip != self._fetched and not await self._has(tip):
            await Executor.SYNC.run(remote.fetch, branch)
        head, pushed = await self._worker.run(lambda notes: self._receive(notes, tip, agreed, asked))
        if pushed is not None and pushed != tip:
            await Executor.SYNC.run(remote.push, pushed, branch)
            self.tip = self._fetched = pushed
            self.sent += len(await Executor.SYNC.run(commits_between, self.git_dir, pushed, tip))
            await self._worker.run(lambda notes: self._agree(notes, pushed))
        self._settled = head if head != pushed else None

    def distance(self, head: str | None) -> tuple[int, int]:
        """How many commits are yet to be pushed, and yet to be taken in, as far as is known. It blocks."""
        tip = self.tip or self._agreement().commit
        key = (head, tip, self._settled)
        if self._distance[0] != key:
            sides = ((head, self._settled or tip), (tip, head))
            ahead, behind = (len(commits_between(self.git_dir, one, other)) if one else 0 for one, other in sides)
            self._distance = (key, (ahead, behind))
        return self._distance[1]

    async def _has(self, commit: str) -> bool:
        return await self._worker.run(lambda notes: notes.repository.contains(notes.committed.head, commit))

    def _meet(self, branches: Branches) -> None:
        if self._settings.branch is None:
            safety_checks.refuse_the_codes_remote(self._location, self._url, branches.tips.values())
        self._first_commits = safety_checks.first_commits_of_the_code(self._location)

    def _receive(
        self, notes: OpenNotes, tip: str | None, agreed: _Agreement, asked: SyncNotes
    ) -> tuple[str | None, str | None]:
        """Gives the branch's commit, and the one to push for it."""
        if notes.repository.git_dir != self.git_dir or (tip and not notes.repository.find_commit(tip)):
            raise Overtaken("The notes or their remote changed during the sync; try again.")
        self.tip = self._fetched = tip
        safety_checks.refuse_another_branch(notes, agreed.branch)
        if not asked.rejoin:
            safety_checks.refuse_rewritten(notes, tip, agreed.commit)
        if tip is not None:
            if agreed.commit is None:
                safety_checks.refuse_the_codes_history(notes, tip, self._first_commits or ())
            self.received += take_in_remote(notes, tip)
            self._agree(notes, tip)
        head = notes.repository.head()
        if head is None or head == tip:
            return head, head
        notes.spaces.check_known()
        key = (head, tip, held := notes.spaces.held(self._settings.push_private))
        if self._outgoing[0] != key:
            self._outgoing = (key, commit_to_push(notes, head, tip, held))
        pushed = self._outgoing[1]
        if pushed is None or pushed == tip:
            return head, pushed
        if not asked.allow_secrets:
            self._refuse_leak(notes, pushed, tip)
        try:
            return note_as_sent(notes, head, pushed), pushed
        except BranchMoved:
            raise Overtaken("The notes changed during the sync; try again.") from None

    def _refuse_leak(self, notes: OpenNotes, head: str, tip: str | None) -> None:
        contains, leak = notes.repository.contains, self._leak
        if leak is None or not contains(head, leak.commit) or contains(tip, leak.commit):
            self._leak = safety_checks.find_leak(notes, head, tip)
        if self._leak is not None:
            raise self._leak.refusal()

    def _agreement_file(self) -> Path:
        return self.git_dir / f"sidecar.sync-{short_hash(Path(shown_url(self._url), self._settings.branch or ''))}"

    def _agreement(self) -> _Agreement:
        with suppress(OSError, ValueError, TypeError):
            return _Agreement(*json.loads(self._agreement_file().read_bytes()))
        return _Agreement()

    def _agree(self, notes: OpenNotes, commit: str) -> None:
        known = self._agreement()
        is_kept = known.branch is not None and notes.repository.has_branch(known.branch)
        agreement = _Agreement(commit, known.branch if is_kept else notes.repository.branch())
        if agreement != known:
            replace_file(self._agreement_file(), json.dumps(astuple(agreement)).encode())


def _chosen(branches: Branches) -> str:
    """Every teammate comes to the same branch, whatever their own is called."""
    usual = next((name for name in _USUAL_BRANCHES if name in branches.tips), None)
    if not (branches.default or usual) and len(branches.tips) > 1:
        raise BadSetting("The notes' remote has several branches and no default one; set knowledge.branch.")
    return branches.default or usual or next(iter(branches.tips), _USUAL_BRANCHES[0])


def _resolved(remote: str, location: Location) -> str:
    """A relative path starts at the project's root. A bare word is left to git, as the name of a remote."""
    path = os.path.expanduser(remote)
    is_path = ":" not in path.partition("/")[0] and ("/" in path or path.endswith(".git") or path.startswith("."))
    return os.path.normpath(location.main / path) if is_path else remote
