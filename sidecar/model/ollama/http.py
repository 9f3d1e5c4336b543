"""HTTP to Ollama: JSON in, JSON objects out, and every failure a `ModelError`.

httpx2 is imported on first use, in a thread. Each request has its own connection, so a cancelled one closes it, which
is what makes Ollama stop, and an idle daemon holds none. An address on this machine never goes through a proxy.
No redirect is followed, so credentials reach the given address alone.
"""

import asyncio
import contextlib
import json
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from sidecar.executors import Executor
from sidecar.files import stamp_of
from sidecar.model.errors import ModelError, ModelTrouble, ModelUnavailable
from sidecar.model.ollama import error_messages
from sidecar.model.ollama.address import Address, parse_address
from sidecar.model.values import ModelOptions

if TYPE_CHECKING:
    import ssl

    import httpx2

Json = dict[str, Any]

_CONNECT_SECONDS = 5
_BACK_ENDS_TRIED = 4
_LONGEST_ERROR = 65536


class Transport:
    def __init__(self) -> None:
        self._contexts: dict[object, ssl.SSLContext] = {}
        self._loading = asyncio.Lock()
        self._closed = False

    async def fetch(self, options: ModelOptions, path: str, body: Json | None = None, *, timeout: float) -> Json:
        """One quick exchange, a GET unless it has a body. It fails only with `ModelUnavailable`."""
        address = parse_address(options.url)
        await self._context(address, options.ca_file)  # Loading httpx2 must not count against the time limit.
        lines: list[str] = []
        try:
            async with asyncio.timeout(timeout):
                await self._exchange(options, path, body, lines.append)
            return _parse("".join(lines))
        except TimeoutError:
            fix = (
                "restart it with `ollama serve`" if address.is_direct else "check the network, and Ollama on that host"
            )
            raise ModelUnavailable(f"Ollama at {address.base} did not answer within {timeout:g} s; {fix}.") from None
        except ValueError:
            raise error_messages.not_ollama(address) from None
        except (ModelTrouble, error_messages.WindowExceeded) as failure:
            raise error_messages.LookupFailed(str(failure)) from None

    async def stream(self, options: ModelOptions, path: str, body: Json, receive: Callable[[Json], None]) -> None:
        """Hands each object of a streamed answer to `receive`, with no time limit."""

        def on_line(line: str) -> None:
            try:
                event = _parse(line)
            except ValueError:
                raise ModelTrouble("Ollama sent something that is not JSON; check the Ollama URL.") from None
            receive(event)

        await self._exchange(options, path, body, on_line)

    def close(self) -> None:
        self._closed = True

    async def _exchange(
        self, options: ModelOptions, path: str, body: Json | None, on_line: Callable[[str], None]
    ) -> None:
        address = parse_address(options.url)
        for _ in range(0 if address.is_direct else _BACK_ENDS_TRIED - 1):
            with contextlib.suppress(error_messages.ModelMissing):
                return await self._send(address, options, path, body, on_line)
        return await self._send(address, options, path, body, on_line)

    async def _send(
        self, address: Address, options: ModelOptions, path: str, body: Json | None, on_line: Callable[[str], None]
    ) -> None:
        context = await self._context(address, options.ca_file)
        import httpx2

        try:
            # A shared client would keep for ever the socket of a request that is cancelled just as it connects.
            async with _client(address, context) as client:
                response = await client.send(_request(client, address, options.headers, path, body), stream=True)
                async with contextlib.aclosing(response):
                    if response.status_code != 200:
                        raise await _refusal(address, options.headers, response, is_call=path == "/api/chat")
                    await _read_lines(response, on_line)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            raise error_messages.unreachable(address, str(error)) from None
        except (httpx2.InvalidURL, httpx2.LocalProtocolError, UnicodeError):
            # Their own messages would quote a header, which may be a secret.
            raise ModelUnavailable(f"No request to {address.base} can be made; correct its URL or headers.") from None
        except httpx2.HTTPError:
            raise ModelUnavailable(
                f"The connection to Ollama at {address.base} was lost; if it has stopped, run `ollama serve`."
            ) from None

    async def _context(self, address: Address, ca_file: str | None) -> "ssl.SSLContext":
        async with self._loading:
            if self._closed:
                raise error_messages.stopping()
            recipe = address.secure and (ca_file, ca_file and stamp_of(ca_file, follow=True))
            if recipe not in self._contexts:
                self._contexts = {recipe: await Executor.MODEL.run(_load, address.secure, ca_file)}
            return self._contexts[recipe]


