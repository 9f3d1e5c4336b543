"""Takes an Ollama URL apart, so that its credentials reach a header and never a message or a log."""

import base64
import ipaddress
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from sidecar.model.errors import ModelUnavailable
from sidecar.model.values import ModelOptions


@dataclass(frozen=True)
class Address:
    """`base` is fit to show. `local` means this machine, which no proxy may stand in front of."""

    base: str
    local: bool
    secure: bool
    authorization: str | None = field(repr=False)

    @property
    def is_direct(self) -> bool:
        """Whether it looks like this user's own Ollama, and not a host that others share or a proxy guards."""
        return self.local and not self.secure and not urlsplit(self.base).path


def is_direct(url: str) -> bool:
    try:
        return parse_address(url).is_direct
    except ModelUnavailable:
        return False


def warnings_about(options: ModelOptions) -> tuple[str, ...]:
    warnings = [options.warning] if options.warning else []
    with suppress(ModelUnavailable):
        address = parse_address(options.url)
        if (options.headers or address.authorization) and not (address.local or address.secure):
            warnings.append(f"The credentials for {address.base} cross the network unencrypted; use https.")
    return tuple(warnings)


def shown_url(url: str) -> str:
    """The URL without credentials or a closing slash. It works on a malformed URL too."""
    scheme, separator, rest = url.partition("://")
    if not separator:
        return url.rpartition("@")[2]
    return f"{scheme}://{rest.rpartition('@')[2]}".rstrip("/")


def parse_address(url: str) -> Address:
    base = shown_url(url)
    try:
        parts = urlsplit(base)
        usable = parts.scheme in ("http", "https") and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not parts.hostname:
        raise ModelUnavailable(f"{base} is not an HTTP address; correct the Ollama URL (SIDECAR_OLLAMA_URL).")
    return Address(base, _is_local(parts.hostname), parts.scheme == "https", _authorization(url))


def _authorization(url: str) -> str | None:
    credentials = url.partition("://")[2].rpartition("@")[0]
    if not credentials:
        return None
    user, _, password = credentials.partition(":")
    pair = f"{unquote(user)}:{unquote(password)}"
    return "Basic " + base64.b64encode(pair.encode()).decode()


def _is_local(host: str) -> bool:
    try:
        number = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    if isinstance(number, ipaddress.IPv6Address) and number.ipv4_mapped:
        number = number.ipv4_mapped
    return number.is_loopback or number.is_unspecified
