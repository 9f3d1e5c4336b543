"""The first line that a client sends. Fields that this release does not know are ignored, so newer clients can call."""

import errno
import os
import secrets
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field


def _possible_path(path: str) -> str:
    """A worktree that is gone is for the tools to explain. One that could never exist is no client's."""
    try:
        os.lstat(path)
    except OSError as error:
        if error.errno == errno.ENAMETOOLONG:
            raise ValueError("the path is too long") from None
    return path


class Greeting(BaseModel):
    release: list[int]
    key: str | None = None
    mode: str
    worktree: Annotated[str, AfterValidator(_possible_path)]
    name: str | None = None
    toolsets: list[str] = []
    only_if_ready: bool = False
    pid: int | None = None
    sessions: list[str] = []
    client: str | None = None
    token: str | None = Field(None, repr=False)
    holder: str = Field(default_factory=lambda: secrets.token_hex(8), min_length=1, max_length=64)