def _load(secure: bool, ca_file: str | None) -> "ssl.SSLContext":
    """Does all that is slow about a first request: the imports, and for HTTPS alone the certificates."""
    import ssl

    import httpx2

    context = _trusting_the_system() if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if secure and ca_file:
        try:
            context.load_verify_locations(ca_file)
        except OSError:
            raise ModelUnavailable(
                f"{ca_file} is missing or holds no PEM certificate; correct ollama.ca_file."
            ) from None
    httpx2.AsyncHTTPTransport(verify=context)  # httpx2 imports its network code only when it makes one.
    return context


def _trusting_the_system() -> "ssl.SSLContext":
    import httpx2

    try:
        context = httpx2.create_ssl_context()
        context.load_default_certs()
    except OSError:
        raise ModelUnavailable("The trusted certificates cannot be read; correct SSL_CERT_FILE.") from None
    return context


def _client(address: Address, context: "ssl.SSLContext") -> "httpx2.AsyncClient":
    import httpx2

    timeout = httpx2.Timeout(None, connect=_CONNECT_SECONDS)
    try:
        return httpx2.AsyncClient(verify=context, timeout=timeout, trust_env=not address.local)
    except (ImportError, ValueError, httpx2.InvalidURL):
        raise ModelUnavailable(
            f"The proxy cannot be used for {address.base}; correct HTTP_PROXY, HTTPS_PROXY or ALL_PROXY."
        ) from None


def _request(
    client: "httpx2.AsyncClient", address: Address, extra: Mapping[str, str], path: str, body: Json | None
) -> "httpx2.Request":
    # A proxy that compresses holds the stream back.
    request_headers = {"content-type": "application/json", "accept-encoding": "identity"}
    if address.authorization:
        request_headers["authorization"] = address.authorization
    request_headers.update((name.lower(), value) for name, value in extra.items())
    if body is None:
        return client.build_request("GET", address.base + path, headers=request_headers)
    content = json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
    return client.build_request("POST", address.base + path, headers=request_headers, content=content)


async def _refusal(
    address: Address, extra: Mapping[str, str], response: "httpx2.Response", *, is_call: bool
) -> ModelError:
    body = b""
    async for block in response.aiter_bytes():
        body += block
        if len(body) > _LONGEST_ERROR:
            break
    for secret in filter(None, (address.authorization, *extra.values())):  # A gateway may quote what it refuses.
        body = body.replace(secret.rpartition(" ")[2].encode(), b"***")
    return error_messages.from_status(address, response.status_code, body, is_call=is_call)


async def _read_lines(response: "httpx2.Response", on_line: Callable[[str], None]) -> None:
    # httpx2's own line reader also breaks at U+0085 and its kin, which may stand inside a JSON string.
    pending = b""
    async for block in response.aiter_bytes():
        *lines, pending = (pending + block).split(b"\n")
        for line in lines:
            if line.strip():
                on_line(line.decode(errors="replace"))
    if pending.strip():
        on_line(pending.decode(errors="replace"))


def _parse(text: str) -> Json:
    value = json.loads(text)
    if not isinstance(value, dict):
        raise ValueError("not a JSON object")
    return value


def field_of(entry: Json, key: str, kind: type) -> Any:
    """The value if it has the expected type, else that type's empty value."""
    value = entry.get(key)
    return value if isinstance(value, kind) else kind()
