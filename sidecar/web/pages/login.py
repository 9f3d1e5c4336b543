"""Signing in, by a token or a one-time link, and signing out."""

import re

from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from sidecar.access.browser_sessions import VIA, BrowserSessions
from sidecar.api.actors import Actor
from sidecar.errors import RateLimited, Unauthorized
from sidecar.executors import Executor
from sidecar.web.errors import status_of
from sidecar.web.pages.cookies import SessionCookie, choose_key
from sidecar.web.pages.page import Page, action, page
from sidecar.web.pages.render import Renderer
from sidecar.web.pages.request import PageRequest
from sidecar.web.pages.router import Given, PageRouter
from sidecar.web.pages.urls import url, within_the_pages
from sidecar.web.site import RateLimits

_CODE_IN_A_LINK = re.compile(r"[?&]code=(\w+)")


class LoginPages:
    """A link is used up by the POST that its page sends, so that nothing which merely fetches it can spoil it."""

    def __init__(
        self, rate_limits: RateLimits, sessions: BrowserSessions, cookie: SessionCookie, renderer: Renderer
    ) -> None:
        self._rate_limits = rate_limits
        self._sessions = sessions
        self._cookie = cookie
        self._renderer = renderer

    def open_routes(self, frame: PageRouter) -> list[Route]:
        return [frame.open_route("GET", "/sign-in", self._ask), frame.open_route("POST", "/sign-in", self._sign_in)]

    def pages(self) -> list[Page]:
        return [action("/sign-out", self._sign_out, None), page("/session", _session, None)]

    async def _ask(self, _: Request, actor: Actor | None, given: Given) -> Response:
        if actor is not None and not given.get("code"):
            return RedirectResponse(_next(given), 303)
        return await self._form(given, code=given.get("code", ""))

    async def _sign_in(self, http: Request, actor: Actor | None, given: Given) -> Response:
        try:
            secret = await self._begin(http, given)
        except (Unauthorized, RateLimited) as error:
            if actor is not None and given.get("code"):
                return RedirectResponse(_next(given), 303)
            return await self._form(given, error=str(error), status=status_of(error))
        if actor is not None:
            await Executor.WEB.run(self._sessions.end, self._cookie.secret_in(http))
        choose_key(http, given.get("key", ""))
        return self._cookie.put(http, RedirectResponse(_next(given), 303), secret)

    async def _begin(self, http: Request, given: Given) -> str:
        token = given.get("token", "").strip()
        pasted = _CODE_IN_A_LINK.search(token)
        if code := pasted[1] if pasted else given.get("code"):
            with self._rate_limits.signing_in(http):
                return await Executor.WEB.run(self._sessions.begin_by_link, code)
        self._rate_limits.identify(http, token, VIA)
        return await Executor.WEB.run(self._sessions.begin_by_token, token)

    async def _form(self, given: Given, *, code: str = "", error: str = "", status: int = 200) -> Response:
        values = {"next": _next(given), "code": code, "error": error}
        return await Executor.WEB.run(self._renderer.page, "sign_in.html", values, status)

    async def _sign_out(self, request: PageRequest) -> Response:
        await Executor.WEB.run(self._sessions.end, self._cookie.secret_in(request.http))
        return self._cookie.put(request.http, request.redirect(url("sign-in")), "")


def _next(given: Given) -> str:
    return within_the_pages(given.get("next", ""))


async def _session(request: PageRequest) -> Response:
    """The script asks before it sends a form, so that it stays on the page if the session or the daemon is gone."""
    return JSONResponse({"name": request.actor.name, "csrf": request.csrf})
