"""All tools and resource collections, and the one place where a tool is called. It knows nothing of the MCP SDK.

A caller is shown, and can call, only what its permissions allow within its toolsets.
"""

import difflib
import json
import logging
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sidecar.access.permissions import Access
from sidecar.access.rate_limit import Rate
from sidecar.api.actors import Actor
from sidecar.api.codec import to_json_text
from sidecar.api.operation import Call, Progress
from sidecar.api.paging import MAX_RESULT_BYTES, PAGE_BYTES
from sidecar.client.conversation import failure_text
from sidecar.errors import Forbidden, InvalidRequest, NotFound, SidecarError, Unauthorized
from sidecar.mcp.resources import Collection, path_in
from sidecar.mcp.tool import Caller, Tool, permission_for
from sidecar.model.first_contact import FirstContact
from sidecar.router import Router
from sidecar.store.state.database import OutcomeUnknown, StateUnavailable
from sidecar.text import clip

_log = logging.getLogger(__name__)

# What an answer and its notice may come to, without the notice's key.
_NOTICED_BYTES = MAX_RESULT_BYTES - len('"notice":')
_ONLY_WHEN_NAMED = frozenset({"admin"})
_WITHOUT_STATE = frozenset({"code", "offload"})


def for_outsiders(error: SidecarError, root: Path | None = None) -> SidecarError:
    """The database's own account of a failure names its file or its server. `root` is the caller's worktree."""
    if isinstance(error, OutcomeUnknown):
        return OutcomeUnknown("The database did not answer, so the change may have been made; look before you retry.")
    if isinstance(error, StateUnavailable):
        return StateUnavailable("The database cannot be used now; try later, or have the owner run `sidecar status`.")
    message = without_root(str(error), root) if root else str(error)
    return error if message == str(error) else type(error)(message, **error.details)


def without_root(text: str, root: Path) -> str:
    """Where a clause ends with the worktree's path, its name stands instead."""
    return re.sub(rf" {re.escape(str(root))}(?=[;.](?:\s|$))", lambda _: f" `{root.name}`", text)


@dataclass(frozen=True)
class Answer:
    text: str
    failed: bool = False


