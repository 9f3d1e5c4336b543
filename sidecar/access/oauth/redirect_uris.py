"""Where a code may be sent, and which server a token is for. It is pure."""

import re
from urllib.parse import urlsplit

from sidecar.access.oauth.values import Refused
from sidecar.api.oauth import Client
from sidecar.config.settings import is_loopback, origin_of

_LONGEST = 1000
# Only what every browser reads as `urlsplit` does: no backslash, space, quote or letter beyond ASCII. And no fragment.
_PLAIN = re.compile(r"[a-z][a-z0-9+.-]*:/[\w.~:/?\[\]@!$&()*+,;=%-]*", re.ASCII)
_NOT_AN_APP = {
    "about",
    "blob",
    "data",
    "file",
    "filesystem",
    "ftp",
    "javascript",
    "vbscript",
    "view-source",
    "ws",
    "wss",
}


def is_redirect_uri(uri: str) -> bool:
    """Whether it is HTTPS, HTTP on the loopback, or the scheme of an app, such as `cursor://`."""
    if len(uri) > _LONGEST or not _PLAIN.fullmatch(uri):
        return False
    try:
        parts = urlsplit(uri)
        if "@" in parts.netloc or parts.port == 0:
            return False
    except ValueError:
        return False
    if parts.scheme == "https":
        return bool(parts.hostname)
    return is_local(uri) if parts.scheme == "http" else parts.scheme not in _NOT_AN_APP


def is_local(uri: str) -> bool:
    parts = urlsplit(uri)
    return parts.scheme == "http" and is_loopback(parts.hostname or "")


def destination_of(uri: str) -> str:
    """Who gets what is sent to `uri`, in the words that a person should judge a client by."""
    parts = urlsplit(uri)
    if is_local(uri):
        return "a program on the browser's computer"
    return parts.netloc if parts.scheme == "https" else f"the app that opens {parts.scheme}: links"


def redirect_for(client: Client, asked: str | None) -> str:
    """A registered address, exactly. On the loopback any port will do, since an app takes whichever is free."""
    if asked is None and len(client.redirect_uris) == 1:
        return client.redirect_uris[0]
    if asked and is_redirect_uri(asked) and _portless(asked) in map(_portless, client.redirect_uris):
        return asked
    raise Refused(
        "invalid_redirect_uri",
        "The redirect_uri is missing or is not one that this client registered; remove the server from the client, "
        "and add it again.",
    )


def check_issuer(url: str) -> None:
    if not (url.startswith("https:") or is_local(url)):
        raise Refused("invalid_request", "OAuth needs HTTPS; make `http.public_url` an https address, or use a token.")


def check_resource(asked: str | None, resource: str) -> None:
    """A client may name `resource`, its origin, or nothing. Its tokens are for `resource` in any case."""
    if asked and not _names(asked, resource):
        raise Refused("invalid_target", f"Tokens are issued here only for {resource}; give the client that address.")


def _names(asked: str, resource: str) -> bool:
    try:
        parts = urlsplit(asked)
        origin = origin_of(f"{parts.scheme}://{parts.netloc}")
    except ValueError:
        return False
    ours = urlsplit(resource)
    is_here = origin == origin_of(f"{ours.scheme}://{ours.netloc}")
    return is_here and parts.path.rstrip("/") in ("", ours.path) and not parts.fragment


def _portless(uri: str) -> tuple[str | None, ...]:
    parts = urlsplit(uri)
    return parts.scheme, parts.hostname if is_local(uri) else parts.netloc, parts.path or "/", parts.query
