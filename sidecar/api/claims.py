"""The operations on claims of files and other resources, and the lease that a claim or a task is held by."""

from dataclasses import dataclass, field, replace

from sidecar.api.actors import Actor, Permission
from sidecar.api.codec import omitted, to_json, to_json_text
from sidecar.api.operation import Effect, Operation, R, argument
from sidecar.api.paging import window_page
from sidecar.executors import Executor

DEFAULT_SECONDS = 900
# The ways in of an MCP client: the socket, and HTTP with either kind of token.
THROUGH_TOOLS = ("mcp", "http", "oauth")


@dataclass(frozen=True)
class Lease:
    """Who holds something, and until when. `holder` is a principal, and `holder_id` its proxy.

    `ended_as` names what ended the lease. `site` is the daemon through which it is held. If that is a teammate's,
    `holder_elsewhere` is the holder as the team knows it.
    """

    holder: str
    holder_id: str
    site: str
    token_digest: str = field(repr=False)
    claimed_at: float
    lease_until: float
    follows_until: float | None = None
    ended_as: str | None = None
    holder_elsewhere: str | None = None

    @property
    def is_elsewhere(self) -> bool:
        return self.holder_elsewhere is not None

    @property
    def shown_holder(self) -> str:
        return self.holder_elsewhere or self.holder

    @property
    def renews_itself(self) -> bool:
        return self.ended_as is None and self.lease_until == self.follows_until

    def until(self, now: float) -> float:
        """The end to tell people. While the lease renews itself, that is always one default lease away."""
        return min(self.lease_until, now + DEFAULT_SECONDS) if self.renews_itself else self.lease_until

    def is_held_by(self, actor: Actor) -> bool:
        return (self.holder, self.holder_id) == (actor.name, actor.holder) and not self.is_elsewhere

    def ended(self, how: str, now: float) -> "Lease":
        return replace(self, ended_as=how, lease_until=min(now, self.lease_until))


@dataclass(frozen=True)
class ClaimView:
    """A claim as callers see it. An MCP client is not told the `worktree`."""

    space: str
    resource_key: str
    holder: str
    yours: bool
    lease_until: str
    renews_itself: bool
    claimed_at: str
    note: str
    active: bool
    worktree: str | None = omitted(default=None)


@dataclass(frozen=True)
class ClaimList:
    """Only a listing has `more`, and only a new claim its `claim_token`."""

    claims: list[ClaimView]
    more: bool | None = omitted(default=None)
    claim_token: str | None = omitted(default=None)


class ClaimOperation(Operation[R], permission=Permission.READ_TASKS, executor=Executor.CLAIMS, toolset="tasks"):
    pass


class OwnClaimOperation(ClaimOperation[ClaimList], permission=Permission.CLAIM_TASKS):
    space: str = argument(default="shared", schema={"type": "string"})
    resource_key: str | list[str]
    lease_seconds: int | None = None

    def tool_text(self, result: ClaimList) -> str:
        """Keys that were claimed together differ in nothing else, so one answer lists them."""
        answer = to_json(result.claims[0])
        if result.claims[1:]:
            answer["resource_key"] = [claim.resource_key for claim in result.claims]
        return to_json_text(answer | ({"claim_token": result.claim_token} if result.claim_token else {}))


class TakeClaim(OwnClaimOperation, name="claim.take", tool="claim_resource"):
    """Claims files before editing (`repo:src/a.py`, `repo:src/**`), or any name; a list is all or none.
    Keep the claim_token. Without lease_seconds it renews itself.

    Only a tool's caller gets the token. A person's claim runs out, or an ADMIN releases it."""

    # Only this tool's schema gives the default, since here it decides who may read the note.
    space: str = "shared"
    note: str = ""


class RenewClaim(OwnClaimOperation, name="claim.renew", tool="renew_resource"):
    """Extends a claim."""

    claim_token: str


class ReleaseClaim(OwnClaimOperation, name="claim.give_back", tool="release_resource"):
    """Ends your claim."""

    claim_token: str
    lease_seconds: int | None = argument(default=None, schema={})


class ListClaims(ClaimOperation[ClaimList], name="claim.list", tool="list_resource_claims", effect=Effect.READS):
    """Lists who holds what."""

    space: str | None = None
    active_only: bool = True
    cursor: str | None = None
    # By default, more than fit in a tool's answer.
    limit: int = argument(default=200, in_tool=False)

    def tool_text(self, result: ClaimList) -> str:
        return window_page("claims", result.claims, self.cursor, more=bool(result.more))


class ShowClaims(ClaimOperation[ClaimList], name="claim.show", effect=Effect.READS):
    """The active claims, among those that the caller may read, that stand in the way of these keys."""

    resource_key: str | list[str]
    space: str | None = None


class ForceReleaseClaim(ClaimOperation[ClaimList], name="claim.release", permission=Permission.ADMIN):
    """Ends the claims with these very keys, whoever holds them. With `claimed_at`, only if they were taken then."""

    resource_key: str | list[str]
    space: str | None = None
    claimed_at: float | None = None
