"""The `offload` tools that look after the model, the brains and the jobs. Those that write are in `offload_writing`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from pydantic import Field

from sidecar.api.actors import Permission
from sidecar.brains.service import Brains
from sidecar.mcp.legacy import Arguments, Call, Tool
from sidecar.mcp.offload_jobs import Result, answer_again, answer_with, is_guest
from sidecar.mcp.offload_writing import Names
from sidecar.model.service import Model
from sidecar.offload.jobs import Jobs
from sidecar.offload.scans import Narrowing, Scans
from sidecar.offload.status import describe_status, describe_status_for_guest

# A scan keeps to the answer time by itself; it becomes a job only if reading the files takes this much longer.
_SCAN_GRACE_SECONDS = 5


class Init(Arguments):
    root: str = Field(description='"." or a folder.')
    force: bool = False


class ScanFile(Arguments):
    path: str
    force: bool = False


class ScanRepo(Init):
    extensions: Names = None
    exclude_dirs: Names = None


def status_tools(model: Model, brains: Brains, jobs: Jobs) -> Iterator[Tool[Any]]:
    async def status(call: Call, _: Arguments) -> str:
        if is_guest(call):
            return describe_status_for_guest(await model.health())
        queue = (await brains.report(call.caller.root)).queue
        return describe_status(await model.health(), queue, jobs.running, set_up=brains.is_set_up)

    yield Tool(
        "codebrain_status", "offload", "Shows the local models, GPU share and queue.", Arguments, status, read_only=True
    )
    yield Tool(
        "codebrain_result",
        "offload",
        "Waits for a job that outlasted its call, or gives a result's next page.",
        Result,
        partial(answer_again, jobs),
        read_only=True,
    )


def scan_tools(scans: Scans, jobs: Jobs) -> Iterator[Tool[Any]]:
    async def init(call: Call, given: Init) -> str:
        return await scans.draft_context(call.caller.root, given.root, force=given.force)

    async def scan_file(call: Call, given: ScanFile) -> str:
        work = partial(scans.file, call.caller.root, given.path, force=given.force, is_guest=is_guest(call))
        return await answer_with(jobs, call, work)

    async def scan_repo(call: Call, given: ScanRepo) -> str:
        narrowing = Narrowing(given.extensions or (), given.exclude_dirs or ())
        work = partial(
            scans.folder, call.caller.root, given.root, narrowing, force=given.force, is_guest=is_guest(call)
        )
        return await answer_with(jobs, call, work, grace=_SCAN_GRACE_SECONDS)

    yield Tool(
        "codebrain_init",
        "offload",
        "Drafts .brain/context.md, the project's context for the local model. force overwrites it.",
        Init,
        init,
        destructive=True,
        permission=Permission.LOCAL,
    )
    yield Tool("codebrain_scan_file", "offload", "Writes a file's brain now, unless current.", ScanFile, scan_file)
    yield Tool("codebrain_scan_repo", "offload", "Writes the outdated brains in a folder now.", ScanRepo, scan_repo)
