"""One request of a signed-in person: what they sent, which page of a long list they want, and the ways to answer."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Generic, TypeVar
from urllib.parse import urlencode

from starlette.datastructures import ImmutableMultiDict
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from sidecar.access.permissions import Access
from sidecar.api.actors import Actor, Permission
from sidecar.api.operation import Call, Operation
from sidecar.errors import InvalidRequest, SidecarError
from sidecar.executors import Executor
from sidecar.mcp.catalog import for_outsiders
from sidecar.router import Router
from sidecar.text import plain_lines, printable
from sidecar.web.pages.navigation import sections_for
from sidecar.web.pages.render import Renderer
from sidecar.web.pages.urls import within_the_pages

_LONGEST_NUMBER = 9

E = TypeVar("E", bound=StrEnum)
R = TypeVar("R")
ROWS = 50

T = TypeVar("T")


@dataclass(frozen=True)
class Notice:
    """Shown once, at the top of the next page. `secret` is shown beside a button that copies it.

    With the `tone` "bad" it tells of a failure, and `typed` is what the refused form held.
    """

    text: str
    tone: str = "good"
    secret: str | None = None
    typed: Sequence[tuple[str, str]] = ()


@dataclass(frozen=True)
class PageContext:
    """What all requests share. `waiting` counts an actor's inbox; `notices` are by holder, and so by session."""

    root: Path
    renderer: Renderer
    access: Access
    operations: Router
    waiting: Callable[[Actor], Awaitable[int]]
    notices: dict[str, Notice]


@dataclass(frozen=True)
class PageRequest:
    """`given` is the query of a GET, or the form of a POST."""

    http: Request
    actor: Actor
    csrf: str
    given: ImmutableMultiDict[str, str]
    around: PageContext

    @property
    def is_refresh(self) -> bool:
        """Whether an open page is bringing itself up to date, which must leave no trace."""
        return "x-sidecar-refresh" in self.http.headers

    @property
    def here(self) -> str:
        query = self.http.scope["query_string"].decode("latin-1")
        path: str = self.http.scope["raw_path"].decode("latin-1")
        return f"{path}?{query}" if query else path

    def part(self, name: str) -> str:
        """A parameter of the path."""
        return str(self.http.path_params[name])

    def text(self, name: str) -> str:
        """A field, or nothing. Browsers send every line end as CRLF; here it is `\\n`."""
        return plain_lines(self.given.get(name, ""))

    def line(self, name: str) -> str:
        return self.text(name).replace("\0", "").strip()

    def items(self, name: str) -> tuple[str, ...]:
        """What a field lists, with commas."""
        return tuple(filter(None, map(str.strip, self.line(name).split(","))))

    def number(self, name: str, default: int) -> int:
        given = self.line(name)
        if given and not (given.isascii() and given.isdigit() and len(given) <= _LONGEST_NUMBER):
            raise InvalidRequest(f"`{name}` is not a whole number of up to {_LONGEST_NUMBER} digits; correct it.")
        return int(given) if given else default

    def choice(self, name: str, choices: type[E]) -> E | None:
        given = self.line(name)
        if given and given not in set(choices):
            raise InvalidRequest(f"`{printable(given[:50])}` is no {name}; choose from {', '.join(choices)}.")
        return choices(given) if given else None

    def may(self, permission: str, space: str | None = None) -> bool:
        return self.around.access.allows(self.actor, Permission(permission), space)

    def spaces(self, permission: str = Permission.READ) -> list[str]:
        return self.around.access.spaces(self.actor, Permission(permission))

    def is_private(self, space: str) -> bool:
        """Only to those who may read it."""
        access = self.around.access
        return self.may(Permission.READ, space) and access.space_key(space) in access.registry.current.private_spaces()

    def told(self, error: SidecarError) -> SidecarError:
        """As much of a failure as this person may know."""
        return error if self.may(Permission.ADMIN) else for_outsiders(error, self.around.root)

    async def run(self, asked: Operation[R]) -> R:
        """Runs an operation as this person, in the main worktree.

        A form's version goes in as the operation's argument, so that its handler checks it together with the change.
        """
        return await self.around.operations.run(Call(self.actor, self.around.root), asked)

    async def render(self, template: str, /, *, status: int = 200, **values: object) -> Response:
        notice = None if self.is_refresh else self.around.notices.pop(self.actor.holder, None)
        frame = {
            "request": self,
            "sections": sections_for(self.may, self.http.url.path),
            "waiting": await self.around.waiting(self.actor),
            "notice": notice,
            "is_done": notice is not None and notice.tone == "good",
        }
        return await Executor.WEB.run(self.around.renderer.page, template, frame | values, status)

    def redirect(self, address: str, notice: Notice | str | None = None) -> Response:
        if notice:
            self.around.notices[self.actor.holder] = Notice(notice) if isinstance(notice, str) else notice
        return RedirectResponse(address, 303)

    def back(self, otherwise: str, notice: Notice | str) -> Response:
        """To the page that the form's field `next` names."""
        return self.redirect(within_the_pages(self.line("next"), otherwise), notice)


@dataclass(frozen=True)
class ListPage(Generic[T]):
    """`earlier` and `later` are the addresses of its neighbours, and `span` says which rows it has."""

    rows: Sequence[T]
    earlier: str | None
    later: str | None
    span: str


def offset_of(request: PageRequest, size: int = ROWS) -> int:
    return (max(request.number("page", 1), 1) - 1) * size


def list_page_of_all(request: PageRequest, rows: Sequence[T], size: int = ROWS) -> ListPage[T]:
    """Past the end it gives the last list_page, as when that one's successor has just been emptied."""
    offset = min(offset_of(request, size), max(len(rows) - 1, 0) // size * size)
    return _sheet(request, rows[offset : offset + size + 1], offset, size, f" of {len(rows):,}")


def list_page_of_window(request: PageRequest, rows: Sequence[T]) -> ListPage[T]:
    """`rows` begin at `offset_of`, and are one more than `ROWS` if another list_page follows."""
    return _sheet(request, rows, offset_of(request), ROWS, "")


def with_query(request: PageRequest, **changes: object) -> str:
    """The address of this page with some of its query changed."""
    query = {name: value for name, value in {**request.given, **changes}.items() if value}
    return f"?{urlencode(query)}"


def _sheet(request: PageRequest, rows: Sequence[T], offset: int, size: int, total: str) -> ListPage[T]:
    number, shown = offset // size + 1, rows[:size]
    earlier = with_query(request, page=number - 1) if offset else None
    later = with_query(request, page=number + 1) if len(rows) > size else None
    return ListPage(shown, earlier, later, f"{offset + 1:,}–{offset + len(shown):,}{total}" if shown else "")
