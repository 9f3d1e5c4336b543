"""Puts the pages together."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from starlette.routing import Route

from sidecar.access.actors import Actor
from sidecar.access.versions import Versions
from sidecar.errors import SidecarError
from sidecar.web.pages.agents import AgentPages
from sidecar.web.pages.audit import AuditPages
from sidecar.web.pages.brains import BrainPages
from sidecar.web.pages.claims import ClaimPages
from sidecar.web.pages.cookies import SessionCookie
from sidecar.web.pages.entrance import Entrance
from sidecar.web.pages.frame import Frame
from sidecar.web.pages.inbox import InboxPages
from sidecar.web.pages.note_changes import NoteChanges
from sidecar.web.pages.notes import NotePages
from sidecar.web.pages.overview import OverviewPage
from sidecar.web.pages.page import Page
from sidecar.web.pages.principals import PrincipalPages
from sidecar.web.pages.rendering import Renderer
from sidecar.web.pages.services import Services
from sidecar.web.pages.task_changes import TaskChanges
from sidecar.web.pages.tasks import TaskPages
from sidecar.web.pages.tokens import TokenPages
from sidecar.web.pages.visit import Surroundings
from sidecar.web.site import Site


def page_routes(site: Site, services: Services, others: Iterable[Page]) -> list[Route]:
    """`others` are pages that are declared elsewhere, as OAuth's are."""

    async def waiting(actor: Actor) -> int:
        with suppress(SidecarError):
            return len(await services.inbox.waiting(actor))
        return 0

    renderer = Renderer(services.location.main.name, services.work.now)
    cookie = SessionCookie(site, str(services.location.state))
    around = Surroundings(services.location.main, renderer, services.access, waiting, {})
    frame = Frame(site.door, services.sessions, cookie, around)
    entrance = Entrance(site.door, services.sessions, cookie, renderer)
    return [*entrance.open_routes(frame), *frame.routes([*entrance.pages(), *_pages(site, services), *others])]


def _pages(site: Site, services: Services) -> Iterator[Page]:
    root, work, knowledge = services.location.main, services.work, services.knowledge
    versions = Versions(services.access)
    brains = BrainPages(root, services.brains, services.search, knowledge.reading, work)
    yield from OverviewPage(root, services.brains, services.model, work, services.trail, services.problems).pages()
    yield from InboxPages(services.inbox, knowledge.proposals).pages()
    yield from TaskChanges(root, work).pages()
    yield from TaskPages(work, services.inbox, services.dispatch).pages()
    yield from NotePages(root, knowledge.reading, knowledge.writing, brains.finder).pages()
    yield from NoteChanges(root, knowledge, lambda: services.settings().limits.note_bytes).pages()
    yield from brains.pages()
    yield from ClaimPages(root, work.claims).pages()
    yield from AgentPages(services.dispatch).pages()
    yield from PrincipalPages(services.administration, services.tokens, versions).pages()
    yield from TokenPages(services.tokens, services.administration, versions, work.now, site.url).pages()
    yield from AuditPages(services.trail).pages()
