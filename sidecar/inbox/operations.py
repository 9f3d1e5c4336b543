"""Carries out the operations of `api/inbox.py`."""

from sidecar.inbox.service import Inbox


class InboxOperations:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
