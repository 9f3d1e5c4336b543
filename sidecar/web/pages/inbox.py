"""The inbox. It never changes under the reader: a decision is about the version on the screen."""

import asyncio

from starlette.responses import Response

from sidecar.access.names import digest_of
from sidecar.api.actors import Permission
from sidecar.api.inbox import DecideItem, Ending, Item, Verdict
from sidecar.api.proposals import ListProposals, ShowProposal
from sidecar.errors import InvalidRequest
from sidecar.inbox.operations import Inbox
from sidecar.web.pages.page import Page, action, page
from sidecar.web.pages.request import PageRequest, list_page_of_all
from sidecar.web.pages.urls import url

_ITEMS = 10
_DONE = {Ending.APPROVED: "Approved", Ending.REJECTED: "Rejected", Ending.REWORKED: "Sent back"}


class InboxPages:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox

    def pages(self) -> list[Page]:
        return [
            page("/inbox", self._list, Permission.READ),
            page("/inbox/news", self._news, Permission.READ),
            page("/inbox/proposals", self._all_proposals, Permission.READ),
            page("/inbox/proposals/{id}", self._proposal, Permission.READ),
            action("/inbox/decide", self._decide, Permission.READ, "reason"),
        ]

    async def _list(self, request: PageRequest) -> Response:
        items = await self._inbox.waiting(request.actor)
        list_page = list_page_of_all(request, items, _ITEMS)
        details = await asyncio.gather(*(self._inbox.detail(request.actor, item.id) for item in list_page.rows))
        return await request.render(
            "inbox.html", list_page=list_page, details=list(filter(None, details)), seen=_seen(items)
        )

    async def _news(self, request: PageRequest) -> Response:
        has_changed = _seen(await self._inbox.waiting(request.actor)) != request.line("seen")
        return await request.render("inbox_news.html", has_changed=has_changed)

    async def _all_proposals(self, request: PageRequest) -> Response:
        list_page = list_page_of_all(request, await request.run(ListProposals()))
        return await request.render("proposals.html", list_page=list_page)

    async def _proposal(self, request: PageRequest) -> Response:
        review = await request.run(ShowProposal(key=request.part("id")))
        waiting = await self._inbox.waiting(request.actor)
        item = next((item for item in waiting if item.id == review.proposal.proposal_id), None)
        return await request.render("proposal.html", review=review, item=item)

    async def _decide(self, request: PageRequest) -> Response:
        verdict, item_id = request.choice("verdict", Verdict), request.line("id")
        if verdict is None:
            raise InvalidRequest("The form names no decision; go back, and choose one of its buttons.")
        version, reason = request.number("version", 0), request.text("reason")
        outcome = await request.run(DecideItem(item_id=item_id, version=version, verdict=verdict, reason=reason))
        done = "Accepted" if outcome.is_acceptance else _DONE.get(outcome.ending, "Decided on")
        return request.back(url("inbox"), f"{done} `{item_id}`.")


def _seen(items: list[Item]) -> str:
    return digest_of(" ".join(f"{item.id}:{item.version}" for item in items))[:16]
