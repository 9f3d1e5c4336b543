"""What an agent must learn of claims through other features' calls, and what the hooks must know after a stop."""

from contextlib import suppress
from pathlib import Path

from sidecar.api.actors import Actor
from sidecar.api.paging import json_size
from sidecar.claims.lost_leases import LostLeases, notice_of
from sidecar.claims.operations import Claims
from sidecar.executors import Executor
from sidecar.files import replace_file
from sidecar.store.state.database import State, StateUnavailable

_SAVED_UNCHECKED = "Sidecar could not check `save_to` against others' claims; `sidecar status` says why."
_NO_ROOM = "Sidecar: you have lost a claim. Stop that work; the next shorter answer says which."


class ClaimNotices:
    """Guards saves against others' claims, and words the notices that go along with a tool's answer."""

    def __init__(self, state: State, claims: Claims, lost: LostLeases, claimed_until_file: Path) -> None:
        self._state = state
        self._claims = claims
        self._lost = lost
        self._claimed_until_file = claimed_until_file
        self._saved_unchecked: set[Actor] = set()

    async def check_save(self, actor: Actor, root: Path, path: str) -> None:
        """Raises if another has claimed the path. Without the state the save goes on, and the next notice says so."""
        if self._state.is_usable and self._state.is_current:
            await Executor.CLAIMS.run(self._claims.refuse_if_claimed, actor, root, path)
        else:
            self._saved_unchecked.add(actor)

    async def notice_for(self, actor: Actor, room: int) -> str:
        """What this connection has yet to be told: of claims and tasks that it lost, or a save that went unchecked.

        What does not fit in `room` bytes stays untold until a later answer.
        """
        if room < max(json_size(_SAVED_UNCHECKED), json_size(_NO_ROOM)):
            return ""
        if actor in self._saved_unchecked:
            self._saved_unchecked.discard(actor)
            return _SAVED_UNCHECKED
        lost = self._lost
        if lost.rules_out(actor.holder):
            return ""
        try:
            losses = await self._state.promptly(Executor.CLAIMS.run(lost.untold, [actor.holder]))
        except StateUnavailable:
            return ""
        own = [loss for loss in losses if loss.holder == actor.name]
        return notice_of(lost.take(own)) if json_size(notice_of(own)) <= room else _NO_ROOM

    async def close(self) -> None:
        with suppress(StateUnavailable, OSError):
            await self._state.promptly(Executor.CLAIMS.run(self._prepare_for_stop))

    def _prepare_for_stop(self) -> None:
        """Leaves word for the hooks of how long files stay claimed."""
        self._lost.delete_told()
        if until := self._claims.files_claimed_until():
            replace_file(self._claimed_until_file, str(until).encode())
        else:
            self._claimed_until_file.unlink(missing_ok=True)
