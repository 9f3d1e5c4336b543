"""Answers the editors' hooks, as the agent whose editor is asking, on threads that nothing else can use up."""

import asyncio
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError

from sidecar.access.names import name_for_client
from sidecar.access.permissions import Access
from sidecar.access.sign_in import SignIn
from sidecar.api.actors import OWNER, Actor, Permission
from sidecar.claims.lost_leases import notice_of
from sidecar.client.hook import TOLD_AFTER_THE_EDIT
from sidecar.errors import InvalidRequest
from sidecar.greeting import Greeting
from sidecar.hooks.briefing import Briefing
from sidecar.hooks.claim_check import ClaimCheck, HookAnswer, HookCaller
from sidecar.hooks.outdated_notes import OutdatedNotes
from sidecar.hooks.proxies import ConnectedProxies, ConnectedProxy, Match, ancestors_of
from sidecar.mcp.legacy import Command, Order
from sidecar.notes.read import NoteReader
from sidecar.store.state.database import StateUnavailable
from sidecar.tasks.service import Work
from sidecar.text import has_controls

# What each editor calls itself to an MCP server. A session can start before its proxy has connected.
_CLIENT_NAMES = {
    "codex": "codex-mcp-client",
    "gemini": "gemini-cli-mcp-client",
    "cursor": "cursor-vscode",
    "vscode": "Visual Studio Code",
}
_THREADS = 4
_NOTES_SECONDS = 1

M = TypeVar("M", bound=BaseModel)
T = TypeVar("T")


class _Question(BaseModel):
    event: Literal["session-start", "before-edit", "after-edit", "pre-commit"]
    editor: str
    session: str
    pid: int
    paths: list[str]


class _Introduction(BaseModel):
    holder: str
    sessions: list[str]
    client: str | None


class HookOperations:
    def __init__(self, main: Path, access: Access, sign_in: SignIn, work: Work, reading: NoteReader) -> None:
        self._access = access
        self._sign_in = sign_in
        self._threads = ThreadPoolExecutor(_THREADS, "hooks")
        self._presence = ConnectedProxies()
        self._lost = work.lost_leases
        self._told_in_doubt: set[tuple[object, str]] = set()
        self._guard = ClaimCheck(work)
        self._outdating = OutdatedNotes(reading)
        self._opening = Briefing(main, access, work, reading, self._guard, self._threads)

    async def close(self) -> None:
        self._threads.shutdown(wait=False)

    def proxy_came(self, greeting: Greeting) -> None:
        proxy = self._presence.came(greeting.holder, greeting.pid)
        proxy.name, proxy.token = greeting.name, greeting.token
        proxy.sessions, proxy.client = greeting.sessions, greeting.client

    def proxy_went(self, greeting: Greeting) -> None:
        self._presence.went(greeting.holder)

    def commands(self) -> Mapping[str, Command]:
        return {"hook": self._answer, "hook.introduce": self._introduce}

    async def _introduce(self, order: Order) -> None:
        told = _parsed(_Introduction, order)
        for proxy in self._presence.connections_of(told.holder):
            proxy.sessions, proxy.client = told.sessions, told.client

    async def _answer(self, order: Order) -> HookAnswer:
        question = _parsed(_Question, order)
        paths = [path for path in question.paths if not has_controls(path)]
        if question.event == "pre-commit":
            # A person's shell shares its terminal with the editor, so ancestors prove nothing here.
            committer = HookCaller(OWNER, order.root, question.session, self._presence.match(question.session, ()))
            return await self._run(self._guard.before_commit, committer, paths)
        match = self._presence.match(question.session, await self._run(ancestors_of, question.pid))
        asker = HookCaller(await self._actor(question, match), order.root, question.session, match)
        if question.event == "session-start":
            return await self._opening.briefing(asker)
        is_told_late = question.editor in TOLD_AFTER_THE_EDIT
        if question.event == "after-edit":
            claimed = await self._run(self._guard.after_edit, asker, paths) if is_told_late else HookAnswer()
            outdated = await self._outdating.after_edit(asker, paths)
            return HookAnswer(_joined(await self._notice(asker, reaches_agent=True), claimed.text, outdated.text))
        answer = await self._run(self._guard.before_edit, asker, paths)
        if not answer.blocks:
            # What is known of the claims must not be held up by the notes.
            with suppress(TimeoutError):
                await asyncio.wait_for(self._outdating.before_edit(asker, paths), _NOTES_SECONDS)
        notice = await self._notice(asker, reaches_agent=answer.blocks or not is_told_late)
        return replace(answer, text=_joined(notice, answer.text))

    async def _notice(self, asker: HookCaller, *, reaches_agent: bool) -> str:
        """What the asker has lost. One who only may be the holder is told too, but that does not count as told."""
        match = asker.match
        holder_ids = {proxy.holder for proxy in match.candidates} | match.earlier
        if all(map(self._lost.rules_out, holder_ids)):
            return ""
        try:
            losses = await self._run(self._lost.untold, holder_ids)
        except StateUnavailable:
            return ""
        own = [loss for loss in losses if match.surely_is(loss.holder_id) and loss.holder == asker.actor.name]
        session = (asker.session, frozenset(holder_ids))
        others = [
            loss
            for loss in losses
            if loss not in own
            and (session, loss.id) not in self._told_in_doubt
            and self._access.allows(asker.actor, Permission.READ_TASKS, loss.space)
        ]
        if reaches_agent:
            own = self._lost.take(own)
            self._told_in_doubt.update((session, loss.id) for loss in others)
        return _joined(notice_of(own), notice_of(others, is_sure=False))

    async def _run(self, function: Callable[..., T], *arguments: object) -> T:
        return await asyncio.wrap_future(self._threads.submit(function, *arguments))

    async def _actor(self, question: _Question, match: Match) -> Actor:
        """Signs in as the proxy does, or as it will."""
        client = _CLIENT_NAMES.get(question.editor, question.editor)
        proxy = match.proxy or ConnectedProxy("hook", ())
        if proxy.token:
            return self._sign_in.identify(proxy.token, "mcp", proxy.holder)
        name = proxy.name or name_for_client(proxy.client or client)
        return await self._run(self._sign_in.as_local_agent, name, proxy.holder)


def _joined(*texts: str) -> str:
    return "\n".join(filter(None, texts))


def _parsed(model: type[M], order: Order) -> M:
    try:
        return model.model_validate(order.arguments)
    except ValidationError:
        raise InvalidRequest("That is not a hook's question; use `sidecar hook`.") from None
