"""The resource tools of the `tasks` toolset."""

from collections.abc import Iterator
from typing import Any

from sidecar.api.actors import Permission
from sidecar.api.paging import position_of
from sidecar.claims.rows import Claim
from sidecar.mcp.knowledge_answers import as_json
from sidecar.mcp.legacy import Arguments, Caller, Tool
from sidecar.mcp.tasks import work_tool
from sidecar.mcp.tasks_arguments import ListClaims
from sidecar.mcp.tasks_paging import list_page
from sidecar.tasks.service import Work
from sidecar.tasks.views import Answer, claim_answer

# More than fit in one answer.
_CLAIMS_A_PAGE = 200


class OfResource(Arguments):
    space: str = "shared"
    resource_key: str | list[str]
    lease_seconds: int | None = None


class ClaimResource(OfResource):
    note: str | None = None


class LeaseOfResource(OfResource):
    claim_token: str


def claim_tools(work: Work) -> Iterator[Tool[Any]]:
    def answer(caller: Caller, claims: list[Claim]) -> Answer:
        """Keys that were claimed together differ in nothing else, so one answer lists them."""
        keys = {"resource_key": [claim.key.text for claim in claims]} if claims[1:] else {}
        return claim_answer(claims[0], caller.actor, work.now()) | keys

    def claim(caller: Caller, asked: ClaimResource) -> str:
        granted = work.claims.claim(
            caller.actor, caller.root, asked.space, asked.resource_key, asked.lease_seconds, asked.note or ""
        )
        return as_json(answer(caller, granted.claims) | {"claim_token": granted.token})

    def renew(caller: Caller, asked: LeaseOfResource) -> str:
        renewed = work.claims.renew(
            caller.actor, caller.root, asked.space, asked.resource_key, asked.claim_token, asked.lease_seconds
        )
        return as_json(answer(caller, renewed))

    def release(caller: Caller, asked: LeaseOfResource) -> str:
        released = work.claims.release(caller.actor, caller.root, asked.space, asked.resource_key, asked.claim_token)
        return as_json(answer(caller, released))

    def listed(caller: Caller, asked: ListClaims) -> str:
        start = position_of(asked.cursor)
        found = work.claims.listed(caller.actor, asked.space, _CLAIMS_A_PAGE + 1, start, active_only=asked.active_only)
        now = work.now()
        return list_page("claims", [claim_answer(each, caller.actor, now) for each in found], start, _CLAIMS_A_PAGE)

    yield work_tool(
        "claim_resource",
        "Claims files before you edit them (`repo:src/a.py`, `repo:src/**`), or any named thing; "
        "a list is all or none. Keep the claim_token. Without lease_seconds it renews itself.",
        ClaimResource,
        claim,
        Permission.CLAIM_TASKS,
    )
    yield work_tool("renew_resource", "Extends a claim.", LeaseOfResource, renew, Permission.CLAIM_TASKS)
    yield work_tool("release_resource", "Ends your claim.", LeaseOfResource, release, Permission.CLAIM_TASKS)
    yield work_tool("list_resource_claims", "Lists who holds what.", ListClaims, listed)