class Catalog:
    """`local_rate` counts the calls that come through the socket; HTTP counts its own.

    `notice_for` gives what a caller must be told with its next answer, whatever the tool, in so many bytes of JSON.
    """

    def __init__(
        self,
        router: Router,
        collections: Sequence[Collection],
        access: Access,
        local_rate: Rate,
        model_contact: FirstContact,
        notice_for: Callable[[Actor, int], Awaitable[str]],
    ) -> None:
        self._notice_for = notice_for
        self._local_rate = local_rate
        self._model_contact = model_contact
        self._router = router
        tools = [Tool(each) for each in router.operations.values() if each.spec.tool]
        self._tools = {tool.name: tool for tool in tools}
        self._collections = collections
        self._access = access

    @property
    def tools(self) -> list[Tool]:
        return list(self._tools.values())

    @property
    def read_only_tools(self) -> list[str]:
        return [tool.name for tool in self._tools.values() if tool.read_only]

    def toolsets(self, asked: Sequence[str]) -> frozenset[str]:
        """The toolsets of a caller who asked for these, or for none in particular."""
        known = {tool.toolset for tool in self._tools.values()}
        for name in asked:
            if name not in known:
                raise InvalidRequest(f"There is no toolset `{name}`; choose from {', '.join(sorted(known))}.")
        return frozenset(asked or known - _ONLY_WHEN_NAMED)

    def tools_for(self, caller: Caller) -> list[Tool]:
        has_model = self._model_contact.has_happened
        return [
            tool
            for tool in self._tools.values()
            if has_model or not tool.operation.spec.needs_model
            if tool.toolset in caller.toolsets and all(self._access.allows(caller.actor, each) for each in tool.needs())
        ]

    def follow_tools(self, on_change: Callable[[], object]) -> ExitStack:
        """Reports, on any thread, that permissions or the listed tools may have changed, until the result is closed."""
        following = self._access.registry.changed.subscribe(on_change)
        following.enter_context(self._model_contact.happened.subscribe(on_change))
        return following

    def has_ended(self, actor: Actor) -> bool:
        """Whether its token or its principal is known to be no longer good."""
        try:
            with suppress(StateUnavailable):
                self._access.principal_of(actor)
        except Unauthorized:
            return True
        return False

    def collections_in(self, toolsets: frozenset[str]) -> list[Collection]:
        return [collection for collection in self._collections if collection.toolset in toolsets]

    def collections_for(self, caller: Caller) -> list[Collection]:
        offered = self.collections_in(caller.toolsets)
        return [each for each in offered if self._access.allows(caller.actor, permission_for(each.toolset))]

    async def read(self, caller: Caller, uri: str) -> str:
        for each in self.collections_in(caller.toolsets):
            if (path := path_in(each, uri)) is not None:
                self._access.require(caller.actor, permission_for(each.toolset), action="resource.read", target=uri)
                return await each.read(caller, path)
        raise NotFound(f"There is no resource {uri}; list the resources to see their URIs.")

    async def call(self, caller: Caller, name: str, arguments: Mapping[str, Any], progress: Progress) -> Answer:
        answer = await self._answer(caller, name, arguments, progress)
        notice = await self._notice_for(caller.actor, _NOTICED_BYTES - len(answer.text.encode(errors="replace")))
        return replace(answer, text=_with_notice(answer.text, notice)) if notice else answer

    async def _answer(self, caller: Caller, name: str, arguments: Mapping[str, Any], progress: Progress) -> Answer:
        try:
            if _is_on_the_socket(caller):
                self._local_rate.spend(caller.actor.name)
            tool = self._tool(caller, name)
            if tool.toolset not in _WITHOUT_STATE:
                await self._access.until_loaded()
            arguments = tool.as_meant(arguments)
            for permission in tool.needs(arguments):
                self._access.require(caller.actor, permission, action="tool.call", target=name)
            asked = tool.parse(arguments)
            text = asked.tool_text(await self._router.run(Call(caller.actor, caller.root, progress), asked))
            may_hold_failures = tool.toolset == "code" and not _is_on_the_socket(caller)
            return Answer(without_root(text, caller.root) if may_hold_failures else text)
        except SidecarError as error:
            return failed(name, error if _is_on_the_socket(caller) else for_outsiders(error, caller.root))
        except Exception as error:
            _log.exception("Unexpected failure in %s", name)
            cause = f" ({error!r})" if _is_on_the_socket(caller) else ""
            return failed(name, SidecarError(f"{name} failed unexpectedly{cause}; `sidecar logs` has the details."))

    def _tool(self, caller: Caller, name: str) -> Tool:
        tool = self._tools.get(name)
        if tool is None:
            close = difflib.get_close_matches(name[:100], [each.name for each in self.tools_for(caller)], n=1)
            advice = f"did you mean `{close[0]}`?" if close else "list the tools to see their names."
            raise NotFound(f"There is no tool `{name}`; {advice}")
        if tool.toolset not in caller.toolsets:
            place = "`sidecar mcp --toolsets`" if _is_on_the_socket(caller) else "the address, as `/mcp?toolsets=A,B`"
            raise Forbidden(f"{name} is in the toolset `{tool.toolset}`; add that to {place}.")
        return tool


def _with_notice(text: str, notice: str) -> str:
    """An answer in JSON stays JSON."""
    with suppress(ValueError, RecursionError):
        if isinstance(fields := json.loads(text), dict):
            return to_json_text({"notice": notice} | fields)
    return f"{text.rstrip()}\n\n{notice}"


def _is_on_the_socket(caller: Caller) -> bool:
    return caller.actor.via == "mcp"


def failed(tool: str, failure: SidecarError) -> Answer:
    reason = clip(str(failure), PAGE_BYTES // 6)
    return Answer(failure_text(tool, failure.code, reason, **failure.details), failed=True)
