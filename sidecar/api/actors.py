"""Who acts, and the permissions that there are. It imports nothing heavy, since every layer above names these."""

from dataclasses import dataclass
from enum import StrEnum


class Permission(StrEnum):
    """The first nine hold in one space. `PROPOSE` and `READ_TASKS` come with `READ`, unless something narrows it."""

    READ = "read"
    PROPOSE = "propose"
    READ_TASKS = "read_tasks"
    WRITE = "write"
    CREATE_TASKS = "create_tasks"
    CLAIM_TASKS = "claim_tasks"
    COMPLETE_TASKS = "complete_tasks"
    REVIEW = "review"
    APPROVE = "approve"

    CODE = "code"
    SOURCE = "source"
    MODEL = "model"
    LOCAL = "local"
    ADMIN = "admin"


class Role(StrEnum):
    READER = "READER"
    AGENT = "AGENT"
    EDITOR = "EDITOR"
    ADMIN = "ADMIN"


class Kind(StrEnum):
    """How a principal proves who it is: by being at the command line, by naming itself on the socket, or by token."""

    OWNER = "owner"
    LOCAL = "local"
    TOKEN = "token"


@dataclass(frozen=True)
class Actor:
    """A principal on one connection. It holds no rights: `Access` looks those up at each call.

    `via` names the way in. `holder` tells two connections of one principal apart, and outlives a daemon restart; the
    client chooses it, so it means something only together with `name`. `within` narrows the rights, as a scope does.
    """

    name: str
    kind: Kind
    via: str
    holder: str = ""
    token_id: str | None = None
    within: frozenset[Permission] | None = None

    @property
    def is_local(self) -> bool:
        return self.kind is not Kind.TOKEN


OWNER = Actor("owner", Kind.OWNER, "cli")
# What the daemon does on the owner's behalf, such as committing a note that was saved in an editor.
OWNER_ON_DISK = Actor("owner", Kind.OWNER, "disk")
NOBODY = Actor("(unknown)", Kind.TOKEN, "mcp")
