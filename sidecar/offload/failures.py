"""How offload fails: after the model has written something, with a doubtful result, and before a guest.

A guest holds a token and is no ADMIN. The model's failures name hosts and files, which are not a guest's business.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from sidecar.errors import SidecarError
from sidecar.model.errors import ModelTrouble, ModelUnavailable

WARNING = "[codebrain warning]"
FOR_GUESTS = "The model did not answer; try again later, or ask whoever runs this Sidecar to see `sidecar doctor`."


class Unfinished(SidecarError):
    """The work failed, but its job keeps `text` for the caller to fetch."""

    def __init__(self, message: str, text: str) -> None:
        super().__init__(message)
        self.text = text


@contextmanager
def discreetly(*, is_guest: bool) -> Iterator[None]:
    try:
        yield
    except (ModelUnavailable, ModelTrouble) as failure:
        if is_guest:
            raise type(failure)(FOR_GUESTS) from None
        raise
