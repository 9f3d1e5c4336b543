"""Who holds which files and resources."""

from starlette.responses import Response

from sidecar.api.actors import Permission
from sidecar.api.claims import DEFAULT_SECONDS, ForceReleaseClaim, TakeClaim
from sidecar.claims.operations import Claims
from sidecar.errors import InvalidRequest
from sidecar.executors import Executor
from sidecar.text import counted
from sidecar.web.pages.page import Page, action, page
from sidecar.web.pages.request import ROWS, PageRequest, list_page_of_window, offset_of
from sidecar.web.pages.urls import url


class ClaimPages:
    """The list of claims, with its forms to take and release one."""

    def __init__(self, claims: Claims) -> None:
        self._claims = claims

    def pages(self) -> list[Page]:
        return [
            page("/claims", self._list, Permission.READ_TASKS),
            action("/claims/take", self._take, Permission.CLAIM_TASKS, "key", "note"),
            action("/claims/release", self._release, Permission.ADMIN),
        ]

    async def _list(self, request: PageRequest) -> Response:
        read = self._claims.scanned if request.is_refresh else self._claims.listed
        space, active_only = request.line("space") or None, not request.line("ended")
        found = await Executor.CLAIMS.run(
            read, request.actor, space, ROWS + 1, offset_of(request), active_only=active_only
        )
        return await request.render("claims.html", list_page=list_page_of_window(request, found))

    async def _take(self, request: PageRequest) -> Response:
        space, key, note = request.line("space"), request.line("key"), request.line("note")
        seconds = request.number("seconds", DEFAULT_SECONDS)
        granted = await request.run(TakeClaim(space=space, resource_key=key, lease_seconds=seconds, note=note))
        first, *others = granted.claims
        rest = f" and {counted(len(others), 'more key')}" if others else ""
        return request.redirect(url("claims"), f"Claimed `{first.resource_key}`{rest}.")

    async def _release(self, request: PageRequest) -> Response:
        key, space = request.line("key"), request.line("space")
        await request.run(ForceReleaseClaim(resource_key=key, space=space, claimed_at=_claimed_at(request)))
        return request.back(url("claims"), f"Released `{key}`.")


def _claimed_at(request: PageRequest) -> float:
    """It tells the claim that the page showed from a later one with the same key."""
    try:
        return float(request.line("claimed_at"))
    except ValueError:
        raise InvalidRequest("`claimed_at` is not a number; load the page again.") from None
