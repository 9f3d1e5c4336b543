"""The inbox. It never changes under the reader: a decision is about the version on the screen."""

import asyncio

from starlette.responses import Response

from sidecar.access.names import digest_of
from sidecar.api.actors import Permission
from sidecar.errors import InvalidRequest
from sidecar.inbox.service import Inbox
from sidecar.inbox.values import Ending, Item, Verdict
from sidecar.notes.proposals import Proposals
from sidecar.web.pages.page import Page, action, page
from sidecar.web.pages.paging import sheet_of_all
from sidecar.web.pages.request import PageRequest
from sidecar.web.pages.urls import url

_ITEMS = 10
_DONE = {Ending.APPROVED: "Approved", Ending.REJECTED: "Rejected", Ending.REWORKED: "Sent back"}


class InboxPages:
    def __init__(self, inbox: Inbox, proposals: Proposals) -> None:
        self._inbox = inbox
        self._proposals = proposals

    def pages(self) -> list[Page]:
        return [
            page("/inbox", self._list, Permission.READ),
            page("/inbox/news", self._news, Permission.READ),
            page("/inbox/proposals", self._all_proposals, Permission.READ),
            page("/inbox/proposals/{id}", self._proposal, Permission.READ),
            action("/inbox/decide", self._decide, Permission.READ),
        ]

    async def _list(self, visit: PageRequest) -> Response:
        items = await self._inbox.waiting(visit.actor)
        sheet = sheet_of_all(visit, items, _ITEMS)
        details = await asyncio.gather(*(self._inbox.detail(visit.actor, item.id) for item in sheet.rows))
        return await visit.render("inbox.html", sheet=sheet, details=list(filter(None, details)), seen=_seen(items))

    async def _news(self, visit: PageRequest) -> Response:
        has_changed = _seen(await self._inbox.waiting(visit.actor)) != visit.line("seen")
        return await visit.render("inbox_news.html", has_changed=has_changed)

    async def _all_proposals(self, visit: PageRequest) -> Response:
        sheet = sheet_of_all(visit, await self._proposals.listing(visit.actor))
        return await visit.render("proposals.html", sheet=sheet)

    async def _proposal(self, visit: PageRequest) -> Response:
        review = await self._proposals.review(visit.actor, visit.part("id"))
        waiting = await self._inbox.waiting(visit.actor)
        item = next((item for item in waiting if item.id == review.proposal.proposal_id), None)
        return await visit.render("proposal.html", review=review, item=item)

    async def _decide(self, visit: PageRequest) -> Response:
        verdict, item_id = visit.choice("verdict", Verdict), visit.line("id")
        if verdict is None:
            raise InvalidRequest("The form names no decision; go back, and choose one of its buttons.")
        version = visit.number("version", 0)
        outcome = await self._inbox.decide(visit.actor, item_id, version, verdict, visit.text("reason"))
        return visit.back(url("inbox"), f"{_DONE.get(outcome.ending, 'Decided on')} `{item_id}`.")


def _seen(items: list[Item]) -> str:
    return digest_of(" ".join(f"{item.id}:{item.version}" for item in items))[:16]
