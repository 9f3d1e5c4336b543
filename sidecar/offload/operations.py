"""Carries out the operations of `api/offload.py`. Whatever waits for the model is a job."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from sidecar.access.permissions import Access
from sidecar.api.actors import Actor, Permission
from sidecar.api.offload import DraftContext, FollowJob, Generation, ScanFile, ScanFolder, ShowModel
from sidecar.api.operation import Call, handler
from sidecar.brains.service import Brains
from sidecar.config.settings import Settings
from sidecar.model.service import Model
from sidecar.offload.generate import Generator, Requester
from sidecar.offload.job_answers import first_answer, later_answer
from sidecar.offload.jobs import JobProgress, Jobs
from sidecar.offload.scans import Scans
from sidecar.offload.status import describe_status, describe_status_for_guest

# A scan keeps to the answer time by itself; it becomes a job only if reading the files takes this much longer.
_SCAN_GRACE_SECONDS = 5


class OffloadOperations:
    """`check_save` may refuse a `save_to` path. It is asked before the model is called, and again before the write."""

    def __init__(
        self,
        main: Path,
        settings: Callable[[], Settings],
        model: Model,
        brains: Brains,
        access: Access,
        check_save: Callable[[Actor, Path, str], Awaitable[None]],
    ) -> None:
        self._settings = settings
        self._model = model
        self._brains = brains
        self._access = access
        self._check_save = check_save
        self._jobs = Jobs(lambda: settings().offload)
        self._scans = Scans(brains, settings, main)

    @handler
    async def generate(self, call: Call, asked: Generation) -> str:
        may_read_code = self._access.allows(call.actor, Permission.CODE)
        guard = partial(self._check_save, call.actor, call.root)
        requester = Requester(call.root, self._is_guest(call), may_read_code, guard)

        def work(progress: JobProgress) -> Awaitable[str]:
            return Generator(self._model, self._brains, self._settings(), requester, asked, progress).run()

        return await first_answer(self._jobs, call, work)

    @handler
    async def draft_context(self, call: Call, asked: DraftContext) -> str:
        return await self._scans.draft_context(call.root, asked)

    @handler
    async def scan_file(self, call: Call, asked: ScanFile) -> str:
        return await first_answer(self._jobs, call, partial(self._scans.file, call.root, asked, self._is_guest(call)))

    @handler
    async def scan_folder(self, call: Call, asked: ScanFolder) -> str:
        work = partial(self._scans.folder, call.root, asked, self._is_guest(call))
        return await first_answer(self._jobs, call, work, grace=_SCAN_GRACE_SECONDS)

    @handler
    async def status(self, call: Call, asked: ShowModel) -> str:
        if self._is_guest(call):
            return describe_status_for_guest(await self._model.health())
        queue = (await self._brains.report(call.root)).queue
        return describe_status(await self._model.health(), queue, self._jobs.running, set_up=self._brains.is_set_up)

    @handler
    async def follow(self, call: Call, asked: FollowJob) -> str:
        return later_answer(await self._jobs.follow(call, asked), asked)

    async def close(self) -> None:
        await self._jobs.aclose()

    def _is_guest(self, call: Call) -> bool:
        return not (call.actor.is_local or self._access.allows(call.actor, Permission.ADMIN))
