"""Knows the proxies that are here, and works out which of them belongs to the editor whose hook is asking.

The editor's session id decides if exactly one proxy has it. Otherwise the nearest process that is an ancestor of both
the hook and a proxy does. If several proxies share that one, or the two signs disagree, the matter stays in doubt.
"""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import psutil

from sidecar.greeting import Greeting

_MOST_ANCESTORS = 64
_MOST_DEPARTED = 256


def ancestors_of(pid: int | None) -> tuple[int, ...]:
    """Nearest first, and without the system's first process, which all share."""
    found: list[int] = []
    with suppress(psutil.Error, ValueError, OverflowError):
        while pid and len(found) < _MOST_ANCESTORS and (pid := psutil.Process(pid).ppid()) > 1:
            found.append(pid)
    return tuple(found)


@dataclass(eq=False)
class ConnectedProxy:
    """It signs in by `token`, `name` or `client`. Some editors serve several `sessions` with one proxy."""

    holder: str
    ancestors: tuple[int, ...]
    sessions: Sequence[str] = ()
    client: str | None = None
    name: str | None = None
    token: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Match:
    """`candidates` may be the caller's proxy; `earlier` holds those that have left and may have been."""

    candidates: Sequence[ConnectedProxy]
    by_session: bool
    earlier: frozenset[str]
    connected: frozenset[str]
    departed: frozenset[str]

    @property
    def proxy(self) -> ConnectedProxy | None:
        return self.candidates[0] if len(self.candidates) == 1 else None

    def surely_is(self, holder: str) -> bool:
        return self.proxy is not None and self.proxy.holder == holder

    def may_be(self, holder: str) -> bool:
        return holder in self.earlier or any(proxy.holder == holder for proxy in self.candidates)


class ConnectedProxies:
    """The proxies that are here, and the last that left. Use it from one thread."""

    def __init__(self) -> None:
        self._here: list[ConnectedProxy] = []
        self._departed: deque[ConnectedProxy] = deque(maxlen=_MOST_DEPARTED)

    def came(self, greeting: Greeting) -> None:
        editor = (ancestors_of(greeting.pid), greeting.sessions, greeting.client)
        self._here.append(ConnectedProxy(greeting.holder, *editor, greeting.name, greeting.token))

    def went(self, holder: str) -> None:
        for oldest in self.connections_of(holder)[:1]:
            self._here.remove(oldest)
            self._departed.append(replace(oldest, token=None))

    def connections_of(self, holder: str) -> list[ConnectedProxy]:
        """A proxy that reconnects can be here twice for a moment."""
        return [proxy for proxy in self._here if proxy.holder == holder]

    def match(self, session: str, ancestors: Sequence[int]) -> Match:
        here = {proxy.holder: proxy for proxy in self._here}
        departed = [proxy for proxy in self._departed if proxy.holder not in here]
        candidates = _nearest(list(here.values()), session, ancestors)
        earlier = [proxy for proxy in departed if proxy in _nearest([*here.values(), proxy], session, ancestors)]
        return Match(
            candidates,
            any(session in proxy.sessions for proxy in candidates),
            frozenset(proxy.holder for proxy in earlier),
            frozenset(here),
            frozenset(proxy.holder for proxy in departed),
        )


def _nearest(proxies: list[ConnectedProxy], session: str, ancestors: Sequence[int]) -> list[ConnectedProxy]:
    # An editor that was started from another one's shell inherits that one's session id.
    in_session = [proxy for proxy in proxies if session in proxy.sessions]
    named = _nearest_by_ancestor(in_session, ancestors) or in_session
    related = _nearest_by_ancestor(proxies, ancestors)
    # A session can be resumed in another editor, while the proxy that it began with still bears its id.
    return named if any(proxy in related for proxy in named) else named + related


def _nearest_by_ancestor(proxies: list[ConnectedProxy], ancestors: Sequence[int]) -> list[ConnectedProxy]:
    sharing = ([proxy for proxy in proxies if pid in proxy.ancestors] for pid in ancestors)
    return next(filter(None, sharing), [])
