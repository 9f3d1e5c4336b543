"""What features that load late tell `status`. They are apart from their operations, which would slow each start."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DispatcherReport:
    paused: bool
    agents: int
    jobs: int


@dataclass(frozen=True)
class TelegramReport:
    """The bot that sends the inbox to a chat. Of the items `waiting` for its principal, some may be `unsent`."""

    bot: int
    chat: int
    principal: str
    waiting: int
    unsent: int


@dataclass(frozen=True)
class SyncStatus:
    """How the notes stand with their remote. `ahead` and `behind` count commits, as of the last contact.

    `private_spaces` are the private ones that are pushed like the rest, and `held_spaces` those that stay here.
    """

    remote: str
    branch: str | None
    ahead: int
    behind: int
    last_success: str | None
    fault: str | None
    private_spaces: list[str]
    held_spaces: list[str]
