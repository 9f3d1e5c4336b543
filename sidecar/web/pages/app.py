"""Puts the pages together. Only this module sees all that the daemon hands over; each page is given what it needs."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from starlette.routing import Route

from sidecar.api.actors import Actor
from sidecar.errors import SidecarError
from sidecar.web.pages.agents import AGENT_PAGES
from sidecar.web.pages.audit import AuditPages
from sidecar.web.pages.brains import BrainPages
from sidecar.web.pages.claims import ClaimPages
from sidecar.web.pages.cookies import SessionCookie
from sidecar.web.pages.inbox import InboxPages
from sidecar.web.pages.login import LoginPages
from sidecar.web.pages.note_forms import NoteForms
from sidecar.web.pages.notes import NotePages
from sidecar.web.pages.overview import OverviewPage
from sidecar.web.pages.page import Page
from sidecar.web.pages.principals import PrincipalPages
from sidecar.web.pages.render import Renderer
from sidecar.web.pages.request import PageContext
from sidecar.web.pages.router import PageRouter
from sidecar.web.pages.task_forms import TaskForms
from sidecar.web.pages.tasks import TaskPages
from sidecar.web.pages.tokens import TokenPages
from sidecar.web.services import WebServices
from sidecar.web.site import Site


def page_routes(site: Site, services: WebServices, others: Iterable[Page]) -> list[Route]:
    """`others` are pages that are declared elsewhere, as OAuth's are."""

    async def waiting(actor: Actor) -> int:
        with suppress(SidecarError):
            return len(await services.inbox.waiting(actor))
        return 0

    renderer = Renderer(services.location.main.name, services.work.now)
    cookie = SessionCookie(site, str(services.location.state))
    around = PageContext(services.location.main, renderer, services.access, services.operations, waiting, {})
    frame = PageRouter(site.rate_limits, services.sessions, cookie, around)
    entrance = LoginPages(site.rate_limits, services.sessions, cookie, renderer)
    return [*entrance.open_routes(frame), *frame.routes([*entrance.pages(), *_pages(site, services), *others])]


def _pages(site: Site, services: WebServices) -> Iterator[Page]:
    root, work, knowledge = services.location.main, services.work, services.knowledge
    brains = BrainPages(root, services.brains, services.answers)
    yield from OverviewPage(root, services.brains, services.model, work, services.problems).pages()
    yield from InboxPages(services.inbox).pages()
    yield from TaskForms(work.query, lambda: services.settings().tasks.minimum_mode).pages()
    yield from TaskPages(work.query, work.handovers, services.inbox).pages()
    yield from NotePages(root, knowledge.review, brains.finder).pages()
    yield from NoteForms(root, knowledge, lambda: services.settings().limits.note_bytes).pages()
    yield from brains.pages()
    yield from ClaimPages(work.claims).pages()
    yield from AGENT_PAGES
    yield from PrincipalPages(services.access).pages()
    yield from TokenPages(site.url).pages()
    yield from AuditPages(work.query).pages()
