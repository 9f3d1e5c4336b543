"""Explains what a reverse proxy or a load balancer answers in Ollama's stead. Its pages are never quoted."""

from dataclasses import dataclass
from urllib.parse import urljoin

from sidecar.model.errors import ModelError, ModelRefused, ModelTrouble, ModelUnavailable
from sidecar.model.ollama.address import Address, shown_url
from sidecar.text import clip, one_line

_TIMED_OUT = (504, 524)


@dataclass(frozen=True)
class Answer:
    """`detail` is fit to show. Ollama's own errors are JSON, and a proxy's seldom are."""

    status: int
    detail: str
    body: bytes
    is_json: bool


@dataclass(frozen=True)
class Context:
    """`is_call` tells a call of the model from a quick question. `location` is where a redirect points."""

    has_credentials: bool = False
    is_call: bool = True
    location: str = ""


def failure_of(address: Address, answer: Answer, context: Context) -> ModelError | None:
    """None if the answer may be Ollama's own."""
    status, base = answer.status, address.base
    if status in (401, 403):
        return ModelRefused(f"Ollama at {base} refused access ({answer.detail}); {_for_access(answer, context)}.")
    if context.location and 300 <= status < 400:
        return ModelUnavailable(
            f"{base} redirects to {_target(base, context.location)}, and Sidecar follows no redirect; "
            "set the Ollama URL to the final address, or let the API pass the proxy's sign-in."
        )
    proxy = f"The proxy at {base}"
    if status == 413:
        return ModelTrouble(f"{proxy} finds the request too large (HTTP 413); raise its limit (client_max_body_size).")
    if answer.is_json:
        return None
    if status in _TIMED_OUT:
        # A call may be too slow for what it asks, and must not then be tried for ever.
        return (ModelTrouble if context.is_call else ModelUnavailable)(
            f"{proxy} gave up waiting for Ollama (HTTP {status}); "
            "raise its time limit (proxy_read_timeout), or check that Ollama runs behind it."
        )
    if status >= 500 and not (status == 500 and address.is_direct):
        return ModelUnavailable(f"{proxy} cannot reach Ollama (HTTP {status}); start Ollama behind it.")
    if status == 400 and b"HTTPS" in answer.body and not address.secure:
        return ModelUnavailable(f"{base} expects HTTPS; start the Ollama URL with https://.")
    if status in (404, 405) and not address.is_direct:
        return ModelUnavailable(
            f"What answers at {base} is not Ollama's API (HTTP {status}); "
            "correct the path in the Ollama URL, and have the proxy strip that prefix."
        )
    return None


def tls_failure(address: Address, error: str) -> ModelUnavailable | None:
    certificate = f"The certificate of {address.base}"
    if "mismatch" in error or "does not match" in error:
        return ModelUnavailable(f"{certificate} is for another name; use that name in the Ollama URL, or reissue it.")
    if "has expired" in error or "not yet valid" in error:
        return ModelUnavailable(f"{certificate} has expired or is not valid yet; renew it, or correct this clock.")
    if "CERTIFICATE_VERIFY_FAILED" in error or "not trusted" in error:
        return ModelUnavailable(f"{certificate} is not trusted; name its issuer's PEM file in ollama.ca_file.")
    if "[SSL" in error:
        return ModelUnavailable(
            f"{address.base} does not speak HTTPS as expected; check the Ollama URL's scheme and port."
        )
    return None


def _for_access(answer: Answer, context: Context) -> str:
    if answer.status == 403 and not answer.body:
        return "Ollama does that for a foreign Host header, so have the proxy send `Host: localhost`"
    if context.has_credentials:
        return "check the credentials in ollama.authorization, and that they are allowed there"
    return "no credentials were sent, so set ollama.authorization beside ollama.url in your own settings"


def _target(base: str, location: str) -> str:
    """Without its query, where a sign-in page carries its secrets."""
    try:
        return clip(one_line(shown_url(urljoin(base, location.partition("?")[0].partition("#")[0]))), 200)
    except ValueError:
        return "another address"
