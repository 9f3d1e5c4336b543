"""What every route knows of its server: the address, the rate limits, and the throttle on failed sign-ins.

A request counts against its principal, or against its address if it has none. So callers behind one proxy do not use
up each other's share, and nobody's failures lock out a good credential.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from starlette.requests import HTTPConnection

from sidecar.access.rate_limit import Rate
from sidecar.access.sign_in import SignIn
from sidecar.api.actors import Actor
from sidecar.config.settings import LimitSettings
from sidecar.errors import Unauthorized

_COUNTED = "sidecar.counted"


class RateLimits:
    def __init__(self, sign_in: SignIn, limits: Callable[[], LimitSettings]) -> None:
        def calls() -> int:
            return limits().http_calls_a_minute

        self._sign_in = sign_in
        self._by_principal = Rate(calls, "requests", "limits.http_calls_a_minute")
        self._by_address = Rate(calls, "requests", "limits.http_calls_a_minute")
        self._failures = Rate(lambda: limits().failed_sign_ins, "failed sign-ins", "limits.failed_sign_ins")

    def admit(self, request: HTTPConnection, actor: Actor | None = None) -> None:
        """Raises `RateLimited`. Routes at `/mcp` and under `/admin` call it themselves; the guard does for others."""
        if request.scope.setdefault(_COUNTED, False):
            return
        request.scope[_COUNTED] = True
        if actor is None:
            self._by_address.spend(address_of(request))
        else:
            self._by_principal.spend(actor.name)

    def identify(self, request: HTTPConnection, secret: str, via: str) -> Actor:
        """The actor of a token. Past the throttle a failure is no longer audited, so that it cannot fill the log."""
        if not self._sign_in.knows(secret, via):
            self._failures.check(address_of(request))
        with self.signing_in(request):
            return self._sign_in.identify(secret, via)

    @contextmanager
    def signing_in(self, request: HTTPConnection) -> Iterator[None]:
        """Counts an `Unauthorized` from the block, and past the limit raises `RateLimited` in its place."""
        try:
            yield
        except Unauthorized:
            self._failures.spend(address_of(request))
            raise


def address_of(request: HTTPConnection) -> str:
    return request.client.host if request.client else "unknown"


@dataclass(frozen=True)
class Site:
    """`url` is the public URL if there is one, and else `local_url`. Neither ends in a slash."""

    url: str
    local_url: str
    rate_limits: RateLimits
