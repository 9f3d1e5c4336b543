"""Turns declared pages into routes, and failures into the error page.

No handler runs without a session, its permission and, for a POST, a CSRF token.

Whatever fails, the text that a person typed comes back on the page that says so.
"""

import hmac
import logging
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from functools import partial

from starlette.datastructures import ImmutableMultiDict
from starlette.formparsers import MultiPartException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from sidecar.access.browser_sessions import BrowserSessions
from sidecar.access.redact_errors import for_outsiders
from sidecar.api.actors import Actor
from sidecar.errors import Forbidden, InvalidRequest, NotFound, SidecarError, Unauthorized
from sidecar.executors import Executor
from sidecar.text import plain_lines
from sidecar.web.errors import status_of
from sidecar.web.pages.cookies import SessionCookie, csrf_of
from sidecar.web.pages.page import Page, page
from sidecar.web.pages.private_path import PageRoute, with_key
from sidecar.web.pages.render import static_file
from sidecar.web.pages.request import PageContext, PageRequest
from sidecar.web.pages.urls import HOME, url, within_the_pages
from sidecar.web.rate_limits import RateLimits

_log = logging.getLogger(__name__)

# The guard limits the whole body.
_LARGEST_FIELD = 2**31
_MOST_FIELDS = 10_000

Given = ImmutableMultiDict[str, str]
OpenHandler = Callable[[Request, Actor | None, Given], Awaitable[Response]]
_TITLES = {
    "invalid_request": "That cannot be done",
    "unauthorized": "You are signed out",
    "forbidden": "That is not allowed",
    "not_found": "Not found",
    "conflict": "Something has changed",
    "rate_limited": "Too many requests",
}
_TYPED = ("content", "description", "note", "reason")
_SECRET = ("csrf", "token", "code")


class PageRouter:
    def __init__(
        self, rate_limits: RateLimits, sessions: BrowserSessions, cookie: SessionCookie, around: PageContext
    ) -> None:
        self._rate_limits = rate_limits
        self._sessions = sessions
        self._cookie = cookie
        self._around = around

    def routes(self, pages: Iterable[Page]) -> list[Route]:
        """The last of them answers for every other address below /admin."""
        every = [*pages, page("/{rest:path}", _nowhere, None)]
        static = PageRoute(f"{HOME}/static/{{name}}", self._static)
        return [static, *(self.open_route(each.method, each.path, partial(self._visit, each)) for each in every)]

    def open_route(self, method: str, path: str, handler: OpenHandler) -> Route:
        """A route whose handler runs with or without a session."""

        async def answer(request: Request) -> Response:
            actor, given = None, Given()
            try:
                try:
                    given = await _given_in(request)
                finally:
                    actor = self._admitted(request)
                return await handler(request, actor, given)
            except SidecarError as error:
                return await self._failed(request, actor, given, error)
            except Exception:
                _log.exception("Unexpected failure in the page %s", path)
                failure = SidecarError("The daemon failed; `sidecar logs` has the details.")
                return await self._failed(request, actor, given, failure)

        async def endpoint(request: Request) -> Response:
            return with_key(request, await answer(request))

        return PageRoute(HOME + path, endpoint, methods=[method])

    def _admitted(self, request: Request) -> Actor | None:
        actor = None
        try:
            actor = self._sessions.actor_of(self._cookie.secret_in(request))
        finally:
            self._rate_limits.admit(request, actor)
        return actor

    async def _visit(self, declared: Page, request: Request, actor: Actor | None, given: Given) -> Response:
        if actor is None and declared.method == "POST":
            raise Unauthorized("Your session has ended, so nothing was changed; sign in, then send it again.")
        if actor is None:
            query = request.url.query
            return RedirectResponse(url("sign-in", next=request.url.path + (query and f"?{query}")), 303)
        visit = self._visit_of(request, actor, given)
        if declared.method == "POST" and not hmac.compare_digest(visit.text("csrf").encode(), visit.csrf.encode()):
            raise Forbidden("That form is from another session, so nothing was changed; send it again.")
        if declared.needs:
            self._around.access.require(actor, declared.needs, action="page.open", target=HOME + declared.path)
        return await declared.handler(visit)

    def _visit_of(self, request: Request, actor: Actor, given: Given) -> PageRequest:
        return PageRequest(request, actor, csrf_of(self._cookie.secret_in(request)), given, self._around)

    async def _static(self, request: Request) -> Response:
        self._admitted(request)
        return static_file(request.path_params["name"])

    async def _failed(self, request: Request, actor: Actor | None, given: Given, error: SidecarError) -> Response:
        visit = actor and self._visit_of(request, actor, given)
        told = visit.told(error) if visit else for_outsiders(error)
        failure, status = failure_of(request, given, told), status_of(error)
        if visit:
            response = await visit.render("error.html", status=status, failure=failure)
        else:
            response = await Executor.WEB.run(self._around.renderer.page, "error.html", {"failure": failure}, status)
        if seconds := error.details.get("retry_after"):
            response.headers["Retry-After"] = str(seconds)
        return response


async def _given_in(request: Request) -> Given:
    if request.method != "POST":
        return Given(request.query_params.multi_items())
    try:
        async with request.form(max_files=0, max_fields=_MOST_FIELDS, max_part_size=_LARGEST_FIELD) as form:
            items = form.multi_items()
    except (MultiPartException, ClientDisconnect, ValueError):
        raise InvalidRequest("That form could not be read; go back, and send it again.") from None
    return Given([(name, str(value).encode(errors="replace").decode()) for name, value in items])


async def _nowhere(visit: PageRequest) -> Response:
    if visit.request.url.path.endswith("/"):
        return visit.redirect(url(*filter(None, visit.part("rest").split("/"))))
    raise NotFound("There is no page at this address; choose one from the menu.")


@dataclass(frozen=True)
class ErrorPage:
    """If a person had `typed` something, it and the form's `other` fields can be sent to `action` again."""

    title: str
    message: str
    back: str
    action: str
    typed: list[tuple[str, str]]
    other: list[tuple[str, str]]


def failure_of(request: Request, given: ImmutableMultiDict[str, str], error: SidecarError) -> ErrorPage:
    fields = given.multi_items() if request.method == "POST" else []
    typed = [(name, plain_lines(value)) for name, value in fields if name in _TYPED and value.strip()]
    other = [(name, value) for name, value in fields if name not in (*_TYPED, *_SECRET)]
    title = _TITLES.get(error.code, "Sidecar cannot do that now")
    came_from = request.headers.get("referer", "").partition(request.headers.get("host", "/"))[2]
    return ErrorPage(title, str(error), within_the_pages(came_from), within_the_pages(request.url.path), typed, other)
