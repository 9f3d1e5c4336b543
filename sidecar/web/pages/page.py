"""How a page or an action is declared. The frame signs the visitor in, checks the form, and shows what fails."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from starlette.responses import Response

from sidecar.api.actors import Permission
from sidecar.web.pages.request import PageRequest

Handler = Callable[[PageRequest], Awaitable[Response]]


@dataclass(frozen=True)
class Page:
    """`path` lies below /admin. A permission that holds in a space is `needed` in at least one; services say which."""

    method: str
    path: str
    handler: Handler
    needs: Permission | None
    typed: tuple[str, ...] = ()


def page(path: str, handler: Handler, needs: Permission | None) -> Page:
    """Answers a GET, and so must change nothing."""
    return Page("GET", path, handler, needs)


def action(path: str, handler: Handler, needs: Permission | None, *typed: str) -> Page:
    """Answers a POST whose form has the session's CSRF token. The `typed` fields are shown again if it fails."""
    return Page("POST", path, handler, needs, typed)
