"""Fetches a small document from an HTTPS address that a stranger has named.

The host is resolved once, and the connection goes to a public address from that very answer. No redirect is followed,
no proxy is used, and nothing is sent but the request line, the host and what is accepted.
"""

import asyncio
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address, ip_network

import httpx2

from sidecar.errors import SidecarError
from sidecar.executors import Executor

MOST_BYTES = 5 * 1024

_MOST_ADDRESSES = 3
_GLOBAL_IPV6 = ip_network("2000::/3")
# Python takes some of these for global. Tunnels can lead to any IPv4 address, and the single one is Azure's host.
_SPECIAL = tuple(
    map(ip_network, ("168.63.129.16/32", "192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16", "3fff::/20"))
)


class NotFetched(SidecarError):
    """Its text ends a sentence that names the address. It never quotes the answer."""


@dataclass(frozen=True)
class Fetched:
    body: bytes
    cache_control: str


def is_public(text: str) -> bool:
    address = ip_address(text)
    if address.version == 6 and address not in _GLOBAL_IPV6:
        return False
    return address.is_global and not address.is_multicast and not any(address in each for each in _SPECIAL)


def addresses_of(host: str) -> list[str]:
    """Blocks."""
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


class PublicFetcher:
    """`seconds` are for all of one fetch. Without `trust`, certificates are checked as httpx2 does it."""

    def __init__(
        self,
        resolve: Callable[[str], list[str]] = addresses_of,
        is_allowed: Callable[[str], bool] = is_public,
        trust: ssl.SSLContext | None = None,
        seconds: float = 5,
    ) -> None:
        self._resolve = resolve
        self._is_allowed = is_allowed
        self._trust = trust
        self._seconds = seconds

    async def fetch(self, url: str) -> Fetched:
        trust = self._trust = self._trust or await Executor.FETCH.run(httpx2.create_ssl_context)
        try:
            async with asyncio.timeout(self._seconds):
                return await self._from_any_address(httpx2.URL(url), trust)
        except TimeoutError:
            raise NotFetched(f"it did not answer within {self._seconds:g} s") from None
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError):
            raise NotFetched("its answer broke off, or was not HTTP") from None

    async def _from_any_address(self, url: httpx2.URL, trust: ssl.SSLContext) -> Fetched:
        found: list[str] = []
        with suppress(OSError, UnicodeError):
            found = await Executor.FETCH.run(self._resolve, url.raw_host.decode())
        allowed = list(filter(self._is_allowed, dict.fromkeys(found)))
        if not allowed:
            # One text for an unknown name and a private one, so that nobody learns which names exist inside.
            raise NotFetched("its host has no public address")
        timeout = httpx2.Timeout(None, connect=self._seconds / 2)
        async with httpx2.AsyncClient(verify=trust, trust_env=False, timeout=timeout) as client:
            # The last one is of the other family, if there are two.
            for address in dict.fromkeys([*allowed[: _MOST_ADDRESSES - 1], allowed[-1]]):
                with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
                    return await _get(client, url, address)
        raise NotFetched("no HTTPS connection with a valid certificate could be made")


async def _get(client: httpx2.AsyncClient, url: httpx2.URL, address: str) -> Fetched:
    headers = {"Host": url.netloc.decode(), "Accept": "application/json", "Accept-Encoding": "identity"}
    named = {"sni_hostname": url.raw_host.decode()}
    async with client.stream("GET", url.copy_with(host=address), headers=headers, extensions=named) as response:
        if response.status_code != httpx2.codes.OK:
            remark = ", and redirects are not followed" if response.is_redirect else ""
            raise NotFetched(f"it answered with status {response.status_code}{remark}")
        body = b""
        async for piece in response.aiter_raw():
            body += piece
            if len(body) > MOST_BYTES:
                raise NotFetched(f"it is larger than {MOST_BYTES} bytes")
        return Fetched(body, response.headers.get("cache-control", ""))
