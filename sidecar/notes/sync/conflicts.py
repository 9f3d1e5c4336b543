"""Turns the conflicts that a merge commit names into proposals. The same commit always gives the same ones."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from sqlalchemy import select

from sidecar.api.proposals import ProposalStatus
from sidecar.git.notes.log import Logged
from sidecar.git.notes.repository import NoteRepository
from sidecar.notes.paths import space_of
from sidecar.notes.storage.head import Unfit, fit_text
from sidecar.notes.sync.merge_trees import versions_of
from sidecar.notes.sync.trailers import SYNC, Clash, clashes_in
from sidecar.store.state.database import State, StateUnavailable
from sidecar.store.state.tables import proposals

# The versions were within the limit when they were merged, and a limit lowered since must not lose the proposal.
_ANY_SIZE = 2**31


def proposals_for(repository: NoteRepository, merge: Logged) -> Iterator[dict[str, Any]]:
    """Rows of `proposals`. While one is pending, its `git_commit` is the merge."""
    for number, clash in enumerate(clashes_in(merge)):
        with suppress(Unfit, KeyError, ValueError, TypeError):  # The trailer names no versions of a note.
            present, other = (fit_text(data, _ANY_SIZE).text for data in versions_of(repository, _ANY_SIZE, clash))
            yield {
                "id": "p-" + hashlib.sha256(f"{merge.commit} {number}".encode()).hexdigest()[:10],
                "space": space_of(clash.path),
                "path": clash.path,
                "proposer": SYNC.name,
                "message": _message(clash, merge),
                "status": ProposalStatus.PENDING,
                "git_commit": merge.commit,
                "content": other,
                "base": present,
            }


def undecided(state: State) -> tuple[str, ...]:
    """The notes whose conflicts wait in the inbox, as far as is known. It blocks."""
    waits = (proposals.c.proposer == SYNC.name) & (proposals.c.status == ProposalStatus.PENDING)
    with suppress(StateUnavailable), state.reading() as connection:
        return tuple(sorted(set(connection.scalars(select(proposals.c.path).where(waits)))))
    return ()


def _message(clash: Clash, merge: Logged) -> str:
    if clash.is_deletion:
        subject, cause = "delete", "was deleted on one machine and changed on another"
    else:
        subject, cause = "take the other version of", "was changed in the same lines on two machines"
    return (
        f"Conflict: {subject} {clash.path}\n\nThe note {cause}. Approving takes the other version, and "
        f"rejecting keeps the present one. Both are in the history of merge {merge.commit[:10]}."
    )
