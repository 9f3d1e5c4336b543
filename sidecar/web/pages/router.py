"""Turns declared pages into routes, and failures into the error page.

No handler runs without a session, its permission and, for a POST, a CSRF token.

A browser whose form is refused returns to the page of that form, as it is now. Whatever fails, the text that a person
typed comes back on the page that says so.
"""

import hmac
import logging
from collections.abc import Awaitable, Callable, Collection, Iterable
from dataclasses import dataclass
from functools import partial

from starlette.datastructures import ImmutableMultiDict
from starlette.formparsers import MultiPartException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from sidecar.access.browser_sessions import BrowserSessions
from sidecar.api.actors import Actor
from sidecar.errors import Forbidden, InvalidRequest, NotFound, SidecarError, Unauthorized
from sidecar.executors import Executor
from sidecar.mcp.catalog import for_outsiders
from sidecar.text import plain_lines
from sidecar.web.errors import status_of
from sidecar.web.pages.cookies import PageRoute, SessionCookie, csrf_of, with_key
from sidecar.web.pages.page import Page, page
from sidecar.web.pages.render import static_file
from sidecar.web.pages.request import Notice, PageContext, PageRequest
from sidecar.web.pages.urls import HOME, url, within_the_pages
from sidecar.web.site import RateLimits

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
    "conflict": "That was not done",
    "rate_limited": "Too many requests",
}
_NOT_SENT_AGAIN = ("csrf", "token", "back")
_CAN_PASS = ("unauthorized", "forbidden", "invalid_request", "rate_limited")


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
        static = PageRoute(f"{HOME}/static/{{version}}/{{name}}", self._static)
        served = (self.open_route(each.method, each.path, partial(self._serve, each), each.typed) for each in every)
        return [static, *served]

    def open_route(self, method: str, path: str, handler: OpenHandler, typed: Collection[str] = ()) -> Route:
        """A route whose handler runs with or without a session."""

        async def answer(http: Request) -> Response:
            actor, given = None, Given()
            try:
                try:
                    given = await _given_in(http)
                finally:
                    actor = self._admitted(http)
                return await handler(http, actor, given)
            except SidecarError as error:
                return await self._failed(http, actor, given, typed, error)
            except Exception:
                _log.exception("Unexpected failure in the page %s", path)
                failure = SidecarError("The daemon failed; `sidecar logs` has the details.")
                return await self._failed(http, actor, given, typed, failure)

        async def endpoint(http: Request) -> Response:
            return with_key(http, await answer(http))

        return PageRoute(HOME + path, endpoint, methods=[method])

    def _admitted(self, http: Request) -> Actor | None:
        actor = None
        try:
            actor = self._sessions.actor_of(self._cookie.secret_in(http))
        finally:
            self._rate_limits.admit(http, actor)
        return actor

    async def _serve(self, declared: Page, http: Request, actor: Actor | None, given: Given) -> Response:
        if actor is None and declared.method == "POST":
            raise Unauthorized("Your session has ended, so nothing was changed; sign in, then send it again.")
        if actor is None:
            query = http.url.query
            return RedirectResponse(url("sign-in", next=http.url.path + (query and f"?{query}")), 303)
        request = self._page_request(http, actor, given)
        if declared.method == "POST" and not hmac.compare_digest(request.text("csrf").encode(), request.csrf.encode()):
            raise Forbidden("That form is from another session, so nothing was changed; send it again.")
        if declared.needs:
            self._around.access.require(actor, declared.needs, action="page.open", target=HOME + declared.path)
        try:
            return await declared.handler(request)
        except SidecarError as error:
            back = _came_from(http, given)
            if not (declared.method == "POST" and back and status_of(error) < 500):
                raise
            return request.redirect(back, Notice(str(request.told(error)), "bad", typed=_typed(given, declared.typed)))

    def _page_request(self, http: Request, actor: Actor, given: Given) -> PageRequest:
        return PageRequest(http, actor, csrf_of(self._cookie.secret_in(http)), given, self._around)

    async def _static(self, http: Request) -> Response:
        self._admitted(http)
        return static_file(http.path_params["name"])

    async def _failed(
        self, http: Request, actor: Actor | None, given: Given, typed: Collection[str], error: SidecarError
    ) -> Response:
        request = actor and self._page_request(http, actor, given)
        told = request.told(error) if request else for_outsiders(error)
        failure, status = _failure_of(http, given, typed, told), status_of(error)
        if request:
            response = await request.render("error.html", status=status, failure=failure)
        else:
            response = await Executor.WEB.run(self._around.renderer.page, "error.html", {"failure": failure}, status)
        if seconds := error.details.get("retry_after"):
            response.headers["Retry-After"] = str(seconds)
        return response


async def _given_in(http: Request) -> Given:
    if http.method != "POST":
        return Given(http.query_params.multi_items())
    try:
        async with http.form(max_files=0, max_fields=_MOST_FIELDS, max_part_size=_LARGEST_FIELD) as form:
            items = form.multi_items()
    except (MultiPartException, ClientDisconnect, ValueError):
        raise InvalidRequest("That form could not be read; go back, and send it again.") from None
    return Given([(name, str(value).encode(errors="replace").decode()) for name, value in items])


async def _nowhere(request: PageRequest) -> Response:
    if request.http.url.path.endswith("/"):
        return request.redirect(url(*filter(None, request.part("rest").split("/"))))
    raise NotFound("There is no page at this address; choose one from the menu.")


@dataclass(frozen=True)
class ErrorPage:
    """What a person had `typed` can be sent again with the form's `other` fields, if there is an `action`."""

    title: str
    message: str
    back: str
    action: str | None
    typed: list[tuple[str, str]]
    other: list[tuple[str, str]]


def _failure_of(http: Request, given: Given, typed: Collection[str], error: SidecarError) -> ErrorPage:
    other = [(name, value) for name, value in given.multi_items() if name not in (*typed, *_NOT_SENT_AGAIN)]
    title = _TITLES.get(error.code, "Sidecar cannot do that now")
    action = within_the_pages(http.url.path) if error.code in _CAN_PASS or status_of(error) >= 500 else None
    return ErrorPage(title, str(error), _came_from(http, given) or HOME, action, _typed(given, typed), other)


def _typed(given: Given, names: Collection[str]) -> list[tuple[str, str]]:
    return [(name, plain_lines(given[name])) for name in names if given.get(name, "").strip()]


def _came_from(http: Request, given: Given) -> str:
    """A page that answers a POST cannot be opened by its address, so its forms name another in `back`."""
    referrer = http.headers.get("referer", "").partition(f"://{http.headers.get('host')}")[2]
    return within_the_pages(given.get("back", referrer) if referrer else "", "")
