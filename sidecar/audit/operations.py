"""Carries out the operations of `api/audit.py`."""

from collections.abc import Callable

from sidecar.audit.query import AuditQuery


class AuditOperations:
    def __init__(self, query: AuditQuery, now: Callable[[], float]) -> None:
        self._query = query
        self._now = now
