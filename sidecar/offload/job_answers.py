"""What a caller is told of a job: its result, a page of it, its failure, or the id to wait with."""

from sidecar.api.offload import FollowJob
from sidecar.api.operation import Call
from sidecar.api.paging import PAGE_BYTES, position_of
from sidecar.errors import InvalidRequest, error_from
from sidecar.offload.jobs import Jobs, OffloadJob, Work
from sidecar.text import clip

_LONG_LINE = 2000
_REASON_BYTES = 3000


async def first_answer(jobs: Jobs, call: Call, work: Work, *, grace: float = 0) -> str:
    job = await jobs.start(call, work, grace=grace)
    result = job.result
    if result is not None and not (result.failure and result.text) and _fits(result.text):
        jobs.forget(job.id)  # Nobody is told its id.
    return _answer(job, None)


def later_answer(job: OffloadJob, asked: FollowJob) -> str:
    if asked.cancel and job.task.cancelled():
        return f"The job is stopped.{_how_to_fetch(job)}"
    return _answer(job, asked.cursor)


def _answer(job: OffloadJob, cursor: str | None) -> str:
    result = job.result
    if result is None:
        return f"Still working ({job.progress}). Call codebrain_result to wait for it.\njob_id: {job.id}"
    if result.failure is not None and not (cursor and result.text):
        raise error_from(result.failure.code, clip(str(result.failure), _REASON_BYTES) + _how_to_fetch(job))
    if not position_of(cursor) and _fits(result.text):
        return result.text
    return _page(job.id, result.text, cursor)


def _how_to_fetch(job: OffloadJob) -> str:
    if job.result is None or not job.result.text:
        return ""
    return f' The text so far is kept: call codebrain_result with cursor "0".\njob_id: {job.id}'


def _fits(text: str) -> bool:
    return len(text) <= PAGE_BYTES and len(text.encode(errors="replace")) <= PAGE_BYTES


def _page(job_id: str, text: str, cursor: str | None) -> str:
    """The cursor counts characters. A page ends at a line's end, unless the line is very long."""
    start = position_of(cursor)
    if start >= len(text):
        raise InvalidRequest("That cursor is past the end of the result; pass next_cursor as it came, or none.")
    page = text[start : start + PAGE_BYTES].encode(errors="replace")[:PAGE_BYTES].decode(errors="ignore")
    if start + len(page) == len(text):
        return page
    page = page[: page.rfind("\n", -_LONG_LINE) + 1] or page
    return f"{page}\n[Call codebrain_result for the rest.]\njob_id: {job_id}\nnext_cursor: {start + len(page)}\n"
