"""Decides what claims mean for an edit or a commit. Only a claim that is surely another's, here, stops an edit."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from sidecar.api.actors import OWNER, Actor
from sidecar.api.claims import Lease
from sidecar.api.hooks import HookAnswer
from sidecar.claims.rows import Claim
from sidecar.hooks.proxies import Match
from sidecar.tasks.service import Work
from sidecar.text import clip, counted, printable

_MOST_NAMED = 10
_NOTE_BYTES = 120
_ELSEWHERE = "You may edit your copy, but expect a merge conflict."


@dataclass(frozen=True)
class HookCaller:
    """Whoever a hook speaks for. It is told only what `actor` may read."""

    actor: Actor
    root: Path
    session: str
    match: Match

    @property
    def key(self) -> tuple[Hashable, Path]:
        """Tells sessions apart. An editor that names no session has one for each proxy."""
        return self.session or frozenset(proxy.holder for proxy in self.match.candidates), self.root


class ClaimCheck:
    """Words the claims on some paths. Everything here blocks. Paths are relative to the caller's worktree."""

    def __init__(self, work: Work) -> None:
        self._work = work

    def before_edit(self, caller: HookCaller, paths: Sequence[str]) -> HookAnswer:
        found = self._claims_on(caller, paths)
        if barred := [
            (path, claim) for path, claim in found if claim.lies_in(caller.root) and _is_others(caller, claim)
        ]:
            advice = "The edit was stopped. Work on something else, or wait until the claim ends; do not go round it."
            return HookAnswer(self._report(caller, barred, advice), blocks=True)
        if any(claim.lies_in(caller.root) for _, claim in found):
            return HookAnswer(self._report(caller, found, "Unless that claim is your own, leave the file alone."))
        return HookAnswer(self._report(caller, found, _ELSEWHERE))

    def after_edit(self, caller: HookCaller, paths: Sequence[str]) -> str:
        advice = "Unless that claim is your own, go no further there, and tell the user what you changed."
        found = self._claims_on(caller, paths)
        is_here = any(claim.lies_in(caller.root) for _, claim in found)
        return self._report(caller, found, advice if is_here else _ELSEWHERE)

    def before_commit(self, caller: HookCaller, paths: Sequence[str]) -> str:
        return self._report(caller, self._claims_on(caller, paths), "The commit goes ahead.")

    def described(self, caller: HookCaller, claim: Claim) -> str:
        """Who holds a claim and until when, to follow the word `claimed`."""
        where = "" if claim.lies_in(caller.root) else " in another worktree"
        where = " on another machine" if claim.lease.is_elsewhere else where
        if not self._work.claims.may_read(caller.actor, claim):
            return f"by someone else{where}"
        now = self._work.now()
        until = claim.lease.until(now)
        minutes = max(1, round((until - now) / 60))
        note = f": {clip(claim.note, _NOTE_BYTES)}" if claim.note else ""
        end = f"{datetime.fromtimestamp(until, UTC):%Y-%m-%dT%H:%M:%SZ}"
        return f"by {claim.lease.shown_holder}{where} until {end} ({minutes} min from now){note}"

    def _claims_on(self, caller: HookCaller, paths: Sequence[str]) -> list[tuple[str, Claim]]:
        found = [(path, claim) for path in paths for claim in self._work.claims.on_file(caller.root, path)]
        return [(path, claim) for path, claim in found if not caller.match.surely_is(claim.lease.holder_id)]

    def _report(self, caller: HookCaller, found: Sequence[tuple[str, Claim]], advice: str) -> str:
        lines = [
            f"Sidecar: `{printable(path)}` is claimed {self.described(caller, claim).rstrip('.')}."
            for path, claim in found[:_MOST_NAMED]
        ]
        rest = [f"The like holds for {counted(len(found) - _MOST_NAMED, 'more file')}."] if found[_MOST_NAMED:] else []
        return "\n".join([*lines, *rest, advice]) if found else ""


def _is_others(caller: HookCaller, claim: Claim) -> bool:
    lease, match = claim.lease, caller.match
    if lease.holder == OWNER.name:
        return True
    if not match.candidates or match.may_be(lease.holder_id):
        return False
    return lease.holder_id in match.connected or not _may_be_back(caller, lease)


def _may_be_back(caller: HookCaller, lease: Lease) -> bool:
    """Whether a holder that is not connected may be the caller: in a resumed session, or just after a restart."""
    is_unseen_proxy = lease.follows_until is not None and lease.holder_id not in caller.match.departed
    return lease.holder == caller.actor.name or (is_unseen_proxy and not caller.match.by_session)
