"""Who holds which files and resources."""

from pathlib import Path

from starlette.responses import Response

from sidecar.api.actors import Permission
from sidecar.claims.leases import DEFAULT_SECONDS
from sidecar.claims.service import Claims
from sidecar.errors import InvalidRequest
from sidecar.executors import Executor
from sidecar.text import counted
from sidecar.web.pages.page import Page, action, page
from sidecar.web.pages.paging import ROWS, offset_of, sheet_of_window
from sidecar.web.pages.request import PageRequest
from sidecar.web.pages.urls import url


class ClaimPages:
    """As at the command line, a claim's token is dropped: the claim runs out, or an ADMIN releases it."""

    def __init__(self, root: Path, claims: Claims) -> None:
        self._root = root
        self._claims = claims

    def pages(self) -> list[Page]:
        return [
            page("/claims", self._list, Permission.READ_TASKS),
            action("/claims/take", self._take, Permission.CLAIM_TASKS),
            action("/claims/release", self._release, Permission.ADMIN),
        ]

    async def _list(self, visit: PageRequest) -> Response:
        read = self._claims.scanned if visit.is_refresh else self._claims.listed
        space, active_only = visit.line("space") or None, not visit.line("ended")
        found = await Executor.WEB.run(read, visit.actor, space, ROWS + 1, offset_of(visit), active_only=active_only)
        return await visit.render("claims.html", sheet=sheet_of_window(visit, found))

    async def _take(self, visit: PageRequest) -> Response:
        given = (visit.line("space"), visit.line("key"), visit.number("seconds", DEFAULT_SECONDS), visit.line("note"))
        granted = await Executor.WEB.run(self._claims.claim, visit.actor, self._root, *given)
        first, *others = granted.claims
        rest = f" and {counted(len(others), 'more key')}" if others else ""
        return visit.redirect(url("claims"), f"Claimed `{first.key.text}`{rest}.")

    async def _release(self, visit: PageRequest) -> Response:
        key, space = visit.line("key"), visit.line("space")
        await Executor.WEB.run(self._claims.force_release, visit.actor, self._root, key, space, _claimed_at(visit))
        return visit.back(url("claims"), f"Released `{key}`.")


def _claimed_at(visit: PageRequest) -> float:
    """It tells the claim that the page showed from a later one with the same key."""
    try:
        return float(visit.line("claimed_at"))
    except ValueError:
        raise InvalidRequest("`claimed_at` is not a number; load the page again.") from None
