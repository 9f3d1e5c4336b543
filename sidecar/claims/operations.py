"""Carries out the operations of `api/claims.py`."""

from collections.abc import Callable

from sidecar.claims.service import Claims


class ClaimOperations:
    def __init__(self, claims: Claims, now: Callable[[], float]) -> None:
        self._claims = claims
        self._now = now
