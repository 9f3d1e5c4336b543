"""What a principal, a space and a token may look like."""

import hashlib
import re
import secrets
from collections.abc import Container

from sidecar.api.access import TOKEN_PATTERN
from sidecar.audit.write import without_tokens
from sidecar.errors import InvalidRequest
from sidecar.system.paths import fault_on_windows
from sidecar.text import has_controls, printable

_LONGEST_NAME = 64
_LONGEST_SPACE = 255
_NOT_IN_A_NAME = re.compile(r"[^\w .@+-]+")
_NOT_AT_AN_END = " .@+-"
_UNNAMED_CLIENT = "agent"


def name_for_client(client: str | None) -> str:
    """The nearest valid name to what an MCP client calls itself."""
    name = _NOT_IN_A_NAME.sub("-", client or "").strip(_NOT_AT_AN_END)
    return name[:_LONGEST_NAME].strip(_NOT_AT_AN_END) or _UNNAMED_CLIENT


def checked_name(name: str) -> str:
    if name != without_tokens(name):
        raise InvalidRequest("That is a token, not a name; a token goes in the variable SIDECAR_TOKEN.")
    if name != name_for_client(name):
        raise InvalidRequest(
            f"`{printable(name[:_LONGEST_NAME])}` cannot be a name; use up to {_LONGEST_NAME} letters and digits, "
            "with spaces or any of . _ @ + - between them."
        )
    return name


def is_space_key(key: str) -> bool:
    """Whether `key` could name a top folder of the notes."""
    return 0 < len(key) <= _LONGEST_SPACE and not (key[0] == "." or "/" in key or "\\" in key or has_controls(key))


def checked_space_key(key: str) -> str:
    if not is_space_key(key):
        raise InvalidRequest("A space is a top folder of the notes; give a name with no slash and no leading dot.")
    if fault := fault_on_windows(key):
        raise InvalidRequest(f"`{key}` {fault}, so Windows could not hold it; choose another name.")
    return key


def new_token(taken: Container[str]) -> tuple[str, str]:
    """An id that is not `taken`, and the secret text that holds it."""
    while (token_id := secrets.token_hex(4)) in taken:
        continue
    return token_id, f"sidecar_{token_id}_{secrets.token_hex(24)}"


def id_in(named: str) -> str:
    """The id of a token that is named by its id or by its secret."""
    match = TOKEN_PATTERN.fullmatch(named.strip())
    return match[1] if match else named.strip()


def digest_of(secret: str) -> str:
    """A fast hash is enough: the secret is 192 random bits, not a password."""
    return hashlib.sha256(secret.strip().encode(errors="replace")).hexdigest()
