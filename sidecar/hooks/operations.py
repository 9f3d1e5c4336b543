"""Answers the editors' hooks, as the agent whose editor is asking."""

import asyncio
from collections.abc import Awaitable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sidecar.access.names import name_for_client
from sidecar.access.permissions import Access
from sidecar.access.sign_in import SignIn
from sidecar.api.actors import OWNER, Actor, Permission
from sidecar.api.hooks import AskHook, HookAnswer, IntroduceProxy
from sidecar.api.operation import Call, handler
from sidecar.claims.lost_leases import notice_of
from sidecar.client.hook import TOLD_AFTER_THE_EDIT
from sidecar.errors import SidecarError
from sidecar.executors import Executor
from sidecar.hooks.briefing import Briefing
from sidecar.hooks.claim_check import ClaimCheck, HookCaller
from sidecar.hooks.code_changes import CodeChanges
from sidecar.hooks.first_edit import FirstEdits
from sidecar.hooks.outdated_notes import OutdatedNotes
from sidecar.hooks.proxies import ConnectedProxies, ConnectedProxy, Match, ancestors_of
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
_NOTES_SECONDS = 1
# OpenCode's plugin holds back what it is told before an edit, and loses it if the edit fails.
_GIVEN_CONTEXT_AFTER_THE_EDIT = (*TOLD_AFTER_THE_EDIT, "opencode")


class HookOperations:
    """Works out who asks, and gathers the answer. Use it on the event loop."""

    def __init__(
        self, main: Path, access: Access, sign_in: SignIn, work: Work, notes: NoteReader, code: CodeChanges
    ) -> None:
        self.proxies = ConnectedProxies()
        self._access = access
        self._sign_in = sign_in
        self._lost = work.lost_leases
        self._told_in_doubt: set[tuple[object, str]] = set()
        self._claims = ClaimCheck(work)
        self._outdated = OutdatedNotes(notes)
        self._first_edits = FirstEdits(notes)
        self._handovers = work.handovers
        self._code = code
        self._briefing = Briefing(main, access, work, notes, self._claims)

    @handler
    async def introduce(self, call: Call, asked: IntroduceProxy) -> None:
        for proxy in self.proxies.connections_of(asked.holder):
            proxy.sessions, proxy.client = asked.sessions, asked.client

    @handler
    async def answer(self, call: Call, asked: AskHook) -> HookAnswer:
        paths = [path for path in asked.paths if not has_controls(path)]
        if asked.event == "pre-commit":
            # A person's shell shares its terminal with the editor, so ancestors prove nothing here.
            committer = HookCaller(OWNER, call.root, asked.session, self.proxies.match(asked.session, ()))
            return HookAnswer(await Executor.HOOKS.run(self._claims.before_commit, committer, paths))
        match = self.proxies.match(asked.session, await Executor.HOOKS.run(ancestors_of, asked.pid))
        caller = HookCaller(await self._actor(asked, match), call.root, asked.session, match)
        if asked.event == "session-start":
            self._first_edits.forget(caller)
            return HookAnswer(await self._briefing.text_for(caller))
        code_paths = list(filter(_is_relative, paths)) if self._access.allows(caller.actor, Permission.CODE) else []
        is_told_late = asked.editor in TOLD_AFTER_THE_EDIT
        if asked.event == "after-edit":
            claimed = await Executor.HOOKS.run(self._claims.after_edit, caller, paths) if is_told_late else ""
            outdated = await self._outdated.after_edit(caller, paths)
            notices = _joined(await self._notice(caller, reaches_agent=True), claimed, outdated)
            code, context, _ = await asyncio.gather(
                self._code.after_edit(caller, code_paths, is_awaited=bool(notices)),
                self._context(caller, paths),
                _briefly(self._note_edits(caller, code_paths)),
            )
            return HookAnswer(_joined(notices, code), context=context)
        answer = await Executor.HOOKS.run(self._claims.before_edit, caller, paths)
        if not answer.blocks:
            context, *_ = await asyncio.gather(
                self._context(caller, [] if asked.editor in _GIVEN_CONTEXT_AFTER_THE_EDIT else paths),
                _briefly(self._code.before_edit(caller, code_paths)),
                _briefly(self._outdated.before_edit(caller, paths)),
            )
            answer = replace(answer, context=context)
        notice = await self._notice(caller, reaches_agent=answer.blocks or not is_told_late)
        return replace(answer, text=_joined(notice, answer.text))

    async def _context(self, caller: HookCaller, paths: Sequence[str]) -> str:
        """What a session is told once. Whatever is not ready in time is told by its next hook."""
        if not paths:
            return ""
        looks = (self._briefing.missed_by(caller), self._first_edits.notes_for(caller, paths))
        return _joined(*await asyncio.gather(*map(_briefly, looks)))

    async def _note_edits(self, caller: HookCaller, paths: Sequence[str]) -> None:
        if paths and caller.match.proxy:
            await Executor.TASKS.run(self._handovers.note_edits, caller.actor, caller.root, paths)

    async def _notice(self, caller: HookCaller, *, reaches_agent: bool) -> str:
        """What the caller has lost. One who only may be the holder is told too, but that does not count as told."""
        match = caller.match
        holder_ids = {proxy.holder for proxy in match.candidates} | match.earlier
        if all(map(self._lost.rules_out, holder_ids)):
            return ""
        try:
            losses = await Executor.HOOKS.run(self._lost.untold, holder_ids)
        except StateUnavailable:
            return ""
        own = [loss for loss in losses if match.surely_is(loss.holder_id) and loss.holder == caller.actor.name]
        session = (caller.session, frozenset(holder_ids))
        others = [
            loss
            for loss in losses
            if loss not in own
            and (session, loss.id) not in self._told_in_doubt
            and self._access.allows(caller.actor, Permission.READ_TASKS, loss.space)
        ]
        if reaches_agent:
            own = self._lost.take(own)
            self._told_in_doubt.update((session, loss.id) for loss in others)
        return _joined(notice_of(own), notice_of(others, is_sure=False))

    async def _actor(self, asked: AskHook, match: Match) -> Actor:
        """Signs in as the proxy does, or as it will."""
        client = _CLIENT_NAMES.get(asked.editor, asked.editor)
        proxy = match.proxy or ConnectedProxy("hook", ())
        if proxy.token:
            return self._sign_in.identify(proxy.token, "mcp", proxy.holder)
        name = proxy.name or name_for_client(proxy.client or client)
        return await Executor.HOOKS.run(self._sign_in.as_local_agent, name, proxy.holder)


async def _briefly(look: Awaitable[str | None]) -> str:
    """What is known of the claims must not be held up, or lost, by anything else."""
    with suppress(TimeoutError, SidecarError):
        return await asyncio.wait_for(look, _NOTES_SECONDS) or ""
    return ""


def _is_relative(path: str) -> bool:
    return not {"", ".."} & set(path.split("/"))


def _joined(*texts: str) -> str:
    return "\n".join(filter(None, texts))
