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
